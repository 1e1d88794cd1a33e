"""Running commands on a board, the same way over SSH and on this machine."""

import json
import os
import re
import socket
import subprocess
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol

from farm.errors import LabError
from farm.model.board import Device
from farm.model.finding import printable
from farm.onboard.loading import program_of

POLL_SECONDS = 0.25
KILL_AFTER_SECONDS = 5
MAX_OUTPUT_BYTES = 8 << 20  # Of a longer output only the end is kept.
NOT_FOUND = 127
# A failing test may print its environment into a report, and this machine's can hold secrets.
_INHERITED = re.compile(
    r"HOME|PATH|USER|LOGNAME|LANG|CXX|CUDACXX|(LD|CUDA|NVIDIA|OPENBLAS|OMP|PYENV|QEMU)_\w+"
)
_UNPACKER = """\
# farm/onboard/{script}.py
import zlib; exec(zlib.decompress(bytes.fromhex("{packed}")))"""


class TransportError(LabError):
    """The board did not answer, or stopped answering. Only this is worth another try."""


class Cancelled(BaseException):
    """Ctrl-C, as a worker thread sees it."""


def link_lost(device: Device) -> TransportError:
    message = f"The link to {device.name} was lost."
    return TransportError("link-lost", message, "Check its power and network, and run again.")


class Stream(Protocol):
    """What a socket and an SSH channel have in common."""

    def send(self, data: bytes, /) -> int: ...
    def recv(self, size: int, /) -> bytes: ...
    def settimeout(self, seconds: float | None, /) -> None: ...
    def shutdown(self, how: int, /) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Completed:
    code: int
    output: str  # stdout and stderr together.

    @property
    def last_line(self) -> str:
        return printable(self.output.strip().rpartition("\n")[2][-500:])


class Process:
    """A running command: `stream` is its stdin, stdout and stderr."""

    def __init__(self, shell: "Shell", stream: Stream, status: Callable[[], int | None]) -> None:
        stream.settimeout(POLL_SECONDS)
        self._shell = shell
        self._stream = stream
        self._status = status
        self._pending = b""
        self.cancellable = True

    def write(self, data: bytes) -> None:
        """Raises BrokenPipeError once the command has ended."""
        while data:
            self._check()
            try:
                if not (sent := self._stream.send(data)):
                    raise BrokenPipeError
                data = data[sent:]
            except TimeoutError:
                continue
            except (OSError, EOFError) as error:
                raise BrokenPipeError from error

    def end_input(self) -> None:
        with suppress(OSError, EOFError):
            self._stream.shutdown(socket.SHUT_WR)

    def read_line(self, deadline: float) -> str | None:
        """The next line, or None at the end. Raises TimeoutError at `deadline`."""
        while b"\n" not in self._pending and len(self._pending) < MAX_OUTPUT_BYTES:
            self._check(deadline)
            try:
                data = self._stream.recv(1 << 16)
            except TimeoutError:
                continue
            except (OSError, EOFError):
                data = b""
            if not data:
                break
            self._pending += data
        line, newline, self._pending = self._pending.partition(b"\n")
        return line.decode(errors="replace") if line or newline else None

    def lines(self, deadline: float) -> Iterator[str]:
        while (line := self.read_line(deadline)) is not None:
            yield line

    def finish(self, deadline: float, on_line: Callable[[str], None] | None = None) -> Completed:
        kept: deque[str] = deque()
        size = 0
        for line in self.lines(deadline):
            if on_line:
                on_line(line)
            kept.append(line)
            size += len(line) + 64  # A flood of short lines costs memory too.
            while size > MAX_OUTPUT_BYTES and len(kept) > 1:
                size -= len(kept.popleft()) + 64
        while (code := self._status()) is None:
            self._check(deadline)
            time.sleep(0.005)
        if code < 0:
            self._check()
        return Completed(code, "".join(f"{line}\n" for line in kept))

    def close(self) -> None:
        with suppress(OSError, EOFError):
            self._stream.close()

    def _check(self, deadline: float = float("inf")) -> None:
        if self.cancellable and self._shell.cancelled.is_set():
            raise Cancelled
        if time.monotonic() > deadline:
            raise TimeoutError
        if self._shell.is_lost(self._stream):
            raise link_lost(self._shell.device)


