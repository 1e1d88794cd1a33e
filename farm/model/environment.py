"""Every file that goes onto a board. It is what is validated, installed and exported."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from farm.model.lock import Lock
from farm.model.manifest import Manifest
from farm.onboard.releases import environment_id


class File(NamedTuple):
    role: str  # "wheels" or "libtorch"
    name: str  # On the board.
    sha256: str
    path: Path

    @property
    def key(self) -> str:
        return f"{self.role}/{self.name}"


@dataclass(frozen=True, eq=False)
class Environment:
    build: Manifest | None  # None for wheels from elsewhere.
    built: tuple[File, ...]  # The build's own files, or those wheels.
    python: str
    machine: str
    glibc: str
    system_site_packages: bool = False
    lock: Lock = ()
    asked: str = ""  # A hash of the requirements that `lock` answers.

    @property
    def build_id(self) -> str | None:
        return self.build.id if self.build else None

    @property
    def built_wheels(self) -> list[Path]:
        return [file.path for file in self.built if file.role == "wheels"]

    @property
    def files(self) -> list[File]:
        locked = (File("wheels", each.path.name, each.sha256, each.path) for each in self.lock)
        return [*self.built, *locked]

    @property
    def hashes(self) -> dict[str, str]:
        return {file.key: file.sha256 for file in self.files}

    @cached_property
    def id(self) -> str:
        return environment_id(self.hashes, self.python, self.system_site_packages)
