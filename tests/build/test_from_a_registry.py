"""`farm build` looks in the inventory's registry before it compiles."""

import json
import shutil

import pytest

from farm.files import linked_into
from farm.store import Store
from tests.build.conftest import Workshop
from tests.support.registry import logged_in, make_keys, registry
from tests.support.sshd import free_port
from tests.validate.samples import manifest_of, tiny_wheel

NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent"}


@pytest.fixture(scope="module")
def pushed(built, tmp_path_factory):
    """The inventory's lines for a registry that has the miniature, and a login."""
    folder = tmp_path_factory.mktemp("team")
    key, public = make_keys(folder / "team")
    with registry(folder / "storage", password=True) as address:
        login, repository = logged_in(folder / "docker", address), f"{address}/builds"
        command = "push", repository, "--key", key, "--build", built.manifest["id"]
        assert built(*command, env=login).code == 0
        yield {"registry": repository, "trust": str(public)}, login


@pytest.fixture
def colleague(built, pushed, tmp_path):
    """It has the same source, and no engine."""
    workshop = Workshop(tmp_path)
    workshop.command = built.command
    workshop.env |= pushed[1] | NO_ENGINE

    def declare(board=None, **changes):
        rover = {"target": "debian", **(board or {"source": str(built.checkout)})}
        inventory = pushed[0] | {"devices": {"rover": rover}} | changes
        (tmp_path / "inventory.yaml").write_text(json.dumps(inventory))

    workshop.declare = declare
    declare()
    return workshop


def test_a_build_is_taken_and_not_compiled(built, pushed, colleague):
    assert colleague("matrix", "--shards", 2, "--json").json["compile"] == {"include": []}
    assert colleague.build("--shard", "1/2").json["objects"] == 0
    assert colleague.stored() == []

    outcome = colleague.build()
    reference = f"{pushed[0]['registry']}:{built.manifest['id']}"
    assert outcome.json["origin"].startswith(f"{reference}@sha256:") and reference in outcome.err
    taken, made = ([a["sha256"] for a in m["artifacts"]] for m in (outcome.json, built.manifest))
    assert taken == made
    assert "origin" not in colleague.build().json


def test_a_board_gets_the_build_that_it_names(built, colleague):
    colleague.declare({"build": built.manifest["id"][:8]})
    (build,) = colleague("build", "--all", "--json").json["builds"]
    assert build["id"] == built.manifest["id"] and build["origin"]


def test_a_build_with_a_package_takes_the_torch_and_compiles_the_rest(built, colleague):
    (package := colleague.folder / "extra").mkdir()
    (package / "pyproject.toml").write_text('[project]\nname = "extra"\nversion = "1"')
    assert colleague.build("--with", package).json["error"]["code"] == "no-engine"
    assert colleague.stored() == [built.manifest["id"]]


def test_torch_alone_is_taken_from_a_build_with_packages(built, pushed, colleague):
    store, torch = Store(colleague.store), Store(built.store).get(built.manifest["id"])
    with store.scratch("stack") as scratch:
        links = linked_into(scratch / "links", (each.path for each in torch.artifacts))
        files = [
            each.model_copy(update={"path": links / each.path.name}) for each in torch.artifacts
        ]
        files += manifest_of("stack", tiny_wheel(scratch, "extra")).artifacts
        files[-1] = files[-1].model_copy(update={"name": "extra"})
        more = {"id": "stack", "torch_build": torch.id, "artifacts": tuple(files)}
        store.add(torch.model_copy(update=more), scratch)
    colleague.declare(registry=pushed[0]["registry"] + "/stacks")
    assert colleague("push", "--key", pushed[0]["trust"].replace(".pub", ".key")).code == 0
    shutil.rmtree(colleague.store)

    assert colleague.build().json["id"] == torch.id
    assert store.get(torch.id).files == torch.files and store.is_intact(torch.id)


def test_an_unknown_key_stops_it_and_a_registry_that_is_down_does_not(colleague):
    colleague.declare(trust=str(make_keys(colleague.folder / "other")[1]))
    refused = colleague.build()
    assert (refused.code, refused.json["error"]["code"], colleague.stored()) == (1, "untrusted", [])
    colleague.declare(trust="absent.pub")
    assert colleague.build("--rebuild").json["error"]["code"] == "no-engine"

    colleague.declare(registry=f"127.0.0.1:{free_port()}/builds")
    outcome = colleague.build()
    assert "cannot be reached" in outcome.err and outcome.json["error"]["code"] == "no-engine"
