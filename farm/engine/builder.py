"""A buildx builder and the Docker engine that it is reached through."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import docker
from docker.errors import DockerException
from paramiko import SSHException
from requests import RequestException

from farm.errors import InputError, LabError
from farm.model.value import Value

ENGINE_FAULTS = (DockerException, RequestException, SSHException)
START_ENGINE = (
    'Start Docker, or run `eval "$(scripts/engine)"` in farm\'s checkout for a private engine.'
)


class Resources(Value):
    """Sizes are in bytes. None is what cannot be known before a step has run on the builder."""

    cores: int | None = None
    memory: int | None = None
    swap: int | None = None
    disk: int | None = None


@dataclass(frozen=True)
class Builder:
    name: str
    driver: str
    platforms: tuple[str, ...]  # Its own comes first.
    buildx_version: str
    env: dict[str, str]  # Points the docker command at its engine.
    stop: threading.Event | None = None  # Another thread sets it to end the running stage.

    @property
    def architecture(self) -> str:
        return self.platforms[0].split("/")[1]

    @property
    def shares_images(self) -> bool:
        """Whether builds see the engine's images, or the builder pulls its own."""
        return self.driver == "docker"

    @cached_property
    def client(self) -> docker.DockerClient:
        return _client(self.env)

    def answers(self) -> bool:
        """A builder that is not a Docker engine cannot be asked, and is taken to answer."""
        try:
            return not self.shares_images or bool(self.client.ping())
        except ENGINE_FAULTS:
            return False

    def resources(self) -> Resources:
        if not self.shares_images:
            return Resources()
        info = self.client.info()
        root = Path(info["DockerRootDir"])
        is_local = info["Name"] == os.uname().nodename and root.exists()
        disk = shutil.disk_usage(root).free if is_local else None
        return Resources(cores=info["NCPU"], memory=info["MemTotal"], disk=disk)


@contextmanager
def engine_faults() -> Iterator[None]:
    """Report an engine that fails in the middle of a request as the lab's fault."""
    try:
        yield
    except ENGINE_FAULTS as error:
        fix = "Check the engine and the connection to it, and run the same command."
        raise LabError("engine-lost", f"The Docker engine failed: {error}", fix) from error


def find_builder(name: str | None = None, docker_host: str | None = None) -> Builder:
    """The buildx builder of that name or the current one, on `docker_host` or the usual engine."""
    env = dict(os.environ)
    if docker_host:
        env = _without_engine(env) | {"DOCKER_HOST": docker_host, "BUILDX_BUILDER": "default"}
    if not shutil.which("docker"):
        raise LabError("no-engine", "The docker command is not installed.", START_ENGINE)
    if name is None:
        _client(env).close()

    version = re.search(r"\d+\.\d+\.\d+", _buildx(env, "version").stdout)
    if not version:
        raise LabError(
            "no-buildx",
            "Docker's buildx plugin is not installed.",
            "Install the package docker-buildx (docker-buildx-plugin in Docker's own repository).",
        )

    inspected = _buildx(env, "inspect", "--bootstrap", *(["--builder", name] if name else []))
    if "no builder" in inspected.stderr:
        message = f"There is no buildx builder named {name!r}."
        raise InputError("unknown-builder", message, "`docker buildx ls` lists them.")
    fields: dict[str, str] = {}
    for key, value in re.findall(r"^(\w+):[ \t]+(.+)$", inspected.stdout, re.MULTILINE):
        fields.setdefault(key, value)
    if "Platforms" not in fields:
        reason = fields.get("Error") or inspected.stderr.strip()
        raise LabError("no-engine", f"The builder does not answer: {reason}", START_ENGINE)

    # Each Docker context is a builder too, but only for commands that run in that context.
    if name and fields["Driver"] == "docker" and name != "default":
        env = _without_engine(env) | {"DOCKER_CONTEXT": name}
    platforms = tuple(platform.strip(" *") for platform in fields["Platforms"].split(","))
    env["BUILDX_BUILDER"] = fields["Name"]
    return Builder(fields["Name"], fields["Driver"], platforms, version.group(), env)


def _without_engine(env: dict[str, str]) -> dict[str, str]:
    chosen = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")
    return {name: value for name, value in env.items() if name not in chosen}


def _buildx(env: dict[str, str], *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["docker", "buildx", *arguments], env=env, capture_output=True, text=True)


def _client(env: dict[str, str]) -> docker.DockerClient:
    try:
        return docker.from_env(environment=env)
    except (*ENGINE_FAULTS, OSError) as error:
        if "Permission denied" in str(error):
            fix = "Run `sudo usermod -aG docker $USER`, then log in again."
            raise LabError("no-engine", "You may not use Docker's socket.", fix) from error
        where = env.get("DOCKER_HOST", "its default address")
        raise LabError(
            "no-engine", f"No Docker engine answers at {where}.", START_ENGINE
        ) from error
