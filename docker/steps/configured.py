"""Torch's tree once CMake has configured it, in which any of its steps can be run alone."""

import os
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Set, Tuple

from compiler import Compiler
from graph import Graph, Step
from journal import StepFailed
from sample import Sample
from tree import Tree

MANIFEST = "farm-sample.ninja"
Failures = Dict[Step, str]  # With what each printed.


class Configured:
    def __init__(self, compiler: Compiler, folder: Path, keep_going: bool) -> None:
        self.compiler, self.folder, self.keep_going = compiler, folder, keep_going
        self.sample = Sample(Graph(folder), compiler.package["check"], compiler.package["families"])
        self.ninja = ["ninja", "-C", str(folder), "-f", MANIFEST]
        self.failures: Failures = {}
        self._at_the_start = self._object_times()

    def make(self, phase: str, goals: Sequence[Step], is_counted: bool = False) -> None:
        compiler = self.compiler
        compiler.journal.tell("phase", phase)
        (self.folder / MANIFEST).write_bytes(os.fsencode(self.sample.manifest(goals)))
        if is_counted:
            compiler.watcher.work.weigh(self.folder, MANIFEST)
        compiler.watcher.tells_steps = is_counted
        ninja = [*self.ninja, "-k0" if self.keep_going else "-k1"]
        if compiler.run(["sh", "-c", 'exec "$@" -j"$MAX_JOBS"', "sh", *ninja]):
            return
        failed = {
            step: text
            for outputs, text in compiler.watcher.failures.items()
            for step in self.sample.graph.needed
            if f"{outputs} ".startswith(f"{step.name} ")
        }
        if not (self.keep_going and failed):
            raise StepFailed(f"compiling {compiler.package['name']} failed")
        self.failures.update(failed)

    def compile_sample(self, is_counted: bool = False) -> List[Step]:
        """A build that cannot finish then fails in its first minutes."""
        chosen = self.sample.choose()
        self.make("compiling a sample of every target", chosen, is_counted)
        return chosen

    def count_kept_objects(self) -> int:
        return len(self._at_the_start & self._object_times())

    def _object_times(self) -> Set[Tuple[Path, int]]:
        paths = (self.folder / step.name for step in self.sample.objects)
        return {(path, path.stat().st_mtime_ns) for path in paths if path.exists()}


def configure(compiler: Compiler, tree: Tree, keep_going: bool) -> Optional[Configured]:
    """Runs the generators too. A build that has no ninja folder runs to its end, and gives None."""
    watcher = compiler.watcher
    if tree.configuration:
        watcher.summary = tree.configuration["summary"]
        watcher.ninja_folder = Path(tree.configuration["folder"])
    else:
        compiler.configure()
    if not watcher.ninja_folder:
        return None
    configured = Configured(compiler, watcher.ninja_folder, keep_going)
    sample = configured.sample
    configured.make("generating code", sample.generators)
    if not configured.failures:
        found = {"summary": watcher.summary, "folder": str(watcher.ninja_folder)}
        tree.keep(found, not sample.late and all(step.lists_headers for step in sample.objects))
    return configured
