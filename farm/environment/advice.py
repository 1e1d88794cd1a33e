"""The command that lifts a refusal."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from farm.catalog import Catalog
from farm.environment.checks import home_of
from farm.errors import InputError
from farm.model.board import EMULATOR
from farm.model.evidence import ROLLOUT, Failure
from farm.model.spec import Spec
from farm.onboard.releases import DEFAULT_PREFIX
from farm.paths import store_dir
from farm.requirements.solution import Entry
from farm.store import Store


def to_try_again(build: str | None) -> str:
    """Without the build, --unvalidated could take a newer one that nobody has tried."""
    flags = f"--build {build} --unvalidated" if build else "--unvalidated"
    return f"Correct the release, or what its service needs. To try it again, add `{flags}`."


@dataclass(frozen=True)
class Advice:
    spec: Spec
    store: Store
    catalog: Catalog
    refresh: bool

    def to_validate(self, build: str, failure: Failure | None) -> str:
        """A failure is cleared only on its own board, and by the tests or the model that failed."""
        if failure and failure.test == ROLLOUT:
            return to_try_again(build)
        spec = self.spec
        options = [("--prefix", spec.prefix != DEFAULT_PREFIX and spec.prefix)]
        host = failure.host if failure else spec.host or "NAME"
        command = self._command("validate", host, build, [*options, *_undeclared(failure, spec)])
        return f"Run `{command}`, or add --unvalidated."

    def to_compile(self, entries: Sequence[Entry], build: str | None) -> InputError:
        message = f"These requirements must be compiled first: {', '.join(map(str, entries))}."
        if build:
            command = self._command("build", self.spec.host, build, [])
            fix = f"Run `{command}{' --refresh' * self.refresh}`."
        else:
            fix = "Make a build of your wheel with `farm build --torch-wheel FILE -r REQUIREMENTS`."
        return InputError("needs-compiling", message, fix)

    def to_build(self, programs: Sequence[str], build: str) -> InputError:
        message = f"These programs are not built for build {build} as they are now: "
        fix = f"Run `{self._command('build', self.spec.host, build, [])}`."
        return InputError("needs-compiling", f"{message}{', '.join(programs)}.", fix)

    def _command(
        self, name: str, host: str | None, build: str, more: Sequence[tuple[str, object]]
    ) -> str:
        spec = self.spec
        is_usual = spec.host == EMULATOR or spec.inventory == Path("inventory.yaml").absolute()
        options = [
            ("--host", host),
            ("--build", build),
            ("--inventory", not is_usual and spec.inventory),
            ("--store", self.store.root != store_dir() and self.store.root),
            *(("--catalog", folder) for folder in self.catalog.own_folders),
            *(("-r", path) for path in spec.requirement_files),
            *(("--require", word) for word in spec.requirements),
            *more,
        ]
        words = [word for flag, value in options if value for word in (flag, str(value))]
        words += ["--system-site-packages"] * bool(spec.system_site_packages)
        return shlex.join(["farm", name, *words])


def _undeclared(failure: Failure | None, spec: Spec) -> Iterator[tuple[str, object]]:
    if failure and (check := failure.check) and not check.declared:
        flag = "--tests" if check.suite == "user" else "--model"
        yield flag, os.path.relpath(home_of(spec) / check.name)
        yield "--model-steps", check.steps
