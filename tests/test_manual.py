"""The manual against the program."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from farm.cli import application
from tests.release.tools import ROOT, run
from tests.support import stand_ins
from tests.support.miniature import GIT_ENV
from tests.support.published import published_wheel
from tests.support.sshd import free_port

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WALKTHROUGH = (ROOT / "docs/walkthrough.md").read_text()
SSH = """\
Host orin
    HostName {address}
    Port {port}
    User {user}
    IdentityFile {identity_file}
    UserKnownHostsFile {known_hosts}
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", WALKTHROUGH, re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_list_of_commands_is_the_programs():
    written = (ROOT / "docs/commands.md").read_text().strip()
    assert written == run(sys.executable, ROOT / "scripts/list_commands.py"), (
        "Run: python scripts/list_commands.py >docs/commands.md"
    )


def test_every_flag_that_a_page_gives_a_command_exists():
    commands = get_command(application([])).commands
    shown = [
        (name, flag)
        for page in PAGES
        for name, rest in re.findall(r"\bfarm (\w+)( [^`|#&\n]*)", page.read_text())
        for flag in re.findall(r" (--[\w-]+)", rest)
        if name in commands
    ]
    every = [*commands.items(), ("devices", commands["devices"].commands["add"])]
    known = {(name, flag) for name, each in every for p in each.params for flag in p.opts}
    assert len(shown) > 50
    assert {each for each in shown if each not in known and each[1] != "--help"} == set()


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
        for target in [page.parent / path if path else page]
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_walkthroughs_inventory_gives_the_plan_that_it_says(farm):
    compiling = re.sub(r".*torch_wheel.*\n", "", blocks("yaml")[0])
    (farm.folder / "inventory.yaml").write_text(compiling)
    (plan,) = farm("build", "--host=orin", "--dry-run", "--json").json["plans"]
    assert f"PyTorch {plan['torch']} for Python {plan['python']}" in WALKTHROUGH


@pytest.mark.full
def test_the_walkthrough(farm):
    """Its `sh` blocks. PyPI's torch is the reader's wheel, and the miniature is what compiles."""
    env = farm.env | GIT_ENV | {"FARM_CATALOG": stand_ins.catalog(farm.folder)}
    wheel, said = published_wheel("torch==2.6.0", "3.13", "aarch64"), []
    with stand_ins.emulated_board(farm, "orin") as entry:
        (farm.folder / "ssh_config").write_text(SSH.format(**entry))
        (farm.folder / "inventory.yaml").write_text(yaml.safe_dump({"defaults": entry}))
        programs = shlex.quote(str(Path(sys.executable).parent))
        start = f'PATH={programs}:$PATH; ssh() {{ command ssh -F ssh_config "$@"; }}; '
        port = str(free_port())  # The emulator shares this machine's loopback.
        for name, text in zip(("serve.py", "ask.py"), blocks("python"), strict=True):
            (farm.folder / name).write_text(text.replace("8642", port))
        given = f"    torch_wheel: {wheel}\n"
        edits = {  # By the block before which the reader makes them.
            1: lambda text: text + given,
            4: lambda text: text.replace(given, ""),
            5: lambda text: text + given + blocks("yaml")[1],
        }
        inventory, service = farm.folder / "inventory.yaml", farm.folder / "serve.py"
        options = {"cwd": farm.folder, "env": env, "stdin": subprocess.DEVNULL}
        for number, block in enumerate(blocks("sh")):
            inventory.write_text(edits.get(number, str)(inventory.read_text()))
            for line in block.replace("orin orin", f"orin {entry['address']}").splitlines():
                said.append(run("bash", "-ec", start + line, **options))
        service.write_text(service.read_text().replace("Linear", "Lineal"))
        said.append(run("bash", "-c", start + blocks("sh")[-1], **options))
    assert "2.6.0+cpu False" in said and said[-2] == "torch 2.6.0+cpu is serving on cpu"
    assert all(words in said[-1] for words in ("turned back", "'Lineal'", said[-2]))
    assert "1 partial" in (farm.folder / "report.html").read_text()
