"""A board's work folder while one run holds its lock: uploads, commands and the cleaning up."""

import copy
import getpass
import json
import socket
import tarfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from farm import files
from farm.devices.parallel import waited_for
from farm.devices.shell import (
    Cancelled,
    Completed,
    Process,
    Shell,
    TransportError,
    answer_in,
    link_lost,
    script_command,
    script_failed,
)
from farm.errors import LabError
from farm.model.board import Device
from farm.onboard.keeper import SHELF

CACHE_LIMIT_BYTES = 2 << 30
CLEAN_UP_SECONDS = 300  # Removing an unpacked torch from an SD card is slow.
HASH_SECONDS = 900
BLOCK_BYTES = 32 << 10  # What fits in one SSH packet.
SMALL_BYTES = 64 << 10  # Such files travel together, since each command costs a round trip.
PARTIAL = ".partial"
_RUN_ID = uuid.uuid4().hex


@dataclass(frozen=True)
class Upload:
    """A file to upload. Its hash is its address in the board's cache."""

    path: Path
    sha256: str
    size: int
    name: str  # On the board.

    @classmethod
    def of(cls, path: Path, name: str | None = None) -> "Upload":
        return cls(path, files.sha256(path), path.stat().st_size, name or path.name)

    @property
    def key(self) -> str:
        return f"{self.sha256}/{self.name}"

    @property
    def partial_key(self) -> str:
        return f"{self.sha256}/{PARTIAL}"


def disk_full(device: Device, problem: str) -> LabError:
    fix = "Free some space, or set `workdir` in the inventory to a larger disk."
    return LabError("disk-full", f"The disk of {device.name} is too full: {problem}", fix)


def is_out_of_space(output: str) -> bool:
    return "No space left on device" in output or "Disk quota exceeded" in output


