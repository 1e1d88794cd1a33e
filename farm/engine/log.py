"""Keeps all that a run printed, and tells a display how it is going."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Protocol, TextIO

from farm.errors import without_secrets

# docker/steps/journal.py prints these.
NEWS = re.compile(r"farm (phase|step|note|error|cache): (.*)")
STAGES = {
    "tools-x86": "installing the x86 tools",
    "ccache": "installing ccache",
    "stock": "installing a stock board's packages",
    "toolchain": "installing the build's packages",
    "import": "importing the wheel on a stock system",
    "container": "installing the libraries that it needs",
    "board": "adding an SSH server",
}
_APPENDING = threading.Lock()  # Each builder of a build has a thread.


class Display(Protocol):
    """A command has parts, such as compiling one package. `step` counts within the running part."""

    def begin(self, part: str) -> None: ...
    def phase(self, name: str) -> None: ...
    def step(self, done: int, total: int) -> None: ...
    def note(self, text: str) -> None: ...


class RunLog:
    """A farm.engine.buildx.Listener."""

    def __init__(self, path: Path, file: TextIO, display: Display) -> None:
        self.path = path
        self.file = file
        self.display = display
        self.reason: str | None = None  # Why a step said that it gave up.
        self._section_start = 0

    def stage(self, name: str) -> None:
        self.file.write(f"== stage {name}\n")
        if name in STAGES:
            self.display.phase(STAGES[name])

    def line(self, text: str) -> None:
        text = without_secrets(text)
        match news.groups() if (news := NEWS.fullmatch(text)) else None:
            case ("step", fraction):
                self.display.step(*map(int, fraction.split("/")))
            case ("phase", name):
                self.display.phase(name)
            case ("note", note):
                self.display.note(note)
            case ("error", reason):
                self.reason = reason
            case None:
                self.file.write(text + "\n")

    def note(self, text: str) -> None:
        self.file.write(f"farm note: {text}\n")
        self.display.note(text)

    def begin_section(self) -> None:
        """What went wrong before this point was dealt with, and explains no later failure."""
        self._section_start = self.path.stat().st_size
        self.reason = None

    def section(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8") as file:
            file.seek(self._section_start)
            yield from file


@contextmanager
def run_log(path: Path, display: Display) -> Iterator[RunLog]:
    path.unlink(missing_ok=True)
    with path.open("a", buffering=1, encoding="utf-8") as file:
        yield RunLog(path, file, display)


def append_once(log: Path, output: Path) -> None:
    """Add a step's own output to a run's log, unless it is there already."""
    heading = f"== output {output.stem}\n"
    with _APPENDING, log.open("a+", encoding="utf-8") as file:
        file.seek(0)
        if heading not in file:
            with output.open(encoding="utf-8", errors="replace") as lines:
                file.writelines(chain([heading], map(without_secrets, lines)))
