"""A small stand-in for PyTorch's source, as real git repositories with a submodule."""

import secrets
import shutil
import socket
import struct
import subprocess
from pathlib import Path

FILES = Path(__file__).parents[1] / "build/miniature"
CATALOG = FILES / "catalog"
GIT_SETTINGS = {
    "user.name": "farm tests",
    "user.email": "tests@example.invalid",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "protocol.file.allow": "always",
}
GIT_ENV = {
    "GIT_CONFIG_PARAMETERS": " ".join(f"'{key}={value}'" for key, value in GIT_SETTINGS.items())
}
PLAIN_KERNEL = '#include "answer.h"\nint NAME(int x) { return x + 1; }\n'


def git(folder, *arguments):
    settings = [word for key, value in GIT_SETTINGS.items() for word in ("-c", f"{key}={value}")]
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True).strip()


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def make_checkout(folder):
    for name in ("library", "project"):
        shutil.copytree(FILES / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        git(folder / name, "init", "--quiet")
    commit(folder / "library")
    project = folder / "project"
    git(project, "submodule", "--quiet", "add", folder / "library", "third_party/library")
    commit(project)
    git(project, "tag", "--annotate", "--message=Release", "v2.6.0")
    return project


def add_kernels(checkout, count, suffix="cpp", text=PLAIN_KERNEL):
    """More files for libtorch, or for its CUDA library. NAME in the text becomes each one's."""
    (checkout / suffix).mkdir()
    for number in range(count):
        (checkout / f"{suffix}/{number}.{suffix}").write_text(text.replace("NAME", f"k{number}"))
    target = "torch_cuda" if suffix == "cu" else "torch"
    with (checkout / "CMakeLists.txt").open("a") as file:
        file.write(f"file(GLOB more {suffix}/*)\ntarget_sources({target} PRIVATE ${{more}})\n")


class Gate:
    """Holds a build that is given `switches` at the step after libtorch is compiled."""

    def __init__(self):
        name = f"farm-gate-{secrets.token_hex(4)}"
        # The socket is in this machine's network, which a build reaches only if it may download.
        self.switches = (f"--set=GATE={name}", "--set=ALLOW_DOWNLOADS=1")
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind("\0" + name)
        self.server.listen()
        self.server.settimeout(1)

    def wait_for(self, process):
        """Returns the id of the waiting process."""
        while process.poll() is None:
            try:
                self.connection, _ = self.server.accept()
            except TimeoutError:
                continue
            self.server.close()  # Later runs pass straight through.
            credentials = self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return struct.unpack("3i", credentials)[0]
        raise AssertionError(f"the build ended early: {process.stderr.read()}")

    def open(self):
        self.connection.close()
