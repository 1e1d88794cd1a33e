"""Failures of real colcon and real rclpy. Each comes at an import, before ROS uses any network."""

import shutil
import subprocess
import sys

import pytest

from farm.explain import explain
from tests.explain.ros import COLCON, EXAMPLE, ros, without_the_cure
from tests.release.tools import pip_programs, run

pytestmark = pytest.mark.full


def codes(script, folder):
    done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return [each.code for each in explain(done.stderr).diagnoses]


@pytest.mark.parametrize(
    ("option", "node"),
    [
        ("", "install/perception/lib/perception/detector"),
        ("--merge-install", "install/lib/perception/detector"),
        ("--symlink-install", "install/perception/lib/perception/detector"),
    ],
)
def test_a_node_that_starts_with_the_python_of_colcon(tmp_path, option, node):
    package = shutil.copytree(EXAMPLE / "perception", tmp_path / "src/perception")
    if option != "--symlink-install":  # That option ignores the cure.
        without_the_cure(package)
    programs = pip_programs("colcon-python", *COLCON)
    run(programs / "colcon", "build", *option.split(), cwd=tmp_path)
    assert (tmp_path / node).read_text().startswith(f"#!{programs}/python")
    start = f". {ros()}/setup.bash; . install/setup.bash; {node}"
    assert codes(start, tmp_path) == ["colcon-shebang"]


def test_an_rclpy_that_is_compiled_for_another_python(tmp_path):
    (packages,) = ros().glob("lib/python3*/site-packages")
    copy = shutil.copytree(packages / "rclpy", tmp_path / "rclpy")
    (compiled,) = copy.glob("_rclpy_pybind11.*.so")
    compiled.rename(copy / compiled.name.replace(sys.implementation.cache_tag, "cpython-38"))
    start = f". {ros()}/setup.bash; {sys.executable} -c 'import rclpy'"
    assert codes(start, tmp_path) == ["rclpy-python-mismatch"]


def test_a_setup_script_that_was_not_sourced(tmp_path):
    assert codes(f"{sys.executable} -I -c 'import rclpy'", tmp_path) == ["ros-not-sourced"]
