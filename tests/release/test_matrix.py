import json
import shlex

import pytest

from farm.catalog import Catalog
from farm.errors import InputError
from farm.model.spec import Spec
from farm.registry.lookup import Lookup
from farm.release.matrix import MAX_JOBS, plan
from farm.store import Store
from tests.release.making import ORIN, stored
from tests.selection.test_declared_torch import torch_wheel
from tests.support.miniature import GIT_ENV, make_checkout
from tests.validate.samples import manifest_of, tiny_wheel

FLEET = """
devices:
  nx:     {target: orin-nx, jetpack: 5.1.2, groups: [lab]}
  agx:    {target: agx-orin, jetpack: 5.1.3, python: 3.8}
  newer:  {target: orin-nx, jetpack: 5.1.2, python: 3.10, groups: [lab]}
  xavier: {target: xavier, jetpack: 5.1.2}
  plain:  {target: debian}
"""


@pytest.fixture
def fleet(farm):
    (farm.folder / "inventory.yaml").write_text(FLEET)
    return farm


def test_each_binary_is_built_once_and_each_board_validated(fleet):
    (fleet.folder / "output").write_text("earlier=1\n")
    matrix = fleet("matrix", "--json", "--github-output=output", "--group=", "--torch=").json

    assert list(matrix) == ["build", "validate"]
    builds = matrix["build"]["include"]
    assert [job["hosts"] for job in builds] == [["nx", "agx"], ["newer"], ["xavier"], ["plain"]]
    assert [job["python"] for job in builds] == ["3.8", "3.10", "3.8", "3.13"]
    validated = {job["host"]: job["build"] for job in matrix["validate"]["include"]}
    assert validated == {host: job["id"] for job in builds for host in job["hosts"]}
    lines = (line.split("=", 1) for line in (fleet.folder / "output").read_text().splitlines())
    assert {name: json.loads(value) for name, value in lines} == {"earlier": 1, **matrix}


def test_the_printed_command_makes_the_build_that_is_named(fleet):
    _, row = fleet("matrix", "--host=newer", "--with=torchvision, torchaudio").out.splitlines()
    build_id, _, _, *arguments = shlex.split(row)
    planned = fleet(*arguments, "--dry-run", "--json").json
    assert planned["id"] == build_id
    assert planned["packages"] == ["torch", "torchvision", "torchaudio"]


def test_the_command_compiles_every_boards_requirements(farm):
    (farm.folder / "inventory.yaml").write_text("""
    devices:
      alone: {target: debian, requirements: a.txt}
      one:   {target: orin, requirements: a.txt}
      two:   {target: orin, requirements: b.txt}
      set:   {target: xavier, requirements: a.txt, set: {"h5py:CFLAGS": -O1}}
    """)
    jobs = farm("matrix", "--json").json["build"]["include"]
    assert [job["command"][-2:] for job in jobs] == [
        ["--requirements", "a.txt"],
        ["--host", "one,two"],
        ["--host", "set"],
    ]


def tagged(fleet):
    """The catalog folder `lab` takes Debian's torch from a tag that was never looked up."""
    checkout = make_checkout(fleet.folder)
    (fleet.folder / "lab").mkdir()
    source = {"kind": "git", "location": checkout.as_uri(), "tag": "v2.6.0"}
    changes = json.dumps({"packages": {"torch": {"source": source}}})
    (fleet.folder / "lab/debian-13.yaml").write_text(changes)
    fleet.env |= GIT_ENV | {"FARM_CACHE": str(fleet.folder / "cache")}


def test_exact_ids_follow_the_tag(fleet):
    tagged(fleet)

    def build_id(*options):
        outcome = fleet("matrix", "--host=plain", "--catalog=lab", "--json", *options)
        return outcome.json["validate"]["include"][0]["build"]

    estimate, exact = build_id(), build_id("--exact")
    assert estimate != exact
    assert (
        fleet("build", "--target=debian", "--catalog=lab", "--dry-run", "--json").json["id"]
        == exact
    )


