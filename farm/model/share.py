from pydantic import Field

from farm.model.value import Value

MAX_SHARES = 256


class Shares(Value):
    """Some of the equal parts into which torch's objects are cut. They count from 1."""

    numbers: tuple[int, ...]
    count: int
    costs: dict[str, int] = Field(default={}, exclude=True)  # Measured ones, which decide the cut.

    def __str__(self) -> str:
        return f"{','.join(map(str, self.numbers))}/{self.count}"


class CompiledShare(Value):
    """What `farm build --shard` did."""

    id: str
    shard: str
    objects: int = 0  # Those of the share, whether they were compiled or in the cache already.
    cpu_seconds: float = 0
    preparing_cpu_seconds: float = 0  # Of those, the part that every share repeats.
    fingerprint: str | None = None  # Builders that print the same one can use each other's work.
