"""The user's tests and models, each known by its content and not by its file's name."""

import hashlib
import os
from functools import cache
from pathlib import Path

from farm.environment import user_tests
from farm.environment.model_versions import require_loadable
from farm.errors import InputError
from farm.files import sha256
from farm.model.board import Model
from farm.model.environment import Environment
from farm.model.result import Check
from farm.model.spec import Spec
from farm.wheel_files import read_metadata


def home_of(spec: Spec) -> Path:
    """Checks are named from the inventory's folder, so they keep their names on any machine."""
    return (spec.inventory.parent if spec.inventory else Path()).resolve()


def checks_of(spec: Spec) -> tuple[Check, ...]:
    home = home_of(spec)
    tests = (_of_tests(path, home) for path in spec.tests)
    return (*tests, *(_of_model(model, home) for model in spec.models))


def require_loadable_models(spec: Spec, environment: Environment) -> None:
    for torch in map(read_metadata, environment.built_wheels):
        for model in spec.models if torch.project == "torch" else ():
            require_loadable(model.path, str(torch.version), spec.host or "NAME")


def is_gone(check: Check, spec: Spec) -> bool:
    """Only the folder that its name starts from can tell."""
    home = home_of(spec)
    return check.home == _digest(str(home)) and not (home / check.name).exists()


@cache
def _of_tests(path: Path, home: Path) -> Check:
    sent = user_tests.files(_existing(path))
    content = [(str(file.relative_to(path)), sha256(file)) for file in sent]
    digest = _digest(content, user_tests.pytest_options([path]))
    return Check(
        suite="user", name=os.path.relpath(path, home), home=_digest(str(home)), digest=digest
    )


@cache
def _of_model(model: Model, home: Path) -> Check:
    file, recording = sha256(_existing(model.path)), model.data and sha256(_existing(model.data))
    inputs = _digest(*("".join((text or "").split()) for text in (model.inputs, model.state)))
    return Check(
        suite="model",
        name=os.path.relpath(model.path.resolve(), home),
        home=_digest(str(home)),
        digest=_digest(file, inputs, recording, model.steps, model.half),
        file=file,
        inputs=inputs,
        steps=model.steps,
        half=model.half,
        recorded=bool(recording),
    )


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError("no-such-file", f"There is no {path}.", "Check the path.")
    return path


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
