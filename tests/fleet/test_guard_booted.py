"""Guarded roll-outs of a service that imports real torch, on boards that boot real systemd."""

import json
from contextlib import contextmanager

import pytest

from farm.paths import cache_dir
from tests.support.booted import BootedBoard
from tests.support.command import Farm
from tests.support.real_torch import VERSION, store_real_torch
from tests.support.sshd import wait_until, write_inventory

pytestmark = pytest.mark.full

SERVICE = """
import json, os, signal, torch
from http.server import BaseHTTPRequestHandler, HTTPServer

class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        said = {"release": os.environ["RELEASE"], "torch": torch.__version__}
        self.wfile.write(json.dumps({**said, "sum": torch.arange(4).sum().item()}).encode())

server = HTTPServer(("127.0.0.1", 8080), Answer)
signal.alarm(int(os.environ["LIFE"]))
server.serve_forever()
"""
UNIT = """
[Service]
ExecStart=%h/farm-torch/current/run sh -c 'exec python "$$FARM_FILES/service.py"'

[Install]
WantedBy=default.target
"""
BY_SYSTEMD = "systemctl --user restart robot"
BY_HAND = (
    "pkill -f files/service.py; pidwait -f files/service.py; "
    'python "$FARM_FILES/service.py" >service.log 2>&1 &'
)
HEALTH = "curl -fsS --max-time 10 127.0.0.1:8080"
NO_LINGERING = """
polkit.addRule(function (action) {
    if (action.id.indexOf("linger") >= 0) return polkit.Result.NO;
});
"""
RULE = "/etc/polkit-1/rules.d/10-no-lingering.rules"


class Robot:
    """A board and its `farm`. Releases differ only in `env`, so torch is uploaded once."""

    def __init__(self, board, farm, restart):
        self.board, self.farm, self.restart = board, farm, restart
        self.prefix = board.home / "farm-torch"
        self.pending = self.prefix / "farm-guard/pending.json"

    def declare(self, release, life=0, watch=2, restart=None):
        """The service dies `life` seconds after it starts to answer, or never if that is 0."""
        device = self.board.device(
            files=[self.farm.folder / "service.py"],
            env={"RELEASE": release, "LIFE": str(life)},
            restart=restart or self.restart,
            health=HEALTH,
            ready=60,
            watch=watch,
        )
        write_inventory(self.farm.folder / "inventory.yaml", device)

    def ask(self, *arguments, code=0):
        outcome = self.farm(*arguments, "--host=board", "--json")
        assert outcome.code == code, outcome.out
        return outcome.json["devices"][0]

    def install(self, code=0):
        return self.ask("install", "--unvalidated", code=code)

    def answer(self):
        """The release that the service runs from, or None. Nobody logs in to ask."""
        if not (text := self.board.as_root(HEALTH, check=False)):
            return None
        said = json.loads(text)
        assert (said["torch"].partition("+")[0], said["sum"]) == (VERSION, 6)
        return said["release"]

    def links(self):
        return [(self.prefix / link).resolve().name for link in ("current", "previous")]

    def logins(self):
        return int(self.board.as_root("journalctl -b -u ssh | grep -c Accepted", check=False))

    @contextmanager
    def watching(self, release, **declared):
        """Enters when the new release answers, and sends `farm` SIGKILL at the end."""
        self.declare(release, **declared)
        with self.farm.start("install", "--host=board", "--unvalidated") as process:
            try:
                wait_until(lambda: process.poll() is not None or self.answer() == release, 240)
                assert process.poll() is None, process.communicate()
                assert self.pending.exists()
                yield process
            finally:
                process.kill()

    def guard_check(self):
        checks = self.farm("doctor", "--host=board", "--json").json["checks"]
        return next(check for check in checks if check["name"] == "guard")

    def kill_guard(self):
        """It waits for the installer to end, since that would start another guard."""
        find = "pgrep --parent 1 --full ' - farm-guard$'"
        guard = wait_until(lambda: self.board.as_root(find, check=False))
        self.board.as_root(f"kill -9 {int(guard)}")

    def wait_for_end(self, release):
        assert release
        wait_until(lambda: not self.pending.exists() and self.answer() == release, 120)


@contextmanager
def booted_robot(folder, linger, restart):
    farm = Farm(folder)
    farm.env["FARM_CACHE"] = str(cache_dir())
    (folder / "service.py").write_text(SERVICE)
    store_real_torch(farm)
    with BootedBoard(folder / "board", linger) as board:
        board.write(".config/systemd/user/robot.service", UNIT)
        if restart == BY_SYSTEMD:
            board.run("systemctl --user enable robot")
        robot = Robot(board, farm, restart)
        robot.declare("first")
        robot.install()
        yield robot


