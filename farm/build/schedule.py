"""Which shares a builder gets next. It is not safe for threads by itself."""

import math
from statistics import mean

from farm.model.share import MAX_SHARES, Shares

SHARES_FOR_EACH_BUILDER = 8


class Schedule:
    def __init__(self, builders: int) -> None:
        self.count = min(MAX_SHARES, builders * SHARES_FOR_EACH_BUILDER)
        self._left: list[int] = []
        self._running: dict[int, tuple[int, ...]] = {}  # These three go by the builder's number.
        self._fractions: dict[int, float] = {}
        self._speeds: dict[int, float | None] = dict.fromkeys(range(builders))
        self.start_again()

    @property
    def is_done(self) -> bool:
        return not self._left

    @property
    def fraction_done(self) -> float:
        running = dict.fromkeys(self._left, 0.0)
        for builder, numbers in self._running.items():
            for number in running.keys() & numbers:
                running[number] = max(running[number], self._fractions[builder])
        return (self.count - len(self._left) + sum(running.values())) / self.count

    def take(self, builder: int) -> Shares | None:
        """First one share, to learn its speed. Then half of its fair part of what is left.

        When every share is taken, it repeats another builder's, so that no slow one is waited for.
        """
        takers = {n: sum(n in numbers for numbers in self._running.values()) for n in self._left}
        free = [number for number in self._left if takers[number] == min(takers.values())]
        if not free:
            return None
        size = 1
        if speed := self._speeds.setdefault(builder, None):
            usual = mean(filter(None, self._speeds.values()))
            total = sum(each or usual for each in self._speeds.values())
            size = math.ceil(len(free) * speed / total / min(2, len(self._speeds)))
        self._running[builder], self._fractions[builder] = tuple(free[:size]), 0
        return Shares(numbers=self._running[builder], count=self.count)

    def advance(self, builder: int, fraction: float) -> None:
        self._fractions[builder] = fraction

    def finish(self, builder: int, seconds: float) -> int:
        """Returns how many of its shares no other builder had finished."""
        numbers, before = self._running.pop(builder), len(self._left)
        self._speeds[builder] = len(numbers) / seconds
        self._left = [number for number in self._left if number not in numbers]
        return before - len(self._left)

    def start_again(self) -> None:
        self._left = list(range(1, self.count + 1))

    def lose(self, builder: int) -> None:
        self._running.pop(builder, None)
        self._speeds.pop(builder, None)
