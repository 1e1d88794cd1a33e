"""Builds and results go from one store to another through a real registry with a password."""

import json
import shutil

import pytest

from farm.files import link
from farm.registry.remote import TITLE
from farm.store import Store, compiled, packages, results
from tests.release.making import ORIN, XAVIER
from tests.support.registry import make_keys
from tests.validate.samples import tiny_wheel


def test_a_build_arrives_as_it_left_and_a_repeat_sends_nothing(team):
    team.key, team.public = make_keys(team.folder / "p256", "P-256")
    ours, theirs = team.machines("ours", "theirs")
    build = ours.build()
    manifest = ours.store / "builds/aa11/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"from_a_later_farm": 1}))
    compiled.add(Store(ours.store), build, "c0ffee", tiny_wheel(ours.folder, "evdev"), "abc")

    (pushed,), (pulled,) = ours.push(), theirs.pull("--build", "AA")
    assert pushed["reference"] == f"{team.repository}:aa11"
    assert pushed["digest"] == team.ask("GET", "manifests/aa11").headers["Docker-Content-Digest"]
    assert (pulled["build"], pulled["digest"], pulled["new"]) == ("aa11", pushed["digest"], True)
    assert theirs.contents() == ours.contents()
    assert theirs.state() == "passed"
    assert not list(theirs.folder.glob("cache/pulls/*/*"))

    writes = team.requests("PUT", "")
    assert ours.push() == theirs.push() == [pushed | {"bytes": 0, "changed": False}]
    assert team.requests("PUT", "") == writes > 0


def test_builds_that_share_a_torch_move_it_once(team):
    ours, theirs = team.machines("ours", "theirs")
    alone, store = ours.build(libtorch=False), Store(ours.store)
    with store.scratch("bb22") as scratch:
        link(alone.wheels[0].path, scratch)
        vision = ours.build("cc33", name="vision", libtorch=False).wheels[0]
        link(vision.path, scratch)
        both = [
            a.model_copy(update={"path": scratch / a.path.name}) for a in (*alone.wheels, vision)
        ]
        more = {"id": "bb22", "artifacts": tuple(both), "package_builds": {"vision": "dd44"}}
        store.add(alone.model_copy(update=more), scratch)
    ours.push("--build", "aa11", "--build", "bb22")
    theirs.pull()
    theirs.pull("--build", "bb22")

    torch = alone.wheels[0]
    log = (team.storage / "log").read_text().splitlines()
    assert sum('"PUT /v2/' in line and torch.sha256 in line for line in log) == 1
    assert team.requests("GET", f"blobs/sha256:{torch.sha256}") == 1
    assert (theirs.store / "builds/bb22" / torch.path.name).stat().st_nlink == 2
    assert packages.find(Store(theirs.store), "dd44").name == vision.path.name


def test_results_of_pushes_at_the_same_moment_add_up(team):
    first, *others, last = team.machines("first", "a", "b", "c", "last")
    first.build(days_old=1)
    first.push()
    before = team.artifact()
    for machine in others:
        shutil.copytree(first.store, machine.store)
        machine.record("failed" if machine is others[0] else "passed", host=machine.folder.name)
    for process in [machine.start(*machine.pushing()) for machine in others]:
        assert process.communicate() and process.returncode == 0
    team.tag(before)  # As a slow push would, which has seen none of them.

    last.pull()
    assert last.results() == {k: v for each in others for k, v in each.results().items()}
    assert (len(last.results()), last.state()) == (4, "failed")

    last.push()  # It merges them, so that a copy of the tag has them all.
    titles = [layer["annotations"][TITLE] for layer in team.artifact()["layers"]]
    assert sum(title.startswith("results/") for title in titles) == 4
    assert sum(title.endswith(".dsse.json") for title in titles) == 1


@pytest.mark.parametrize(
    ("hours_ago", "after_a_wrong_date", "state"),
    [(3, False, "failed"), (1, False, "passed"), (-9, False, "failed"), (3, True, "failed")],
    ids=["older", "newer", "from a wrong clock", "older, with a later name"],
)
def test_only_a_newer_pass_clears_a_failure(team, hours_ago, after_a_wrong_date, state):
    ours, theirs = team.machines("ours", "theirs")
    ours.build(verdict=None)
    shutil.copytree(ours.store, theirs.store)
    theirs.record("failed", hours_ago=2)
    if after_a_wrong_date:
        ours.record("passed", hours_ago=-100, host="another")
    ours.record("passed", hours_ago=hours_ago)
    ours.push()
    theirs.pull()
    assert theirs.state() == state

    theirs.push()
    ours.pull()
    assert ours.results() == theirs.results()


