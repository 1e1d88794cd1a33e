import json
import signal
import time
from pathlib import Path

import pytest

MIXED = """
import ctypes, os, signal, sys, time
import pytest

def test_before(): print('{"event": "end"}')
def test_segfault(): ctypes.string_at(0)
def test_exit(): os._exit(7)
def test_wrong():
    print("caf\\u00e9 <b>" + "x" * 100000)
    assert 1 + 1 == 3
def test_skipped(): pytest.skip("no camera")
def test_disk(): open("/dev/full", "wb", buffering=0).write(b"x")
def test_spoils_the_context():
    sys.spoilt = True
    raise RuntimeError("CUDA error: an illegal memory access was encountered")
@pytest.fixture
def bad_teardown():
    yield
    raise OSError("left running")
def test_teardown(bad_teardown): pass
def test_after(robot):
    assert not hasattr(sys, "spoilt") and robot == "arm" and os.environ["FARM_GPU"] == "0"
"""

HANGS = """
import os, subprocess, time
def test_hangs():
    child = subprocess.Popen(["sleep", "600"])
    with open("pids.partial", "w") as file:
        print(os.getpid(), child.pid, file=file)
    os.rename("pids.partial", "pids")
    time.sleep(600)
def test_after(): pass
"""


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors(board):
    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    return [pid for pid in (board.work / "pids").read_text().split() if alive(pid)]


def test_each_test_fails_alone(board):
    board.write("mine/conftest.py", "import pytest\n@pytest.fixture\ndef robot(): return 'arm'")
    files = [
        board.write("mine/aborts on import.py", "import os; os.abort()"),
        board.write("mine/broken.py", "import no_such_module"),
        board.write("mine/checks.py", MIXED),
    ]
    report = board.run(suites=[], tests=files)

    assert [(r["test"].rpartition("::")[2], r["outcome"], r["code"]) for r in report.results] == [
        ("aborts on import.py", "failed", "crash"),
        ("broken.py", "failed", None),
        ("test_before", "passed", None),
        ("test_segfault", "failed", "crash"),
        ("test_exit", "failed", "crash"),
        ("test_wrong", "failed", None),
        ("test_skipped", "skipped", None),
        ("test_disk", "error", "disk-full"),
        ("test_spoils_the_context", "failed", None),
        ("test_teardown", "failed", None),
        ("test_after", "passed", None),
    ]
    assert {result["suite"] for result in report.results} == {"user"}
    assert [e["suites"] for e in report.events if e["event"] == "plan"] == [{"user": 9}]
    assert "SIGABRT" in report["aborts on import.py"]["message"]
    assert "no_such_module" in report["broken.py"]["message"]
    assert "SIGSEGV" in report["test_segfault"]["message"]
    assert "in test_segfault" in report["test_segfault"]["detail"]
    assert "exit status 7" in report["test_exit"]["message"]
    assert report["test_wrong"]["message"] == "assert (1 + 1) == 3"
    assert "café <b>" in report["test_wrong"]["detail"]
    assert len(report["test_wrong"]["detail"]) <= 20000
    assert report["test_skipped"]["message"] == "no camera"


def test_a_hung_test_is_killed_with_its_children(board):
    report = board.run(suites=[], tests=[board.write("test_it.py", HANGS)], test_timeout=6)

    assert report["test_hangs"]["code"] == "hang"
    assert report["test_hangs"]["message"] == "No result after 6 s: killed by SIGTERM."
    assert "in test_hangs" in report["test_hangs"]["detail"]
    assert report["test_after"]["outcome"] == "passed"
    assert {"event": "alive"} in report.events
    wait_for(lambda: not survivors(board), 10)


def test_no_suite_passes_when_time_is_up(board):
    report = board.run(suites=["nan"], tests=[board.write("test_it.py", HANGS)], timeout=0.3)

    assert report.events[-1] == {"event": "end", "timed_out": True}
    assert {(r["suite"], r["outcome"], r["code"]) for r in report.results} == {
        ("nan", "failed", "timeout"),
        ("user", "failed", "timeout"),
    }


@pytest.mark.parametrize("how", ["stdin closes", signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_the_runner(board, how):
    with board.start(suites=[], tests=[board.write("test_it.py", HANGS)]) as runner:
        wait_for((board.work / "pids").exists)
        assert len(survivors(board)) == 2
        runner.stdin.close() if how == "stdin closes" else runner.send_signal(how)
        events = [json.loads(line)["event"] for line in runner.stdout]
    assert runner.returncode != 0 and "end" not in events
    wait_for(lambda: not survivors(board), 10)


@pytest.mark.full
def test_a_file_without_tests_does_not_pass(board):
    report = board.run(suites=[], tests=[board.write("test_empty.py", "")])
    assert [(r["outcome"], r["code"]) for r in report.results] == [("failed", "no-tests")]


@pytest.mark.full
def test_a_conftest_that_cannot_be_imported_is_quoted(board):
    board.write("mine/conftest.py", "import no_such_module")
    (result,) = board.run(suites=[], tests=[board.write("mine/test_it.py", HANGS)]).results
    assert result["outcome"] == "failed" and "no_such_module" in result["message"]


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("raise OSError('libcudnn.so.8: no such file')", "import-failed", "libcudnn.so.8"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGILL)", "crash", "SIGILL"),
    ],
)
def test_a_torch_that_cannot_be_imported_fails_each_suite_once(board, fault, code, words):
    report = board.run(env={"PYTHONPATH": str(board.write("bad/torch.py", fault).parent)})

    assert [(r["suite"], r["test"], r["code"]) for r in report.results] == [
        (suite, "(import torch)", code) for suite in ("cuda", "link", "nan")
    ]
    assert all(words in result["message"] for result in report.results)
