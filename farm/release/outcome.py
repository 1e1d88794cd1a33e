"""What an install or a rollback came to on one board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from farm.environment.advice import to_try_again
from farm.errors import ArtifactError, FarmError, LabError, worst
from farm.explain import Diagnosis, likeliest
from farm.model.board import Install
from farm.model.lock import Lock
from farm.model.rollout import Watch
from farm.onboard.rollouts import is_a_rollback

NOT_ATTEMPTED = "not-attempted"
Result = Literal["changed", "turned back", "restarted", "not reached", "untouched", "unknown"]


@dataclass(frozen=True)
class Outcome:
    host: str
    now: Install | None = None
    had: Install | None = None
    path: str | None = None
    changed: bool | None = False  # None if the board could not be asked afterwards.
    error: FarmError | None = None
    requirements: Lock = ()
    watch: Watch | None = None

    def after(self, watch: Watch | None) -> "Outcome":
        """The same, once the board's guard has had its say."""
        if not watch or watch.state == "healthy":
            return replace(self, watch=watch)
        if not watch.is_over:
            fix = "Run `farm status`. The next install or rollback turns it back."
            error = LabError("unconfirmed", "The watch of the new release was cut short.", fix)
            return replace(self, watch=watch, error=error, changed=None, path=None)
        fix = to_try_again(watch.build) if watch.counts else "Look at the service on the board."
        if watch.returned and is_a_rollback(dict(watch)):
            fix = "To roll back in spite of that, declare `health: none` and run it again."
        unhealthy = ArtifactError("unhealthy", watch.message, fix)
        changed = self.changed and not watch.returned
        return replace(self, watch=watch, error=unhealthy, changed=changed, path=None)

    @property
    def result(self) -> Result:
        if self.watch and self.watch.returned:
            return "turned back"
        if self.changed is not False:
            return "changed" if self.changed else "unknown"
        if self.watch:
            return "restarted"
        is_unreached = self.error and self.error.code in (NOT_ATTEMPTED, "unreachable")
        return "not reached" if is_unreached else "untouched"

    @cached_property
    def diagnoses(self) -> tuple[Diagnosis, ...]:
        output = self.watch.output if self.watch else ""
        return likeliest(output) if output else ()


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return worst(outcome.error.exit_code for outcome in outcomes if outcome.error)
