"""Bundles, run by hand and by `farm install`, with this machine as the board."""

import json
import platform
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from farm.catalog import Catalog
from farm.onboard import fit
from farm.onboard.processes import Failure
from tests.release.making import ORIN, PYTHON, XAVIER, stored
from tests.release.tools import run
from tests.support.sshd import Sshd, free_port, wait_until, write_inventory
from tests.validate.test_real_torch import bare_python  # noqa: F401

ARM = "py3-none-linux_aarch64"


class Board:
    """A home, and a PATH on which python3 is the given one."""

    def __init__(self, folder, python=sys.executable):
        self.prefix = folder / "a robot's home/farm-torch"
        (folder / "bin").mkdir()
        (folder / "bin/python3").symlink_to(Path(python).resolve())
        self.env = {"HOME": str(self.prefix.parent), "PATH": f"{folder}/bin:/usr/bin:/bin"}
        self.env |= {"PIP_USER": "1", "PYTHONHOME": "/nowhere"}  # Neither may matter.

    def start(self, bundle):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(["sh", bundle], env=self.env, text=True, **pipes)

    def install(self, bundle):
        with self.start(bundle) as process:
            said = process.stdout.read()
        print(said)
        return process.returncode, said

    def build(self, link="current"):
        return run(self.prefix / link / "env/bin/python", "-c", "import tiny; print(tiny.BUILD)")

    @property
    def releases(self):
        return sorted(path.name.split("-")[1] for path in self.prefix.glob("releases/*"))


def bundle(farm, build_id, *options, **settings):
    stored(farm, build_id, name="tiny", python=PYTHON, **settings)
    outcome = farm("bundle", "--build", build_id, "--json", *(options or ["--no-interpreter"]))
    return Path(outcome.json["path"])


@pytest.mark.full
def test_a_failed_install_leaves_the_previous_one_working(farm):
    board = Board(farm.folder)
    first = bundle(farm, "first")
    assert board.install(first)[0] == 0
    assert (board.prefix / "current/libtorch/build-version").read_text() == "first"
    assert "six" in run(board.prefix / "current/env/bin/pip", "--isolated", "freeze")
    assert "already installed" in board.install(first)[1]

    broken = bundle(farm, "broken", source="raise ImportError('libcudnn.so.8: no such file')")
    code, said = board.install(broken)
    assert code == 1
    assert "error: Trying torch failed: ImportError: libcudnn.so.8" in said

    data = broken.read_bytes()
    middle = len(data) // 2
    for damaged in (data[:middle], data[:middle] + b"flip" + data[middle + 4 :]):
        broken.write_bytes(damaged)
        shutil.rmtree(board.prefix / "farm-unpacked", ignore_errors=True)  # Or it is not read.
        code, said = board.install(broken)
        assert (code, "damaged or cut short" in said) == (1, True)
    assert (board.build(), board.releases) == ("first", ["first"])


@pytest.mark.full
def test_interrupted_installs_and_old_ones_are_cleared_away(farm):
    board, mark = Board(farm.folder), farm.folder / "importing"
    assert board.install(bundle(farm, "first"))[0] == 0
    waits = f"import os, time\nopen({str(mark)!r}, 'w').close()\n"
    stuck = bundle(
        farm, "stuck", source=f"{waits}while os.path.exists({str(mark)!r}): time.sleep(.05)"
    )
    for number, left in ((signal.SIGTERM, ["first"]), (signal.SIGKILL, ["first", "stuck"])):
        with board.start(stuck) as process:
            wait_until(mark.exists, 240)
            assert "Another install" in board.install(stuck)[1]
            process.send_signal(number)
        mark.unlink()
        assert (board.build(), board.releases) == ("first", left)

    for name in ("second", "third"):
        assert board.install(bundle(farm, name))[0] == 0
    assert (board.build(), board.build("previous")) == ("third", "second")
    assert board.releases == ["second", "third"]


