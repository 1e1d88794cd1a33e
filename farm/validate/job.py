"""What to run on each board, and the archive that carries it there."""

import hashlib
import re
import shutil
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import farm
from farm.environment import user_tests
from farm.errors import InputError, suggest
from farm.files import sha256
from farm.model.result import PERF, SUITES, Timing
from farm.model.spec import Spec

ONBOARD = Path(farm.__file__).parent / "onboard"


@dataclass(frozen=True)
class Job:
    named: tuple[str, ...] = ()  # The suites that `--suite` names. Without any, all but perf run.
    image: str | None = None
    test_timeout: float = 900
    timeout: float = 7200
    wait: float = 0  # For a board that another run holds.
    clean: bool = False
    trial: bool = False
    keyword: str = ""  # As pytest's -k.
    spec: Spec = field(default_factory=Spec)  # With only the tests and models that are to run.
    has_compiler: bool = True  # An image may have none. Then no C++ will ever be built in it.

    @property
    def model_files(self) -> list[Path]:
        return [path for model in self.spec.models for path in (model.path, model.data) if path]

    @property
    def built_in_suites(self) -> tuple[str, ...]:
        """Naming only `user` or `model` leaves them all out."""
        possible = {*SUITES, PERF} - (set() if self.has_compiler else {"link"})
        return tuple(name for name in self.named or SUITES if name in possible)

    @property
    def suites(self) -> tuple[str, ...]:
        checks_models = self.spec.models and ("model" in self.named or PERF not in self.named)
        own = ["model"] * bool(checks_models) + ["user"] * bool(self.spec.tests)
        return (*self.built_in_suites, *own)

    @property
    def is_trial(self) -> bool:
        """What goes wrong in an image may be the image's fault, and speed is no fault at all."""
        return self.trial or bool(self.image or self.keyword) or self.suites == (PERF,)

    def for_board(self, spec: Spec, flags: Spec) -> "Job":
        """The tests and models of the flags always run, and the declared ones with their suite."""
        if self.named and "user" not in self.named:
            spec = replace(spec, tests=tuple(dict.fromkeys(map(Path.resolve, flags.tests))))
        if self.named and {"model", PERF}.isdisjoint(self.named):
            spec = replace(spec, models=flags.models)
        names = [path.name for path in spec.tests]
        for name in {name for name in names if names.count(name) > 1}:
            message = f"Two of the --tests are called {name}."
            raise InputError("usage", message, "Name a folder that holds both.")
        return replace(self, spec=replace(spec, declared_files=()) if self.image else spec)

    def for_runner(
        self,
        folder: PurePosixPath,
        release: str,
        libtorch: str | None,
        models: Sequence[PurePosixPath],
    ) -> dict[str, Any]:
        """The job file of farm/onboard/runner.py, once the archive is unpacked in `folder`.

        `models` are the places of `model_files` on the board.
        """
        there = dict(zip(self.model_files, map(str, models), strict=True))
        return {
            "work": str(folder / "work"),
            "suites": self.built_in_suites,
            "gpu": self.spec.gpu,
            "libtorch": libtorch,
            "tests": [str(folder / "user" / path.name) for path in self.spec.tests],
            "keyword": self.keyword,
            "release": release,
            "pytest_options": user_tests.pytest_options(self.spec.tests),
            "models": [
                asdict(model)
                | {"path": there[model.path], "data": model.data and there[model.data]}
                for model in self.spec.models
            ],
            "check_models": "model" in self.suites,
            "test_timeout": self.test_timeout,
            "timeout": self.timeout,
        }

    def described(self, timing: Timing) -> Timing:
        """Add what else than the build can change a timing: the model, and an image."""
        name = re.sub(r"(#\d+)?(-fp16)?$", "", timing.name)
        parts = [
            (sha256(model.path), model.data and sha256(model.data), model.inputs)
            for model in self.spec.models
            if model.path.name == name
        ]
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:16] if parts else None
        return timing.model_copy(update={"model_digest": digest, "in_image": bool(self.image)})

    def pack(self, path: Path) -> None:
        """Zip the runner and the tests. The same files give the same bytes, so boards cache it."""
        with zipfile.ZipFile(path, "w") as archive:
            ours = [path for path in ONBOARD.rglob("*.*") if "__pycache__" not in path.parts]
            if not self.has_compiler:
                ours.remove(ONBOARD / "suites/nan/test_cpp.py")
            trees: list[tuple[str, Path, Iterable[Path]]] = [("onboard", ONBOARD, sorted(ours))]
            trees += [(f"user/{p.name}", p, user_tests.files(p)) for p in self.spec.tests]
            for name, root, members in trees:
                for file in members:
                    member = zipfile.ZipInfo(str(name / file.relative_to(root)))
                    member.compress_type = zipfile.ZIP_DEFLATED
                    with file.open("rb") as source, archive.open(member, "w") as copy:
                        shutil.copyfileobj(source, copy)


def named_suites(typed: Sequence[str]) -> tuple[str, ...]:
    known = (*SUITES, PERF, "model", "user")
    names = [name for text in typed for name in text.lower().replace(",", " ").split()]
    for name in set(names) - set(known):
        raise InputError("unknown-suite", f"There is no suite {name!r}.", suggest(name, known))
    return tuple(name for name in known if name in names)


def require_something_to_run(jobs: Sequence[Job]) -> None:
    for name, option in (("user", "--tests"), ("model", "--model")):
        if name in jobs[0].named and not any(name in job.suites for job in jobs):
            raise InputError("usage", f"The suite {name} has nothing to run.", f"Give {option}.")
