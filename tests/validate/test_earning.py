"""A pass is earned, and only the build is blamed for the build. Against a real sshd."""

import json
import signal
import subprocess
from datetime import datetime, timezone

import pytest

from farm.store import Store
from tests.support.sshd import Sshd, wait_until
from tests.validate.samples import store_build, tiny_wheel
from tests.validate.test_over_ssh import PYTHON, Stuck, finish


def library(folder, name, source):
    folder.mkdir(exist_ok=True)
    command = ["gcc", "-shared", "-xc", "-", "-o", folder / name]
    subprocess.run(command, input=source, text=True, check=True)
    return folder


def outcomes(board):
    return {test["test"]: test["outcome"] for test in board["suites"]["user"]["tests"]}


def test_the_login_changes_nothing_but_where_cuda_is(lab):
    cuda = library(lab.folder / "cuda", "libcudss.so", "int version() { return 7; }")
    other = library(lab.folder / "other", "libc10.so", "int answer() { return 42; }")
    login = {"LD_LIBRARY_PATH": f"{other}:{cuda}", "CUDA_MODULE_LOADING": "LAZY"}
    login |= {"PYTHONOPTIMIZE": "1", "PYTEST_ADDOPTS": "-k cuda"}
    test = """
        import ctypes, os
        def test_cuda():
            assert ctypes.CDLL("libcudss.so").version() == 7
            assert os.environ["CUDA_MODULE_LOADING"] == "LAZY"
        def test_other_torch(): ctypes.CDLL("libc10.so")
        def test_helper(): exec("assert False")
    """
    with Sshd(lab.folder / "leaky", env=login) as sshd:
        code, board = lab.validate(sshd.device(), test=test)
    assert (code, list(outcomes(board).values())) == (1, ["passed", "failed", "failed"])


@pytest.mark.parametrize("when", ["on import", pytest.param("later", marks=pytest.mark.full)])
def test_a_library_of_another_torch_fails_the_build(lab, when):
    other = library(lab.folder / "other", "libc10.so", "int answer() { return 42; }")
    load = f"import ctypes; ctypes.CDLL('{other}/libc10.so')"
    if when == "on import":
        lab.wheel = tiny_wheel(lab.folder, source=load)
    code, board = lab.validate(test=f"def test_it(): {load if when == 'later' else 'pass'}")
    assert (code, board["code"]) == (1, "foreign-library")
    assert f"libc10.so was loaded from {other}" in board["reason"]


def test_an_abort_at_exit_fails(lab):
    lab.wheel = tiny_wheel(lab.folder, source="import atexit, os; atexit.register(os.abort)")
    code, board = lab.validate(test="def test_it(): pass")
    assert (code, board["code"], outcomes(board)["(exit)"]) == (1, "crash", "failed")
    assert "SIGABRT" in board["reason"]


def test_what_pytest_would_run_is_run_even_behind_a_greeting(lab):
    checks, elsewhere = lab.folder / "checks", lab.folder / "elsewhere"
    for folder in (checks, elsewhere):
        folder.mkdir()
    (lab.folder / "pytest.ini").write_text("[pytest]\npython_files = check_*.py\naddopts = --cov")
    (checks / "check_broken.py").write_text("import no_such_module")  # The first thing reported.
    (elsewhere / "check_linked.py").write_text("def test_linked(): assert False")
    (checks / "linked").symlink_to(elsewhere)
    greeting = 'ForceCommand printf Welcome; exec sh -c "$SSH_ORIGINAL_COMMAND"'
    with Sshd(lab.folder / "friendly", settings=greeting) as sshd:
        _, board = lab.validate(sshd.device(), options=["--tests=checks"])
    assert outcomes(board) == {
        "checks/check_broken.py": "failed",
        "checks/linked/check_linked.py::test_linked": "failed",
        "test_mine.py::test_answer": "passed",
    }


def test_a_board_out_of_memory_is_the_labs_fault(lab):
    test = """
        import os, signal
        def test_killed(): os.kill(os.getpid(), signal.SIGKILL)
        def test_refused(): bytearray(1 << 60)
        def test_gpu(): raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 MiB")
    """
    code, board = lab.validate(test=test)
    assert (code, board["verdict"], board["code"]) == (4, "error", "out-of-memory")
    assert list(outcomes(board).values()) == ["error"] * 3
    assert "swap" in board["fix"]


