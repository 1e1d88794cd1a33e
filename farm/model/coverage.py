"""What `farm build --check` tried, and what it could not."""

from pathlib import Path

from farm.model.manifest import Usage
from farm.model.value import Value


class CheckedTarget(Value):
    name: str  # CMake's.
    objects: int  # Those that were compiled...
    total: int  # ...of these.
    linked: bool


class Unchecked(Value):
    name: str
    reason: str


class Coverage(Value):
    objects: tuple[Path, ...] = ()
    targets: tuple[CheckedTarget, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    usage: Usage = Usage()
