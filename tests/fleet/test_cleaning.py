import json
import os
import resource
import subprocess
import sys

import pytest

from farm.store import Store, results
from tests.release.making import ORIN, XAVIER, _record
from tests.support.sshd import free_port

HOLD = """
import sys
from farm.store import Store
store = Store(sys.argv[1])
print(store.use(store.get("held")).id, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def fleet(fleet):
    """Never the machine's own cache or engine."""
    fleet.farm.env |= {"FARM_CACHE": str(fleet.farm.folder / "cache"), "DOCKER_HOST": "unix:///no"}
    return fleet


def put_on(sshd, link, build, prefix="farm-torch"):
    (sshd.home / prefix / link).mkdir(parents=True)
    (sshd.home / prefix / link / "bundle.json").write_text(json.dumps({"build": build}))


def names(items, kind):
    return sorted(item["name"] for item in items if item["kind"] == kind)


def test_only_what_nothing_needs_goes_and_only_with_yes(fleet):
    farm = fleet.farm
    fleet.add("on")
    fleet.declare("off", address="127.0.0.1", port=free_port(), target="orin")  # Not its JetPack.
    fleet.declare("off", torch="2.2")
    plain = ("untried", "best", "installed", "previous", "by-hand", "served", "held", "stale")
    for age, name in enumerate(plain):
        fleet.store(name, days_old=8 + age, verdict=None if name == "untried" else "passed")
    for age, (name, plan) in enumerate(
        [("o1", ORIN), ("o2", ORIN), ("x1", XAVIER), ("x2", XAVIER)]
    ):
        fleet.store(name, days_old=8 + age, **plan)
    put_on(fleet.boards["on"], "current", "installed")
    put_on(fleet.boards["on"], "previous", "previous")
    put_on(fleet.boards["on"], "current", "by-hand", "opt")
    assert farm("publish", "index", "--build=served", "--no-dependencies").code == 0
    (farm.store / "logs").mkdir()
    for name in ("stale-1.log", "best-1.log", "failedtoday-1.log"):
        (farm.store / "logs" / name).write_text("log")
    (objects := farm.folder / "cache/compiler/debian-13").mkdir(parents=True)
    (farm.folder / "cache/sources/trees/unused").mkdir(parents=True)
    (farm.folder / "cache/sources/trees/fetched-today").mkdir()
    os.utime(farm.folder / "cache/sources/trees/unused", (0, 0))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, farm.store], **pipes) as holder:
        holder.stdout.readline()
        shown = farm("clean", "--prefix=opt", "--json").json
        assert (shown["dry_run"], len(Store(farm.store).builds())) == (True, 12)
        done = farm("clean", "--prefix=opt", "--yes", "--json").json
    assert done["removed"] == shown["removed"]
    assert names(done["removed"], "build") == ["stale", "x2"]
    assert names(done["removed"], "log") == ["stale-1.log"]
    assert names(done["removed"], "source") == ["unused"]
    assert all(item["bytes"] for item in done["removed"] if item["kind"] == "build")
    assert (len(Store(farm.store).builds()), objects.exists()) == (10, True)

    assert "held" in farm("clean", "--prefix=opt", "--yes", "--compiler-cache=debian-13").out
    assert (len(Store(farm.store).builds()), objects.exists()) == (9, False)


def test_an_index_loses_only_superseded_files_and_only_when_named(fleet):
    farm = fleet.farm
    for age, name in enumerate(("new", "old")):
        fleet.store(name, name="torch", days_old=8 + age)
    assert farm("publish", "index", "--no-dependencies").code == 0
    assert farm("clean", "--no-boards", "--yes", "--json").json["removed"] == []
    removed = farm("clean", "--no-boards", "--yes", "--index=index", "--json").json["removed"]
    assert names(removed, "build") == ["old"]
    (wheel,) = farm.folder.glob("index/*/torch/*.whl")
    assert wheel.name.startswith("torch-1.0-2-")
    assert wheel.with_name("index.html").read_text().count("<a ") == 1


@pytest.mark.parametrize(("first", "left"), [("passed", 50), ("failed", 51)])
def test_old_results_go_unless_the_status_rests_on_them(fleet, first, left):
    store, manifest = Store(fleet.farm.store), fleet.store("only", verdict=first, days_old=8)
    for _ in range(51):
        _record(store, manifest, "partial" if first == "failed" else "passed")
    assert fleet.farm("clean", "--no-boards", "--yes").code == 0
    state = fleet.farm("builds", "only", "--json").json["validation"]["state"]
    assert (len(results.files(store, "only")), state) == (left, first)


def test_without_an_inventory_nothing_is_guessed(fleet):
    fleet.store("only")
    assert fleet.farm("clean", "--yes", "--json").json["error"]["code"] == "no-inventory"


def test_a_board_keeps_its_last_pass_however_often_others_have_run(fleet):
    store, manifest = Store(fleet.farm.store), fleet.store("only", verdict=None, days_old=8)
    for host in ["rover"] * 2 + ["arm"] * 51:
        _record(store, manifest, "passed", host)
    assert fleet.farm("clean", "--no-boards", "--yes").code == 0
    assert [each.host for each in results.summary(store, manifest).runs] == ["rover"] + ["arm"] * 50


def test_more_builds_than_open_files(fleet):
    for number in range(80):
        fleet.store(f"b{number:02}", verdict=None, libtorch=False, days_old=8)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    with fleet.farm.start("clean", "--no-boards", "--yes", preexec_fn=limit) as cleaning:
        cleaning.communicate()
    assert (cleaning.returncode, len(Store(fleet.farm.store).builds())) == (0, 1)


def test_a_misspelt_store_does_not_empty_the_caches(fleet):
    outcome = fleet.farm("clean", "--no-boards", "--yes", "--store=stroe", "--json")
    assert outcome.json["error"]["code"] == "bad-store"