def test_a_release_that_one_board_cannot_have_names_the_board(fleet):
    outcome = fleet("matrix", "--torch=2.1.2", "--json")
    assert outcome.code == 2
    assert outcome.json["error"]["message"].startswith("plain: PyTorch 2.1.2 cannot be built")


def test_more_boards_than_a_matrix_holds(tmp_path):
    specs = [Spec(host=f"b{n}", target="orin") for n in range(MAX_JOBS + 1)]
    rest = False, Store(tmp_path), Spec(), Lookup(None, Store(tmp_path), None, None)
    assert len(plan(Catalog.load(), specs[1:], *rest).validations) == MAX_JOBS
    with pytest.raises(InputError, match="257 boards"):
        plan(Catalog.load(), specs, *rest)


def shares_of(farm, *options):
    jobs = farm("matrix", "--shards=1", "--json", *options).json["compile"]["include"]
    return [job["hosts"] for job in jobs]


def test_shares_are_the_builds_commands_and_change_nothing_else(fleet):
    matrix = fleet("matrix", "--shards=2", "--json", "--github-output=output").json
    lines = (line.split("=", 1) for line in (fleet.folder / "output").read_text().splitlines())
    assert {name: json.loads(value) for name, value in lines} == matrix

    shares = matrix.pop("compile")["include"]
    assert matrix == fleet("matrix", "--json").json
    assert shares == [
        {key: job[key] for key in ("id", "name", "hosts")}
        | {"shard": shard, "command": [*job["command"], "--shard", shard]}
        for job in matrix["build"]["include"]
        for shard in ("1/2", "2/2")
    ]
    _, *rows = fleet("matrix", "--shards=2").out.split("\n\n")[1].splitlines()
    assert [*map(shlex.split, rows)] == [[s["id"], s["shard"], *s["command"]] for s in shares]


def test_only_a_torch_that_must_be_compiled_gets_shares_and_only_once(farm):
    stored(farm, "abcdef", verdict=None, **ORIN)
    (farm.folder / "inventory.yaml").write_text(f"""
    devices:
      seeing: {{target: xavier, with: torchvision}}
      bare:   {{target: xavier}}
      given:  {{target: debian, torch_wheel: {torch_wheel(farm.folder).name}}}
      done:   {{target: orin, build: abcdef}}
    """)
    matrix = farm("matrix", "--shards=1", "--json").json
    assert [job["hosts"] for job in matrix["compile"]["include"]] == [["seeing"]]

    _, bare, _, _ = matrix["build"]["include"]
    stored(farm, bare["id"], verdict=None)
    assert shares_of(farm) == []
    assert "there are no shares" in farm("matrix", "--shards=2").out


def test_a_torch_that_is_stored_only_with_packages_gets_no_shares(fleet):
    (job,) = fleet("matrix", "--host=plain", "--json").json["build"]["include"]
    store = Store(fleet.store)
    with store.scratch("stack") as scratch:
        stack = manifest_of("stack", tiny_wheel(scratch))
        store.add(stack.model_copy(update={"torch_build": job["id"]}), scratch)
    assert shares_of(fleet, "--host=plain,xavier") == [["xavier"]]


def test_shares_look_up_a_tag_only_with_exact(fleet):
    tagged(fleet)
    options = ["--host=plain", "--catalog=lab"]
    (job,) = fleet("matrix", *options, "--exact", "--json").json["build"]["include"]
    stored(fleet, job["id"], verdict=None)
    fleet.env["FARM_CACHE"] = str(fleet.folder / "another cache")
    assert shares_of(fleet, *options) == [["plain"]]
    assert shares_of(fleet, *options, "--exact") == []


def test_more_shares_than_a_matrix_holds(fleet):
    assert len(fleet("matrix", "--shards=64", "--json").json["compile"]["include"]) == MAX_JOBS
    outcome = fleet("matrix", "--shards=65", "--json", "--github-output=output")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "matrix-too-large")
    assert "260 jobs" in outcome.err and "--shards 64 or less" in outcome.err
    assert not (fleet.folder / "output").exists()
    assert [fleet("matrix", f"--shards={count}").code for count in (0, 257)] == [2, 2]
