"""The whole log goes to the cache mount. BuildKit clips a step's output, so it gets only news."""

import os
import signal
import subprocess
from pathlib import Path
from typing import Callable, Optional, Sequence


class StepFailed(Exception):
    """The build cannot go on, for the reason given."""


class Journal:
    def __init__(self, path: Path) -> None:
        self.file = path.open("a", buffering=1, encoding="utf-8")

    def tell(self, kind: str, text: str) -> None:
        """Send a line that farm.engine.log reads: a phase, a step, a note and so on."""
        print(f"farm {kind}: {text}", flush=True)
        if kind != "step":
            self.file.write(f"farm {kind}: {text}\n")

    def run(self, command: Sequence[str], watch: Optional[Callable[[str], bool]] = None) -> bool:
        """Log a command's output and say if it went well. `watch` stops it by returning False."""
        self.file.write("$ " + " ".join(command) + "\n")
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        assert process.stdout
        try:
            for line in process.stdout:
                self.file.write(line)
                if watch and not watch(line):
                    return True
            return process.wait() == 0
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def require(self, *command: str) -> None:
        if not self.run(command):
            raise StepFailed(f"`{' '.join(command)}` failed")