def test_a_pass_on_one_machine_clears_no_failure_on_another_that_is_also_local(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build(verdict=None)
    shutil.copytree(ours.store, theirs.store)
    theirs.record("failed", hours_ago=2, host="local")
    ours.record("passed", host="local")
    ours.push()
    theirs.pull()
    assert theirs.state() == "failed"


def test_a_result_that_a_person_has_named_stays_the_oldest(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build(verdict=None)
    shutil.copytree(ours.store, theirs.store)
    (oldest := theirs.record("passed", hours_ago=9)).rename(oldest.with_name("before.json"))
    theirs.record("passed", hours_ago=5)
    ours.record("failed")
    ours.push()
    theirs.pull()
    assert theirs.state() == "failed"


def test_each_side_keeps_its_own_compiled_wheel_unless_it_is_to_be_replaced(team):
    ours, theirs, third = team.machines("ours", "theirs", "third")
    build = ours.build()
    shutil.copytree(ours.store, theirs.store)
    for machine in (ours, theirs):
        wheel = tiny_wheel(machine.folder, "evdev", source=f"# {machine.folder}")
        compiled.add(Store(machine.store), build, "c0ffee", wheel, "abc")
    ours.push()
    assert "The registry keeps its own evdev" in theirs(*theirs.pushing()).err
    assert "The store keeps its own evdev" in theirs(*theirs.pulling()).err
    third.pull()
    assert third.contents() == ours.contents() != theirs.contents()
    theirs.pull("--replace")
    assert theirs.contents() == ours.contents()


def test_a_build_whose_tag_is_gone_can_be_pushed_with_other_files(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build()
    ours.push()
    shutil.rmtree(next(team.storage.glob(f"*/*/v2/*/{team.path}/_manifests/tags/aa11")))
    ours.build()
    ours.push()
    theirs.pull()
    assert theirs.contents() == ours.contents()


def test_a_store_keeps_its_own_order_when_its_clock_goes_back(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build(verdict=None)
    ours.push()
    theirs.pull()
    theirs.record("passed", hours_ago=9, host="another")
    ours.record("failed", hours_ago=1)
    ours.record("passed", hours_ago=5)
    ours.push()
    theirs.pull()
    assert ours.state() == theirs.state() == "passed"


def test_old_results_that_change_nothing_stay_at_home(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build(verdict=None)
    ours.record("failed", hours_ago=999, host="another")
    for hours in range(900, 840, -1):
        ours.record("passed", hours_ago=hours)
    ours.push()
    theirs.pull()
    assert (len(theirs.results()), theirs.state()) == (results.KEPT_RESULTS + 1, "failed")


def test_a_new_key_signs_all_that_the_old_one_did(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build()
    ours.push()
    team.key, team.public = make_keys(team.folder / "new")
    ours.push()
    theirs.pull()
    assert theirs.state() == "passed"


def test_a_board_gets_the_newest_build_and_the_one_that_it_would_install(team):
    ours, theirs = team.machines("ours", "theirs")
    ours.build("untried", verdict=None, days_old=1, **ORIN)
    ours.build("failed", verdict="failed", days_old=2, **ORIN)
    ours.build("passed", days_old=3, **ORIN)
    ours.build("older", days_old=4, **ORIN)
    ours.build("pinned", days_old=5, **ORIN)
    ours.build("xavier", **XAVIER)
    ours.push()
    orin = {"target": "orin", "jetpack": "5.1.2"}
    devices = {"rover": orin, "arm": orin | {"build": "pin"}, "old": {"target": "nano"}}
    inventory = {"registry": team.repository, "trust": "../team.pub", "devices": devices}
    (theirs.folder / "inventory.yaml").write_text(json.dumps(inventory))

    assert [each["build"] for each in theirs.pull("--host", "rover")] == ["untried", "passed"]
    every = theirs("pull", "--all", "--json")
    assert (every.code, every.json["error"]["code"]) == (2, "no-build")
    assert every.json["error"]["message"].endswith("has no build for old.")
    assert Store(theirs.store).ids() == ["passed", "pinned", "untried"]

    ours.record("failed", "passed")
    ours.push("--build", "passed")
    theirs.pull("--host", "rover")
    assert (theirs.state("passed"), theirs.state("older")) == ("failed", "passed")


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_an_empty_store_can_yank_what_has_failed_since_it_was_published(team, is_rebuilt):
    ours, theirs = team.machines("ours", "theirs")
    build, index = ours.build(days_old=1), team.folder / "index"
    assert ours("publish", index, "--no-dependencies").code == 0
    ours.record("failed")
    if is_rebuilt:
        ours.build(verdict=None)
    ours.push()
    theirs.pull("--index", index)
    assert team.requests("GET", f"blobs/sha256:{build.wheels[0].sha256}") == 0
    assert len(theirs("publish", index, "--no-dependencies", "--json").json["yanked"]) == 2


def test_a_pull_mends_a_damaged_file_and_keeps_the_results(team):
    (ours,) = team.machines("ours")
    build = ours.build()
    ours.push()
    ours.record("failed")
    before = ours.contents()
    build.wheels[0].path.write_bytes(b"rot")
    build.libtorch.path.unlink()
    assert ours.refusal(*ours.pushing())[:2] == (2, "damaged-build")
    ours.pull()
    assert ours.contents() == before
