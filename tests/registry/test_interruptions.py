"""A transfer that is killed or cut off keeps its finished files, and shows no half of a build."""

import os
import pty
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from farm.store import Store
from tests.support.registry import logged_in
from tests.support.relay import Relay
from tests.support.sshd import wait_until

MEGABYTE = 1 << 20


@pytest.fixture
def relay(team):
    """The team's machines reach the registry through it. Their wheel has 4 MB."""
    with Relay(int(team.address.partition(":")[2])) as relay:
        team.ours, team.theirs = team.machines("ours", "theirs")
        team.build = team.ours.build(source=random.randbytes(2 * MEGABYTE).hex())
        team.repository = f"127.0.0.1:{relay.port}/{team.path}"
        for machine in (team.ours, team.theirs):
            logged_in(machine.folder / "docker", f"127.0.0.1:{relay.port}")
        yield relay


def kill_in_the_wheel(machine, command, relay, has_the_rest):
    relay.stall_after = 2 * MEGABYTE
    with machine.start(*command) as process:
        try:
            wait_until(lambda: relay.stalled.is_set() and has_the_rest())
        finally:
            process.kill()
    assert process.returncode == -9
    relay.stall_after = None
    relay.cut()


def test_kill_9_in_a_push(team, relay):
    def uploads():
        log = (team.storage / "log").read_text().splitlines()
        return sum(f'"PUT /v2/{team.path}/blobs/' in line and '" 201 ' in line for line in log)

    # The manifest, libtorch, the result, the statement and the config.
    kill_in_the_wheel(team.ours, team.ours.pushing(), relay, lambda: uploads() == 5)
    assert team.theirs.refusal(*team.theirs.pulling())[:2] == (2, "no-build")

    assert team.ours.push()[0]["bytes"] == team.build.wheels[0].path.stat().st_size
    team.theirs.pull()
    assert team.theirs.contents() == team.ours.contents()


def test_kill_9_in_a_pull(team, relay):
    ours, theirs = team.ours, team.theirs
    ours.push()

    def has_the_rest():
        return len(list(theirs.folder.glob("cache/pulls/*/[!.]*"))) == 2

    kill_in_the_wheel(theirs, theirs.pulling(), relay, has_the_rest)
    assert not theirs.store.exists()

    theirs.pull()
    assert theirs.contents() == ours.contents()
    assert team.requests("GET", f"blobs/sha256:{team.build.libtorch.sha256}") == 1


def test_a_file_is_sent_again_when_the_connection_breaks(team, relay):
    relay._cut_after = 2 * MEGABYTE
    team.ours.push()
    assert relay.sent > 6 * MEGABYTE

    relay.stall_after = 2 * MEGABYTE
    with team.theirs.start(*team.theirs.pulling()) as process:
        wait_until(relay.stalled.is_set)
        relay.stall_after = None
        relay.cut()
        process.communicate()
    assert process.returncode == 0 and Store(team.theirs.store).is_intact("aa11")


def test_a_terminal_gets_a_bar_and_ctrl_c_ends_a_stalled_pull(team, relay):
    team.ours.push()
    relay.stall_after, (screen, terminal) = 2 * MEGABYTE, pty.openpty()
    command = [sys.executable, "-m", "farm", *map(str, team.theirs.pulling())]
    env, shown = os.environ | team.theirs.env | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while b"/4.2 MB" not in shown:
                shown += os.read(screen, 4096)
        wait_until(relay.stalled.is_set)
        process.terminate()
        try:
            assert process.wait(20) == 130
        finally:
            process.kill()
    os.close(screen)
    assert b"Pulling aa11" in shown and b"/4.2 MB" in shown
