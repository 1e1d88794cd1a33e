"""Roll-outs that restart a real service over a real sshd, watch it, and go back."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from farm.devices import inventory
from farm.errors import InputError
from farm.model.board import Device
from farm.release.batches import next_batch
from tests.fleet.services import HEALTH, RESTART, SERVICE, serving, stand_in_for_boot, stop
from tests.release.making import PYTHON
from tests.support.relay import Relay
from tests.support.sshd import free_port, small_disk, wait_until


class Robots:
    def __init__(self, fleet):
        self.fleet, self.farm, self._age = fleet, fleet.farm, 100

    def add(self, name, **declared):
        lines = {"restart": RESTART, "health": HEALTH, "ready": 20, "watch": 0}
        self.fleet.add(name, env={"FROM_LOGIN": "yes"}, **lines | declared)
        stand_in_for_boot(self.fleet.boards[name].bin)
        (self.home(name) / "service.py").write_text(SERVICE)

    def home(self, name="a"):
        return self.fleet.boards[name].home

    def store(self, build, life=600):
        self._age -= 1
        self.fleet.store(build, source=f"BUILD = {build!r}\nLIFE = {life}", days_old=self._age)

    def run(self, *arguments):
        done = self.farm(*arguments, "--json")
        return done.code, *done.json["devices"]

    def links(self, name="a"):
        both = (self.home(name) / "farm-torch" / link for link in ("current", "previous"))
        return [link.resolve().name.split("-")[1] for link in both if link.exists()]

    def verdicts(self, build):
        runs = self.farm("history", "--build", build, "--json").json["runs"]
        return [(run["host"], run["verdict"]) for run in runs if run["host"] != "board"]


@pytest.fixture
def robots(fleet):
    robots = Robots(fleet)
    yield robots
    for name in fleet.boards:
        stop(robots.home(name))


def test_a_release_that_dies_is_turned_back_and_not_tried_again(robots):
    robots.add("a")
    home = robots.home()
    (home / "crontab").write_text("0 3 * * * backup\n")
    for build in ("older", "good"):
        robots.store(build)
        code, a = robots.run("install", "--all")
        assert (code, a["result"], a["rollout"]["state"]) == (0, "changed", "healthy")
    assert robots.run("install", "--all")[1]["result"] == "untouched"
    assert (serving(home), (home / "restarts").read_text()) == ("good", "\n\n")

    robots.store("bad", life=2)
    robots.fleet.declare("a", watch=3)
    code, a = robots.run("install", "--all")
    watch = a["rollout"]
    assert (code, a["error"]["code"], a["result"]) == (1, "unhealthy", "turned back")
    assert (a["changed"], watch["was_healthy"], watch["came_back"]) == (False, True, True)
    assert "libcudnn.so.8" in watch["output"] and watch["diagnoses"]
    assert (serving(home), robots.links()) == ("good", ["good", "older"])
    assert len(list(home.glob("farm-torch/releases/*"))) == 2
    assert (home / "crontab").read_text() == "0 3 * * * backup\n"
    assert not list(home.glob(".local/state/farm-guard/*"))

    _, status = robots.run("status")
    assert (status["state"], status["wanted"]) == ("current", "good")
    assert "went back" in status["reason"]
    assert robots.verdicts("bad") == [("a", "unhealthy")]
    assert robots.run("install", "--all")[1]["build"] == "good"
    code, a = robots.run("install", "--all", "--build=bad")
    assert (code, a["error"]["code"]) == (2, "not-validated")

    robots.fleet.declare("a", watch=0)  # Now the service lives long enough.
    assert robots.run("install", "--all", "--unvalidated")[1]["build"] == "bad"
    assert robots.verdicts("bad") == [("a", "healthy"), ("a", "unhealthy")]
    assert robots.run("status")[1]["wanted"] == "bad"


def test_the_board_decides_after_farm_is_killed(robots):
    robots.add("a")
    for build in ("older", "good"):
        robots.store(build)
        assert robots.run("install", "--all")[0] == 0
    robots.store("bad")
    gate = robots.home() / "gate"
    bad = "case $FARM_RELEASE in *-bad-*) until [ -e gate ]; do sleep 0.1; done; exit 1; esac\n"
    robots.fleet.declare("a", restart=f"{RESTART}\n{bad}")
    with robots.farm.start("install", "--all") as command:
        wait_until(lambda: serving(robots.home()) == "bad")
        command.kill()
    wait_until(lambda: not (robots.home() / "a/farm-run").exists())  # The keeper has cleaned up.
    assert robots.run("status", "--check")[1]["state"] == "unconfirmed"
    assert serving(robots.home()) == "bad"

    with robots.farm.start("rollback", "--all") as worried:  # It must not go back twice.
        assert "waiting for the watch" in worried.stderr.readline()
        gate.touch()
        assert "rolled back, build good" in worried.communicate()[0]
    assert (serving(robots.home()), robots.links()) == ("good", ["good", "older"])
    assert robots.verdicts("bad") == [("a", "unhealthy")]


@pytest.mark.full
def test_after_a_lost_link_farm_learns_what_the_board_decided(robots):
    robots.add("a")
    robots.store("good")
    assert robots.run("install", "--all")[0] == 0
    robots.store("bad", life=3)
    sshd = robots.fleet.boards["a"]
    with Relay(sshd.port) as cable:
        sshd.trust(cable.port)
        robots.fleet.declare("a", port=cable.port, watch=4)
        with robots.farm.start("install", "--all", "--json") as command:
            wait_until(lambda: serving(robots.home()) == "bad")
            cable.cut()
            (a,) = json.loads(command.communicate()[0])["devices"]
    assert (command.returncode, a["result"], serving(robots.home())) == (1, "turned back", "good")


@pytest.mark.full
def test_a_release_that_fills_the_disk_is_turned_back_and_a_rollback_needs_no_room(robots):
    disk = robots.farm.folder / "disk"
    with small_disk(disk, 400) as settings:
        robots.add("a", settings=settings, prefix=str(disk / "farm"))
        for build in ("older", "good"):
            robots.store(build)
            assert robots.run("install", "--all")[0] == 0
        robots.store("bad")
        fill = f"cat /dev/zero >>{disk}/log; [[ $FARM_RELEASE != *-bad-* ]]"
        robots.fleet.declare("a", restart=f"{RESTART}\n{fill}")
        assert robots.run("install", "--all")[1]["result"] == "turned back"
        assert robots.run("install", "--all")[1]["result"] == "untouched"
        stop(robots.home())
        assert robots.run("install", "--all")[0] == 0  # Its `restart` fills the disk again.
        assert (robots.run("rollback", "--all")[0], serving(robots.home())) == (0, "older")


@pytest.mark.full
def test_a_watch_that_is_killed_stops_the_roll_out_and_the_next_install_ends_it(robots):
    robots.add("a")
    robots.add("b")
    robots.store("good")
    assert robots.run("install", "--host=a")[0] == 0
    robots.store("bad")
    installer = "$(ps -o ppid= $PPID)"
    dies = f"[[ $FARM_RELEASE != *-bad-* ]] || kill -9 {installer} $PPID"
    robots.fleet.declare("a", restart=f"{RESTART}\n{dies}")
    code, a, b = robots.run("install", "--all")
    assert (code, a["error"]["code"], b["result"]) == (4, "unconfirmed", "not reached")
    wait_until(lambda: serving(robots.home()) == "bad")
    code, a, b = robots.run("install", "--all")
    assert (code, a["build"], b["build"], serving(robots.home())) == (0, "good", "good", "good")
    assert robots.verdicts("bad") == [("a", "unhealthy")]


@pytest.mark.full
def test_one_broken_robot_does_not_take_the_others_back(robots):
    for name in "ab":
        robots.add(name, health=f"! [ -e broken ] && {HEALTH}", ready=3)
    robots.store("first")
    assert robots.run("install", "--host=b")[0] == 0
    robots.store("second")
    (robots.home("b") / "broken").touch()
    code, a, b = robots.run("install", "--all")
    assert (code, b["rollout"]["was_healthy"], b["rollout"]["came_back"]) == (1, False, False)
    assert [each["state"] for each in robots.run("status")[1:]] == ["current", "unhealthy"]
    (robots.home("b") / "broken").unlink()
    code, a, b = robots.run("install", "--all")
    assert (code, a["build"], b["build"], b["result"]) == (0, "second", "first", "untouched")
    assert robots.run("status", "--check")[0] == 0


def test_a_first_install_has_nothing_to_return_to_and_never_becomes_previous(robots):
    noisy = "seq 999; echo '[red]no' $FROM_LOGIN; sleep 60"
    robots.add("a", restart="echo the cause", health=noisy, ready=1)
    robots.store("bad")
    done = robots.farm("install", "--all")
    assert done.code == 1
    for words in ("it hung", "no earlier release", "the cause", "[red]no yes", "a      changed"):
        assert words in done.out
    assert robots.run("status")[1]["state"] == "unhealthy"

    robots.store("good")
    robots.fleet.declare("a", restart=RESTART, health=f"test -e restarts && {HEALTH}", ready=5)
    code, a = robots.run("install", "--all")
    assert (code, a["rollout"]["was_healthy"], robots.links()) == (0, False, ["good"])
    assert "not healthy before" in a["rollout"]["message"]

    stop(robots.home())
    code, a = robots.run("install", "--all")
    assert (code, a["changed"], serving(robots.home())) == (0, False, "good")


def test_a_rollback_and_a_bundle_are_guarded_too(robots):
    robots.add("a")
    home = robots.home()
    variables = os.environ | {"HOME": str(home)}
    variables["PATH"] = f"{robots.fleet.boards['a'].bin}:{os.defpath}"

    def by_hand(*options):
        command = ["sh", robots.farm.folder / "it.run", *options]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    for build in ("first", "second"):
        robots.store(build)
        assert (
            robots.farm(
                "bundle", "--host=a", "-o", "it.run", f"--build={build}", "--no-interpreter"
            ).code
            == 0
        )
        assert ("is healthy" in by_hand().stdout, serving(home)) == (True, build)
    assert (by_hand("--rollback").returncode, serving(home)) == (0, "first")
    assert (robots.run("rollback", "--all")[0], serving(home)) == (0, "second")

    robots.fleet.declare("a", restart=f"{RESTART}\n[[ $FARM_RELEASE == *-second-* ]]")
    code, a = robots.run("rollback", "--all")
    assert (code, a["result"], robots.links()) == (1, "turned back", ["second", "first"])

    robots.store("third")
    assert (
        robots.farm("bundle", "--host=a", "-o", "it.run", "--build=third", "--no-interpreter").code
        == 0
    )
    done = by_hand()
    assert (done.returncode, "went back" in done.stderr, serving(home)) == (1, True, "second")
    robots.farm.env["FARM_STORE"] += "-of-another-machine"
    assert robots.run("install", "--all", "--bundle=it.run")[1]["error"]["code"] == "not-validated"


@pytest.mark.full
def test_a_board_with_python_3_6_and_a_restart_that_restarts_nothing(robots):
    robots.add("a", restart="echo \N{DEGREE SIGN} >restarts", health="true", prefix="rél")
    programs = robots.fleet.boards["a"].bin
    (programs / f"python{PYTHON}").symlink_to((programs / "python3").resolve())
    (programs / "python3").unlink()
    (programs / "python3").symlink_to(next(Path.home().glob(".pyenv/versions/3.6.*/bin/python")))
    robots.store("only")
    done = robots.farm("install", "--all")
    assert (done.code, "No program runs from" in done.err) == (0, True)
    assert (robots.home() / "restarts").read_text() == "\N{DEGREE SIGN}\n"


def test_no_secret_leaves_and_no_line_finds_itself(robots):
    health = 'cat log; pgrep -f "no-such-service|def bring_up" || false'
    robots.add("a", restart='echo "$TOKEN $KEY" >>log', ready=2, health="true")
    (robots.home() / "secret.bash").write_text("export TOKEN=hunter2-hunter2")
    robots.fleet.declare("a", setup="secret.bash", env={"KEY": "the-old-key"})
    robots.store("only")
    assert robots.run("install", "--all", "--unvalidated")[0] == 0
    robots.fleet.declare("a", health=health, env={"KEY": "a-fresh-one"})
    done = robots.farm("install", "--all", "--unvalidated", "--json")
    watch = done.json["devices"][0]["rollout"]
    assert (done.code, watch["output"]) == (1, "<$TOKEN> <$KEY>\n<$TOKEN> <$KEY>")
    assert watch["old_output"].splitlines() == ["<$TOKEN> <$KEY>"] * 3
    kept = [*robots.farm.store.glob("builds/*/results/*"), *robots.home().glob("*/farm-guard/*")]
    assert not any("hunter2" in path.read_text() for path in kept)

    robots.fleet.declare("a", health='echo "cut')
    code, a = robots.run("install", "--all", "--unvalidated")
    assert (code, a["error"]["code"]) == (2, "bad-service")


@pytest.mark.parametrize("count", [4, pytest.param(20, marks=pytest.mark.full)])
def test_a_bad_release_reaches_one_board(robots, count):
    robots.fleet.declare("off", address="127.0.0.1", port=free_port(), target="debian")
    names = [f"r{number:02}" for number in range(count)]
    for name in names:
        robots.add(name)
    robots.store("good")
    code, off, *others = robots.run("install", "--all")
    assert (code, off["result"]) == (4, "not reached")
    assert [each["result"] for each in others] == ["changed"] * count

    robots.store("bad", life=1)
    robots.fleet.declare("r00", watch=3)
    done = robots.farm("install", "--all")
    rows = [line.split("  ")[0] + " " + line[7:18] for line in done.out.splitlines()[-count:]]
    assert (done.code, rows) == (1, ["r00 turned back", *(f"{n} not reached" for n in names[1:])])
    assert [serving(robots.home(name)) for name in names] == ["good"] * count
    restarts = [len((robots.home(name) / "restarts").read_text()) for name in names]
    assert restarts == [3] + [1] * (count - 1)

    for name in names:  # A slip in `health` must not restart the whole fleet.
        robots.fleet.declare(name, health="false", ready=1)
    results = [each["error"]["code"] for each in robots.run("install", "--all")[2:]]
    assert results == ["unhealthy"] + ["not-attempted"] * (count - 1)
    assert (robots.home(names[-1]) / "restarts").read_text() == "\n"


def sizes_of_batches(*kinds):
    waiting = [Device(name=str(n), address="", groups=(kind,)) for n, kind in enumerate(kinds)]
    proven = []
    while batch := next_batch(waiting[len(proven) :], proven):
        proven += batch
        yield len(batch)


def test_batches_grow_and_each_kind_has_its_own_first_board():
    assert list(sizes_of_batches(*"a" * 20)) == [1, 2, 4, 8, 5]
    assert list(sizes_of_batches(*"aaaaaaabbbb")) == [1, 2, 4, 1, 2, 1]


def service_of(folder, text):
    path = folder / "inventory.yaml"
    path.write_text(f"defaults: {{target: orin, restart: go}}\ndevices:\n  a:\n    {text}\n")
    return inventory.load(path)[0].service


def test_the_keys_as_people_type_them(tmp_path):
    assert service_of(tmp_path, "health: true").health == "true"
    assert service_of(tmp_path, "health: '! grep -q x log'").health == "! grep -q x log"
    assert service_of(tmp_path, "ready: 90s").ready == 90
    assert service_of(tmp_path, "watch: 0").watch == 0
    assert service_of(tmp_path, "restart: none") is None


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("health: ! grep -q error log", "quotes"),
        ("health: [ -e ready ]", "quotes"),
        ("health: ''", "`none`"),
        ("ready: 0", "from 1"),
        ("watch: 2m", "seconds"),
        ("watch: 999999", "to 86400"),
    ],
)
def test_a_mistake_in_a_key_is_named(tmp_path, text, fix):
    with pytest.raises(InputError, match="line 4") as raised:
        service_of(tmp_path, text)
    assert fix in raised.value.fix
