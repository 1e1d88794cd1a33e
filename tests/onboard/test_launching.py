"""A release's `run`, under the real bash, and the hiding of what it sets."""

import base64
import json
import os
import shlex
import signal
import subprocess

import pytest

from farm.devices.shell import script_command
from farm.environment.outputs import Inbox
from farm.onboard import outputs
from farm.onboard.launching import refusal_in, write_launcher
from farm.onboard.masking import Mask
from farm.onboard.processes import to_its_end

TOKEN = "ghp_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
KEY = 'first "line" of a key\nsecond line'


@pytest.fixture
def launch(tmp_path):
    (release := tmp_path / "it's a $(release)").mkdir()
    (home := tmp_path / "home").mkdir()
    (tmp_path / "current").symlink_to(release)
    for member in ("other/torch/__init__.py", "other/libtorch_cpu.so"):
        (tmp_path / member).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / member).touch()

    def launch(*command, script=None, env=None, inherited=None):
        if script is not None:
            (home / "setup.bash").write_text(script)
        setup = [] if script is None else ["~/setup.bash"]
        write_launcher(release, {"setup": setup, "env": env or {}}, str(home))
        given = {"PATH": "/usr/bin:/bin", "HOME": "/callers", **(inherited or {})}
        options = {"cwd": tmp_path, "env": given, "input": "typed", "text": True}
        return subprocess.run(["current/run", *command], capture_output=True, **options)

    launch.release, launch.home = release, home
    return launch


def variables(done):
    return dict(each.split("=", 1) for each in done.stdout.split("\0") if each)


def test_env_comes_after_setup_and_stays_text(launch):
    odd = "it's $HOME `id` \"\\\n!"
    script = "declare -x A=setup B=setup SEEN=$HOME; PATH=/ros/bin:$PATH"
    got = variables(launch("env", "-0", script=script, env={"B": odd}))
    assert (got["A"], got["B"], got["FARM_FILES"]) == ("setup", odd, f"{launch.release}/files")
    assert (got["SEEN"], got["HOME"]) == (str(launch.home), "/callers")
    first = [f"{launch.release}/env/bin", f"{launch.release}/programs/bin", "/ros/bin"]
    assert got["PATH"].split(":")[:3] == first


def test_a_careless_script_changes_nothing_about_the_command(launch, tmp_path):
    script = "[ $# = 0 ]; set -eux -- a b; echo hello; read -r line || true; cd /; IFS=,"
    command = "sh", "-c", 'echo "$1 $PWD $(cat)"; exit 7', "sh", "two words"
    done = launch(*command, script=script, env={"SECRET": TOKEN})
    assert (done.returncode, done.stdout) == (7, f"two words {tmp_path} typed\n")
    assert "hello" in done.stderr and TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("script", "env", "code", "named"),
    [
        ("false", {}, "setup-failed", "setup.bash ended with status 1"),
        ("exit 0", {}, "setup-failed", "setup.bash ended the shell"),
        ("set -e; false; true", {}, "setup-failed", "setup.bash ended the shell"),
        ("export PYTHONPATH=/a:$PWD/other", {}, "foreign-torch", "setup.bash puts another torch"),
        ("export PYTHONHOME=/usr", {}, "foreign-torch", "setup.bash sets PYTHONHOME"),
        ("true", {"LD_LIBRARY_PATH": "other"}, "foreign-torch", "env puts another torch on LD_LI"),
        ("true", {"LD_PRELOAD": "libm.so.6 /x/libc10.so"}, "foreign-torch", "on LD_PRELOAD"),
    ],
)
def test_the_command_does_not_start_after_a_bad_setup(launch, script, env, code, named):
    done = launch("echo", "started", script=script, env=env)
    error = refusal_in(done.stderr).error
    assert (done.returncode, done.stdout, error["code"]) == (125, "", code)
    assert named in error["message"]


def test_the_callers_own_torch_is_taken_out(launch, tmp_path):
    paths = dict.fromkeys(("PYTHONPATH", "LD_LIBRARY_PATH"), f"/a:{tmp_path}/other:/b c")
    got = variables(launch("env", "-0", inherited=paths))
    assert (got["PYTHONPATH"], got["LD_LIBRARY_PATH"]) == ("/a:/b c", "/a:/b c")


