"""Docker's own logins. docker-py reads them too, but importing it takes as long as a pull."""

import json
import os
import subprocess
from base64 import b64decode
from pathlib import Path
from typing import NamedTuple

from farm.errors import LabError

DOCKER_HUB = "docker.io"
TOKEN_USER = "<token>"  # Its secret is an OAuth refresh token.
HELPER_SECONDS = 120


class Login(NamedTuple):
    user: str
    secret: str


def config_path() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")


def server_of(host: str) -> str:
    """The name under which Docker keeps its login."""
    return "https://index.docker.io/v1/" if host == DOCKER_HUB else host


def login_for(host: str) -> Login | None:
    path, server = config_path(), server_of(host)
    try:
        config = json.loads(path.read_bytes().strip() or "{}") if path.exists() else {}
        if helper := (config.get("credHelpers") or {}).get(server) or config.get("credsStore"):
            return _ask(f"docker-credential-{helper}", server)
        entries = {_host_in(key): entry for key, entry in (config.get("auths") or {}).items()}
        entry = entries.get(_host_in(server), {})
        if token := entry.get("identitytoken"):
            return Login(TOKEN_USER, token)
        if auth := entry.get("auth"):
            return Login(*b64decode(auth).decode().split(":", 1))
        return Login(entry["username"], entry["password"]) if "password" in entry else None
    except (OSError, ValueError, TypeError, AttributeError, KeyError) as error:
        message = f"The logins in {path} cannot be read."  # The error could quote a password.
        fix = f"Correct or remove it, and run `docker login {host}`."
        raise LabError("registry-denied", message, fix) from error


def _host_in(server: str) -> str:
    return server.rpartition("://")[2].partition("/")[0].lower()


def _ask(helper: str, server: str) -> Login | None:
    try:
        done = subprocess.run(
            [helper, "get"], input=server, capture_output=True, text=True, timeout=HELPER_SECONDS
        )
        if done.returncode == 0:
            answer = json.loads(done.stdout)
            return Login(answer["Username"], answer["Secret"]) if answer["Secret"] else None
        if "credentials not found" in done.stdout:
            return None
        reason = (done.stderr + done.stdout).strip()[:200]
    except (OSError, subprocess.TimeoutExpired, ValueError, KeyError) as error:
        reason = str(error)
    message = f"Docker's credential helper {helper} gave no login for {server}: {reason}"
    raise LabError("registry-denied", message, "Install or unlock it, and run `docker login`.")
