"""examples/ros2, on a stand-in board with real systemd, real rclpy and real torch."""

import configparser
import json
import re
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest
import yaml

from farm.explain import explain
from farm.paths import cache_dir
from farm.sources import project
from tests.explain.ros import COLCON, EXAMPLE, ros, without_the_cure
from tests.release.tools import pip_programs, run
from tests.support.booted import BootedBoard
from tests.support.real_torch import PYTHON, store_real_torch

DECLARED = yaml.safe_load((EXAMPLE / "inventory.yaml").read_text())["groups"]["robots"]
RUN = "~/farm-torch/current/run"
SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"
# It sends an image with three red pixels and a green one, in rows that are padded.
CAMERA = """
import json, os, time
import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Float32, String

rclpy.init()
node, heard = rclpy.create_node("camera"), {}
node.create_subscription(Float32, "score", lambda m: heard.update(score=round(m.data, 2)), 1)
node.create_subscription(String, "detector/heartbeat", lambda m: heard.update(release=m.data), 1)
images = node.create_publisher(Image, "image", 1)
red, green, padding = [255, 0, 0], [0, 255, 0], [0, 0]
pixels = red + red + padding + red + green + padding
image = Image(height=2, width=2, step=8, encoding="rgb8", data=pixels)
node.create_timer(0.1, lambda: images.publish(image))
deadline = time.monotonic() + 60
while len(heard) < 2 and time.monotonic() < deadline:
    rclpy.spin_once(node, timeout_sec=0.1)
assert heard["release"] == os.environ["FARM_RELEASE"], heard
print(json.dumps(heard))
"""


def test_both_robots_need_one_build_for_the_python_of_humble(farm):
    where = f"--inventory={EXAMPLE}/inventory.yaml"
    (plan,) = farm("build", "--all", "--dry-run", "--json", where).json["plans"]
    assert (plan["hosts"], plan["python"]) == (["robot-01", "robot-02"], "3.10")


def test_the_files_agree():
    package = EXAMPLE / "perception"
    described, built = ElementTree.parse(package / "package.xml"), project.read(package, "it")
    assert (described.findtext("name"), described.findtext("version")) == (
        built.name,
        built.release,
    )
    assert (package / "resource" / built.name).exists()

    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string((EXAMPLE / DECLARED["files"][0]).read_text())
    launcher, node = unit["Service"]["ExecStart"].split()
    commands = dict(
        re.findall(r'"(\w+) = perception\.(\w+):main"', (package / "setup.py").read_text())
    )
    assert launcher == RUN.replace("~", "%h")
    detector, health = (
        (package / "perception" / f"{commands[name]}.py").read_text()
        for name in (node, DECLARED["health"].split()[0])
    )
    assert re.search(r'String, "[\w/]+"', health)[0] in detector
    assert DECLARED["models"][0]["path"] in detector
    assert int(re.search(r"SECONDS = (\d+)", health)[1]) < unit["Service"].getint("RestartSec")
    for key in ("restart", "health"):
        assert DECLARED["files"][0] in DECLARED[key]
        run("bash", "-n", input=DECLARED[key])


class Robot:
    def __init__(self, farm, board):
        self.farm, self.board = farm, board

    def succeed(self, *arguments, **options):
        outcome = self.farm(*arguments, **options)
        assert outcome.code == 0, outcome.out
        return outcome

    def edit(self, old, new):
        source = self.farm.folder / "perception/perception/detector.py"
        assert old in source.read_text()
        source.write_text(source.read_text().replace(old, new))

    def export(self, colour):
        command = ["shell", "--host=robot-01", "--output=.", "--", "python", "-", colour]
        self.succeed(*command, stdin=(EXAMPLE / "export.py").read_text())

    def roll_out(self):
        # The board has no compiler, so it cannot pass the built-in suites.
        self.succeed("validate", "--all", "--suite=model")
        outcome = self.farm("install", "--all", "--unvalidated", "--json")
        return outcome.code, outcome.json["devices"][0]

    def answer(self):
        """The score of an image, and the release that gave it, which must be the current one."""
        return json.loads(self.board.run(f"{RUN} python -", stdin=CAMERA))

    def colcon_build(self, package):
        """Returns the node's script."""
        workspace = self.board.home / "ws"
        shutil.rmtree(workspace, ignore_errors=True)
        self.board.run("mkdir -p ws/src")
        shutil.copytree(package, workspace / "src/perception")
        self.board.as_root(f"chown -R {self.board.user} /home/{self.board.user}/ws")
        self.board.run("cd ws && /usr/bin/python3 -m colcon build")
        return workspace / "install/perception/lib/perception/detector"


