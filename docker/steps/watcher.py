"""Reads a build's output as it comes: features, progress, failed steps and lack of memory."""

import os
import re
from pathlib import Path
from typing import Any, Dict, Optional

from cache_log import CacheLog
from journal import Journal, StepFailed
from work import Work

STEP = re.compile(r"\[(\d+)/(\d+)\] (.*)")
FAILED = re.compile(r"FAILED: (?:\[code=\d+\] )?(.+)")
FEATURE = re.compile(r"--\s+(\w+)\s*: (?:(ON|1|TRUE|YES)|OFF|0|FALSE|NO)\s*$", re.IGNORECASE)
NO_CUPTI = "Could not find CUPTI library"  # The summary does not tell.
NATIVE_FLAG = re.compile(
    rb"^build (\S+):.*\n(?:  .*\n)*?  FLAGS = .*(-m(?:arch|cpu|tune)=native)", re.M
)
CONFIGURED = re.compile(r"-- Build files have been written to: (.+)")
KILLED = re.compile(
    r"Killed signal terminated program|internal compiler error: Killed|died due to signal 9"
    r"|terminated with signal 9|^Killed$|out of memory allocating|virtual memory exhausted"
)


class Watcher:
    def __init__(self, journal: Journal, package: Dict[str, Any]) -> None:
        self.journal = journal
        self.package = package
        self.stops_once_configured = False
        self.tells_steps = True  # Off while it prepares, or the progress would start many times.
        self.summary: Dict[str, bool] = {}
        self.ninja_folder: Optional[Path] = None
        self.failures: Dict[str, str] = {}  # What each failed step printed, by its outputs.
        self.failing = ""
        self.out_of_memory = False
        self.work = Work()
        self.cache = CacheLog()

    def __call__(self, line: str) -> bool:
        self.note_failure(line)
        line = line.strip()
        step, feature = STEP.match(line), FEATURE.match(line)
        configured = CONFIGURED.match(line)
        if step and self.tells_steps:
            done, total, description = step.groups()
            self.cache.catch_up()
            fraction = self.work.after(int(done), int(total), description, self.cache.hits)
            self.journal.tell("step", fraction)
        elif feature:
            self.summary[feature.group(1)] = bool(feature.group(2))
        elif NO_CUPTI in line:
            self.summary["USE_CUPTI_SO"] = False
        elif KILLED.search(line):
            self.out_of_memory = True
        # Configuring can configure helper projects too, in folders further down.
        elif configured and is_top_build_folder(Path(configured.group(1))):
            if Path(configured.group(1), "build.ninja").exists():
                self.ninja_folder = Path(configured.group(1))
                if self.stops_once_configured:
                    return False  # At once, before the build's own ninja starts.
                self.work.weigh(self.ninja_folder)
            self.inspect_configuration()
        return True

    def inspect_configuration(self) -> None:
        self.require_features()
        if self.ninja_folder:
            refuse_native_tuning(self.ninja_folder / "build.ninja")

    def note_failure(self, line: str) -> None:
        failed = FAILED.match(line)
        if failed:
            self.failing = failed.group(1)
            self.failures[self.failing] = ""
        elif STEP.match(line) or line.startswith("ninja: "):
            self.failing = ""
        elif self.failing:
            self.failures[self.failing] += line

    def tell_cache_counts(self) -> None:
        self.cache.catch_up()
        if self.cache.hits or self.cache.misses:
            self.journal.tell("cache", f"{self.cache.hits} hits, {self.cache.misses} misses")

    def require_features(self) -> None:
        """Each release's summary names other features, so only the required ones must be in it."""
        named = [name for name in self.package["features"] if name in self.summary]
        wanted = {*self.package["requires_features"], *named}
        missing = sorted(name for name in wanted if not self.summary.get(name))
        if missing:
            raise StepFailed(
                f"configuration turned {', '.join(missing)} off although the recipe needs it: "
                "its library was not found in the image"
            )


def refuse_native_tuning(rules: Path) -> None:
    """Some submodules ask for it themselves. The board would meet an illegal instruction."""
    found = NATIVE_FLAG.search(rules.read_bytes())
    if found:
        target, flag = map(os.fsdecode, found.groups())
        raise StepFailed(f"{target} would be compiled with {flag}, for the builder's CPU")


def is_top_build_folder(folder: Path) -> bool:
    cache = (folder / "CMakeCache.txt").read_text(encoding="utf-8", errors="replace")
    return f"CMAKE_HOME_DIRECTORY:INTERNAL={Path.cwd()}\n" in cache
