"""A user's requirements, resolved for one build on one kind of board."""

from operator import not_
from pathlib import Path

from pydantic import Field

from farm.model.value import Value


class Locked(Value):
    name: str
    version: str
    sha256: str
    own: bool = Field(default=False, exclude_if=not_)  # It is named by its place.
    path: Path = Field(default=Path(), exclude=True)  # Its wheel, while it is being shipped.

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


Lock = tuple[Locked, ...]
