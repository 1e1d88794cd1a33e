"""What a release wrote opens today, and today's JSON has every key that its own had."""

import json
import subprocess
import sys

import pytest

from farm.store import Store, results
from tests.release.making import PYTHON
from tests.support.command import Farm
from tests.support.registry import make_keys, registry
from tests.support.sshd import Sshd, write_inventory

# With the release's own helpers. The failure is the earlier of two results, and is cleared.
FILL_STORE = f"""
import sys, types
from pathlib import Path
from farm.store import Store
from tests.release.making import _record, stored
from tests.validate.samples import store_build
farm = types.SimpleNamespace(store=Path(sys.argv[1]))
_record(Store(farm.store), stored(farm, "good", "failed", name="tiny", python="{PYTHON}"), "passed")
stored(farm, "torch", python="{PYTHON}", days_old=1)
_record(Store(farm.store), stored(farm, "bad", python="{PYTHON}", days_old=2), "failed")
store_build(Store(farm.store), "plain", python="{PYTHON}", days_old=3)
"""


def key_paths(value, path=""):
    if isinstance(value, list):
        return set().union(*(key_paths(item, path) for item in value))
    if isinstance(value, dict) and not path.endswith((".env", ".files")):
        return {path}.union(*(key_paths(item, f"{path}.{key}") for key, item in value.items()))
    return {path}


@pytest.fixture(scope="module")
def lab(released, tmp_path_factory):
    today = Farm(tmp_path_factory.mktemp("lab"))
    subprocess.run([sys.executable, "-c", FILL_STORE, today.store], cwd=released, check=True)
    then = Farm(today.folder)
    then.env["PYTHONPATH"] = str(released)
    assert "--unvalidated" not in then("install", "--help").out
    with Sshd(today.folder / "sshd") as sshd:
        write_inventory(today.folder / "inventory.yaml", sshd.device(python=PYTHON))
        yield then, today


def both(lab, *arguments):
    then, today = (farm(*arguments, "--json") for farm in lab)
    assert then.code == today.code
    assert key_paths(then.json) <= key_paths(today.json)
    return then.json, today.json


@pytest.mark.parametrize(
    "arguments",
    [
        ["builds"],
        ["targets"],
        ["matrix"],
        ["build", "--target=xavier", "--dry-run"],
        ["builds", "no"],
    ],
    ids=" ".join,
)
def test_json_and_exit_codes(lab, arguments):
    assert all(both(lab, *arguments))


def test_its_builds_go_through_a_registry_as_they_are(lab, tmp_path):
    (_, today), colleague, (key, public) = lab, Farm(tmp_path), make_keys(tmp_path / "team")
    with registry(tmp_path / "registry") as address:
        pushed = today("push", f"{address}/old", "--key", key, "--json").json["pushed"]
        builds = (f"--build={each['build']}" for each in pushed)
        assert colleague("pull", f"{address}/old", "--trust", public, *builds).code == 0
    listed = (
        farm("builds", "--json").out.replace(str(farm.store), "") for farm in (today, colleague)
    )
    assert len(set(listed)) == 1 and len(pushed) == 4


def test_its_inventory_and_catalog_folders(lab, released):
    then, today = both(lab, "devices", f"--inventory={released}/inventory.yaml")
    assert len(then["devices"]) == len(today["devices"]) > 1
    folders = ("examples/quick", "benchmarks/speed/patched")
    catalogs = [f"--catalog={released / folder}" for folder in folders]
    then, today = both(lab, "build", "--target=debian", "--dry-run", *catalogs)
    assert then["env"].items() <= today["env"].items()


def test_its_results_and_its_index(lab):
    then, today = both(lab, "publish", "index", "--no-dependencies")
    assert [each["build"] for each in today["published"]] == ["torch", "good"]
    assert [each["build"] for each in today["skipped"]] == ["plain", "bad"]
    old, new = ([f for each in run["published"] for f in each["files"]] for run in (then, today))
    assert [file | {"new": False} for file in old] == new


def test_its_validation(lab):
    (lab[0].folder / "test_mine.py").write_text("def test_it(): pass")
    options = ["--all", "--build=plain", "--suite=user", "--tests=test_mine.py"]
    _, today = both(lab, "validate", *options)
    assert today["devices"][0]["verdict"] == "partial"
    store = Store(lab[1].store)
    assert len(results.summary(store, store.get("plain")).runs) == 2


def test_its_bundle_and_its_install(lab):
    then, today = lab
    bundle = then("bundle", "--build=good", "--no-interpreter", "--json").json["path"]
    (first,) = then("install", "--all", f"--bundle={bundle}", "--json").json["devices"]
    (again,) = today("install", "--all", f"--bundle={bundle}", "--json").json["devices"]
    assert first["changed"] and first.keys() <= again.keys()
    assert (again["changed"], again["build"], again["path"]) == (False, "good", first["path"])

    (upgraded,) = today("install", "--all", "--require=idna", "--unvalidated", "--json").json[
        "devices"
    ]
    previous = today.folder / "sshd/home/farm-torch/previous"
    assert (upgraded["ok"], upgraded["changed"]) == (True, True)
    assert json.loads((previous / "bundle.json").read_text())["build"] == "good"
    assert subprocess.run([previous / "env/bin/python", "-c", "import tiny"]).returncode == 0

    (back,) = today("rollback", "--all", "--json").json["devices"]
    assert (back["ok"], back["build"]) == (True, "good")
    assert today("status", "--json").json["devices"][0]["installed"] == "good"


def test_commands_that_read_its_store(lab):
    today = lab[1]
    runs = today("history", "--build=bad", "--json").json["runs"]
    assert [run["verdict"] for run in runs] == ["failed", "passed"]
    assert [today("compare", "torch", new).code for new in ("good", "bad")] == [0, 1]
    kept = today("clean", "--json").json["kept"]
    assert "good" in [each["name"] for each in kept]
