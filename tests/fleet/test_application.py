"""Files, `env` and `setup` in a release, and the quick loop, on a board behind a real sshd."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from farm.devices import inventory
from tests.release.making import PYTHON
from tests.release.tools import run
from tests.support.sshd import wait_until
from tests.validate.samples import tiny_wheel

SECRET = "s3cret-0123456789-abcdefghijklmnopqrstuvwxyz-9876543210"
TESTS = """
import os, pathlib, ballast
files, output = (pathlib.Path(os.environ[name]) for name in ("FARM_FILES", "FARM_OUTPUT"))

def test_good(record_property):
    print("measured with", os.environ["TOKEN"])
    record_property("fps", 29.5)
    (output / "frame.png").write_bytes(b"\\0picture")
    assert (os.environ["MODE"], (files / "weights/a.bin").read_text()) == ("in-the-field", "one")

def test_writes():
    for path in (files / "weights/a.bin", files / "weights/large.bin", ballast.__file__):
        open(path, "a").write("#")
    (data := pathlib.Path(ballast.__file__).with_name("ballast")).chmod(0o644)
    data.write_text("forced")
"""
LEAKING = "import os\ndef test_bad(): assert os.environ['TOKEN'] == os.environ['MODE']"


@pytest.fixture
def robot(fleet):
    folder = fleet.farm.folder
    (folder / "weights").mkdir()
    (folder / "weights/a.bin").write_text("one")
    (folder / "weights/large.bin").write_bytes(bytes(2 << 20))
    (folder / "weights/.env").write_text("stays behind")
    (folder / "test_it.py").write_text(TESTS)
    (folder / "requirements.txt").write_text(str(tiny_wheel(folder, "ballast", megabytes=3)))
    declared = {"requirements": ["requirements.txt"], "tests": ["test_it.py"], "files": ["weights"]}
    fleet.add("a", env=None, setup=["~/setup.bash"], prefix="robot", **declared)
    fleet.declare("a", env={"MODE": "in-the-field"})
    fleet.store("first", name="torch", libtorch=False)
    fleet.home = fleet.boards["a"].home
    (fleet.home / "setup.bash").write_text(f"set -x; export TOKEN={SECRET}")

    def board(*arguments, code=0):
        outcome = fleet.farm(*arguments, "--all", "--json")
        assert outcome.code == code, outcome.out
        return outcome.json["devices"][0]

    fleet.board, fleet.prefix = board, fleet.home / "robot"
    return fleet


def weights(prefix, link="current"):
    return run(prefix / link / "run", "sh", "-c", 'echo $MODE $(cat "$FARM_FILES/weights/a.bin")')


def test_the_application_is_validated_installed_and_rolled_back_as_one(robot):
    board, folder, prefix = robot.board, robot.farm.folder, robot.prefix
    assert board("install", code=2)["error"]["code"] == "not-validated"
    reports = ["--html=r.html", "--junit=r.xml", "--summary=r.md"]
    passed = board("validate", "--suite=user", *reports)
    good = passed["suites"]["user"]["tests"][0]
    assert ("measured with <$TOKEN>" in good["detail"], good["properties"]) == (True, {"fps": 29.5})
    assert Path(passed["outputs"][0]["path"]).read_bytes() == b"\0picture"
    assert "data:image/png;base64,AHBpY3R1cmU=" in (folder / "r.html").read_text()
    assert ElementTree.parse(folder / "r.xml").find(".//testcase//property").get("value") == "29.5"
    assert "fps = 29.5" in (folder / "r.md").read_text()

    assert board("install")["environment"] == passed["environment"]
    assert weights(prefix) == "in-the-field one"  # The tests wrote only to their own copy.
    assert not (prefix / "current/files/weights/.env").exists()
    assert board("status", "--check")["packages"] == {"torch": "1.0", "ballast": "1.0"}

    (folder / "weights/a.bin").write_text("two")
    robot.declare("a", env={"MODE": "on-the-bench"})
    assert board("status", "--check", code=1)["state"] == "differs"
    assert board("install", code=2)["error"]["code"] == "not-validated"
    changes = board("install", "--unvalidated")["differences"]
    assert changes == ["env MODE has changed", "files/weights/a.bin has changed"]
    assert weights(prefix) == "on-the-bench two"
    large = {path.stat().st_ino for path in prefix.glob("releases/*/env/lib/*/*/ballast/ballast")}
    assert (len(large), len(list(prefix.glob("releases/*")))) == (1, 2)
    board("rollback")
    assert weights(prefix) == "in-the-field one"


@pytest.mark.full
def test_a_change_sends_only_itself_and_alters_no_other_release(robot):
    board, folder = robot.board, robot.farm.folder
    for number in range(300):
        (folder / f"weights/it's {number}\\.json").write_text(str(number))
    board("install", "--unvalidated")
    for upload in (robot.home / "a/farm-cache").glob("?" * 64 + "/*"):
        upload.unlink()  # What is unpacked is enough.
    board("validate", "--suite=user")
    (folder / "weights/b.bin").write_text("new")
    assert board("validate", "--suite=user")["uploaded_bytes"] == len("new")
    (folder / "weights/b.bin").unlink()
    assert board("status", "--check")["state"] == "current"
    assert (robot.prefix / "current/files/weights/it's 7\\.json").read_text() == "7"

    (large,) = robot.prefix.glob("current/env/lib/*/*/ballast/ballast")
    assert not large.stat().st_mode & 0o222
    large.chmod(0o644)
    large.write_text("forced")
    assert board("status")["state"] == "broken"
    board("install")
    assert (board("status")["state"], large.stat().st_size) == ("current", 3 << 20)


@pytest.mark.full
def test_no_value_reaches_a_result_a_report_or_a_log(robot):
    folder = robot.farm.folder
    (folder / "test_it.py").write_text(f"{TESTS}\n{LEAKING}\ndef test_crash(): os.abort()")
    options = ["--all", "--suite=user", "--html=r.html", "--junit=r.xml", "--summary=r.md"]
    said = [robot.farm("-v", "validate", *options)]
    assert (said[0].code, "2 tests failed" in said[0].out) == (1, True)
    source = "import os; raise SystemExit(str(os.environ.copy()))"
    robot.store("second", name="torch", libtorch=False, source=source)
    said += [robot.farm("-v", "install", "--all", "--unvalidated", "--json")]
    assert "Trying torch failed" in said[1].out
    written = [*folder.glob("r.*"), *robot.farm.store.rglob("*.json")]
    texts = [path.read_text() for path in written] + [each.out + each.err for each in said]
    for piece in (SECRET[:8], SECRET[-8:], "in-the-field"):
        assert not any(piece in text for text in texts)


@pytest.mark.full
def test_a_bad_setup_is_named_and_counts_against_no_build(robot):
    board, script = robot.board, robot.home / "setup.bash"
    (robot.home / "other/torch").mkdir(parents=True)
    (robot.home / "other/torch/__init__.py").touch()
    script.write_text("export PYTHONPATH=~/other")
    failed = board("validate", "--suite=user", code=1)
    assert (failed["code"], str(script) in failed["reason"]) == ("foreign-torch", True)
    assert board("install", "--unvalidated", code=1)["error"]["code"] == "foreign-torch"
    assert robot.farm("builds", "first", "--json").json["validation"]["state"] == "passed"

    shutil.make_archive(robot.home / "zipped", "zip", robot.home / "other")
    script.write_text("export PYTHONPATH=~/zipped.zip PYTHONOPTIMIZE=1")
    assert board("install", "--unvalidated", code=1)["error"]["code"] == "foreign-torch"
    script.unlink()
    assert board("validate", "--suite=user", code=4)["code"] == "setup-failed"
    script.write_text("export TOKEN=abcd")
    board("validate", "--suite=user")
    assert board("install")["changed"]


@pytest.mark.full
def test_a_cache_that_a_full_disk_or_a_power_cut_damaged_fails_nothing(robot):
    robot.board("validate", "--suite=user")
    shelf = robot.home / "a/farm-cache/unpacked"
    cut = [path for path in shelf.glob("*/.farm-bytecode/**/*.pyc") if path.stat().st_size > 4096]
    for path in cut:
        os.truncate(path, 4096)
    (part_of_pip,) = shelf.glob("*/.farm-pip/pip/_internal/cli/main.py")
    part_of_pip.write_text("")
    tiny_wheel(robot.farm.folder, "ballast", source="CHANGED = True")
    assert (robot.board("validate", "--suite=user")["verdict"], len(cut) > 20) == ("partial", True)


@pytest.mark.full
def test_names_as_people_have_them_on_a_board_with_python_3_6(robot):
    folder, python = robot.farm.folder, robot.boards["a"].bin / "python3"
    python.unlink()
    python.symlink_to(next(Path.home().glob(".pyenv/versions/3.6.*/bin/python")))
    (python.parent / f"python{PYTHON}").symlink_to(Path(sys.executable).resolve())
    (folder / "weights/modèle.bin").write_text("poids")
    (folder / "policy.pt").symlink_to("weights/a.bin")
    robot.declare("a", env={"SITE": "Zürich"}, models=["policy.pt"], prefix="a/../robot")
    robot.board("install", "--unvalidated")
    script = 'cd "$FARM_FILES"; echo $SITE $(cat weights/modèle.bin) $(cat policy.pt)'
    assert run(robot.prefix / "current/run", "sh", "-c", script) == "Zürich poids one"


@pytest.mark.full
def test_some_tests_are_a_trial(robot):
    (robot.farm.folder / "test_it.py").write_text(f"{TESTS}\n{LEAKING}")
    (test,) = robot.board("validate", "--suite=user", "-k", "good")["suites"]["user"]["tests"]
    assert test["test"] == "test_it.py::test_good"
    assert robot.board("install", code=2)["error"]["code"] == "not-validated"
    none = robot.farm("validate", "--all", "--suite=user", "-k", "typo", "--json")
    assert (none.code, none.json["error"]["code"]) == (2, "no-tests")


@pytest.mark.full
def test_a_bundle_holds_the_application(robot):
    robot.board("validate", "--suite=user")
    bundle = robot.farm("bundle", "--host=a", "--build=first", "--no-interpreter", "--json").json[
        "path"
    ]
    run("sh", bundle, env={"HOME": str(robot.home)})
    assert weights(robot.prefix) == "in-the-field one"
    assert robot.board("status")["state"] == "current"
    assert not robot.board("install", f"--bundle={bundle}")["changed"]
    bare = robot.farm(
        "bundle",
        "--build=first",
        "-r",
        "requirements.txt",
        "--no-interpreter",
        "--unvalidated",
        "--json",
    )
    refused = robot.board("install", f"--bundle={bare.json['path']}", code=2)
    assert "lacks the application" in refused["error"]["message"]


@pytest.mark.full
def test_a_shell_runs_a_command_or_takes_a_terminal_and_installs_nothing(robot):
    robot.declare("a", models=["not-yet.pt"])
    script = 'cat; echo " $MODE $PWD $1"; echo said >&2; echo made >"$FARM_OUTPUT/a.pt"; exit 3'
    done = robot.farm("shell", "--host=a", "--", "sh", "-c", script, "sh", "--json", stdin="typed")
    assert (done.code, done.out.split()[:2], done.out.split()[-1]) == (
        3,
        ["typed", "in-the-field"],
        "--json",
    )
    assert "said" in done.err
    assert (robot.farm.folder / "farm-output/a.pt").read_text() == "made\n"
    assert robot.farm("shell", "--host=a", "--", "sh", "-c", "kill -9 $$").code == 137

    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "farm", "shell", "--host=a"],
        cwd=robot.farm.folder,
        env=os.environ | robot.farm.env,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    ) as shell:
        seen = bytearray()
        wait_until(lambda: seen.extend(os.read(ours, 4096)) or b"(farm) " in seen)
        os.write(ours, b"tty && python -c 'import ballast; exit(ballast.ANSWER)'; exit\n")
        assert shell.wait(60) == 42
    assert not robot.prefix.exists() and not (robot.home / "a/farm-run").exists()


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        ({"files": ["absent"]}, "There is no"),
        ({"files": ["weights/a.bin", "other/a.bin"]}, "would both be $FARM_FILES/a.bin"),
        ({"files": ["other"]}, "Git LFS pointer"),
        ({"env": {"A=b": ""}}, "not the name of a variable"),
        ({"env": {"FARM_FILES": "/x"}}, "sets FARM_FILES"),
        ({"env": {"PATH": "/opt/bin:$PATH"}}, "PATH names itself"),
    ],
)
def test_a_bad_declaration_is_refused_before_any_board_is_asked(robot, declared, said):
    (robot.farm.folder / "other").mkdir()
    (robot.farm.folder / "other/a.bin").write_text("version https://git-lfs.github.com/spec/v1")
    robot.declare("a", **declared)
    outcome = robot.farm("install", "--all", "--unvalidated")
    assert (outcome.code, said in outcome.err, robot.boards["a"].logins) == (2, True, 0)


def test_each_variable_is_a_setting_and_the_nearest_torch_wins(tmp_path):
    (tmp_path / "inventory.yaml").write_text("""
        x-proxy: &proxy {http_proxy: a, HTTP_PROXY: b}
        defaults: {target: debian, torch: 2.6.0, env: {<<: *proxy, ID: 07, FAST: yes}}
        groups: {rovers: {torch_wheel: torch.whl, env: {ID: 8}}}
        devices: {a: {}, b: {groups: rovers}, c: {groups: rovers, build: 3f9a}}
    """)
    a, b, c = inventory.load(tmp_path / "inventory.yaml")
    assert a.env == {"http_proxy": "a", "HTTP_PROXY": "b", "ID": "07", "FAST": "yes"}
    assert b.env == a.env | {"ID": "8"}
    assert [(each.torch, each.torch_wheel, each.build) for each in (a, b, c)] == [
        ("2.6.0", None, None),
        (None, tmp_path / "torch.whl", None),
        (None, None, "3f9a"),
    ]
