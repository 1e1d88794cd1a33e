"""A program that follows a release's user docs keeps working."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def surface(tree):
    script = Path(__file__).with_name("surface.py")
    return set(subprocess.check_output([sys.executable, script], cwd=tree, text=True).splitlines())


def test_every_name_parameter_flag_and_key_is_still_there(released):
    then, now = surface(released), surface(ROOT)
    assert {"farm validate --junit", "farm.audit.audit takes siblings"} <= then
    assert "farm install --unvalidated" in now - then
    assert {line for line in then - now if " requires " not in line} == set()

    known = {line.partition(" requires ")[0] for line in then} | then
    demands = {line for line in now - then if " requires " in line}
    assert {line for line in demands if line.partition(" requires ")[0] in known} == set()
