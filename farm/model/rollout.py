"""A board's service, and what the board says of a roll-out that it has guarded."""

from typing import Literal

from farm.model.finding import Line, Lines, Text
from farm.model.value import Value

MAX_SECONDS = 86400


class Service(Value):
    """It is no part of an environment: changing it needs no new validation."""

    restart: str | None = None
    health: str | None = None
    ready: float = 60
    watch: float = 30

    @property
    def longest_seconds(self) -> float:
        """One `health` before the switch, and then a start and a watch in each direction."""
        return self.ready + 2 * (4 * self.ready + self.watch)


class Watch(Value):
    """farm/onboard/guard.py writes it."""

    id: Text
    build: Text
    environment: Text | None
    # A board that is "waiting" needs a restart, and was told not to make one yet.
    state: Literal["waiting", "watching", "cut-short", "healthy", "unhealthy"]
    before: tuple[Text | None, Text | None]  # The releases that were current and previous.
    after: tuple[Text | None, Text | None]
    returns_at_boot: bool = True
    was_healthy: bool | None = None  # None if it could not be asked.
    counts: bool = False  # Whether it is a failure of the environment.
    returns: int = 0  # How often the board has begun to go back.
    returned: bool = False
    came_back: bool | None = None  # Whether the service was healthy after the return.
    message: Line = ""
    warnings: tuple[Line, ...] = ()
    output: Lines = ""
    old_output: Lines = ""  # Of the release that the board returned to, if that failed too.

    @property
    def is_over(self) -> bool:
        return self.state in ("healthy", "unhealthy")

    @property
    def release(self) -> str | None:
        """The one that it has left as current."""
        return (self.before if self.returned else self.after)[0]


class RolloutResult(Value):
    """A Watch as the store keeps it."""

    host: str
    whereabouts: tuple[str, ...]
    gone: tuple[str, ...] = ()  # The boards that turned it back, and are no longer listed.
    watch: Watch
