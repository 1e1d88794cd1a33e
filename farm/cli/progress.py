"""A command's one progress line: a bar on a terminal, and plain lines elsewhere."""

import time
from bisect import bisect
from datetime import timedelta

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from farm.cli.common import err, warn

PLAIN_INTERVAL_SECONDS = 30
SETTLING_SECONDS = 60
FEWEST_STEPS = 10  # One file can take ten times the mean.
# The weights of a command's parts. The last is kept back for parts that nobody foresaw.
TORCH, OTHER_PART, UNFORESEEN = 100, 4, 1
ALMOST_DONE = 0.99


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Pace:
    """Estimates the time that one part still needs."""

    def __init__(self) -> None:
        self.total = 0
        self.history: list[tuple[float, int]] = []  # When, and how much was done by then.

    def seconds_left(self, done: int, total: int, now: float) -> float | None:
        if total != self.total:  # After a cache hit, or in another run of ninja.
            self.total, self.history = total, []
        self.history.append((now, done))
        started = self.history[0][0]
        # The later half of the time, since the machine's other work comes and goes.
        halfway = bisect(self.history, ((started + now) / 2, total))
        then, done_then = self.history[halfway - 1]
        settled = now - started >= SETTLING_SECONDS and len(self.history) - halfway >= FEWEST_STEPS
        if not settled or not done_then < done < total:
            return None
        return (total - done) * (now - then) / (done - done_then)


class Line:
    """Shows the share of the whole command that is done, which never goes down.

    It is entered for as long as nothing else is printed, and goes on where it stopped.
    """

    def __init__(self) -> None:
        self.started = self._last_printed = time.monotonic()
        self.name = self.part = self.words = ""
        self.done = self._floor = self._ceiling = 0.0
        self._expected: list[str] = []
        self._noted: set[str] = set()
        self._pace = Pace()

    def __enter__(self) -> "Line":
        return self

    def __exit__(self, *_: object) -> None:
        """Plain lines stay where they are."""

    def expect(self, *parts: str) -> None:
        self._expected += parts

    def begin(self, part: str) -> None:
        weight = OTHER_PART
        if part in self._expected:
            weight = _weight(self._expected.pop(self._expected.index(part)))
        later = sum(map(_weight, self._expected)) + UNFORESEEN
        self.part, self._floor = part, self._ceiling
        self.done = min(self._floor, ALMOST_DONE)
        self._ceiling += (1 - self._floor) * weight / (weight + later)

    def phase(self, name: str) -> None:
        if name != self.name:
            self.name, self._pace = name, Pace()
            self.words = f"{self.done:.0%}" if self.done else ""
            self._show(is_news=True)

    def step(self, done: int, total: int) -> None:
        reached = self._floor + (self._ceiling - self._floor) * done / max(total, 1)
        self.done = min(max(self.done, reached), ALMOST_DONE)
        left = self._pace.seconds_left(done, total, time.monotonic())
        self.words = f"{self.done:.0%}"
        if left:
            self.words += f", about {clock(left)} left" + f" for {self.part}" * bool(self._expected)
        self._show(is_news=False)

    def note(self, text: str) -> None:
        if text not in self._noted:  # Each share of a build would repeat it.
            self._noted.add(text)
            warn(text)

    @property
    def _text(self) -> str:
        return ": ".join(filter(None, (self.name, self.words)))

    def _show(self, is_news: bool) -> None:
        now = time.monotonic()
        if is_news or now - self._last_printed >= PLAIN_INTERVAL_SECONDS:
            self._last_printed = now
            err.print(f"[{clock(now - self.started)}] {self._text}")


class Bar(Line):
    def __enter__(self) -> "Bar":
        columns = (
            SpinnerColumn(),
            TimeElapsedColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
        )
        self._progress = Progress(*columns, console=err, refresh_per_second=4, transient=True)
        self._task = self._progress.add_task("", total=None)
        self._progress.tasks[0].start_time = self.started
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def _show(self, is_news: bool) -> None:
        total = 1 if self.done else None
        self._progress.update(self._task, description=self._text, completed=self.done, total=total)


def _weight(part: str) -> int:
    return TORCH if part == "torch" else OTHER_PART


def display() -> Line:
    return Bar() if err.is_terminal else Line()
