"""Shows how a build is going: a bar on a terminal, plain lines elsewhere."""

import time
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
# Steps that come faster than this are cache hits, and say nothing about the time left.
CACHE_HIT_SECONDS = 0.2


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Pace:
    """Puts steps done and time left into words."""

    def __init__(self) -> None:
        self.last_time = time.monotonic()
        self.compiled = 0
        self.seconds = 0.0

    def describe(self, done: int, total: int) -> str:
        now = time.monotonic()
        if done > 1 and now - self.last_time >= CACHE_HIT_SECONDS:
            self.compiled += 1
            self.seconds += now - self.last_time
        self.last_time = now
        if self.compiled < 5 or done == total:
            return f"{done}/{total}"
        return f"{done}/{total}, about {clock((total - done) * self.seconds / self.compiled)} left"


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
        words = self.pace.describe(done, total)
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
        steps = self.pace.describe(done, total)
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
