"""A real image registry on loopback, and a board whose Docker is the tests' engine."""

import json
import os
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

from tests.support.sshd import Sshd, free_port, wait_until, write_inventory

USER, PASSWORD = "team", "open sesame"
# From `htpasswd -nbB -C 4`. The registry checks it at every request, so its cost is the lowest.
HASHED = "team:$2y$04$t7UMmutg3PDmFxEMMoBIDe7rbjZn1SxRJPL85j3uO3A5CnqJQvQz2"


@contextmanager
def registry(folder, password=False, **more):
    """Yields its host and port. `more` are sections of its settings."""
    folder.mkdir()
    address, log = f"127.0.0.1:{free_port()}", folder / "log"
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder)}, "delete": {"enabled": True}},
        **more,
        "http": {"addr": address, **more.get("http", {})},
    }
    if password:
        (folder / "passwords").write_text(HASHED)
        settings["auth"] = {"htpasswd": {"realm": "farm", "path": str(folder / "passwords")}}
    (folder / "config.yml").write_text(json.dumps(settings))
    command = ["docker-registry", "serve", folder / "config.yml"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            wait_until(lambda: "listening on" in log.read_text())
            yield address
        finally:
            server.terminate()


def logged_in(folder, *addresses, password=PASSWORD):
    """The variables of a user who has run `docker login`."""
    folder.mkdir(parents=True, exist_ok=True)
    plugins = Path(os.environ.get("DOCKER_CONFIG", "/nonexistent"), "cli-plugins")
    if plugins.exists() and not (folder / plugins.name).exists():  # The private engine's buildx.
        (folder / plugins.name).symlink_to(plugins)
    login = {"auth": b64encode(f"{USER}:{password}".encode()).decode()}
    (folder / "config.json").write_text(json.dumps({"auths": dict.fromkeys(addresses, login)}))
    return {"DOCKER_CONFIG": str(folder)}


def make_keys(stem, curve=None):
    """The private and the public file, made as the manual says."""
    private, public = stem.with_suffix(".key"), stem.with_suffix(".pub")
    algorithm = ["EC", "-pkeyopt", f"ec_paramgen_curve:{curve}"] if curve else ["ed25519"]
    subprocess.run(["openssl", "genpkey", "-algorithm", *algorithm, "-out", private], check=True)
    subprocess.run(["openssl", "pkey", "-in", private, "-pubout", "-out", public], check=True)
    return private, public


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.glob("docker/**/blobs/**/data"))


@contextmanager
def board_with_docker(folder, engine=None):
    """It is `board` in the folder's inventory."""
    env = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    with Sshd(folder / "sshd", env | ({"DOCKER_HOST": engine} if engine else {})) as sshd:
        write_inventory(folder / "inventory.yaml", sshd.device())
        yield sshd