def test_which_build_is_bundled(farm):
    for name, verdict, age in (("good", "passed", 3), ("untried", None, 2), ("bad", "failed", 1)):
        stored(farm, name, verdict, tag=ARM, days_old=age, **ORIN)
    stored(farm, "xavier", "failed", tag=ARM, **XAVIER)
    (farm.folder / "inventory.yaml").write_text("devices: {nx: {target: orin-nx, jetpack: 5.1.2}}")

    assert farm("bundle", "--host=nx", "--json").json["build"] == "good"
    options = ["--host=nx", "--build=good", "--require=tomli", "-o", "usb/", "--json"]
    assert farm("bundle", *options).json["error"]["code"] == "not-validated"
    made = farm("bundle", *options, "--unvalidated").json
    assert made["path"] == str(farm.folder / "usb/torch-1.0-cp38-good.run")
    names = {name.split("/")[1].split("-")[0] for name in made["files"]}
    assert names == {"torch", "six", "numpy", "tomli", "pip", "setuptools", "libtorch"}
    assert any("cp38" in name and "aarch64" in name for name in made["files"])
    with zipfile.ZipFile(made["path"]) as archive:
        assert json.loads(archive.read("bundle.json"))["cuda_archs"] == ["8.7"]

    for options, code in (
        (["--target=xavier"], "not-validated"),
        (["--target=orin", "--jetpack=6"], "no-build"),
        (["--build=good", "--require=a b"], "usage"),
        (["--build=good", "--python=3.10"], "usage"),
        ([], "usage"),
    ):
        outcome = farm("bundle", "--json", *options)
        assert (outcome.code, outcome.json["error"]["code"]) == (2, code)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"capability": "7.2"}, "wrong-board"),
        ({"machine": "x86_64"}, "wrong-board"),
        ({"pythons": {"3.6": "/usr/bin/python3"}}, "no-interpreter"),
        ({"l4t": "36.4.3"}, "wrong-board"),
        ({"l4t": "35.1.0"}, "wrong-board"),
    ],
)
def test_a_board_that_cannot_take_it_is_refused_at_once(changes, code):
    description = {"machine": "aarch64", "cuda_archs": ["8.7"], "python": "3.8", "cuda": "11.4"}
    description |= {"build": "abc", "sha256": {}, "jetpack": "5.1.2"}
    description["l4t"] = Catalog.load().l4t_versions("orin", "5.1.2")
    facts = {"machine": "aarch64", "capability": "8.7", "l4t": "35.4.1"}
    facts |= {"pythons": {"3.8": "/usr/bin/python3"}, "cuda": "11.4"}
    fit.require_fit(description, facts)
    fit.require_fit(description, facts | {"l4t": "35.99.0"})
    with pytest.raises(Failure) as refusal:
        fit.require_fit(description, facts | changes)
    assert refusal.value.error["code"] == code


def test_a_disk_that_cannot_take_it_is_refused_at_once(tmp_path):
    fit.require_room(tmp_path / "absent", 1000)
    with pytest.raises(Failure) as refusal:
        fit.require_room(tmp_path / "absent", 10**18)
    assert refusal.value.error["code"] == "disk-full"


@pytest.mark.full
def test_farm_install_on_a_fleet(farm):
    stored(farm, "good", name="tiny", python=PYTHON)
    stored(farm, "broken", None, name="tiny", python=PYTHON, source="raise SystemExit('no')")
    with Sshd(farm.folder / "sshd") as sshd:
        off = sshd.device("off", port=free_port())
        write_inventory(farm.folder / "inventory.yaml", sshd.device(python=PYTHON), off)
        prefix = "--prefix=it's $(here)"
        outcome = farm("install", "--all", prefix, "--json")
        board, off = outcome.json["devices"]
        assert (outcome.code, off["error"]["code"]) == (4, "unreachable")
        assert (board["ok"], board["build"]) == (True, "good")
        assert board["path"] == f"{sshd.home}/it's $(here)/current"

        outcome = farm("install", "--host=board", "--build=broken", "--unvalidated", prefix)
        assert (outcome.code, "Trying torch failed: no" in outcome.out) == (1, True)
        assert "Build broken is not validated" in outcome.err
    python = Path(board["path"], "env/bin/python")
    assert run(python, "-c", "import tiny; print(tiny.BUILD)") == "good"


def test_a_file_that_is_no_bundle(farm):
    (farm.folder / "notes.txt").write_text("hello")
    (farm.folder / "inventory.yaml").write_text(
        f"devices: {{board: {{address: '127.0.0.1:{free_port()}', target: debian}}}}"
    )
    outcome = farm("install", "--all", "--bundle=notes.txt", "--json")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "bad-bundle")


@pytest.mark.full
@pytest.mark.parametrize("brought", [False, True])
def test_python_3_6_without_pip_or_distutils(farm, bare_python, brought):  # noqa: F811
    (pythons := farm.folder / "pythons").mkdir()
    with tarfile.open(pythons / f"cpython-3.6.15-{platform.machine()}.tar", "w") as archive:
        archive.add(bare_python, "python")
    farm.env["FARM_PYTHONS"] = str(pythons)
    stored(farm, "old", name="tiny", python="3.6")
    made = farm("bundle", "--build=old", "--json").json["path"]

    board = Board(farm.folder, sys.executable if brought else bare_python / "bin/python3")
    assert board.install(made)[0] == 0
    assert board.build() == "old"
    assert (board.prefix / "current/python").exists() == brought
