"""What one board should run: all that the inventory and the flags say about it, merged."""

from dataclasses import dataclass, field
from pathlib import Path

from farm.model.board import Model
from farm.model.rollout import Service


@dataclass(frozen=True)
class Spec:
    """The flags alone are a Spec too. None means that nothing was said, and constrains nothing.

    Boards that differ only in name have equal Specs, and so share all the work of resolving.
    """

    host: str | None = field(default=None, compare=False)
    inventory: Path | None = None
    gpu: bool = True
    service: Service | None = field(default=None, compare=False, repr=False)

    # What is built.
    target: str | None = None
    jetpack: str | None = None
    python: str | None = None
    torch: str | None = None
    packages: tuple[str, ...] | None = None  # As `--with` takes them.
    folder: Path | None = None  # Where the paths among `packages` start.
    switches: tuple[tuple[str, str], ...] | None = None
    sources: tuple[str, ...] = ()  # As `--source` takes them. Paths start at `inventory`'s folder.
    torch_wheel: Path | None = None
    torch_from: str | None = None

    # What takes the place of the stored build that fits.
    build: str | None = None
    wheels: tuple[Path, ...] = ()

    # What the board has beyond the build.
    declared_files: tuple[Path, ...] = ()  # The inventory's requirements.
    requirement_files: tuple[Path, ...] = ()
    requirements: tuple[str, ...] = ()
    system_site_packages: bool | None = None  # None keeps what the release in `prefix` has.
    prefix: str | None = None
    tests: tuple[Path, ...] = ()
    models: tuple[Model, ...] = ()

    # The application, which is installed with the packages.
    files: tuple[Path, ...] = ()
    model_files: tuple[Path, ...] = ()  # Those of the declared models, and not of `--model`.
    programs: tuple[Path, ...] = ()
    env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    setup: tuple[str, ...] = ()

    @property
    def has_application(self) -> bool:
        return bool(self.files or self.model_files or self.programs or self.env or self.setup)

    @property
    def has_requirements(self) -> bool:
        return bool(self.declared_files or self.requirement_files or self.requirements)
