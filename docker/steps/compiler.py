"""Runs a package's own build command and watches it: features, progress and lack of memory."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Dict, List

from cache_log import CacheLog
from journal import Journal, StepFailed
from work import Work

STEP = re.compile(r"\[(\d+)/(\d+)\] (.*)")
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
    def __init__(
        self, journal: Journal, package: Dict[str, Any], configure_only: bool = False
    ) -> None:
        self.journal = journal
        self.package = package
        self.configure_only = configure_only
        self.summary: Dict[str, bool] = {}
        self.build_folder = ""
        self.out_of_memory = False
        self.work = Work()
        self.cache = CacheLog()

    def __call__(self, line: str) -> bool:
        line = line.strip()
        step, feature = STEP.match(line), FEATURE.match(line)
        configured = CONFIGURED.match(line)
        if step:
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
            self.build_folder = configured.group(1)
            self.require_features()
            rules = Path(self.build_folder, "build.ninja")
            if rules.exists():
                refuse_native_tuning(rules)
                if not self.configure_only:
                    self.work.weigh(rules.parent)
            return not self.configure_only
        return True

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


def compile_wheel(journal: Journal, package: Dict[str, Any], jobs: int) -> Path:
    journal.tell("phase", f"compiling {package['name']}")
    watcher = Watcher(journal, package)
    while True:
        os.environ["MAX_JOBS"] = os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(jobs)
        watcher.out_of_memory = False
        if journal.run(["sh", "-ec", package["build"]], watcher):
            break
        if not watcher.out_of_memory:
            raise StepFailed(f"compiling {package['name']} failed")
        if jobs == 1:
            raise StepFailed("the builder ran out of memory with a single job")
        jobs //= 2
        os.environ["HEAVY_JOBS"] = str(max(1, int(os.environ["HEAVY_JOBS"]) // 2))
        journal.tell("note", f"the builder ran out of memory; going on with --jobs {jobs}")
    watcher.require_features()
    watcher.tell_cache_counts()

    version = package["version"] or "*"  # Only the catalog's packages have one in advance.
    made = list(Path("dist").glob(f"*-{version}-*.whl"))
    if len(made) != 1:
        found = ", ".join(path.name for path in Path("dist").glob("*")) or "nothing"
        raise StepFailed(f"expected one wheel of version {version} in dist/, not {found}")
    return made[0]


def check(journal: Journal, package: Dict[str, Any], jobs: int, out: Path) -> None:
    """Configure, then compile only the targets that the package's `check` patterns pick."""
    journal.tell("phase", f"configuring {package['name']}")
    watcher = Watcher(journal, package, configure_only=True)
    if not journal.run(["sh", "-ec", package["build"]], watcher) or not watcher.build_folder:
        raise StepFailed(f"configuring {package['name']} failed")

    ninja = ["ninja", "-C", watcher.build_folder]
    listing = subprocess.check_output([*ninja, "-t", "targets", "all"], encoding="utf-8")
    known = [line.rpartition(":")[0] for line in listing.splitlines()]
    targets: List[str] = []
    for pattern in package["check"]:
        matches = [target for target in known if re.search(pattern, target)]
        if not matches:
            raise StepFailed(f"no build target matches the check pattern {pattern}")
        targets += matches

    journal.tell("phase", f"compiling {len(targets)} of its targets")
    if not journal.run([*ninja, f"-j{jobs}", *targets], watcher):
        raise StepFailed(f"compiling {package['name']} failed")
    watcher.tell_cache_counts()
    for target in targets:
        shutil.copy(os.path.join(watcher.build_folder, target), str(out))
