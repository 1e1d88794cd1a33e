"""Runs a package's own build command, and again with fewer jobs if memory runs out."""

import os
import sys
from pathlib import Path
from typing import Any, Dict, Sequence

from journal import Journal, StepFailed
from watcher import Watcher

IS_CROSS = os.uname().machine != "aarch64"  # Then this Python is x86's.


class Compiler:
    def __init__(self, journal: Journal, package: Dict[str, Any], jobs: int) -> None:
        self.journal, self.package, self.jobs = journal, package, jobs
        self.watcher = Watcher(journal, package)
        self.is_built = False

    def run(self, command: Sequence[str]) -> bool:
        while True:
            os.environ["MAX_JOBS"] = os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(self.jobs)
            self.watcher.out_of_memory, self.watcher.failures = False, {}
            if self.journal.run(command, self.watcher):
                return True
            if not self.watcher.out_of_memory:
                return False
            if self.jobs == 1:
                raise StepFailed("the builder ran out of memory with a single job")
            self.jobs //= 2
            os.environ["HEAVY_JOBS"] = str(max(1, int(os.environ["HEAVY_JOBS"]) // 2))
            note = f"the builder ran out of memory; going on with --jobs {self.jobs}"
            self.journal.tell("note", note)

    def configure(self) -> None:
        """Stops once CMake has written ninja's folder. A build without one runs to its end."""
        self.watcher.stops_once_configured, self.watcher.tells_steps = True, False
        self._build("configuring")
        self.watcher.stops_once_configured = False
        self.is_built = not self.watcher.ninja_folder
        self.watcher.inspect_configuration()

    def compile_wheel(self) -> Path:
        self.watcher.tells_steps = True
        if self.watcher.ninja_folder:  # The build may not configure a second time.
            self.watcher.work.weigh(self.watcher.ninja_folder)
            self.is_built = self.is_built or self._build_without_qemu()
        if not self.is_built:
            self._build("compiling")
        self.watcher.require_features()

        version = self.package["version"] or "*"  # Only the catalog's packages have one in advance.
        made = list(Path("dist").glob(f"*-{version}-*.whl"))
        if len(made) != 1:
            found = ", ".join(path.name for path in Path("dist").glob("*")) or "nothing"
            raise StepFailed(f"expected one wheel of version {version} in dist/, not {found}")
        return made[0]

    def _build_without_qemu(self) -> bool:
        """False if this build cannot be run so, as when its setup.py loads arm64 code."""
        python, _, arguments = self.package["build"].partition(" ")
        if not (IS_CROSS and python == "python" and arguments.startswith("setup.py ")):
            return False
        self.journal.tell("phase", f"compiling {self.package['name']}")
        if self.run(["sh", "-ec", f"{sys.executable} -S /opt/steps/as_arm.py {arguments}"]):
            return True
        if self.watcher.failures:
            raise StepFailed(f"compiling {self.package['name']} failed")
        return False

    def _build(self, doing: str) -> None:
        self.require(doing, ["sh", "-ec", self.package["build"]])

    def require(self, doing: str, command: Sequence[str]) -> None:
        self.journal.tell("phase", f"{doing} {self.package['name']}")
        if not self.run(command):
            raise StepFailed(f"{doing} {self.package['name']} failed")
