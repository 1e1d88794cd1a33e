"""Building through another engine, and sharing the compiler cache."""

import json
import os
import signal
import subprocess

import pytest

from tests.build.conftest import Workshop
from tests.support.miniature import Gate
from tests.support.sshd import Sshd, free_port, write_inventory


@pytest.fixture
def redis():
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert any("Ready to accept" in line for line in server.stdout)
        yield f"redis://127.0.0.1:{port}"
        server.terminate()


def children(pid):
    return subprocess.check_output(["pgrep", "-a", "--parent", str(pid)], text=True).splitlines()


@pytest.mark.full
def test_a_lost_connection_is_the_labs_fault_and_loses_no_work(workshop, second_engine, tmp_path):
    with Sshd(tmp_path / "sshd", env={"DOCKER_HOST": second_engine}) as board:
        write_inventory(tmp_path / "inventory.yaml", board.device("bench"))
        gate = Gate()
        run = workshop.start_build("--on=bench", *gate.switches)
        gate.wait_for(run)
        (tunnel,) = (line for line in children(run.pid) if line.split()[1] == "ssh")
        os.kill(int(tunnel.split()[0]), signal.SIGKILL)
        out, _ = run.communicate()
        assert (run.returncode, json.loads(out)["error"]["code"]) == (4, "engine-lost")

        resumed = workshop.build(
            "--on=bench", *gate.switches, env={"DOCKER_HOST": "unix:///nowhere"}
        )
        assert workshop.stored() == [resumed.json["id"]]
        assert workshop.cache_results() == {"hits": 2, "misses": 0}


def test_a_board_with_an_unknown_host_key_gets_no_build(workshop, tmp_path):
    with Sshd(tmp_path / "sshd") as board:
        board.known_hosts.write_text("")
        write_inventory(tmp_path / "inventory.yaml", board.device("bench"))
        outcome = workshop.build("--on=bench")
    assert (outcome.code, board.logins) == (4, 0)
    assert "host key" in outcome.json["error"]["message"]


@pytest.mark.full
def test_an_empty_builder_gets_its_objects_from_redis(workshop, second_engine, redis, tmp_path):
    assert workshop.build(f"--remote-cache={redis}").code == 0
    (tmp_path / "second").mkdir()
    second = Workshop(tmp_path / "second")
    assert second.build(f"--remote-cache={redis}", env={"DOCKER_HOST": second_engine}).code == 0
    assert second.cache_results() == {"hits": 2, "misses": 0}


@pytest.mark.full
def test_a_cache_server_that_is_down_does_not_fail_the_build(workshop):
    assert workshop.build(f"--remote-cache=redis://127.0.0.1:{free_port()}").code == 0
    assert workshop.cache_results() == {"hits": 0, "misses": 2}


def test_an_exported_cache_imports_whole(built, workshop, tmp_path):
    def files(shop):
        root = shop.cache / "compiler/debian-13/ccache"
        return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    archive = tmp_path / "objects.tar"
    exported = built("cache", "export", archive, "--json").json
    assert workshop("cache", "import", archive, "--json").json == exported
    assert files(workshop) == files(built) != {}
    assert workshop("cache", "import", workshop.checkout / "setup.py").code == 2
