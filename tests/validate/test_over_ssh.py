"""The verdict and the exit code for what goes wrong in a lab, against a real sshd."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from farm.files import sha256
from farm.model.manifest import Artifact
from farm.store import Store
from farm.store.results import summary
from tests.support.relay import Relay
from tests.support.sshd import Sshd, free_port, is_running, make_key, small_disk, wait_until
from tests.validate.samples import manifest_of, store_build, tiny_wheel

PYTHON = "{}.{}".format(*sys.version_info)


class Stuck:
    """A test that passes, then one that starts a daemon and waits to be let go."""

    def __init__(self, folder):
        self._pids, self._go = folder / "pids", folder / "go"
        self.source = f"""
            import os, pathlib, subprocess, time
            def test_first(): pass
            def test_stuck():
                daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
                with open("{self._pids}", "a") as file:
                    file.write(f"{{os.getpid()}} {{daemon.pid}} ")
                while not os.path.exists("{self._go}"): time.sleep(0.05)
        """

    def pids(self):
        return wait_until(lambda: self._pids.exists() and self._pids.read_text().split(), 240)

    def let_go(self):
        self._go.touch()

    def is_dead(self):
        return not any(map(is_running, self.pids()))


def finish(process):
    out, err = process.communicate(timeout=240)
    print(err)
    return process.returncode, json.loads(out)


def test_a_fleet_gets_a_verdict_each_and_is_left_as_it_was(lab):
    lab.wheel = None
    build = store_build(Store(lab.farm.store), "abc123", python=PYTHON)
    wrong_key = lab.folder / "wrong_known_hosts"
    wrong_key.write_text(f"[127.0.0.1]:{lab.sshd.port} {make_key(lab.folder / 'other')}\n")
    odd = lab.sshd.home / "it's a $(touch pwned) folder"
    (odd / "cache").mkdir(parents=True)
    with Sshd(lab.folder / "gateway") as gateway:
        with lab.sshd.known_hosts.open("a") as file:
            file.write(gateway.known_hosts.read_text())
        gateway.authorized_keys.write_text(lab.sshd.authorized_keys.read_text())
        code, behind, dead, changed, no_fit = lab.validate(
            lab.sshd.device("behind", jump=f"127.0.0.1:{gateway.port}", workdir=str(odd)),
            lab.sshd.device("dead", port=free_port()),
            lab.sshd.device("changed", known_hosts=wrong_key),
            lab.sshd.device("no-fit", python="3.9"),
            options=["--junit", "out/junit.xml", "--html", "out/r.html", "--summary", "out/s.md"],
        )
        assert gateway.logins == 1

    assert code == 4
    assert (behind["verdict"], behind["build"]) == ("partial", "abc123")
    assert [behind["suites"]["user"][key] for key in ("passed", "failed", "skipped")] == [1, 0, 0]
    assert (dead["verdict"], dead["code"]) == ("unreachable", "unreachable")
    assert (changed["verdict"], changed["code"]) == ("unreachable", "host-key-changed")
    assert (no_fit["verdict"], no_fit["code"]) == ("error", "no-build")
    assert sorted(path.name for path in odd.iterdir()) == ["cache", "farm-cache"]
    assert list(lab.sshd.home.iterdir()) == [odd]
    assert [run.host for run in summary(Store(lab.farm.store), build).runs] == ["behind"]
    for report in ("junit.xml", "r.html", "s.md"):
        assert "has changed" in (lab.folder / "out" / report).read_text()


@pytest.mark.full
def test_a_link_cut_during_the_upload_is_resumed(lab):
    lab.wheel = tiny_wheel(lab.folder, megabytes=30)
    with Relay(lab.sshd.port, cut_after=25 << 20) as cable:
        lab.sshd.trust(cable.port)
        code, board = lab.validate(lab.sshd.device(port=cable.port))
    assert (code, board["verdict"], cable.connections) == (0, "partial", 2)
    cached = sum(path.stat().st_size for path in lab.sshd.home.glob("board/farm-cache/*/*"))
    assert cable.sent < cached + (8 << 20)  # Starting the wheel again would add 20 MB.


@pytest.mark.full
def test_a_link_that_keeps_breaking_is_an_error(lab):
    lab.wheel = tiny_wheel(lab.folder, megabytes=10)
    with Relay(lab.sshd.port, cut_after=1 << 20, cuts=99) as cable:
        lab.sshd.trust(cable.port)
        code, board = lab.validate(lab.sshd.device(port=cable.port))
    assert (code, board["verdict"], board["code"]) == (4, "error", "link-lost")
    assert cable.connections == 3


@pytest.mark.parametrize("fault", ["cut", pytest.param("freeze", marks=pytest.mark.full)])
def test_a_link_lost_during_a_test_is_an_error_and_nothing_is_run_again(lab, fault):
    (lab.folder / ".ssh/config").write_text("ServerAliveInterval 2\nServerAliveCountMax 3\n")
    stuck = Stuck(lab.folder)
    with Relay(lab.sshd.port) as cable:
        lab.sshd.trust(cable.port)
        process = lab.start(lab.sshd.device(port=cable.port), test=stuck.source)
        stuck.pids()
        time.sleep(1)  # For the news that the test has started to get through.
        getattr(cable, fault)()
        code, document = finish(process)
        wait_until(lambda: stuck.is_dead() and lab.left_on() == ["farm-cache"])
    (board,) = document["devices"]
    assert (code, board["verdict"], board["code"]) == (4, "error", "link-lost")
    assert "test_stuck" in board["reason"]
    assert (board["suites"]["user"]["passed"], cable.connections) == (1, 1)


def test_a_full_disk_is_found_before_anything_is_uploaded(lab):
    disk = lab.folder / "disk"
    with small_disk(disk, 8) as settings, Sshd(lab.folder / "small", settings=settings) as sshd:
        code, board = lab.validate(sshd.device(workdir=str(disk / "farm")))
    assert (code, board["verdict"], board["code"]) == (4, "error", "disk-full")
    assert "8 MB are free" in board["reason"]
    assert board["uploaded_bytes"] == 0


@pytest.mark.full
def test_a_disk_that_fills_during_a_test_is_the_labs_fault(lab):
    disk = lab.folder / "disk"
    test = "def test_fill(tmp_path): (tmp_path / 'big').write_bytes(bytes(250 << 20))"
    with small_disk(disk, 200) as settings, Sshd(lab.folder / "small", settings=settings) as sshd:
        code, board = lab.validate(sshd.device(workdir=str(disk / "farm")), test=test)
    assert (code, board["verdict"], board["code"]) == (4, "error", "disk-full")


@pytest.mark.full
def test_a_test_that_hangs_or_crashes_fails_alone(lab):
    test = """
        import ctypes, time
        def test_hangs(): time.sleep(600)
        def test_crashes(): ctypes.string_at(0)
        def test_fails(): raise ImportError("libcudnn.so.8: cannot open shared object file: "
                                            "No such file or directory")
        def test_passes(): pass
    """
    devices = lab.sshd.device(), lab.sshd.device("dead", port=free_port())
    code, board, dead = lab.validate(*devices, test=test, options=["--test-timeout", 10])
    hang, crash, _, last = board["suites"]["user"]["tests"]
    assert (code, board["verdict"], dead["verdict"]) == (1, "failed", "unreachable")
    assert (hang["code"], crash["code"], last["outcome"]) == ("hang", "crash", "passed")
    assert "SIGSEGV" in crash["message"]
    assert any("cudnn" in each["cause"].lower() for each in board["diagnoses"])


def test_two_runs_at_once_are_kept_apart(lab):
    stuck = Stuck(lab.folder)
    first = lab.start(test=stuck.source)
    stuck.pids()
    code, refused = lab.validate(test=stuck.source)
    assert (code, refused["verdict"], refused["code"]) == (4, "error", "board-busy")

    queued = lab.start(test=stuck.source, options=["--wait", 200, "--clean"])
    assert "taking the lock" in next(line for line in queued.stderr if "lock" in line)
    stuck.let_go()
    assert finish(first)[0] == 0
    code, document = finish(queued)
    assert (code, document["devices"][0]["uploaded_bytes"]) == (0, 0)
    assert stuck.is_dead()
    assert not list(lab.sshd.home.iterdir())


def test_ctrl_c_kills_what_runs_on_the_board(lab):
    stuck = Stuck(lab.folder)
    process = lab.start(test=stuck.source)
    stuck.pids()
    process.send_signal(signal.SIGINT)
    code, document = finish(process)
    assert (code, document["error"]["code"]) == (130, "interrupted")
    assert subprocess.run(["flock", "--nonblock", lab.sshd.home / "board", "true"]).returncode == 0
    assert stuck.is_dead()
    assert lab.left_on() == ["farm-cache"]


@pytest.mark.full
def test_the_board_cleans_up_when_farm_is_killed(lab):
    stuck = Stuck(lab.folder)
    with lab.start(test=stuck.source) as process:
        stuck.pids()
        process.kill()
    wait_until(lambda: stuck.is_dead() and lab.left_on() == ["farm-cache"])
    assert lab.validate()[0] == 0


@pytest.mark.full
def test_a_builds_libtorch_and_the_users_model_and_packages_reach_the_runner(lab):
    store, library = Store(lab.farm.store), lab.folder / "libtorch/lib/libtorch.so"
    library.parent.mkdir(parents=True)
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    with store.scratch("abc") as scratch:
        path = Path(shutil.make_archive(scratch / "libtorch", "gztar", lab.folder, "libtorch"))
        archive = Artifact(
            kind="libtorch", name="libtorch", version="1.0", path=path, sha256=sha256(path)
        )
        build = manifest_of("abc", tiny_wheel(scratch), python=PYTHON)
        store.add(build.model_copy(update={"artifacts": (*build.artifacts, archive)}), scratch)
    (lab.folder / "my policy.pt").write_text("weights")
    test = """
        import json, pathlib, six
        def test_job():
            job = json.loads((pathlib.Path.home() / "job.json").read_text())
            (model,) = job["models"]
            assert pathlib.Path(job["libtorch"], "lib/libtorch.so").exists()
            assert (pathlib.Path(model["path"]).read_text(), model["inputs"]) == ("weights", "1x28")
    """
    lab.wheel = None
    options = ["--build=ab", "--suite=nan", "--model=my policy.pt", "--model-inputs=1x28"]
    code, board = lab.validate(test=test, options=[*options, "--require=six"])
    outcomes = {name: suite["passed"] for name, suite in board["suites"].items()}
    assert (code, outcomes) == (1, {"nan": 0, "model": 0, "user": 1})  # This torch is hollow.


def test_a_wheel_that_cannot_work_is_never_uploaded(lab):
    lab.wheel = tiny_wheel(lab.folder, tag="py3-none-linux_ppc64le")
    code, board = lab.validate()
    assert (code, board["verdict"], board["code"]) == (1, "incompatible", "wrong-architecture")
    assert not list(lab.sshd.home.iterdir())


def test_a_wheel_installs_although_the_tag_inside_it_is_nvidias_own(lab):
    odd = tiny_wheel(lab.folder, "cusparselt", tag="py3-none-manylinux2014_sbsa")
    named = odd.rename(odd.with_name("cusparselt-1.0-py3-none-any.whl"))
    assert lab.validate(options=["--require", named])[0] == 0


def test_the_installer_catches_wheels_that_do_not_go_together(lab):
    other = tiny_wheel(lab.folder, "other", requires=["third>=2"])
    third = tiny_wheel(lab.folder, "third")
    code, board = lab.validate(options=["--wheel", other, "--wheel", third])
    assert code == 1
    assert board["verdict"] == "failed"
    assert board["reason"].startswith("Checking what they need failed: other 1.0 needs third>=2")


def test_local_needs_no_ssh_and_keeps_secrets_out_of_reports(lab):
    (lab.folder / "test_env.py").write_text("import os\ndef test_env(): assert 0, str(os.environ)")
    arguments = ["--host", "local", "--wheel", lab.wheel, "--suite=user", "--tests=test_env.py"]
    outcome = lab.farm("validate", *arguments, "--html=r.html", env={"API_TOKEN": "hunter2"})
    page = Path(lab.folder, "r.html").read_text()
    assert outcome.code == 1
    assert outcome.out.splitlines()[1].split()[:4] == ["local", "failed", "1", "failed"]
    assert "FARM_RUN" in page
    assert "hunter2" not in page + outcome.out + outcome.err


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ([], "usage", "--host"),
        (["--host", "bord"], "unknown-host", "Did you mean board?"),
        (["--all", "--suite", "nans"], "unknown-suite", "Did you mean nan?"),
        (["--all", "--wheel", "absent.whl"], "usage", "absent.whl"),
        (["--all", "--html", "inventory.yaml/r.html"], "usage", "Cannot write"),
        (["--all"], "no-build", "`farm build --target orin-nx --jetpack 5.1.2 --python 3.10`"),
    ],
)
def test_bad_input_is_refused_before_any_board_is_touched(lab, arguments, code, words):
    lab.arguments(lab.sshd.device(target="orin-nx", jetpack="5.1.2", python="3.10"))
    outcome = lab.farm("validate", "--json", *arguments)
    assert (outcome.code, outcome.json["error"]["code"], lab.sshd.logins) == (2, code, 0)
    assert words in outcome.err