class Shell(ABC):
    """A connection to one board. Commands are argument lists; nothing in them is expanded."""

    def __init__(self, device: Device, cancelled: threading.Event, silence_seconds: int) -> None:
        self.device = device
        self.cancelled = cancelled
        self.silence_seconds = silence_seconds

    @abstractmethod
    def start(self, arguments: Sequence[str]) -> Process:
        """Start a command in the user's home."""

    @abstractmethod
    def is_lost(self, stream: Stream) -> bool:
        """Whether the link is gone, and nothing more will come from `stream`."""

    @abstractmethod
    def close(self) -> None: ...

    def run(
        self,
        arguments: Sequence[str],
        timeout: float = 120,
        on_line: Callable[[str], None] | None = None,
        stdin: bytes = b"",
    ) -> Completed:
        """Run a command to its end. The board itself kills it after `timeout` seconds."""
        limited = ["timeout", f"--kill-after={KILL_AFTER_SECONDS}", f"{timeout:.0f}", *arguments]
        due = time.monotonic() + timeout
        with closing(self.start(limited)) as process:
            with suppress(BrokenPipeError):  # Its output says why.
                process.write(stdin)
            process.end_input()
            with suppress(TimeoutError):
                done = process.finish(due + 2 * KILL_AFTER_SECONDS, on_line)
                if done.code == 0 or time.monotonic() < due - 1:
                    return done
        raise LabError(
            "timeout",
            f"A command on {self.device.name} did not end within {timeout:.0f} s.",
            "Check whether the board is overloaded or swapping.",
        )

    def ask(self, script: str, *arguments: str, timeout: float = 120) -> Any:
        """Run a script of farm/onboard on the board's own Python, and return its answer."""
        done = self.run(script_command(script, *arguments), timeout)
        answers = [answer for line in done.output.splitlines() if (answer := answer_in(line))]
        if done.code or not answers:
            raise script_failed(self.device, script, done)
        return answers[-1]


def script_command(script: str, *arguments: str) -> list[str]:
    """The source travels in the command, so that it needs no file and no disk."""
    in_utf_8 = ["env", "LC_ALL=C.UTF-8"]  # Or Python 3.6 takes every name to be ASCII.
    return [*in_utf_8, "python3", "-I", "-S", "-B", "-c", _packed(script), *arguments]


def program(script: str) -> str:
    """A script of farm/onboard and the modules that it imports from there, as one text."""
    return program_of(script, _source)


@cache
def _packed(script: str) -> str:
    """It is short enough for one argument, and has no words for a user's `pkill -f` to match."""
    return _UNPACKER.format(script=script, packed=zlib.compress(program(script).encode()).hex())


@cache
def _source(name: str) -> str:
    path = files("farm").joinpath(f"onboard/{name.replace('.', '/')}.py")
    return path.read_text(encoding="utf-8")


def answer_in(line: str) -> Any:
    """Scripts mark their JSON, since a login script may print anything around it."""
    _, mark, text = line.partition("@farm ")
    with suppress(ValueError):
        return json.loads(text) if mark else None
    return None


def script_failed(device: Device, script: str, done: Completed) -> LabError:
    if done.code == NOT_FOUND:
        message = f"{device.name} lacks a program that farm needs: {done.last_line}"
        return LabError("board-unusable", message, "Install python3 and coreutils on it.")
    message = f"farm's {script} script failed on {device.name} ({done.code}): {done.last_line}"
    fix = "Check that `ssh` can run `python3` there, version 3.6 or later."
    return LabError("board-unusable", message, fix)


def spawn(
    arguments: Sequence[str], **options: Any
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Start a local program behind a socket, out of reach of the terminal's Ctrl-C."""
    ours, theirs = socket.socketpair()
    with theirs:
        end = theirs.fileno()
        child = subprocess.Popen(
            arguments, stdin=end, stdout=end, start_new_session=True, **options
        )
    return child, ours


class LocalShell(Shell):
    def start(self, arguments: Sequence[str]) -> Process:
        # Through env, a missing program is exit status 127, as it is over SSH.
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        command = ["env", *arguments]
        child, stream = spawn(command, stderr=subprocess.STDOUT, cwd=Path.home(), env=env)
        return Process(self, stream, child.poll)

    def is_lost(self, stream: Stream) -> bool:
        return False

    def close(self) -> None:
        pass
