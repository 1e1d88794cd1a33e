from datetime import datetime
from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import Field

from farm.model.plan import Mode, Plan
from farm.model.value import Value

SCHEMA = 1


class Artifact(Value):
    kind: Literal["wheel", "libtorch"]
    name: str  # "torch", "libtorch", "torchvision"
    version: str
    path: Path  # Absolute in memory, and relative on disk so that a store can move.
    sha256: str


class Submodule(Value):
    path: str  # From the top of the source, also for a submodule of a submodule.
    url: str
    commit: str | None = None  # An archive or a plain folder does not tell it.


class PinnedSource(Value):
    package: str
    kind: str
    location: str
    pin: str  # A commit, or a sha256 of the content.
    submodules: tuple[Submodule, ...] | None = None  # None if they are not known.


class BuilderUsage(Value):
    """What one of several builders did in the run that finished a build."""

    name: str
    mode: Mode | None = None
    shares: int = 0
    objects: int = 0
    cpu_seconds: float = 0
    linked: bool = False
    left_out: str | None = None  # Why it took no more shares.


class Usage(Value):
    """What compiling and packing cost, summed over every run that it took."""

    runs: int = 1
    wall_seconds: float = 0
    cpu_seconds: float = 0
    serial_seconds: float = 0  # Wall time in which at most one process was running.
    emulated_cpu_seconds: float = 0
    peak_memory_bytes: int = 0
    cache_hits: int = 0
    cache_misses: int = 0  # The objects that were compiled.
    builders: tuple[BuilderUsage, ...] = ()


class Manifest(Value):
    schema_version: int = Field(default=SCHEMA, alias="schema")
    id: str
    created: datetime
    plan: Plan
    artifacts: tuple[Artifact, ...]
    sources: tuple[PinnedSource, ...] = ()
    base_image_digest: str = ""
    toolchain: dict[str, str] = Field(default_factory=dict)
    features: dict[str, bool] = Field(default_factory=dict)  # As the built torch reports them.
    private_blas: str | None = None  # The pinned package whose OpenBLAS is inside torch.
    builder: str = ""
    usage: Usage = Usage()
    last_run: Usage = Usage()  # The run that finished it, alone.
    torch_build: str | None = None  # The build whose torch this one shares.
    package_builds: dict[str, str] = Field(default_factory=dict)  # By the package's name.
    origin: str | None = Field(default=None, exclude_if=not_)  # If this command has pulled it.

    @property
    def wheels(self) -> tuple[Artifact, ...]:
        return tuple(artifact for artifact in self.artifacts if artifact.kind == "wheel")

    @property
    def files(self) -> dict[str, str]:
        """The sha256 of each artifact, by its file's name."""
        return {artifact.path.name: artifact.sha256 for artifact in self.artifacts}

    @property
    def libtorch(self) -> Artifact | None:
        return next((artifact for artifact in self.artifacts if artifact.kind == "libtorch"), None)
