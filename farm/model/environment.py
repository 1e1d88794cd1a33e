"""Every file that goes onto a board. It is what is validated, installed and exported."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from farm.model.lock import Lock
from farm.model.manifest import Manifest
from farm.onboard.releases import id_of


class File(NamedTuple):
    role: str  # One of farm.onboard.releases.ROLES.
    name: str  # On the board.
    sha256: str
    path: Path

    @property
    def key(self) -> str:
        return f"{self.role}/{self.name}"


@dataclass(frozen=True)
class Application:
    """What a release holds beside its packages."""

    files: tuple[File, ...] = ()  # In the roles "files" and "programs".
    executables: tuple[str, ...] = ()  # The keys of those that can be run.
    env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    setup: tuple[str, ...] = ()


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
    application: Application = Application()

    @property
    def build_id(self) -> str | None:
        return self.build.id if self.build else None

    @property
    def built_wheels(self) -> list[Path]:
        return [file.path for file in self.built if file.role == "wheels"]

    @property
    def files(self) -> list[File]:
        locked = (File("wheels", each.path.name, each.sha256, each.path) for each in self.lock)
        return [*self.built, *locked, *self.application.files]

    @property
    def description(self) -> dict[str, Any]:
        """All that its id is a hash of, under the keys of a release's bundle.json."""
        return {
            "python": self.python,
            "system_site_packages": self.system_site_packages,
            "env": dict(self.application.env),
            "setup": self.application.setup,
            "executables": self.application.executables,
            "sha256": {file.key: file.sha256 for file in self.files},
        }

    @cached_property
    def id(self) -> str:
        return str(id_of(self.description))