# No mode keeps root out of a file, and no test machine has a Jetson's devices.
CLOSED_DEVICES = """
import os
exists = os.path.exists
os.path.exists = lambda path: path == "/dev/nvmap" or exists(path)
"""


@pytest.mark.parametrize(
    ("status", "expected"),
    [(999, (4, "gpu-permission")), pytest.param(0, (1, "failed"), marks=pytest.mark.full)],
)
def test_a_closed_gpu_is_the_labs_fault_and_a_working_one_is_not(lab, status, expected):
    driver = library(lab.folder / "driver", "libcuda.so.1", f"int cuInit() {{ return {status}; }}")
    lab.wheel = tiny_wheel(lab.folder, source=CLOSED_DEVICES)
    with Sshd(lab.folder / "jetson", env={"LD_LIBRARY_PATH": driver}) as sshd:
        code, board = lab.validate(sshd.device(gpu=True), test="def test_gpu(): assert False")
    assert (code, board["code"]) == expected
    assert ("usermod -aG video" in (board["fix"] or "")) == bool(status)


@pytest.mark.full
def test_a_second_download_is_validated_as_the_wheel_that_it_is(lab):
    name = lab.wheel.name
    lab.wheel = lab.wheel.rename(lab.wheel.with_stem(f"{lab.wheel.stem} (1)"))
    code, board = lab.validate()
    assert (code, list(board["files"]), board["findings"]) == (0, [name], [])


@pytest.fixture
def build(lab):
    lab.wheel = None
    return store_build(Store(lab.farm.store), "abc", python=PYTHON)


def kept(lab):
    files = sorted(lab.farm.store.glob("builds/abc/results/*.json"))
    return [each["host"] for file in files for each in json.loads(file.read_text())["devices"]]


def test_a_trial_is_on_record_and_a_report_that_cannot_be_written_loses_nothing(lab, build):
    options = ["--trial", "--junit=/dev/full", "--html=r.html"]
    code, board = lab.validate(test="def test_it(): assert False", options=options)
    assert (code, board["verdict"], kept(lab)) == (1, "failed", ["board"])
    assert "test_it" in (lab.folder / "r.html").read_text()
    assert lab.farm("builds", build.id, "--json").json["validation"]["state"] == "unvalidated"


@pytest.mark.full
def test_a_run_that_has_waited_is_dated_when_it_got_the_board(lab, build):
    stuck = Stuck(lab.folder)
    first = lab.start(test=stuck.source)
    stuck.pids()
    queued = lab.start(test=stuck.source, options=["--wait", 200])
    assert next(line for line in queued.stderr if "taking the lock" in line)
    freed = datetime.now(timezone.utc)
    stuck.let_go()
    assert finish(first)[0] == finish(queued)[0] == 0
    later, earlier = (run["started"] for run in lab.farm("history", "--json").json["runs"])
    assert earlier < freed.strftime("%FT%T.%fZ") < later


@pytest.mark.full
def test_a_board_that_has_finished_keeps_its_result_through_sigterm(lab, build):
    stuck = Stuck(lab.folder)
    test = stuck.source.replace(
        "daemon =", "if 'quick' in os.getcwd(): return\n" + " " * 16 + "daemon ="
    )
    process = lab.start(lab.sshd.device("quick"), lab.sshd.device("slow"), test=test)
    try:
        stuck.pids()
        wait_until(lambda: kept(lab))
    finally:
        process.send_signal(signal.SIGTERM)
    assert (finish(process)[0], kept(lab)) == (130, ["quick"])


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda tests: (tests / "test_gone.py").symlink_to("nowhere.py"), "test_gone.py"),
        (lambda tests: (tests / "again").symlink_to("."), "again"),
        (lambda tests: (tests / "tox.ini").write_text("no section"), "tox.ini"),
        (lambda tests: (tests / "pytest.ini").write_text("[pytest]\nnorecursedirs=x"), "test_a.py"),
    ],
)
def test_tests_that_would_be_left_out_are_named(lab, make, named):
    (lab.folder / "mine/.hidden").mkdir(parents=True)
    (lab.folder / "mine/.hidden/test_a.py").touch()
    make(lab.folder / "mine")
    outcome = lab.farm(*lab.arguments(options=["--tests=mine"]))
    assert (outcome.code, lab.sshd.logins) == (2, 0)
    assert named in outcome.json["error"]["message"]
