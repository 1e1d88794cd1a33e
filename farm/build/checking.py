"""`farm build --check`: all that can be learnt of a build in a small share of its time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from farm.build.cache import CompilerCache
from farm.build.compilation import prepare_alone
from farm.build.failure import describe_target
from farm.build.identity import Identity, identify
from farm.build.package_build import try_without_torch
from farm.build.package_sources import in_build_order, warn_of_other_torches
from farm.build.planning import Options
from farm.build.session import Session, start
from farm.engine.log import Display
from farm.errors import BuildError, FarmError, InputError
from farm.model.coverage import Coverage, Unchecked
from farm.model.recipe import Recipe
from farm.store import Store

WAITS_FOR_TORCH = "its source, edits and build requirements are ready; compiling it needs torch"
Failures = dict[str, FarmError]  # By the name of a package or of a CMake target.


def check(recipe: Recipe, options: Options, store: Store, display: Display) -> Coverage:
    """Goes on after a failure, so that one error names all that is broken."""
    if not recipe.compiles_torch:
        message = "--check configures torch, and this torch is not compiled."
        raise InputError("usage", message, "Leave out --check: most packages build in minutes.")
    identity = identify(recipe)
    failures: Failures = {}
    coverage, waiting = Coverage(), []
    with store.turn(identity.id, display.phase) as scratch:
        sources = in_build_order(recipe.packages[1:], identity.pins, scratch)
        warn_of_other_torches(sources, recipe)
        with start(identity.id, recipe, options, store, scratch, display) as session:
            for source in sources:
                with _noting(failures, source.package.name):
                    try_without_torch(source, recipe, session)
                    waiting.append(Unchecked(name=source.package.name, reason=WAITS_FOR_TORCH))
            with _noting(failures, "torch"):
                coverage, broken = _check_torch(recipe, identity, session, store)
                failures = broken | failures
    usage = CompilerCache(recipe.target.platform).usage(identity.id, session.name)
    unchecked = (*coverage.unchecked, *waiting)
    coverage = coverage.model_copy(update={"unchecked": unchecked, "usage": usage})
    if failures:
        raise _as_one(failures, coverage)
    return coverage


@contextmanager
def _noting(failures: Failures, name: str) -> Iterator[None]:
    try:
        yield
    except (BuildError, InputError) as error:
        if error.code == "build-killed":
            raise
        failures[name] = error


def _check_torch(
    recipe: Recipe, identity: Identity, session: Session, store: Store
) -> tuple[Coverage, Failures]:
    session.log.display.begin("torch")
    out = prepare_alone(session, recipe, identity).check()
    report = json.loads((out / "check.json").read_bytes())  # From docker/steps/check.py.
    broken: Failures = {
        name: describe_target(name, output, session.log, recipe.packages[0])
        for name, output in report.pop("broken").items()
    }
    (kept,) = store.set_aside("checks", identity.id, [out / "objects"])
    return Coverage(objects=_files_in(kept), **report), broken


def _files_in(folder: Path) -> Sequence[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _as_one(failures: Failures, coverage: Coverage) -> FarmError:
    message = "\n".join(dict.fromkeys(error.message for error in failures.values()))
    first = next(iter(failures.values()))
    error = type(first)(first.code, message, first.fix)
    broken = [{"name": name, "reason": each.message} for name, each in failures.items()]
    error.details = {"ok": False, **coverage.model_dump(), "broken": broken}
    return error
