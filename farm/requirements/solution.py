"""What locking finds: where each package comes from, and every problem."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from farm.errors import InputError
from farm.model.finding import Finding
from farm.model.lock import Lock, Locked
from farm.model.recipe import PinnedFile, Source
from farm.model.target import Target
from farm.model.value import Value
from farm.wheel_files import Metadata

Origin = Literal["build", "wheel", "sdist", "compiled", "to compile", "system", "alias"]


@dataclass(frozen=True)
class Site:
    """What a lock for a board has to respect, besides its Python, processor and glibc."""

    target: Target | None = None
    sees_system: bool = False
    companions: tuple[Metadata, ...] = ()  # torchvision and torchaudio, as farm would build them.
    torches: tuple[str, ...] = ()  # The releases that could be built instead, oldest first.
    compiled: tuple[tuple[str, Path], ...] = ()  # The store's wheels for this torch, by their keys.


class Entry(Value):
    name: str
    version: str
    origin: Origin
    needed_by: tuple[str, ...] = ()
    file: str | None = None  # The name of its wheel, if the lock has one.
    sha256: str | None = None
    download: PinnedFile | None = None  # The index's wheel or sdist.
    key: str | None = None  # Under which the store keeps its wheel, if it must be compiled.

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


class Solution(Value):
    entries: tuple[Entry, ...] = ()
    problems: tuple[Finding, ...] = ()
    folder: Path = Field(default=Path(), exclude=True)  # It holds the wheels.
    given: Mapping[str, Source] = Field(default={}, exclude=True)  # Those named by their places.

    @property
    def lock(self) -> Lock:
        return tuple(
            Locked(
                **e.model_dump(include={"name", "version", "sha256"}),
                own=e.name in self.given,
                path=self.folder / e.file,
            )
            for e in sorted(self.entries, key=lambda entry: entry.file or "")
            if e.file and e.sha256
        )

    @property
    def to_compile(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.origin == "to compile"]

    @property
    def errors(self) -> list[Finding]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[str]:
        return [f"{p.message} {p.fix}" for p in self.problems if p.severity == "warning"]

    @property
    def refusal(self) -> InputError | None:
        if len(errors := self.errors) < 2:
            return InputError(errors[0].code, errors[0].message, errors[0].fix) if errors else None
        numbered = list(enumerate(errors, 1))
        messages = "".join(f"\n{number}. {each.message}" for number, each in numbered)
        fixes = "".join(f"\n{number}. {each.fix}" for number, each in numbered)
        heading = f"The requirements have {len(errors)} problems:"
        return InputError(errors[0].code, heading + messages, f"For each of them:{fixes}")

    def with_problems(self, more: Iterable[Finding]) -> "Solution":
        return self.model_copy(update={"problems": (*self.problems, *more)})


def problem(code: str, message: str, fix: str) -> Finding:
    return Finding(code=code, severity="error", message=message, fix=fix)


def problem_of(error: InputError) -> Finding:
    return problem(error.code, error.message, error.fix)


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
