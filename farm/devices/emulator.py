"""An arm64 board in a container, with a real sshd on loopback."""

import hashlib
import io
import shutil
import socket
import subprocess
import tarfile
from pathlib import Path

import yaml
from docker.errors import NotFound
from docker.models.containers import Container
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from farm.engine import buildx
from farm.engine.builder import Builder, engine_faults
from farm.engine.dockerfile import image_inputs
from farm.engine.log import Display, run_log
from farm.errors import LabError, require_program
from farm.files import write_whole
from farm.model.board import EMULATOR
from farm.model.recipe import Recipe
from farm.paths import state_dir

USER = "nvidia"
LOOPBACK = "127.0.0.1"
BOOT_SECONDS = 120


@engine_faults()
def up(builder: Builder, recipe: Recipe, display: Display) -> int:
    """Start a fresh board in place of any earlier one, and return its SSH port."""
    require_program("ssh-keygen", "openssh-client")
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    image = _make_image(builder, recipe, display)
    down(builder)
    folder.mkdir(mode=0o700)

    display.phase("starting the board")
    for key in ("host_key", "client_key"):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(folder / key)]
        subprocess.run(keygen, check=True)
    port = _free_port()
    container = _create(builder, image, port, recipe.target.qemu_cpu)
    container.put_archive("/etc", _keys_archive(folder))
    container.start()
    try:
        _await_ssh(port)
    except OSError as error:
        said = container.logs().decode(errors="replace").strip()
        container.remove(force=True)
        message = f"The emulator's SSH server did not start: {said or error}"
        raise LabError("emulator-failed", message, "Run `farm doctor`.") from error
    _write_inventory(folder, recipe, port)
    return port


@engine_faults()
def down(builder: Builder) -> bool:
    """Remove the board and its keys, and say whether there was one."""
    shutil.rmtree(_folder(), ignore_errors=True)
    try:
        builder.client.containers.get(_container_name()).remove(force=True)
    except NotFound:
        return False
    return True


def _folder() -> Path:
    return state_dir() / EMULATOR


def _container_name() -> str:
    return "farm-emulator-" + hashlib.sha256(bytes(_folder())).hexdigest()[:8]


def _make_image(builder: Builder, recipe: Recipe, display: Display) -> str:
    tag = f"farm-emulator:{recipe.target.platform}"
    inputs = image_inputs(builder, recipe, builder.architecture == "amd64", display.phase)
    # The board has its system's own g++, which may not be the one that builds. The x86 Python
    # compiles the standard library, without which every start of the board's Python would do that.
    packages = "g++-aarch64-linux-gnu make python3"
    cross_compiler = {"HOST_PACKAGES": packages, "HOST_PIP_PACKAGES": ""}
    with run_log(state_dir() / "emulator.log", display) as log:
        try:
            buildx.load(builder, "board", inputs | buildx.Inputs(cross_compiler), tag, log)
        except buildx.StageFailed as failure:
            message = "Making the emulator's image failed."
            raise LabError(
                "emulator-failed", message, f"Run `farm explain {log.path}`."
            ) from failure
    return tag


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def _create(builder: Builder, image: str, port: int, qemu_cpu: str) -> Container:
    # An engine without a bridge can publish no port, so there sshd takes the machine's loopback.
    bridged = bool(builder.client.networks.list(names=["bridge"]))
    return builder.client.containers.create(
        image,
        name=_container_name(),
        hostname=EMULATOR,
        platform="linux/arm64",
        environment={
            "LISTEN": f"{'0.0.0.0' if bridged else LOOPBACK}:{port}",
            "QEMU_CPU": qemu_cpu,
        },
        network_mode="bridge" if bridged else "host",
        ports={f"{port}/tcp": (LOOPBACK, port)} if bridged else None,
    )


def _keys_archive(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in ("host_key", "client_key.pub"):
            archive.add(folder / name, f"farm/{name}")
    return buffer.getvalue()


@retry(
    retry=retry_if_exception_type(OSError),
    stop=stop_after_delay(BOOT_SECONDS),
    wait=wait_fixed(0.2),
    reraise=True,
)
def _await_ssh(port: int) -> None:
    with socket.create_connection((LOOPBACK, port), timeout=30) as connection:
        if connection.recv(4) != b"SSH-":
            raise ConnectionResetError("no SSH banner")


def _write_inventory(folder: Path, recipe: Recipe, port: int) -> None:
    host_key = (folder / "host_key.pub").read_text(encoding="utf-8")
    write_whole(folder / "known_hosts", f"[{LOOPBACK}]:{port} {host_key}")
    device = {
        "address": LOOPBACK,
        "port": port,
        "user": USER,
        "identity_file": str(folder / "client_key"),
        "known_hosts": str(folder / "known_hosts"),
        "target": recipe.target.name,
        **({"jetpack": recipe.target.jetpack} if recipe.target.jetpack else {}),
        "gpu": False,
    }
    write_whole(folder / "inventory.yaml", yaml.safe_dump({"devices": {EMULATOR: device}}))
