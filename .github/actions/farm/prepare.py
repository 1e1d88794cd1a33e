"""If the inventory has a registry, gives the job its own store and its own login.

Both are in RUNNER_TEMP, which the runner empties before and after each job.
"""

import base64
import json
import os
import sys
from pathlib import Path

from farm.devices import inventory
from farm.errors import InputError
from farm.model.repository import Sharing
from farm.registry.login import config_path, server_of

TEMP = Path(os.environ["RUNNER_TEMP"])


def sharing_in(path: Path) -> Sharing | None:
    try:
        return inventory.sharing(path)
    except InputError:
        return None  # If the inventory is bad, the job's first command says how.


def log_in(host: str) -> dict[str, object]:
    """Copies the runner's Docker settings and adds the login, so it needs no docker command."""
    file = config_path().absolute()
    config = json.loads((file.exists() and file.read_text().strip()) or "{}")
    logins, helpers = config.get("auths") or {}, config.get("credHelpers") or {}
    user, password = os.environ["REGISTRY_USER"], os.environ["REGISTRY_PASSWORD"].strip()
    if bool(user) != bool(password):
        sys.exit(
            f"::error::The login to {host} has no {'password' if user else 'user'}. Set both the "
            "variable and the secret that farm's docs/actions.md names, or neither."
        )
    if not password:
        if host != "ghcr.io" or host in logins | helpers:
            return {}
        user, password = os.environ["GITHUB_ACTOR"], os.environ["JOB_TOKEN"]
    # Docker would ask a helper in place of this file, so only the other registries keep theirs.
    if helper := config.pop("credsStore", None):
        helpers = dict.fromkeys(logins, helper) | helpers
    config["credHelpers"] = {name: each for name, each in helpers.items() if name != host}
    auth = base64.b64encode(f"{user}:{password}".encode()).decode()
    config["auths"] = logins | {host: {"auth": auth}}
    own = TEMP / "farm-docker"
    own.mkdir(mode=0o700)
    (own / file.name).write_text(json.dumps(config))
    for each in set(file.parent.glob("*")) - {
        file
    }:  # Builders, contexts, plugins and certificates.
        (own / each.name).symlink_to(each)
    return {"DOCKER_CONFIG": own}


if sharing := sharing_in(Path(os.environ["INVENTORY"])):
    variables = {"REGISTRY": sharing.repository, "FARM_STORE": TEMP / "farm-store"}
    variables |= log_in(server_of(sharing.repository.host))
    with Path(os.environ["GITHUB_ENV"]).open("a") as env:
        env.writelines(f"{name}={value}\n" for name, value in variables.items())
