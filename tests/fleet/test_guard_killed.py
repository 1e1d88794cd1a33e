"""The installer and its guard are killed before each step in turn, and the board then boots."""

import json
import os
import subprocess
import sys
from itertools import count

import pytest

from farm.onboard import glance, releases
from farm.onboard.launching import write_launcher
from farm.onboard.loading import program_of
from tests.fleet.services import stand_in_for_boot
from tests.release.tools import ROOT

# A step is whatever changes a link or a file, or starts a program.
KILLER = """
import os, sys
STEPS = ("os.rename", "os.remove", "os.symlink", "subprocess.Popen")
def _step(event, _):
    if event in STEPS and os.path.exists(FUSE):
        left = os.path.getsize(FUSE)
        if not left:
            os.kill(int(os.environ["INSTALLER"]), 9)
            os.kill(os.getpid(), 9)
        os.truncate(FUSE, left - 1)
sys.addaudithook(_step)
"""
INSTALLER = """
import json, sys
from pathlib import Path
from .guarding import Guard
guard = Guard(Path(sys.argv[1]), json.loads(sys.argv[2]), "token")
guard.take_over()
guard.roll_out(["farm-new-1", "farm-old-1"])
"""


class Board:
    def __init__(self, home, programs):
        self.home, self.prefix = home, home / "100% a $prefix"
        self.variables = {"HOME": str(home), "PATH": f"{programs}:{os.defpath}"}
        for build in ("older", "old", "new"):
            release = self.prefix / f"releases/farm-{build}-1"
            (release / "env/bin").mkdir(parents=True)
            (release / "env/bin/python").touch()
            write_launcher(release, {}, "")
            described = {"build": build, "python": build, "sha256": {}}
            (release / "bundle.json").write_text(json.dumps(described))
        releases.point(self.prefix / "current", "releases/farm-old-1")
        releases.point(self.prefix / "previous", "releases/farm-older-1")
        (home / "serving").write_text("farm-old-1\n")

    def roll_out(self, steps, restart):
        """Returns whether it was killed."""

        def read(name):
            source = INSTALLER if name == "" else (ROOT / f"farm/onboard/{name}.py").read_text()
            return source + f"FUSE = {str(self.home / 'fuse')!r}{KILLER}" * (name == "releases")

        (self.home / "fuse").write_bytes(bytes(steps))
        service = json.dumps({"restart": restart, "health": "true", "ready": 60, "watch": 0})
        python = ["sh", "-c", 'INSTALLER=$$ exec "$@"', "sh", sys.executable, "-IS", "-"]
        program, login = program_of("", read).encode(), self.variables | {"OUT": "serving"}
        done = subprocess.run([*python, self.prefix, service], input=program, env=login)
        (self.home / "fuse").unlink()
        assert done.returncode in (0, -9)
        return bool(done.returncode)

    def boot(self):
        crontab = self.home / "crontab"
        for line in crontab.read_text().splitlines() if crontab.exists() else ():
            command = line.removeprefix("@reboot ")
            subprocess.run(command, shell=True, env=self.variables)

    def look(self):
        found = glance.look(str(self.prefix), thorough=True, settled=True)
        assert found["current"]["damage"] is None
        state = found["rollout"] and found["rollout"]["state"]
        return found["current"]["build"], found["previous"]["build"], state


@pytest.mark.parametrize("is_good", [True, False])
def test_a_board_comes_up_with_a_whole_release_and_status_tells_the_truth(fleet, is_good):
    fleet.add("a")
    programs, seen = fleet.boards["a"].bin, {}
    stand_in_for_boot(programs)
    restart = 'basename "$FARM_RELEASE" >"$OUT"' + "; ! grep -q new serving" * (not is_good)
    for steps in count():
        board = Board(fleet.farm.folder / str(steps), programs)
        was_killed = board.roll_out(steps, restart)
        if (left := board.look()) not in seen:
            fleet.declare("a", prefix=str(board.prefix))
            (status,) = fleet.farm("status", "--json").json["devices"]
            assert (status["installed"], status["previous"]) == left[:2]
            assert (status["state"] == "unconfirmed") == (left[2] == "cut-short")
        board.boot()
        seen.setdefault(left, set()).add(after := board.look())
        assert (board.home / "serving").read_text() == f"farm-{after[0]}-1\n"
        assert not (board.home / "crontab").exists() or not (board.home / "crontab").read_text()
        if not was_killed:
            break

    untouched, unswitched = ("old", "older", None), ("old", "older", "cut-short")
    kept, returned = ("new", "old", "healthy"), ("old", "older", "unhealthy")
    expected = {untouched: {untouched}, ("new", "old", "cut-short"): {returned}}
    # Until the boot is prepared, nothing has switched, and nothing runs at the boot.
    expected[unswitched] = {unswitched, untouched} if is_good else {unswitched, untouched, returned}
    expected |= {kept: {kept}} if is_good else {returned: {returned}}
    assert seen == expected


def test_a_restart_that_reboots_the_board_does_not_do_so_for_ever(tmp_path):
    stand_in_for_boot(tmp_path)
    board = Board(tmp_path / "home", tmp_path)
    assert board.roll_out(1000, "[ -e boots ] || kill -9 $INSTALLER; echo >>boots; kill -9 $PPID")
    for _ in range(5):
        board.boot()
    assert board.look() == ("old", "older", "unhealthy")
    assert (board.home / "boots").read_text() == "\n" * 4