@pytest.fixture(scope="module")
def lingering(tmp_path_factory):
    with booted_robot(tmp_path_factory.mktemp("lingering"), True, BY_SYSTEMD) as robot:
        yield robot


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Its user does not linger, and its service is a background process."""
    with booted_robot(tmp_path_factory.mktemp("plain"), False, BY_HAND) as robot:
        yield robot


def test_a_good_release_is_kept_and_outlives_the_connection_and_a_power_cut(lingering):
    robot, (old, _) = lingering, lingering.links()
    robot.declare("good")
    done = robot.install()
    rollout = done["rollout"]
    assert (done["result"], rollout["state"], rollout["was_healthy"]) == (
        "changed",
        "healthy",
        True,
    )
    assert (robot.links()[1], robot.pending.exists()) == (old, False)
    wait_until(lambda: not robot.board.as_root("loginctl list-sessions --no-legend"))
    assert robot.answer() == "good"
    assert not list(robot.board.home.glob(".config/systemd/user/**/farm-*"))

    robot.board.cut_power()
    robot.board.boot()
    assert wait_until(robot.answer) == "good"
    status = robot.ask("status")
    assert (status["state"], status["rollout"]["state"]) == ("current", "healthy")


def test_a_release_that_dies_after_five_seconds_is_turned_back(lingering):
    robot, good, links = lingering, lingering.answer(), lingering.links()
    robot.declare("dying", life=5, watch=8)
    done = robot.install(code=1)
    rollout = done["rollout"]
    assert (done["result"], done["error"]["code"]) == ("turned back", "unhealthy")
    assert (rollout["was_healthy"], rollout["returned"], rollout["came_back"]) == (True,) * 3
    assert "`health` passed, and failed" in rollout["message"]
    assert "curl: (" in rollout["output"]
    assert (robot.answer(), robot.links()) == (good, links)
    assert robot.farm("history", "--json").json["runs"][0]["verdict"] == "unhealthy"


def test_a_release_is_turned_back_after_farm_was_killed(lingering):
    robot, good, links = lingering, lingering.answer(), lingering.links()
    with robot.watching("orphan", life=10, watch=13):
        pass
    assert robot.ask("status")["state"] == "unconfirmed"
    robot.wait_for_end(good)
    assert robot.links() == links
    rollout = robot.ask("status")["rollout"]
    assert (rollout["state"], rollout["came_back"]) == ("unhealthy", True)
    assert "`health` passed, and failed" in rollout["message"]


def test_a_good_release_is_kept_after_farm_was_killed(lingering):
    with lingering.watching("unattended", watch=8):
        pass
    lingering.wait_for_end("unattended")
    status = lingering.ask("status")
    assert (status["state"], status["rollout"]["state"]) == ("current", "healthy")


def test_the_waiting_user_unit_makes_up_for_a_guard_that_was_killed(lingering):
    robot, good, links = lingering, lingering.answer(), lingering.links()
    with robot.watching("unguarded", watch=12):
        pass
    robot.kill_guard()
    robot.wait_for_end(good)
    assert robot.links() == links
    assert "cut short" in robot.ask("status")["rollout"]["message"]


@pytest.mark.parametrize(("kind", "by_cron"), [("lingering", False), ("plain", True)])
def test_a_power_cut_during_the_watch_is_turned_back_with_nobody_logged_in(request, kind, by_cron):
    robot = request.getfixturevalue(kind)
    good, links = robot.answer(), robot.links()
    robot.board.run("echo '0 3 * * * true' | crontab -")
    with robot.watching("interrupted", watch=12):
        assert ("@reboot" in robot.board.run("crontab -l")) == by_cron
        robot.board.cut_power()
    assert robot.pending.exists() and robot.links()[1] == links[0]

    robot.board.boot()
    robot.wait_for_end(good)
    assert (robot.links(), robot.logins()) == (links, 0)
    status = robot.ask("status")
    assert (status["rollout"]["returned"], status["rollout"]["came_back"]) == (True, True)
    assert ("cut short" in status["reason"], robot.logins()) == (True, 1)
    wait_until(lambda: robot.board.run("crontab -l") == "0 3 * * * true\n")
    assert robot.answer() == good


def test_without_lingering_a_killed_guard_leaves_the_return_to_the_next_command(plain):
    """A user unit must not do it, since logind would stop that and the service with it."""
    robot, good, links = plain, plain.answer(), plain.links()
    with robot.watching("unguarded", watch=8):
        pass
    robot.kill_guard()
    status = robot.ask("status")
    assert (status["state"], status["rollout"]["state"]) == ("unconfirmed", "cut-short")
    assert robot.answer() == "unguarded"
    robot.ask("rollback")
    assert (robot.answer(), robot.links(), robot.pending.exists()) == (good, links, False)


def test_a_background_process_outlives_the_login_that_started_it(plain):
    plain.declare("background")
    assert plain.install()["result"] == "changed"
    wait_until(lambda: not plain.board.as_root("pgrep -f '^sshd: robot'", check=False))
    assert plain.answer() == "background"
    assert not plain.board.as_root("ls /var/lib/systemd/linger")


def test_doctor_says_whether_a_board_can_turn_back_at_boot(lingering, plain):
    checks = [lingering.guard_check(), plain.guard_check()]
    plain.board.as_root("systemctl stop cron")
    try:
        checks.append(plain.guard_check())
    finally:
        plain.board.as_root("systemctl start cron")
    assert [check["status"] for check in checks] == ["ok", "ok", "note"]
    assert ("user unit" in checks[0]["found"], "cron" in checks[1]["found"]) == (True, True)
    assert "enable-linger" in checks[2]["fix"]


def test_a_user_unit_gets_lingering_or_nothing_is_switched(plain):
    robot, board, good, links = plain, plain.board, plain.answer(), plain.links()
    restart = f"pkill -f files/service.py; {BY_SYSTEMD}"
    robot.declare("as-a-unit", restart=restart)
    try:
        board.as_root(f"cat >{RULE} && systemctl restart polkit", stdin=NO_LINGERING)
        assert robot.install(code=4)["error"]["code"] == "no-linger"
        assert (robot.answer(), robot.links(), robot.pending.exists()) == (good, links, False)

        board.as_root(f"rm {RULE} && systemctl restart polkit")
        assert robot.install()["result"] == "changed"
        wait_until(lambda: not board.as_root("loginctl list-sessions --no-legend"))
        assert board.as_root("loginctl show-user robot -P State") == "lingering\n"
        assert robot.answer() == "as-a-unit"
    finally:
        board.as_root(f"rm -f {RULE}; loginctl disable-linger robot")
        robot.declare("first")  # The board is shared, and the unit ends with the lingering.
        robot.install()
