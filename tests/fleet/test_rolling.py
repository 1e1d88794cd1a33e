"""Rolling out and back, with this machine as each board."""

import platform
import shutil

import pytest

from tests.release.tools import run
from tests.support.sshd import free_port

FUSSY = "import os, six\nBUILD = 'fussy'\nassert not os.environ.get('CUDA_BROKEN')\n"


def running_on(sshd):
    return run(
        sshd.home / "farm-torch/current/env/bin/python", "-c", "import tiny; print(tiny.BUILD)"
    )


def test_a_roll_out_stops_at_a_failure_and_is_rolled_back_without_the_store(fleet):
    farm = fleet.farm
    fleet.add("a")
    fleet.add("b", env={"CUDA_BROKEN": "1"})
    fleet.add("c")
    fleet.store("first", days_old=1)
    assert farm("install", "--host=a").code == 0
    fleet.store("fussy", source=FUSSY)
    assert fleet.states() == {
        "a": ("fussy", "first", "differs"),
        "b": ("fussy", None, "missing"),
        "c": ("fussy", None, "missing"),
    }

    planned = farm("install", "--all", "--dry-run", "--json").json["devices"]
    assert [(each["changed"], each["replaced"]) for each in planned[:2]] == [
        (True, "first"),
        (True, None),
    ]
    assert list(fleet.boards["c"].home.iterdir()) == []

    logins = fleet.boards["c"].logins
    outcome = farm("install", "--all", "--batch=1", "--json", "--inventory=inventory.yaml")
    codes = [each["error"] and each["error"]["code"] for each in outcome.json["devices"]]
    assert (outcome.code, codes) == (1, [None, "install-failed", "not-attempted"])
    assert fleet.boards["c"].logins == logins
    environment = outcome.json["devices"][0]["environment"]
    assert (
        f"farm rollback --host a --from {environment} --inventory inventory.yaml\n" in outcome.err
    )
    assert fleet.states()["a"] == ("fussy", "fussy", "current")
    assert not farm("install", "--host=a", "--dry-run", "--json").json["devices"][0]["changed"]

    (farm.folder / "more.txt").write_text("idna")
    fleet.declare("a", requirements="more.txt")
    assert fleet.states()["a"] == ("fussy", "fussy", "differs")

    shutil.rmtree(farm.store)
    back = farm("rollback", "--host=a,c", "--json")
    a, c = back.json["devices"]
    assert (back.code, a["build"], c["error"]["code"]) == (2, "first", "no-previous")
    assert running_on(fleet.boards["a"]) == "first"
    for options in (["--from=fussy"], ["--dry-run"]):
        (planned,) = farm("rollback", "--host=a", *options, "--json").json["devices"]
        assert planned["build"] == ("fussy" if planned["changed"] else "first")
        assert (planned["changed"], running_on(fleet.boards["a"])) == (
            options == ["--dry-run"],
            "first",
        )
    assert farm("rollback", "--host=a", "--from=fir").code == 0
    assert running_on(fleet.boards["a"]) == "fussy"

    next(fleet.boards["a"].home.glob("farm-torch/previous/env/lib/*/site-packages/six.py")).unlink()
    assert farm("rollback", "--host=a").code == 1
    assert running_on(fleet.boards["a"]) == "fussy"


def test_a_board_that_is_off_is_asked_once_and_still_has_a_wanted_build(fleet):
    fleet.add("on")
    fleet.declare("off", address="127.0.0.1", port=free_port(), target="debian")
    fleet.store("only", tag="py3-none-any")
    outcome = fleet.farm("status")
    assert (outcome.code, "Connection refused" in outcome.out) == (4, True)
    assert fleet.states() == {"on": ("only", None, "missing"), "off": ("only", None, "unreachable")}


@pytest.mark.full
def test_mending_an_install_keeps_the_last_one_that_worked(fleet):
    fleet.add("a")
    for name in ("first", "second"):
        fleet.store(name)
        assert fleet.farm("install", "--all").code == 0
    next(fleet.boards["a"].home.glob("farm-torch/current/env/lib/*/site-packages/six.py")).unlink()
    assert fleet.farm("install", "--all").code == fleet.farm("rollback", "--all").code == 0
    assert running_on(fleet.boards["a"]) == "first"


def test_a_dry_run_refuses_the_wrong_board(fleet):
    fleet.add("a")
    foreign = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    fleet.store("foreign", tag=f"py3-none-linux_{foreign}")
    outcome = fleet.farm("install", "--all", "--build=foreign", "--dry-run", "--json")
    assert (outcome.code, outcome.json["devices"][0]["error"]["code"]) == (1, "wrong-board")


def test_a_path_that_is_gone_spoils_only_its_boards_row(fleet):
    fleet.add("a", **{"with": ["./gone"]})
    fleet.add("b")
    fleet.store("only")
    a, b = fleet.farm("status", "--json").json["devices"]
    assert (a["wanted"], "gone" in a["reason"], b["wanted"]) == (None, True, "only")
