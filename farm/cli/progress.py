"""Shows how a build is going: a bar on a terminal, plain lines elsewhere."""

import time
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from farm.cli.common import err, warn
from farm.engine.log import Display

PLAIN_INTERVAL_SECONDS = 30
SETTLING_SECONDS = 60
FEWEST_STEPS = 10  # One file can take ten times the mean.


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Pace:
    """Puts the share done and the time left into words."""

    def __init__(self) -> None:
        self.total = 0
        self.history: list[tuple[float, int]] = []  # When, and how much was done by then.

    def describe(self, done: int, total: int, now: float) -> str:
        if total != self.total:  # After a cache hit, or in another run of ninja.
            self.total, self.history = total, []
        self.history.append((now, done))
        share, started = f"{100 * done // max(total, 1)}%", self.history[0][0]
        # The later half of the time, since the machine's other work comes and goes.
        halfway = bisect(self.history, ((started + now) / 2, total))
        then, done_then = self.history[halfway - 1]
        settled = now - started >= SETTLING_SECONDS and len(self.history) - halfway >= FEWEST_STEPS
        if not settled or done in (done_then, total):
            return share
        return f"{share}, about {clock((total - done) * (now - then) / (done - done_then))} left"


class Lines:
    def __init__(self) -> None:
        self.started = self.last_printed = time.monotonic()
        self.name = ""
        self.pace = Pace()

    def phase(self, name: str) -> None:
        if name != self.name:
            self.name, self.pace = name, Pace()
            self._print(name)

    def step(self, done: int, total: int) -> None:
        words = self.pace.describe(done, total, time.monotonic())
        if done == total or time.monotonic() - self.last_printed >= PLAIN_INTERVAL_SECONDS:
            self._print(f"{self.name}: {words}")

    def note(self, text: str) -> None:
        warn(text)

    def _print(self, text: str) -> None:
        self.last_printed = time.monotonic()
        err.print(f"[{clock(self.last_printed - self.started)}] {text}")


class Bar:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.pace = Pace()

    def phase(self, name: str) -> None:
        for task in self.progress.tasks[-1:]:
            if task.description == name:
                return
            self.progress.update(task.id, total=1, completed=1)
        self.pace = Pace()
        self.progress.add_task(name, total=None, steps="")

    def step(self, done: int, total: int) -> None:
        # One more than the total: the phase goes on after its last counted step.
        steps = self.pace.describe(done, total, time.monotonic())
        self.progress.update(
            self.progress.task_ids[-1], completed=done, total=total + 1, steps=steps
        )

    def note(self, text: str) -> None:
        warn(text)


@contextmanager
def display() -> Iterator[Display]:
    if not err.is_terminal:
        yield Lines()
        return
    columns = (
        SpinnerColumn(finished_text="✓"),
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[steps]}"),
    )
    with Progress(*columns, console=err, refresh_per_second=4) as progress:
        bar = Bar(progress)
        yield bar
        for task in progress.tasks[-1:]:
            progress.update(task.id, total=1, completed=1)