@pytest.fixture
def mask():
    before = {"PATH": "/usr/bin", "USER": "nvidia"}
    after = {"PATH": "/r/env/bin:/opt/ros/bin:/usr/bin", "FARM_RELEASE": "/r", "TOKEN": TOKEN}
    (mask := Mask()).learn(
        before, before | after | {"PIN": "4711", "DOMAIN": "7", "GPU": "true", "KEY": KEY}
    )
    return mask


@pytest.mark.parametrize(
    ("said", "sent"),
    [
        (f"Bearer {TOKEN}.", "Bearer <$TOKEN>."),
        (f"assert '{TOKEN[:12]}...{TOKEN[-13:]}' == 'x'", "assert '<$TOKEN>...<$TOKEN>' == 'x'"),
        ("{'DOMAIN': '7', 'PIN': '4711'}", "{'DOMAIN': '<$DOMAIN>', 'PIN': '<$PIN>'}"),
        ("PIN 4711, but 0.47112 and 14711 are true", "PIN <$PIN>, but 0.47112 and 14711 are true"),
        ("/opt/ros/bin/ros2", "<$PATH>/ros2"),
        ("7 passed in /usr/bin and /r/env/bin, as nvidia", None),
    ],
)
def test_values_are_hidden_and_nothing_else_is(mask, said, sent):
    assert mask.text(said) == (sent or said)


def test_files_come_back_within_the_limit_and_without_secrets(mask, tmp_path):
    (there := tmp_path / "there/plots").mkdir(parents=True)
    large = bytes(range(256)) * 2000
    text = f"{TOKEN} {json.dumps(KEY)}".encode()
    content = {"log.txt": text, "dump": b"\0" + TOKEN.encode(), "empty": b""}
    for name, data in (content | {"plots/a.png": large, "huge": bytes(10**6)}).items():
        (there.parent / name).write_bytes(data)
    (there.parent / "link").symlink_to("log.txt")
    inbox = Inbox(tmp_path / "here", 10**6)
    for event in outputs.events(there.parent, 10**6, mask):
        inbox.take(json.loads(json.dumps(event)))
    got = {each.name: each.path and each.path.read_bytes() for each in inbox.files}
    sent = {"log.txt": b'<$TOKEN> "<$KEY>"', "empty": b"", "plots/a.png": large}
    assert got == sent | dict.fromkeys(("dump", "huge", "link"))


def test_a_file_replaces_another_only_when_it_is_whole_and_its_command_worked(tmp_path):
    (tmp_path / "a.pt").write_text("good")
    part, end = {"name": "a.pt", "data": base64.b64encode(b"new")}, {"name": "a.pt"}
    for replaces, events, left in (
        (True, [part], "good"),
        (False, [part, end], "good"),
        (True, [part, end], "new"),
    ):
        inbox = Inbox(tmp_path, 10, replaces)
        for event in events:
            inbox.take(event)
        assert ((tmp_path / "a.pt").read_text(), bool(inbox.files[0].path)) == (left, end in events)


def test_the_releases_own_torch_and_folders_may_be_named(launch):
    (launch.release / "env/site/torch").mkdir(parents=True)
    (launch.release / "env/site/torch/__init__.py").touch()
    env = {"PYTHONPATH": "$FARM_RELEASE/env/site", "MODEL": "${FARM_FILES}/$a b.pt"}
    got = variables(launch("env", "-0", env=env))
    assert (got["PYTHONPATH"], got["MODEL"]) == (
        f"{launch.release}/env/site",
        f"{launch.release}/files/$a b.pt",
    )


def test_a_step_does_not_wait_for_a_daemon_that_it_started():
    status, said = to_its_end("sh", "-c", "sleep 600 & echo $!")
    os.kill(int(said), signal.SIGKILL)  # It raises if the daemon has ended.
    assert status == 0


@pytest.mark.parametrize("name", ["../escaped", "{}/escaped"])
def test_a_board_cannot_write_outside_the_folder(tmp_path, name):
    with pytest.raises(ValueError, match="escaped"):
        event = {"name": name.format(tmp_path), "data": base64.b64encode(b"x")}
        Inbox(tmp_path / "here", 10).take(event)
    assert list(tmp_path.iterdir()) == []


def test_the_installer_fits_in_one_argument_of_a_command():
    assert len(shlex.join(script_command("installer"))) < 120_000  # Linux takes 128 KiB.
