"""Cuts torch's objects into shares of equal cost, in the same way on every builder."""

import heapq
import json
from pathlib import Path
from typing import List, Sequence

from configured import Configured
from graph import Step
from sample import Sample
from work import weight

# Sizes are rounded, so that a date in a generated file cannot change the cut.
SIZE_UNIT = 8 * 1024
UNITS_THAT_DOUBLE_THE_COST = 12


def cost(sample: Sample, step: Step) -> int:
    size = sample.source_size(step) // SIZE_UNIT
    return weight(step.name) * (UNITS_THAT_DOUBLE_THE_COST + size)


def cut(sample: Sample, count: int) -> List[List[Step]]:
    """The dearest object goes first, each to the share that costs the least so far."""
    made_by_all = set(sample.graph.beneath(sample.generators))
    costs = {step: cost(sample, step) for step in sample.possible if step not in made_by_all}
    shares: List[List[Step]] = [[] for _ in range(count)]
    totals = [(0, index) for index in range(count)]
    for step in sorted(costs, key=lambda step: (-costs[step], step.name)):
        total, index = totals[0]
        shares[index].append(step)
        heapq.heapreplace(totals, (total + costs[step], index))
    return shares


def compile_shares(configured: Configured, numbers: Sequence[int], count: int, out: Path) -> None:
    shares = cut(configured.sample, count)
    objects = [step for number in numbers for step in shares[number - 1]]
    configured.make("compiling torch", objects, is_counted=True)
    configured.compiler.watcher.tell_cache_counts()
    (out / "shares.json").write_text(json.dumps({"objects": len(objects)}), encoding="utf-8")
