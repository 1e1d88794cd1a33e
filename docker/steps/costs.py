"""What each object costs to compile: as it was measured, or else by its language and size."""

import json
import os
from pathlib import Path
from typing import Dict

from configured import Configured
from graph import Step
from sample import Sample
from work import weight

# Sizes are rounded, so that a date in a generated file cannot change a cost.
SIZE_UNIT = 8 * 1024
UNITS_THAT_DOUBLE_THE_COST = 12
FEWEST_TO_MEASURE = 20


def estimate(sample: Sample, step: Step) -> int:
    size = sample.source_size(step) // SIZE_UNIT
    return weight(step.name) * (UNITS_THAT_DOUBLE_THE_COST + size)


def expected(sample: Sample, measured: Dict[str, int]) -> Dict[Step, int]:
    return {step: measured.get(step.name) or estimate(sample, step) for step in sample.possible}


def record(configured: Configured, path: Path) -> None:
    """The times are scaled to the estimates' sum, so that the builder's speed does not count."""
    folder, sample = configured.folder, configured.sample
    cache, log = configured.compiler.watcher.cache, folder / ".ninja_log"
    missed = {os.path.normpath(str(folder / name)) for name in cache.missed}
    if len(missed) < FEWEST_TO_MEASURE:
        return
    rows = (line.split("\t") for line in os.fsdecode(log.read_bytes()).splitlines())
    took = {row[3]: max(1, int(row[1]) - int(row[0])) for row in rows if len(row) == 5}
    compiled = [s for s in sample.objects if str(folder / s.source) in missed and s.name in took]
    estimated = sum(estimate(sample, step) for step in compiled)
    taken = sum(took[step.name] for step in compiled)
    costs = {step.name: max(1, took[step.name] * estimated // taken) for step in compiled}
    path.write_text(json.dumps(costs), encoding="utf-8")
