"""`validate --image`: brings an image to a board, and runs commands inside it there."""

import json
import secrets
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from farm.devices.shell import NOT_FOUND, Completed, Process, Shell, Stream
from farm.devices.workspace import BLOCK_BYTES, Workspace, disk_full, is_out_of_space
from farm.errors import InputError, LabError
from farm.model.board import BoardFacts
from farm.model.container import HOME, Labels
from farm.onboard.launching import setup_path

TRANSFER_SECONDS = 7200
START_SECONDS = 300
# What a container cannot see, or would see as the board's anyway.
HARDWARE = ("hostname", "model", "compatible", "l4t", "gpu", "capability", "power_mode")
_INSPECT = ("docker", "image", "inspect", "--format={{json .}}", "--")
_STARTED = "farm: started"


@dataclass(frozen=True)
class Image:
    id: str
    labels: dict[str, str]
    environment: dict[str, str]
    is_in_a_registry: bool
    layers: tuple[str, ...]

    def is_like(self, other: "Image") -> bool:
        """Ids depend on each engine's kind of storage."""
        return (self.layers, self.labels) == (other.layers, other.labels)


class ContainerShell(Shell):
    def __init__(self, board: Shell, container: str) -> None:
        super().__init__(board.device, board.cancelled, board.silence_seconds)
        self._board, self._container = board, container

    def start(self, arguments: Sequence[str]) -> Process:
        return self._board.start(["docker", "exec", "--interactive", self._container, *arguments])

    def is_lost(self, stream: Stream) -> bool:
        return self._board.is_lost(stream)

    def close(self) -> None:
        self._board.close()


def bring(shell: Shell, name: str, say: Callable[[str], None]) -> tuple[Image, Labels]:
    """One that was never pushed is not asked of a registry, where its name may be taken."""
    _require_docker(shell)
    here = _here(name)
    refusal = "" if here and not here.is_in_a_registry else _pull(shell, name, say)
    if refusal and not here:
        _docker_here("pull", "--quiet", "--platform=linux/arm64", "--", name)
        here = _here(name)
    there = _there(shell, name)
    if here and (refusal or not here.is_in_a_registry) and not (there and there.is_like(here)):
        say("sending the image")
        _send(shell, name)
        there = _there(shell, name)
    if not there:
        message = f"Neither {shell.device.name} nor this machine has or can pull {name}: {refusal}"
        raise InputError("unknown-image", message, "Check its name, or make it with `farm image`.")
    return there, Labels.read(there.labels, name)


@contextmanager
def running(workspace: Workspace, image: Image, setup: Sequence[str]) -> Iterator[Workspace]:
    """As the login's user, with no network. It ends with its stdin, so also with a lost link."""
    shell, name = workspace.shell, f"farm-{secrets.token_hex(6)}"
    script = (
        'for group in $(id -G); do set -- "--group-add=$group" "$@"; done; '
        'exec docker run --rm --interactive --network=none "--user=$(id -u):$(id -g)" "$@"'
    )
    folder = workspace.folder.parent
    options = [f"--name={name}", "--shm-size=1g", "--entrypoint=sh", f"--volume={folder}:{folder}"]
    options += ["--runtime=nvidia"] * shell.device.gpu
    options += _mounts(workspace, image, setup)
    command = ["sh", "-c", script, "sh", *options, image.id, "-c", f"echo; echo {_STARTED}; cat"]
    with closing(shell.start(command)) as container:
        said: list[str] = []
        with suppress(TimeoutError):
            while _STARTED not in said:
                if (line := container.read_line(time.monotonic() + START_SECONDS)) is None:
                    break
                said.append(line)
        if _STARTED not in said:
            raise LabError(
                "container-failed",
                f"The image does not start on {shell.device.name}: {' '.join(said)[-500:]}",
                "A Jetson needs NVIDIA's runtime: `sudo nvidia-ctk runtime configure`.",
            )
        try:
            yield workspace.through(ContainerShell(shell, name), image.environment)
        finally:
            container.cancellable = False
            container.end_input()
            with suppress(TimeoutError, LabError):
                container.finish(time.monotonic() + START_SECONDS)


def _mounts(workspace: Workspace, image: Image, setup: Sequence[str]) -> Iterator[str]:
    """The board lends the setup scripts that the image lacks, as it will to the service."""
    shell, docker = (
        workspace.shell,
        ["docker", "run", "--rm", "--network=none", "--entrypoint=test"],
    )
    for typed in setup:
        outside, inside = setup_path(typed, workspace.home), setup_path(typed, HOME)
        is_on_the_board = not shell.run(["test", "-f", outside]).code
        if is_on_the_board and shell.run([*docker, image.id, "-e", inside], START_SECONDS).code:
            yield f"--volume={outside}:{inside}:ro"


def seen_from_inside(board: BoardFacts, inside: BoardFacts) -> BoardFacts:
    return inside.model_copy(update={key: getattr(board, key) for key in HARDWARE})


def _require_docker(shell: Shell) -> None:
    if (done := shell.run(["docker", "version", "--format={{.Server.Version}}"])).code:
        fix = "Install it." if done.code == NOT_FOUND else "Run `sudo usermod -aG docker $USER`."
        message = f"The login on {shell.device.name} cannot use Docker: {done.last_line}"
        raise LabError("no-engine", message, fix)


def _pull(shell: Shell, name: str, say: Callable[[str], None]) -> str:
    """Returns why it could not."""
    say("pulling the image")
    done = shell.run(["docker", "pull", "--quiet", "--", name], TRANSFER_SECONDS)
    return (done.last_line or "it failed") if done.code else ""


def _docker_here(*arguments: str) -> Completed:
    if not shutil.which("docker"):
        return Completed(NOT_FOUND, "")
    done = subprocess.run(["docker", *arguments], capture_output=True, text=True)
    return Completed(done.returncode, done.stdout)


def _here(name: str) -> Image | None:
    return _parse(_docker_here(*_INSPECT[1:], name))


def _there(shell: Shell, name: str) -> Image | None:
    return _parse(shell.run([*_INSPECT, name]))


def _parse(done: Completed) -> Image | None:
    if done.code:
        return None
    last = done.output.strip().rpartition("\n")[2]
    found = json.loads(last[last.index('{"') :])  # A login's greeting may leave its line open.
    hosts = (digest.partition("/")[0] for digest in found.get("RepoDigests") or () if "/" in digest)
    return Image(
        id=found["Id"],
        labels=found["Config"].get("Labels") or {},
        environment=dict(each.split("=", 1) for each in found["Config"].get("Env") or ()),
        is_in_a_registry=any(hosts),
        layers=tuple(found["RootFS"]["Layers"]),
    )


def _send(shell: Shell, name: str) -> None:
    save = ["docker", "save", "--", name]
    with (
        subprocess.Popen(save, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as saving,
        closing(shell.start(["docker", "load", "--quiet"])) as loading,
    ):
        assert saving.stdout
        with suppress(BrokenPipeError):  # Its output says why.
            while block := saving.stdout.read(BLOCK_BYTES):
                loading.write(block)
        loading.end_input()
        done = loading.finish(float("inf"))
    if is_out_of_space(done.output):
        raise disk_full(shell.device, f"Docker has no room for {name}.")
    if done.code:
        message = f"{shell.device.name} could not load {name}: {done.last_line}"
        raise LabError("image-not-loaded", message, "Check its Docker, and run again.")
