"""The store and the login that the workflows' action gives a job. No registry is contacted."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.tools import ROOT

HOST = "registry.invalid:5000"


@pytest.fixture
def prepare(tmp_path):
    """Returns the variables for the job's later steps, or the error."""

    def run(inventory, config=None, user="", password=""):
        (tmp_path / "inventory.yaml").write_text(f"{inventory}\ntrust: team.pub")
        (tmp_path / "temp").mkdir()
        (tmp_path / "env").touch()
        if config is not None:
            (tmp_path / ".docker/buildx").mkdir(parents=True)
            (tmp_path / ".docker/config.json").write_text(json.dumps(config))
        env = {"HOME": tmp_path, "RUNNER_TEMP": tmp_path / "temp", "GITHUB_ENV": tmp_path / "env"}
        env |= {"INVENTORY": "~/inventory.yaml", "GITHUB_ACTOR": "actor", "JOB_TOKEN": "token"}
        env |= {"REGISTRY_USER": user, "REGISTRY_PASSWORD": password, "PATH": ""}
        env["PYTHONPATH"] = ROOT
        command = [sys.executable, ROOT / ".github/actions/farm/prepare.py"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        lines = (tmp_path / "env").read_text().splitlines()
        return done.stderr if done.returncode else dict(line.split("=", 1) for line in lines)

    return run


def config_of(variables):
    return json.loads(Path(variables["DOCKER_CONFIG"], "config.json").read_text())


def login(text):
    return {"auth": base64.b64encode(text.encode()).decode()}


def test_a_secret_goes_into_a_copy_that_keeps_the_runners_other_settings(prepare, tmp_path):
    usual = {"auths": {"nvcr.io": {}, HOST: {}}, "credsStore": "pass", "currentContext": "lab"}
    usual["credHelpers"] = {HOST: "old", "other.invalid": "cloud"}
    variables = prepare(f"registry: {HOST}/builds", usual, "ci", 'a "$(b)":c\n')
    assert config_of(variables) == {
        "auths": {"nvcr.io": {}, HOST: login('ci:a "$(b)":c')},
        "credHelpers": {"nvcr.io": "pass", "other.invalid": "cloud"},
        "currentContext": "lab",
    }
    own = Path(variables["DOCKER_CONFIG"])
    assert own.parent == Path(variables["FARM_STORE"]).parent == tmp_path / "temp"
    assert own.stat().st_mode & 0o777 == 0o700
    assert (own / "buildx").samefile(tmp_path / ".docker/buildx")
    assert json.loads((tmp_path / ".docker/config.json").read_text()) == usual


@pytest.mark.parametrize(
    ("host", "config"),
    [
        (HOST, {"credsStore": "pass"}),
        ("ghcr.io", {"credHelpers": {"ghcr.io": "gh"}}),
        ("ghcr.io", {"auths": {"ghcr.io": {}}}),
    ],
)
def test_without_a_secret_the_runners_own_settings_are_used(prepare, host, config):
    assert prepare(f"registry: {host}/builds", config).keys() == {"REGISTRY", "FARM_STORE"}


def test_docker_hubs_login_has_the_name_that_docker_gives_it(prepare):
    variables = prepare("registry: docker.io/team/builds", user="ci", password="secret")
    assert config_of(variables)["auths"] == {"https://index.docker.io/v1/": login("ci:secret")}


def test_only_ghcr_gets_the_jobs_token(prepare, tmp_path):
    variables = prepare("registry: https://GHCR.io/Team/builds")
    assert config_of(variables)["auths"] == {"ghcr.io": login("actor:token")}
    assert not (tmp_path / ".docker").exists()


@pytest.mark.parametrize(("given", "missing"), [("user", "password"), ("password", "user")])
def test_half_a_login_is_refused(prepare, given, missing):
    assert f"{HOST} has no {missing}." in prepare(f"registry: {HOST}/builds", **{given: "x"})


@pytest.mark.parametrize("inventory", ["devices: {}", "registry:", "[not: yaml", ""])
def test_without_a_registry_nothing_changes(prepare, inventory):
    assert prepare(inventory, user="ci", password="secret") == {}
