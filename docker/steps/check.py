"""`--check`: compiles torch's sample to its end, and reports on every target."""

import json
import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Dict, List, Sequence

from configured import Configured
from graph import Step
from sample import Sample


def check(configured: Configured, out: Path) -> None:
    sample, folder, failed = configured.sample, configured.folder, configured.failures
    chosen = configured.compile_sample(is_counted=True)
    configured.compiler.watcher.tell_cache_counts()

    beneath = partial(sample.graph.beneath, before=sample.before)
    tried = beneath([*sample.generators, *chosen])
    if failed:  # A kept tree may have older files of the steps that waited for a failed one.
        tried = [step for step in tried if failed.keys().isdisjoint(beneath([step]))]
    done = [step for step in tried if (folder / step.name).is_file()]
    (out / "objects").mkdir()
    for step in (each for each in done if each.compiles or each in sample.named):
        copy = out / "objects" / step.name.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(str(folder / step.name), str(copy))
    broken = {step.target: failed[step] for step in sorted(failed, key=str)}
    targets = _targets(sample, done)
    unchecked = _unchecked(sample, [*(each["name"] for each in targets), *broken])
    report = {"targets": targets, "unchecked": unchecked, "broken": broken}
    (out / "check.json").write_text(json.dumps(report), encoding="utf-8")


def _targets(sample: Sample, done: Sequence[Step]) -> List[Dict[str, Any]]:
    totals = Counter(step.target for step in sample.objects)
    compiled = Counter(step.target for step in done if step.compiles)
    linked = {step.target for step in done if step.links}
    return [
        {"name": name, "objects": compiled[name], "total": totals[name], "linked": name in linked}
        for name in sorted({*compiled, *linked})
    ]


def _unchecked(sample: Sample, tried: Sequence[str]) -> List[Dict[str, str]]:
    reasons = {}
    for step in sample.graph.needed:
        if step in sample.late:
            reasons[step.target] = "this command waits for most of the build"
        elif step.compiles:
            reasons[step.target] = "it waits for a step that failed or was not run"
        elif step.links:
            reasons.setdefault(step.target, "it only links what other targets compile")
    for pattern in sample.always:
        if not any(re.search(pattern, step.name) for step in sample.named):
            reasons[pattern] = "this `check` pattern of the catalog matches no file of the build"
    return [{"name": n, "reason": reasons[n]} for n in sorted(reasons) if n not in tried]
