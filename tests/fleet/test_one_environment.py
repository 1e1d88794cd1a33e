"""A robot's week, on the emulator and with PyPI's arm64 torch."""

import time
from contextlib import closing

import pytest
import yaml

from farm.devices import inventory
from farm.devices.ssh import connect
from tests.onboard.board import recent_torch
from tests.release.tools import ask, run
from tests.support import stand_ins
from tests.support.miniature import GIT_ENV

CHECK = """
import einops, torch
def test_it(): assert einops.rearrange(torch.ones(2, 3), "a b -> b a").shape == (3, 2)
"""
MODEL = "import torch; torch.jit.save(torch.jit.script(torch.nn.Linear(4, 2)), 'policy.pt')"
PROGRAM = """
import sys, torch
print("started", flush=True)
sys.stdin.read()
import einops, torch.utils.benchmark
print(einops.__version__, torch.utils.benchmark.__file__, torch.ones(2, 3).sum().item())
"""
PYTHON = "farm-torch/current/env/bin/python"


@pytest.mark.full
def test_from_validation_to_rollback_under_a_running_program(farm):
    farm.env |= GIT_ENV | {"FARM_CATALOG": stand_ins.catalog(farm.folder)}
    (farm.folder / "test_rover.py").write_text(CHECK)
    (farm.folder / "requirements.txt").write_text("einops")  # The build locks them first.
    run(recent_torch(), "-c", MODEL, cwd=farm.folder)

    def board(*arguments, code=0):
        outcome = farm(*arguments, "--all", "--json")
        assert outcome.code == code, outcome.out
        return outcome.json["devices"][0]

    def status():
        found = board("status")
        return found["state"], found["wanted_environment"], found["installed_environment"]

    def roll_out(version, installed, *suites):
        (farm.folder / "requirements.txt").write_text(f"einops=={version}")
        assert board("install", code=2)["error"]["code"] == "not-validated"
        passed = board("validate", *suites)["environment"]
        assert status() == ("differs" if installed else "missing", passed, installed)
        assert board("install")["environment"] == passed
        assert status() == ("current", passed, passed)
        return passed

    with stand_ins.emulated_board(farm, "rover") as entry:
        entry |= {"target": "real", "requirements": "requirements.txt", "tests": "test_rover.py"}
        entry["models"] = [{"path": "policy.pt", "inputs": "1x4"}]
        (farm.folder / "inventory.yaml").write_text(yaml.safe_dump({"devices": {"rover": entry}}))
        assert farm("build", "--all").code == 0
        first = roll_out("0.8.1", None)

        (device,) = inventory.load(farm.folder / "inventory.yaml")
        with connect(device) as shell, closing(shell.start([PYTHON, "-c", PROGRAM])) as program:
            release = ask(shell, "readlink -f farm-torch/current")
            assert "started" in program.lines(time.monotonic() + 600)
            second = roll_out("0.8.0", first, "--suite=user,model")
            third = roll_out("0.7.0", second, "--suite=user,model")
            program.end_input()
            version, file, total = program.finish(time.monotonic() + 600).last_line.split()
            assert (version, file.startswith(f"{release}/"), total) == ("0.8.1", True, "6.0")

            assert board("rollback", "--from", third)["environment"] == second
            assert status() == ("differs", third, second)
            assert ask(shell, f"{PYTHON} -c 'import einops; print(einops.__version__)'") == "0.8.0"
    assert len({first, second, third}) == 3
