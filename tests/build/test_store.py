import json
import shutil

import pytest


@pytest.fixture
def manifest(built, farm):
    shutil.copytree(built.store / "builds", farm.store / "builds")
    return next(farm.store.glob("builds/*/manifest.json"))


def test_a_build_is_listed_and_removed(farm, manifest):
    assert "torch 2.6.0+debian13" in farm("builds").out
    assert farm("builds", manifest.parent.name[:5], "--remove").code == 0
    assert farm("builds", "--json").json == {"builds": []}


def test_a_damaged_manifest_is_named_and_can_be_removed(farm, manifest):
    manifest.write_text(manifest.read_text()[:100])
    listed = farm("builds")
    assert (listed.code, f"{manifest} is damaged" in listed.err) == (0, True)
    assert farm("builds", manifest.parent.name, "--remove").code == 0


def test_a_later_schema_is_refused_and_a_later_key_is_not(farm, manifest):
    content = json.loads(manifest.read_text()) | {"novelty": True}
    manifest.write_text(json.dumps(content))
    assert farm("builds", content["id"]).code == 0
    manifest.write_text(json.dumps(content | {"schema": 2}))
    assert farm("builds", content["id"], "--json").json["error"]["code"] == "newer-manifest"
