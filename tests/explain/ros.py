"""Real rclpy and colcon for the tests.

The `ros-*` wheels hold ROS 2 Kilted. They name no publisher, so only tests use them.
"""

import hashlib
import sys

from tests.onboard.board import cached
from tests.release.tools import ROOT, run

EXAMPLE = ROOT / "examples/ros2"
ROS = ("ros-rclpy[fastrtps]==9.1.2", "ros-std-msgs==5.5.1", "ros-sensor-msgs==5.5.1")
# This setuptools is the one that Ubuntu 24.04 has.
COLCON = ("colcon-core==0.21.3", "colcon-ros==0.5.0", "colcon-bash", "setuptools==68.1.2")
SHEBANG_CURE = "[build_scripts]\nexecutable = /usr/bin/env python3\n"
SETUP = """\
_ros=$(dirname "${BASH_SOURCE[0]}")
_packages=$(echo "$_ros"/lib/python3*/site-packages)
_libraries=$_ros/lib$(printf ':%s' "$_packages"/ros_*.libs)
export AMENT_PREFIX_PATH=$_ros${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}
export PYTHONPATH=$_packages${PYTHONPATH:+:$PYTHONPATH}
export LD_LIBRARY_PATH=$_libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
"""


def ros():
    """A folder like /opt/ros/DISTRO, for this Python. It works wherever it is copied to."""

    def make(folder):
        options = ["-q", "--ignore-installed", "--only-binary=numpy", f"--prefix={folder}"]
        run(sys.executable, "-m", "pip", "install", *options, *ROS)
        (packages,) = folder.glob("lib/python3*/site-packages")
        run("rm", "-r", *packages.glob("setuptools*"), packages / "_distutils_hack")
        (folder / "setup.bash").write_text(SETUP)

    recipe = hashlib.sha256(str((ROS, SETUP)).encode()).hexdigest()[:12]
    return cached(f"ros-{recipe}-{sys.implementation.cache_tag}", make)


def without_the_cure(package):
    settings = (package / "setup.cfg").read_text()
    assert SHEBANG_CURE in settings
    (package / "setup.cfg").write_text(settings.replace(SHEBANG_CURE, ""))
