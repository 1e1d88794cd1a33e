"""The builder at a place, which may be a board's Docker reached over SSH."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from farm.build.planning import Place
from farm.build.power import fastest
from farm.devices.route import ssh_arguments
from farm.devices.shell import Shell
from farm.devices.ssh import connect
from farm.engine.builder import Builder, engine_faults, find_builder
from farm.errors import LabError
from farm.model.board import Device

SYSTEM_SOCKET = "unix:///var/run/docker.sock"
TUNNEL_SECONDS = 60


@contextmanager
def open_builder(place: Place) -> Iterator[Builder]:
    with ExitStack() as stack, engine_faults():
        address = None
        if board := place.board:
            shell = stack.enter_context(connect(board))
            if not board.is_local:
                address = stack.enter_context(_tunnel(board, _docker_socket(shell)))
            if place.power_modes:
                stack.enter_context(fastest(shell, place.power_modes))
        yield find_builder(place.builder, address)


def _docker_socket(shell: Shell) -> str:
    """Where the board's user finds Docker, which for a rootless one is not the usual place."""
    name = shell.device.name
    address = shell.run(["printenv", "DOCKER_HOST"]).last_line or SYSTEM_SOCKET
    path = address.removeprefix("unix://")
    if shell.run(["test", "-S", path]).code:
        fix = f"Install and start Docker on {name}."
        raise LabError("no-engine", f"{name} has no Docker socket at {path}.", fix)
    if shell.run(["test", "-w", path]).code:
        fix = f"On {name}, run `sudo usermod -aG docker $USER`."
        raise LabError("no-engine", f"The user on {name} may not use Docker's socket.", fix)
    return path


@contextmanager
def _tunnel(board: Device, remote_socket: str) -> Iterator[str]:
    """Forward the socket with OpenSSH, which carries gigabytes faster than paramiko does."""
    with tempfile.TemporaryDirectory(prefix="farm-") as folder:
        local = Path(folder, "docker.sock")
        forward = ["-o", "ExitOnForwardFailure=yes", "-L", f"{local}:{remote_socket}"]
        # `cat` ends with our end of its input, so the tunnel never outlives farm. In a session
        # of its own it survives Ctrl-C, after which the compiler cache is still to be saved.
        with subprocess.Popen(
            ["ssh", *forward, *ssh_arguments(board), "cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as ssh:
            try:
                _await_tunnel(board, ssh, local)
                yield f"unix://{local}"
            finally:
                ssh.terminate()


def _await_tunnel(board: Device, ssh: "subprocess.Popen[str]", local: Path) -> None:
    deadline = time.monotonic() + TUNNEL_SECONDS
    while ssh.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(local)) == 0:
                return
        time.sleep(0.05)
    ssh.terminate()
    raise LabError(
        "unreachable",
        f"ssh could not forward Docker's socket from {board.name}: {ssh.communicate()[1].strip()}",
        "Check that its sshd has AllowStreamLocalForwarding on.",
    )
