from collections.abc import Iterable

from farm.errors import InputError
from farm.model.recipe import Source
from farm.model.value import Value


class Request(Value):
    """What the user asked for. None stands for the default."""

    target: str
    jetpack: str | None = None  # A JetPack or an L4T version.
    torch: str | None = None
    python: str | None = None
    companions: tuple[str, ...] = ()
    switches: dict[str, str] = {}  # Applied over the environment of torch's build.
    sources: dict[str, Source] = {}  # By package name, in place of the catalog's.
    torch_version: str | None = None  # In full, when sources["torch"] is a wheel.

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
