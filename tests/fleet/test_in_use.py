"""An install or a rollback never disturbs a running program, and never leaves half a state."""

import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from farm.onboard import keeper, pinning, pruning, releases
from tests.release.tools import ROOT, provide_libtorch, run
from tests.support.relay import Relay
from tests.support.sshd import wait_until

LAZY = "import sys; print(flush=True); sys.stdin.read(); import tiny; print(tiny.BUILD, sys.prefix)"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def names(prefix):
    return sorted(path.name.split("-")[1] for path in prefix.glob("releases/*"))


def test_a_program_keeps_its_release_through_two_installs(fleet):
    fleet.add("a")
    prefix = fleet.boards["a"].home / "farm-torch"

    def install(name):
        fleet.store(name)
        assert fleet.farm("install", "--all").code == 0

    install("first")
    with subprocess.Popen([prefix / "current/env/bin/python", "-c", LAZY], **PIPES) as program:
        program.stdout.readline()
        install("second")
        install("third")
        assert program.communicate()[0].startswith(f"first {prefix}/releases/farm-first-")
    assert names(prefix) == ["first", "second", "third"]
    assert fleet.farm("install", "--all").code == 0
    assert names(prefix) == ["second", "third"]


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.6", "3.13"])
def test_the_oldest_and_a_recent_python_are_pinned_too(tmp_path, version):
    python = next(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), f"python{version}")
    for name in ("first", "second"):
        run(python, "-m", "venv", "--without-pip", tmp_path / name / "env")
        (packages,) = tmp_path.glob(f"{name}/env/lib/*/site-packages")
        (packages / "tiny.py").write_text(f"BUILD = {name!r}")
        pinning.pin_python(tmp_path / name)
    releases.point(tmp_path / "current", "first")
    with subprocess.Popen([tmp_path / "current/env/bin/python", "-c", LAZY], **PIPES) as program:
        program.stdout.readline()
        releases.point(tmp_path / "current", "second")
        assert pruning.is_in_use(tmp_path / "first")
        assert program.communicate()[0].split() == ["first", f"{tmp_path}/first/env"]
    assert not pruning.is_in_use(tmp_path / "first")


@pytest.mark.parametrize("comes_back", [True, pytest.param(False, marks=pytest.mark.full)])
def test_after_a_lost_link_the_board_is_asked_again(fleet, comes_back):
    """The link breaks while the rollback tries the previous release, which it then goes on with."""
    fleet.add("a")
    sshd, gate = fleet.boards["a"], fleet.farm.folder / "gate"
    waits = f"import os, time\nwhile os.path.exists({str(gate)!r}):\n"
    waits += f"    open({str(gate)!r} + '.reached', 'w'); time.sleep(.05)"
    for name, source in (("first", waits), ("second", None)):
        fleet.store(name, source=source)
        assert fleet.farm("install", "--all").code == 0
    gate.touch()
    with Relay(sshd.port) as cable:
        sshd.trust(cable.port)
        fleet.declare("a", port=cable.port)
        with fleet.farm.start("rollback", "--all") as command:
            wait_until(gate.with_suffix(".reached").exists)
            cable.cut() if comes_back else cable.__exit__()
            gate.unlink()
            said = command.communicate()[0]
    expected = (0, "a: rolled back, build first") if comes_back else (4, "a: it may have changed")
    assert (command.returncode, said[: len(expected[1])]) == expected


@pytest.mark.parametrize("steps", range(6))
def test_a_kill_at_any_moment_of_a_switch_leaves_both_links_true(tmp_path, monkeypatch, steps):
    for name in ("old", "bad"):
        (tmp_path / f"releases/{name}").mkdir(parents=True)
    releases.point(tmp_path / "current", "releases/bad")
    releases.point(tmp_path / "previous", "releases/old")
    allowed, point = iter(range(steps)), releases.point
    with monkeypatch.context() as patched:
        patched.setattr(releases, "point", lambda *link: (next(allowed), point(*link)))
        try:
            releases.switch(tmp_path, ["old", "bad"])
        except StopIteration:
            assert steps < 5
    expected = ["old", "bad"] if steps >= 4 else ["bad", "old"]
    for _ in ("as it was left", "once the next run has settled it"):
        assert [(tmp_path / link).resolve().name for link in ("current", "previous")] == expected
        releases.settle(tmp_path)