class Workspace:
    """`folder` is removed when the run ends, and whatever `run` started is killed."""

    def __init__(self, shell: Shell, greeting: Mapping[str, Any]) -> None:
        self.shell = shell
        self.folder = PurePosixPath(greeting["run"])
        self.disk: int = greeting["disk"]
        self.home: str = greeting["home"]
        self.keeper_pid: int = greeting["pid"]
        self.shelf = PurePosixPath(greeting["cache"], SHELF)
        self.sent_bytes = 0
        self._environment: dict[str, str] = greeting["environment"]
        self._cache = PurePosixPath(greeting["cache"])
        self._cached: dict[str, int] = greeting["cached"]
        self._free: int = greeting["free"]
        self._tag: str = greeting["tag"]

    def run(
        self,
        arguments: Sequence[str],
        timeout: float = 120,
        on_line: Callable[[str], None] | None = None,
        stdin: bytes = b"",
    ) -> Completed:
        """As Shell.run, but in `folder`, which is the command's HOME too."""

        def follow(line: str) -> None:
            if line and on_line:
                on_line(line)

        done = self.shell.run(self._inside(arguments, {}), timeout, follow, stdin)
        return Completed(done.code, done.output.removeprefix("\n"))

    def start(self, arguments: Sequence[str]) -> Process:
        """As `run`, for a command that is followed line by line and keeps its stdin."""
        return self.shell.start(self._inside(arguments, {}))

    def at_home(self, arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
        """The command line for a person's own command. It is killed too when the run ends."""
        variables = {**self._environment, "FARM_RUN": self._tag, "HOME": self.home, **env}
        return ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *arguments]

    def upload(
        self,
        uploads: Sequence[Upload],
        room: int = 0,
        on_sent: Callable[[int, int], None] = lambda *_: None,
        free: int | None = None,
    ) -> list[PurePosixPath]:
        """Put files in the cache, once the disk is known to hold them and `room` bytes more.

        `on_sent` gets the size of each block as it is sent, and the bytes still to send. `free`
        is the disk's free space, if that has changed since the lock was taken.
        """
        self._free = self._free if free is None else free
        distinct = list({upload.key: upload for upload in uploads}.values())
        missing = self._missing(distinct)
        left = sum(upload.size - self._resume_at(upload) for upload in missing)
        self._make_room(left + room, distinct)

        def count(size: int) -> None:
            nonlocal left
            left = max(0, left - size)
            self.sent_bytes += size
            on_sent(size, left)

        if len(small := [upload for upload in missing if upload.size < SMALL_BYTES]) > 1:
            self._send_together(small, count)
            missing = [each for each in missing if each.size >= SMALL_BYTES] + self._missing(small)
        for upload in missing:
            # What an earlier run left may be damaged, so a mismatch earns one fresh start.
            if not (
                self._send(upload, self._resume_at(upload), count) or self._send(upload, 0, count)
            ):
                message = f"{upload.path.name} reached {self.shell.device.name} damaged, twice."
                raise LabError("upload-damaged", message, "Check the board's disk and memory.")
        return [self._cache / upload.key for upload in uploads]

    def through(self, shell: Shell, environment: Mapping[str, str]) -> "Workspace":
        """The same folder, as a container sees it that has it mounted."""
        inside = copy.copy(self)
        inside.shell, inside._environment = shell, dict(environment)
        return inside

    def is_full(self) -> bool:
        done = self.run(["df", "--output=avail", "--block-size=1M", "."])
        return done.last_line.strip() in ("0", "1")

    def _inside(self, arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
        home, tmp = str(self.folder), str(self.folder / "tmp")
        variables = {"FARM_RUN": self._tag, "HOME": home, "XDG_CACHE_HOME": tmp, "TMPDIR": tmp}
        variables = {**self._environment, **variables, **env}
        settings = [f"{name}={value}" for name, value in variables.items()]
        script = 'echo && cd "$0" && exec "$@"'  # A login's greeting may leave its line open.
        return ["env", "-i", *settings, "sh", "-c", script, home, *arguments]

    def _in_cache(self, script: str, *arguments: str) -> list[str]:
        command = ["sh", "-c", f'cd "$0" && {script}', str(self._cache), *arguments]
        return self._inside(command, {"LC_ALL": "C"})

    def _missing(self, uploads: Sequence[Upload]) -> list[Upload]:
        present = [f"{each.sha256}  {each.key}\n" for each in uploads if each.key in self._cached]
        if not present:
            return list(uploads)
        # The time of a file's folder says when it was last used.
        script = 'tee "$TMPDIR/sums" | sha256sum -c; touch -c $(cut -c-64 "$TMPDIR/sums")'
        checked = self.shell.run(
            self._in_cache(script), HASH_SECONDS, None, "".join(present).encode()
        )
        intact = set(checked.output.split("\n"))
        return [upload for upload in uploads if f"{upload.key}: OK" not in intact]

    def _resume_at(self, upload: Upload) -> int:
        return min(upload.size, self._cached.get(upload.partial_key, 0))

    def _make_room(self, needed: int, wanted: Sequence[Upload]) -> None:
        if needed <= self._free:
            return
        keep = {key for upload in wanted for key in (upload.key, upload.partial_key)}
        spare = {key: size for key, size in self._cached.items() if key not in keep}
        if needed > self._free + sum(spare.values()):
            problem = f"this needs {needed / 1e6:,.0f} MB, and {self._free / 1e6:,.0f} MB are free."
            raise disk_full(self.shell.device, problem)
        self.shell.run(self._in_cache("xargs -0 rm -f"), stdin="\0".join(spare).encode())
        self._free += sum(self._cached.pop(key) for key in spare)

    def _send_together(self, uploads: Sequence[Upload], on_sent: Callable[[int], None]) -> None:
        """Whatever goes wrong shows when their hashes are checked."""
        with closing(self.shell.start(self._in_cache("tar --no-same-owner -xmf -"))) as process:
            with suppress(BrokenPipeError):
                for upload in uploads:
                    member, data = tarfile.TarInfo(upload.key), upload.path.read_bytes()
                    member.size = len(data)
                    process.write(member.tobuf() + data + bytes(-len(data) % tarfile.BLOCKSIZE))
                    on_sent(len(data))
            process.end_input()
            process.finish(float("inf"))
        self._cached |= {upload.key: upload.size for upload in uploads}

    def _send(self, upload: Upload, offset: int, on_sent: Callable[[int], None]) -> bool:
        """Whether the file is now whole. It takes its name only once its hash is right."""
        script = (
            'mkdir -p "$1" && truncate -s "$4" "$2" && cat >>"$2" && '
            'if [ "$(sha256sum <"$2")" = "$1  -" ]; then mv "$2" "$3"; else rm "$2"; exit 9; fi'
        )
        command = self._in_cache(script, upload.sha256, upload.partial_key, upload.key, str(offset))
        with closing(self.shell.start(command)) as process, upload.path.open("rb") as file:
            file.seek(offset)
            with suppress(BrokenPipeError):  # Its output says why.
                while block := file.read(BLOCK_BYTES):
                    process.write(block)
                    on_sent(len(block))
            process.end_input()
            done = process.finish(float("inf"))
        if is_out_of_space(done.output):
            raise disk_full(self.shell.device, f"it filled up under {upload.path.name}.")
        if done.code not in (0, 9):
            message = f"Cannot write to {self._cache} on {self.shell.device.name}: {done.last_line}"
            raise LabError("bad-workdir", message, "Check the board's disk.")
        if done.code == 0:
            self._cached[upload.key] = upload.size
            self._free -= upload.size - offset
        return done.code == 0


@contextmanager
def locked(shell: Shell, wait: float = 0, clean: bool = False) -> Iterator[Workspace]:
    """Take the board's lock, waiting up to `wait` seconds. `clean` drops the cache afterwards."""
    keeper, greeting = _acquire(shell, time.monotonic() + wait, clean)
    keeper.cancellable = False
    released = threading.Event()
    listener = threading.Thread(target=_listen, args=(shell, keeper, released), daemon=True)
    listener.start()
    threading.Thread(target=_beat, args=(shell, keeper, released), daemon=True).start()
    with waited_for():
        try:
            yield Workspace(shell, greeting)
        finally:
            released.set()
            keeper.end_input()
            listener.join(CLEAN_UP_SECONDS)
            keeper.close()


def _acquire(shell: Shell, deadline: float, clean: bool) -> tuple[Process, Any]:
    device = shell.device
    settings = {
        "workdir": device.workdir,
        "token": f"{_RUN_ID}/{device.name}",
        "who": f"{getpass.getuser()}@{socket.gethostname()}",
        "silence": shell.silence_seconds,
        "cache_limit": 0 if clean else CACHE_LIMIT_BYTES,
    }
    while True:
        keeper = shell.start(script_command("keeper", json.dumps(settings)))
        greeting = _greeting(device, keeper)
        if "run" in greeting:
            return keeper, greeting
        keeper.close()
        if "busy" not in greeting or time.monotonic() > deadline:
            raise _refusal(device, greeting)
        if shell.cancelled.wait(1):
            raise Cancelled


def _greeting(device: Device, keeper: Process) -> Any:
    deadline = time.monotonic() + CLEAN_UP_SECONDS
    last = ""
    try:
        for last in keeper.lines(deadline):
            if greeting := answer_in(last):
                return greeting
        raise script_failed(device, "keeper", Completed(keeper.finish(deadline).code, last))
    except TimeoutError:
        raise link_lost(device) from None


def _refusal(device: Device, greeting: Mapping[str, Any]) -> LabError:
    if "busy" in greeting:
        message = (
            f"{device.name} is busy: {greeting['busy']} took it {greeting['seconds']:.0f} s ago."
        )
        return LabError("board-busy", message, "Run again later, or queue with --wait SECONDS.")
    if greeting["full"]:
        return disk_full(device, f"{device.workdir} cannot be written.")
    message = f"Cannot use the work folder {device.workdir} on {device.name}: {greeting['error']}."
    return LabError("bad-workdir", message, "Set `workdir` to a folder that the user can write to.")


def _beat(shell: Shell, keeper: Process, released: threading.Event) -> None:
    with suppress(BrokenPipeError, TransportError):
        while not released.wait(shell.silence_seconds / 6):
            keeper.write(b"\n")


def _listen(shell: Shell, keeper: Process, released: threading.Event) -> None:
    """A pulled cable closes nothing, so silence is the only sign of it."""
    with suppress(TransportError):
        while True:
            try:
                if keeper.read_line(time.monotonic() + shell.silence_seconds) is None:
                    break
            except TimeoutError:
                break
    if not released.is_set():
        shell.close()
