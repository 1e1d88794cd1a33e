"""How much of a build's work is done. Steps would mislead: the light ones come first."""

import os
import re
import subprocess
from pathlib import Path
from typing import Dict

# What an object costs beyond an ordinary step, such as a C file: see docs/performance.md.
EXTRA_STEPS = {"cc": 10, "cpp": 40, "cu": 200}
OBJECT = re.compile(r'label="([^"]+\.({})\.o)"'.format("|".join(EXTRA_STEPS)))
MADE = re.compile(r" (?:object|-o) (.+?\.o)(?: |$)")  # A verbose ninja prints the command.


def weight(object_file: str) -> int:
    return 1 + EXTRA_STEPS.get(object_file.rsplit(".", 2)[-2], 0)


class Work:
    def __init__(self) -> None:
        self.waiting: Dict[str, int] = {}
        self.extra = self.earlier_hits = 0

    def weigh(self, build_folder: Path, manifest: str = "build.ninja") -> None:
        """Only the graph leaves out the targets that nothing needs."""
        command = ["ninja", "-C", str(build_folder), "-f", manifest, "-t", "graph"]
        graph = os.fsdecode(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
        due = (each for each in OBJECT.findall(graph) if not (build_folder / each[0]).exists())
        self.waiting = {name: EXTRA_STEPS[suffix] for name, suffix in due}
        self.extra = sum(self.waiting.values())

    def after(self, done: int, total: int, description: str, hits: int) -> str:
        """The fraction done, given ninja's line for a finished step.

        A cache hit leaves both counts, and the changed total starts the time estimate afresh.
        """
        if done == 1:
            self.earlier_hits = hits
        for name in MADE.findall(description):
            self.waiting.pop(name, None)
        extra_left = sum(self.waiting.values())
        added = self.extra - min(hits - self.earlier_hits, done - 1)
        return f"{done + added - extra_left}/{total + added}"
