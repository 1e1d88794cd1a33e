import json
import shlex

import pytest

from farm.catalog import Catalog
from farm.errors import InputError
from farm.model.spec import Spec
from farm.release.matrix import MAX_JOBS, plan
from farm.store import Store
from tests.support.miniature import GIT_ENV, make_checkout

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


def test_exact_ids_follow_the_tag(fleet):
    checkout = make_checkout(fleet.folder)
    (fleet.folder / "lab").mkdir()
    source = {"kind": "git", "location": checkout.as_uri(), "tag": "v2.6.0"}
    changes = json.dumps({"packages": {"torch": {"source": source}}})
    (fleet.folder / "lab/debian-13.yaml").write_text(changes)
    fleet.env |= GIT_ENV | {"FARM_CACHE": str(fleet.folder / "cache")}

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
    assert (
        len(plan(Catalog.load(), specs[1:], False, Store(tmp_path), Spec()).validations) == MAX_JOBS
    )
    with pytest.raises(InputError, match="257 boards"):
        plan(Catalog.load(), specs, False, Store(tmp_path), Spec())
