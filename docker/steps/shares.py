"""Cuts torch's objects into shares of equal cost, in the same way on every builder."""

import heapq
import json
from pathlib import Path
from typing import Dict, List, Sequence

from configured import Configured
from costs import expected
from graph import Step
from sample import Sample

ASSEMBLY = (".s", ".S")  # CMake runs the assembler without a launcher, and so without ccache.


def cut(sample: Sample, measured: Dict[str, int], count: int) -> List[List[Step]]:
    """The dearest object goes first, each to the share that costs the least so far."""
    costs = expected(sample, measured)
    made_by_every_builder = sample.graph.beneath(sample.generators)
    never_cached = [step for step in costs if step.source.endswith(ASSEMBLY)]
    for step in (*made_by_every_builder, *never_cached):
        costs.pop(step, None)
    shares: List[List[Step]] = [[] for _ in range(count)]
    totals = [(0, index) for index in range(count)]
    for step in sorted(costs, key=lambda step: (-costs[step], step.name)):
        total, index = totals[0]
        shares[index].append(step)
        heapq.heapreplace(totals, (total + costs[step], index))
    return shares


def compile_shares(configured: Configured, numbers: Sequence[int], count: int, out: Path) -> None:
    measured = json.loads(Path("/recipe/costs.json").read_text(encoding="utf-8"))
    shares = cut(configured.sample, measured, count)
    objects = [step for number in numbers for step in shares[number - 1]]
    configured.make("compiling torch", objects, is_counted=True)
    configured.compiler.watcher.tell_cache_counts()
    (out / "shares.json").write_text(json.dumps({"objects": len(objects)}), encoding="utf-8")
