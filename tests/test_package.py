"""The package as a whole: its layers, its help, and an installation away from the checkout."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from farm.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
LADDER = (
    "__main__",
    "cli",
    "clean compare",
    "build validate release registry doctor",
    "environment",
    "selection requirements",
    "sources",
    "audit explain devices kit store",
    "engine catalog",
    "model",
    "destination files holds wheel_files yaml_text",
    "paths errors __init__ onboard",
)
RUNG = {name: number for number, rung in enumerate(LADDER) for name in rung.split()}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{start}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "farm" and name[1:])


def test_every_form_of_import_is_seen(tmp_path):
    (tmp_path / "a.py").write_text(
        "import farm.cli\nfrom farm import kit\nfrom farm.store import x"
    )
    assert list(imported_parts(tmp_path / "a.py")) == ["cli", "kit", "store"]


def test_imports_point_down_the_ladder():
    upward = [
        f"{path} imports {imported}"
        for path in (ROOT / "farm").rglob("*.py")
        for part in [path.relative_to(ROOT / "farm").parts[0].removesuffix(".py")]
        for imported in imported_parts(path)
        if RUNG[imported] < RUNG[part] or part == "onboard"
    ]
    assert upward == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"farm {command}" in capsys.readouterr().out.partition("Example")[2]


def test_the_shell_can_complete_commands(farm):
    words = {"_FARM_COMPLETE": "complete_bash", "COMP_WORDS": "farm val", "COMP_CWORD": "1"}
    assert farm(env=words).out.split() == ["validate"]


def test_no_color_is_honoured_on_a_terminal(farm):
    coloured = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""}
    assert "31m" in farm("builds", "none", env=coloured).err
    assert "31m" not in farm("builds", "none", env=coloured | {"NO_COLOR": "1"}).err


def test_an_installed_wheel_works_in_any_folder(tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--target", site, ROOT], check=True)
    plan = subprocess.check_output(
        [sys.executable, "-m", "farm", "build", "--target=nano", "--dry-run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        text=True,
    )
    assert f"{site}/farm/data/docker/Dockerfile" in plan
    shipped = {path.relative_to(site / "farm/data") for path in site.glob("farm/data/**/*")}
    tracked = subprocess.check_output(["git", "ls-files", "docker", "images"], cwd=ROOT, text=True)
    assert set(map(Path, tracked.split())) <= shipped