def install_ros(board):
    """As apt does, it puts ROS into /opt, and colcon and what rclpy needs into the system."""
    (colcon,) = pip_programs("colcon-python", *COLCON).parent.glob("lib/*/site-packages")
    for source, place in ((ros(), "/opt/ros/humble"), (colcon, SYSTEM_PACKAGES)):
        run("mkdir", "-p", f"/proc/{board.init}/root{place}")
        run("cp", "-a", f"{source}/.", f"/proc/{board.init}/root{place}")
    board.as_root(f"cd /opt/ros/humble/lib/*/site-packages; mv yaml numpy* {SYSTEM_PACKAGES}")


@pytest.fixture
def robot(farm, tmp_path_factory):
    if f"{sys.version_info.major}.{sys.version_info.minor}" != PYTHON:
        pytest.skip(f"The board's rclpy is fetched with this Python, which must be {PYTHON}.")
    farm.env["FARM_CACHE"] = str(cache_dir())
    shutil.copytree(EXAMPLE, farm.folder, dirs_exist_ok=True)
    store_real_torch(farm)
    with BootedBoard(tmp_path_factory.mktemp("board"), linger=False) as board:
        install_ros(board)
        device = board.device().model_dump(mode="json", exclude_none=True, exclude={"name"})
        declared = {k: v for k, v in DECLARED.items() if k not in ("target", "jetpack", "torch")}
        inventory = {
            "groups": {"robots": declared},
            "devices": {"robot-01": device | {"groups": ["robots"]}},
        }
        (farm.folder / "inventory.yaml").write_text(yaml.safe_dump(inventory))
        yield Robot(farm, board)


@pytest.mark.full
def test_the_node_through_an_upgrade_two_returns_a_boot_and_colcon(robot):
    board = robot.board
    robot.export("red")
    code, device = robot.roll_out()
    assert (code, device["result"], device["rollout"]["state"]) == (0, "changed", "healthy")
    assert robot.answer()["score"] == 0.75

    robot.export("green")
    robot.edit("data=self.score(pixels)", "data=100 * self.score(pixels)")
    code, device = robot.roll_out()
    assert (code, device["result"], device["rollout"]["was_healthy"]) == (0, "changed", True)
    good = robot.answer()
    assert good["score"] == 25

    def turned_back():
        code, device = robot.roll_out()
        assert (code, device["error"]["code"], device["result"]) == (1, "unhealthy", "turned back")
        assert (device["rollout"]["returned"], device["rollout"]["came_back"]) == (True, True)
        assert robot.answer() == good
        (diagnosis,) = device["rollout"]["diagnoses"]
        return diagnosis

    # This node never starts. Its model and its code both differ from those that must come back.
    robot.export("blue")
    robot.edit("100 * self", "7 * self")
    robot.edit("import torch\n", "import torch\nimport torchvision\n")
    assert turned_back()["cause"] == "The release that ran has no module torchvision."

    # This one dies during the watch, and must not be blamed for the other release's error.
    robot.edit("import torchvision\n", "")
    late = "self.create_timer(8, lambda: torch.jit.load(__file__))\n        "
    robot.edit("self.create_timer(0.2", late + "self.create_timer(0.2")
    assert turned_back()["code"] == "model-file-damaged"

    board.cut_power()
    board.boot()
    assert robot.answer() == good

    # The workspace has the example's own code, and runs with the release's torch and model.
    board.run("systemctl --user stop detector")
    start = f". ws/install/setup.bash; exec {RUN} ws/install/perception/lib/perception/detector"
    assert robot.colcon_build(EXAMPLE / "perception").read_text().startswith("#!/usr/bin/env py")
    board.run(f"systemd-run --user --unit=workspace --same-dir bash -c {shlex.quote(start)}")
    assert robot.answer()["score"] == 0.25
    board.run("systemctl --user stop workspace")

    without_the_cure(robot.farm.folder / "perception")
    node = robot.colcon_build(robot.farm.folder / "perception")
    assert node.read_text().startswith("#!/usr/bin/python3\n")
    said = board.run(f"exec 2>&1; {start}", check=False)
    assert [each.code for each in explain(said).diagnoses] == ["colcon-shebang"]