def test_the_upload_cache_leaves_as_much_free_as_it_takes(tmp_path, monkeypatch):
    for number in range(4):
        (file := tmp_path / keeper.CACHE / str(number) / "a.whl").parent.mkdir(parents=True)
        file.write_bytes(bytes(100))
        os.utime(file.parent, (number, number))
    usage = keeper.shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(keeper.shutil, "disk_usage", lambda _: usage)
    keeper.trim_cache(tmp_path, 10**9)
    assert list(keeper.cached_sizes(tmp_path)) == ["3/a.whl", "2/a.whl"]


CONFIG = """\
find_library(TORCH_LIBRARY torch PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../lib")
set(TORCH_LIBRARIES ${TORCH_LIBRARY})
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.10)
project(robot C)
find_package(Torch REQUIRED)
add_executable(robot main.c)
target_link_libraries(robot ${TORCH_LIBRARIES})
"""


def activate_libtorch(prefix, version):
    """As an install would, for a libtorch with one function."""
    tree = prefix.parent / f"tree-{version}"
    (tree / "share/cmake/Torch").mkdir(parents=True)
    (tree / "share/cmake/Torch/TorchConfig.cmake").write_text(CONFIG)
    (tree / "lib").mkdir()
    compile_it = ["gcc", "-shared", "-xc", "-", "-Wl,-soname,libtorch.so", "-o"]
    run(*compile_it, tree / "lib/libtorch.so", input=f"int version(void) {{ return {version}; }}")
    with tarfile.open(tree.with_suffix(".tar"), "w") as archive:
        archive.add(tree, "libtorch")
    (release := prefix / f"releases/farm-{version}-x").mkdir(parents=True)
    folder = prefix / releases.LIBTORCHES / str(version)
    provide_libtorch(tree.with_suffix(".tar"), folder)
    (release / "libtorch").symlink_to(folder)
    releases.switch(prefix, [release.name, releases.links(prefix)[0]])
    pruning.prune(prefix)


def test_a_cpp_program_gets_the_libtorch_that_it_was_built_for_or_stops(tmp_path):
    prefix, program = tmp_path / "farm-torch", tmp_path / "build/robot"
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "main.c").write_text("int version(void); int main(void) { return version(); }")

    def build():
        through_the_link = f"-DCMAKE_PREFIX_PATH={prefix}/current/libtorch"
        run("cmake", "-S", tmp_path, "-B", program.parent, through_the_link)
        run("cmake", "--build", program.parent)

    activate_libtorch(prefix, 6)
    build()
    activate_libtorch(prefix, 7)
    assert subprocess.run([program]).returncode == 6
    activate_libtorch(prefix, 8)
    stopped = subprocess.run([program], capture_output=True, text=True)
    assert (stopped.returncode, "Build it again" in stopped.stderr) == (127, True)
    build()
    assert subprocess.run([program]).returncode == 8


@pytest.mark.parametrize("how", ["lock", "library"])
def test_another_users_process_keeps_a_release(how):
    """The installer runs where it can see no other process, as under `hidepid`."""
    with tempfile.TemporaryDirectory() as name:
        (release := Path(name, "release")).mkdir()
        (release / releases.LISTING).write_text("{}")
        (release / "libtorch.so").write_bytes(bytes(10))
        script = "import sys, pathlib; from farm.onboard.pruning import is_in_use; "
        script += "print(is_in_use(pathlib.Path(input())))"
        hidden = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]

        def is_in_use():
            return run(*hidden, sys.executable, "-c", script, input=str(release), cwd=ROOT)

        where = shlex.quote(str(release))
        take = {"lock": f"exec 3<{where}; flock -s 3", "library": f"exec 3<{where}/libtorch.so"}
        with subprocess.Popen(["sh", "-c", f"{take[how]}; echo; cat"], **PIPES) as other:
            other.stdout.readline()
            assert is_in_use() == "True"
        assert is_in_use() == "False"
