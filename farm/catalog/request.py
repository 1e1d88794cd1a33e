from collections.abc import Iterable

from farm.errors import InputError
from farm.model.recipe import Source
from farm.model.value import Value


class Wanted(Value):
    """A package besides torch, as far as it is known before it is built."""

    name: str
    release: str | None = None
    source: Source | None = None  # None if the catalog gives its source and version.


class Request(Value):
    """What the user asked for. None stands for the default."""

    target: str
    jetpack: str | None = None  # A JetPack or an L4T version.
    torch: str | None = None
    python: str | None = None
    switches: dict[str, str] = {}  # For the environment of torch's build, or PACKAGE:NAME for its.
    sources: dict[str, Source] = {}  # By package name, in place of the catalog's.
    torch_version: str | None = None  # In full, when torch is a wheel or a stored build's.
    packages: tuple[Wanted, ...] = ()
    typed: dict[str, str] = {}  # How --with names each package that is not simply the catalog's.
    torch_build: str | None = None  # The id of a stored torch, to take in place of building one.

    @property
    def from_the_catalog(self) -> list[str]:
        return [package.name for package in self.packages if not package.source]

    @property
    def own(self) -> dict[str, Source]:
        """The source of each package that the catalog has no release of."""
        return {package.name: package.source for package in self.packages if package.source}

    @property
    def brings_torch(self) -> bool:
        return "torch" in self.sources and self.sources["torch"].kind == "wheel"


def parse_switches(assignments: Iterable[str]) -> dict[str, str]:
    """Repeated `--set NAME=VALUE`; the last of a name wins."""
    switches = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(
                "bad-switch", f"--set {assignment} has no value.", f"Write --set {name}=VALUE."
            )
        switches[name.strip()] = value.strip()
    return switches
