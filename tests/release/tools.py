"""Outside programs that the tests run, fetched once."""

import functools
import http.server
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from farm.onboard import staging
from farm.onboard.unpacked import Shelf
from farm.onboard.unpacking import unpack_archives
from tests.onboard.board import cached

ROOT = Path(__file__).parents[2]


def run(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def provide_libtorch(archive, folder):
    """As the installer does."""
    with tempfile.TemporaryDirectory() as name:
        shelf = Shelf(Path(name), {"sha256": {"libtorch/it": "0"}})
        unpack_archives(shelf, {"libtorch/it": archive})
        staging.provide_libtorch(shelf, "libtorch/it", folder)


def inventory_of(emulator):
    return Path(emulator.env["FARM_STATE"], "emulator/inventory.yaml")


def ask(board, script, *arguments):
    done = board.run(["sh", "-ec", script, "sh", *map(str, arguments)], timeout=3000)
    assert done.code == 0, done.output
    return done.last_line


def actionlint():
    return conda_program("actionlint")


def conda_program(name):
    if path := shutil.which(name):
        return Path(path)
    assert shutil.which("micromamba"), (
        f"The tests need {name} on PATH, or micromamba to fetch it from conda-forge."
    )
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", name, "-p"]
    return cached(name, lambda folder: run(*create, folder)) / "bin" / name


def pip_programs(name, *requirements):
    """The bin folder of an environment that has them."""

    def make(folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        run(sys.executable, "-m", "pip", "--python", folder, "install", "-q", *requirements)

    return cached(f"{name}-{sys.implementation.cache_tag}", make) / "bin"


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.requested.append(self.path)


@contextmanager
def served(folder, port=0):
    """A plain file server on loopback. Yields its URL and the paths that it was asked for."""
    handler = functools.partial(_Quiet, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.requested = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.requested
        finally:
            server.shutdown()  # Or its thread would spin on the closed socket.
