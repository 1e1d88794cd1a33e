"""How shares are handed out, in a simulation, and how builders are compared."""

import heapq
import random

import pytest

from farm.build.agreement import Fingerprint
from farm.build.schedule import Schedule


def simulate(speeds, lost_at=None):
    """Returns the time taken, where the whole work is 1. Builder 0 may be lost on the way."""
    schedule, events, now, finished = Schedule(len(speeds)), [], 0, 0

    def hand_out(builder):
        seconds = len(schedule.take(builder).numbers) / schedule.count / speeds[builder]
        heapq.heappush(events, (now + seconds, builder, seconds))

    for builder in range(len(speeds)):
        hand_out(builder)
    while not schedule.is_done:
        now, builder, seconds = heapq.heappop(events)
        if builder == 0 and lost_at is not None and now > lost_at:
            schedule.lose(builder)
            continue
        finished += schedule.finish(builder, seconds)
        assert schedule.fraction_done == pytest.approx(finished / schedule.count)
        if not schedule.is_done:
            hand_out(builder)
    assert (finished, schedule.take(1)) == (schedule.count, None)
    return now


@pytest.mark.parametrize("speeds", [(1, 1), (1, 1, 1, 1), (1, 8), (1, 1, 30), (1e-9, 1)])
def test_no_builder_holds_the_others_up(speeds):
    assert simulate(speeds) <= 1.15 / sum(speeds)


def test_more_builders_are_never_slower_than_the_fastest_alone_even_if_one_is_lost():
    chance = random.Random(24)
    for _ in range(100):
        speeds = [chance.uniform(0.05, 5) for _ in range(chance.randint(2, 6))]
        assert simulate(speeds, lost_at=chance.random() / sum(speeds)) <= 1.001 / max(speeds[1:])


def test_a_difference_is_named_with_the_packages_that_may_explain_it():
    first = Fingerprint(
        essentials={"the compiler": "9.3", "/usr/include/stdio.h": "a", "/only/here.h": "a"},
        generated={"Functions.cpp": "a"},
        packages={"gcc-9": "9.3", "tzdata": "1"},
    )
    harmless = Fingerprint(
        essentials={"the compiler": "9.3"},
        generated={"Functions.cpp": "b"},
        packages={"tzdata": "2"},
    )
    assert harmless.conflict_with(first, "server") is None
    assert "than server in Functions.cpp" in harmless.remark_on(first, "server")
    newer = Fingerprint(essentials={"the compiler": "9.4"}, generated={}, packages={"gcc-9": "9.4"})
    said = newer.conflict_with(first, "server")
    assert said.startswith("It differs from server in the compiler. It has gcc-9 9.4, not 9.3.")
