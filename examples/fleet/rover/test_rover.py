import os
import subprocess
from pathlib import Path

import pytest
import rover


def test_the_setup_script_names_the_rover():
    assert os.environ["ROVER_NAME"].startswith("rover@")


def test_an_action_is_limited():
    assert rover.action([1e6] * 4) == 50


def test_the_planner_agrees_with_the_service(record_property):
    said = subprocess.check_output(["planner"], text=True)
    Path(os.environ["FARM_OUTPUT"], "planner.txt").write_text(said)
    record_property("action", action := rover.action([1.0, 2, 3, 4]))
    assert float(said.split()[-1]) == pytest.approx(action)
