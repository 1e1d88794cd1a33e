"""Compiles torch's sample: first in every build, and to the end, with a report, for `--check`."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

from compiler import Compiler
from graph import Graph, Step
from journal import StepFailed
from sample import Sample

MANIFEST = "farm-sample.ninja"
Failures = Dict[Step, str]  # With what each printed.


def compile_sample(compiler: Compiler) -> None:
    """A build that cannot finish then fails in its first minutes."""
    folder = compiler.configure()
    if folder:
        _run(compiler, _sample_of(compiler.package, folder), keep_going=False)


def check(compiler: Compiler, out: Path) -> None:
    folder = compiler.configure()
    if not folder:
        raise StepFailed("--check needs a build that CMake configures for ninja")
    sample = _sample_of(compiler.package, folder)
    tried, failed = _run(compiler, sample, keep_going=True)
    compiler.watcher.tell_cache_counts()

    done = [s for s in tried if s not in failed and (folder / s.name).is_file()]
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


def _sample_of(package: Dict[str, Any], folder: Path) -> Sample:
    return Sample(Graph(folder), package["check"], package["families"])


def _run(compiler: Compiler, sample: Sample, keep_going: bool) -> Tuple[List[Step], Failures]:
    """Returns every step that was due, and those that failed."""
    folder = sample.graph.folder
    ninja = ["ninja", "-C", str(folder), "-f", MANIFEST, "-k0" if keep_going else "-k1"]

    def make(phase: str, goals: Sequence[Step]) -> Failures:
        compiler.journal.tell("phase", phase)
        (folder / MANIFEST).write_bytes(os.fsencode(sample.manifest(goals)))
        compiler.watcher.work.weigh(folder, MANIFEST)
        if compiler.run(["sh", "-c", 'exec "$@" -j"$MAX_JOBS"', "sh", *ninja]):
            return {}
        failed = {
            step: text
            for outputs, text in compiler.watcher.failures.items()
            for step in sample.graph.needed
            if f"{outputs} ".startswith(f"{step.name} ")
        }
        if not (keep_going and failed):
            raise StepFailed(f"compiling {compiler.package['name']} failed")
        return failed

    failures = make("generating code", sample.generators)
    chosen = sample.choose()
    failures.update(make("compiling a sample of every target", chosen))
    return sample.graph.beneath([*sample.generators, *chosen], sample.before), failures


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
