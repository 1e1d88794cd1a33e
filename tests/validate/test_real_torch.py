"""Published torch wheels, and boards that lack what they need."""

import platform
import shutil
import subprocess
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import real_torch
from tests.support.published import published_wheel
from tests.support.sshd import Sshd
from tests.validate.samples import tiny_wheel


def test_real_torch_is_installed_and_tested_behind_an_sshd(lab):
    """On this machine's own CPU, since under QEMU the install alone takes two minutes."""
    lab.wheel = published_wheel(
        f"torch=={real_torch.VERSION}", real_torch.PYTHON, platform.machine()
    )
    test = "import torch\ndef test_sum(): assert torch.ones(2, 3).sum() == 6"
    code, board = lab.validate(test=test)
    assert (code, board["verdict"]) == (0, "partial"), board["reason"]
    assert board["suites"]["user"]["passed"] == 1


@pytest.mark.full
def test_link_and_nan_pass_on_the_emulator(emulator):
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    arguments = ["--host", "emulator", "--wheel", wheel, "--junit", "junit.xml", "--json"]
    outcome = emulator("validate", *arguments, "--html", "report.html")
    (board,) = outcome.json["devices"]
    assert (outcome.code, board["verdict"]) == (0, "partial"), board["reason"]
    assert "cuda" in board["reason"]
    assert board["facts"]["machine"] == "aarch64"
    cuda, link, nan = (board["suites"][name] for name in ("cuda", "link", "nan"))
    assert link["passed"] and nan["passed"] and cuda["skipped"]
    assert cuda["passed"] == link["failed"] == nan["failed"] == 0
    cases = ElementTree.parse(emulator.folder / "junit.xml").findall(".//testcase")
    assert len(cases) == sum(len(suite["tests"]) for suite in (cuda, link, nan))


@pytest.fixture
def bare_python(tmp_path):
    """Python 3.6 as Ubuntu 18.04 has it: no pip, no ensurepip, and a stump of distutils."""
    found = next(Path.home().glob(".pyenv/versions/3.6.*/bin/python3.6"), None)
    found = found or shutil.which("python3.6")
    assert found, "These tests need Python 3.6, from pyenv or on PATH."
    ask = [found, "-c", "import sys; print(sys.base_prefix)"]
    prefix, copy = Path(subprocess.check_output(ask, text=True).strip()), tmp_path / "python"
    absent = shutil.ignore_patterns("site-packages", "ensurepip", "distutils", "test", "*.a")
    shutil.copytree(prefix / "lib/python3.6", copy / "lib/python3.6", ignore=absent)
    (copy / "lib/python3.6/distutils").mkdir()
    (copy / "lib/python3.6/distutils/__init__.py").touch()
    (copy / "bin").mkdir()
    shutil.copy(prefix / "bin/python3.6", copy / "bin/python3")
    return copy


CHECK = """
    import importlib.util, sys
    def test_python():
        assert sys.version_info[:2] == (3, 6)
        assert not importlib.util.find_spec("ensurepip")
"""


@pytest.mark.full
def test_a_board_with_only_a_bare_python_3_6(lab, bare_python):
    with Sshd(lab.folder / "old", python=bare_python / "bin/python3") as sshd:
        code, board = lab.validate(sshd.device(), test=CHECK)
    assert (code, board["verdict"]) == (0, "partial"), board["detail"]
    assert board["facts"]["system_python"] == "3.6"


@pytest.mark.full
def test_the_python_that_the_wheel_needs_is_brought(lab, bare_python):
    machine = platform.machine()
    (pythons := lab.folder / "pythons").mkdir()
    with tarfile.open(pythons / f"cpython-3.6.15-{machine}.tar", "w") as archive:
        archive.add(bare_python, "python")
    shutil.rmtree(bare_python)
    lab.farm.env["FARM_PYTHONS"] = str(pythons)
    lab.wheel = tiny_wheel(lab.folder, tag=f"cp36-cp36m-linux_{machine}")
    code, board = lab.validate(test=CHECK)
    assert (code, board["verdict"]) == (0, "partial"), board["detail"]
    assert "3.6" not in board["facts"]["pythons"]
    assert lab.left_on() == ["farm-cache"]
