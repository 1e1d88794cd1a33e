"""Packages against the miniature torch, through the real engine."""

import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

from farm.wheel_files import read_metadata
from tests.build.conftest import Workshop
from tests.release.tools import served
from tests.support.projects import make_project, make_sdist
from tests.validate.samples import tiny_wheel


@pytest.fixture
def workshop(built, tmp_path):
    """With the torch build in its store."""
    workshop = Workshop(tmp_path)
    workshop.command = built.command
    shutil.copytree(built.store / "builds", workshop.store / "builds")
    return workshop


def compiled(workshop):
    """By ccache's own account, for each package of the last run that ran a compiler."""
    log = max(workshop.store.glob("logs/*"), key=lambda path: path.stat().st_mtime).read_text()
    pattern = (
        r"farm phase: compiling (\S+)\n(?:(?!farm phase).*\n)*?farm cache: (\d+) hits, (\d+) misses"
    )
    return {name: (int(hits), int(misses)) for name, hits, misses in re.findall(pattern, log)}


def wheels(manifest):
    return {each["name"]: Path(each["path"]) for each in manifest["artifacts"]}


def test_a_stack_is_built_in_order_and_then_only_what_changes(built, workshop):
    base = make_project(workshop.folder / "My Base", "Base_Ops", "other_name", compiled=True)
    uses = "import torch, other_name, idna; assert other_name.VALUE >= 7"
    top = make_project(workshop.folder / "top", "top", requires=["base-ops", "six"], before=uses)
    (top / "pyproject.toml").write_text(
        '[build-system]\nrequires = ["setuptools", "idna", "torch"]'
    )
    (top / "top/__init__.py").write_text("import six, other_name")

    first = workshop.build("--with", top, "--with", base).json
    assert first["plan"]["packages"] == ["torch", "base-ops", "top"]
    assert compiled(workshop) == {"base-ops": (0, 2)}
    assert first["torch_build"] == built.manifest["id"]
    submodules = [[each["path"] for each in pin["submodules"]] for pin in first["sources"]]
    assert submodules == [["third_party/library"], [], []]
    torch = workshop.store / "builds" / built.manifest["id"] / wheels(first)["torch"].name
    assert wheels(first)["torch"].samefile(torch)
    needs = read_metadata(wheels(first)["base-ops"]).requirements
    assert list(map(str, needs)) == ["torch==2.6.0+debian13"]
    with zipfile.ZipFile(wheels(first)["base-ops"]) as wheel:
        assert "other_name/_C.cpython-313-aarch64-linux-gnu.so" in wheel.namelist()

    (base / "value.c").write_text("long value(void) { return 8; }\n")
    edited = workshop("build", "--torch-from", first["id"], "--with", base, "--json").json
    assert compiled(workshop) == {"base-ops": (1, 1)}
    assert workshop.build("--with", base, env={"DOCKER_HOST": "unix:///nowhere"}).json == edited

    assert workshop("builds", "--remove", first["id"]).code == 0
    left = [folder.name for folder in workshop.store.glob("packages/*")]
    assert left == list(edited["package_builds"].values())
    assert wheels(edited)["torch"].samefile(torch)


@pytest.mark.full
def test_a_failed_package_leaves_the_finished_ones(built, workshop):
    good = make_project(workshop.folder / "good", "good", compiled=True)
    bad = make_project(workshop.folder / "bad", "bad", requires=["good"], compiled=True)
    (bad / "value.c").write_text("long value(void) { return sevn; }\n")
    failed = workshop.build("--with", good, "--with", bad)
    assert (failed.code, "sevn" in failed.json["error"]["message"]) == (3, True)
    assert workshop.stored() == [built.manifest["id"]]

    (bad / "value.c").write_text("long value(void) { return 9; }\n")
    (bad / "bad/__init__.py").write_text("import undeclared")
    said = workshop.build("--with", good, "--with", bad).json["error"]["message"]
    assert "`import bad` fails" in said
    assert "No module named 'undeclared'" in said
    assert list(compiled(workshop)) == ["bad"]

    assert workshop.build("--with", good).code == 0
    assert compiled(workshop) == {}


@pytest.mark.full
def test_a_package_cannot_download_a_wheel_unless_it_is_allowed_to(workshop):
    prebuilt = tiny_wheel(workshop.folder / "served", "lazy")
    with served(prebuilt.parent) as (url, requested):
        fetch = f"import urllib.request; urllib.request.urlopen('{url}/{prebuilt.name}')"
        lazy = make_project(workshop.folder / "lazy", "lazy", before=fetch)
        refused = workshop.build("--with", lazy)
        assert (refused.code, requested) == (3, [])
        assert "--set lazy:ALLOW_DOWNLOADS=1" in refused.json["error"]["message"]
        assert workshop.build("--with", lazy, "--set=lazy:ALLOW_DOWNLOADS=1").code == 0
        assert requested


@pytest.mark.full
@pytest.mark.parametrize("mode", ["cross", "emulated"])
def test_other_backends_and_what_only_running_tells(workshop, mode):
    folder = workshop.folder / "guess"
    (folder / "hatched").mkdir(parents=True)
    (folder / "hatched/__init__.py").write_text("")
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "hatched"\nversion = "2"\n'
    )
    late = make_project(
        workshop.folder / "late", "late", arguments=", setup_requires=['id' + 'na']"
    )
    script = (late / "setup.py").read_text().replace("name='late'", "name='told' + '-late'")
    (late / "setup.py").write_text(script + "import idna\n")
    manifest = workshop.build("--with", folder, "--with", late, f"--mode={mode}").json
    assert (
        manifest["plan"]["packages"]
        == list(wheels(manifest))[:3]
        == ["torch", "hatched", "told-late"]
    )


@pytest.mark.full
def test_setup_py_runs_once_unless_it_needs_more_than_was_brought(workshop):
    def project(name, before="", arguments=""):
        before = f"import atexit; atexit.register(print, 'ran', {name!r})\n{before}"
        return make_project(workshop.folder / name, name, before=before, arguments=arguments)

    plain = project("plain")
    # Only a build imports what this one asks for, and it does so before setup().
    early = project("early", "import helper", ", setup_requires=['id' + 'na']")
    (early / "helper.py").write_text("import sys\nif 'bdist_wheel' in sys.argv: import idna")
    # This one asks only when it is not building.
    asks = ", setup_requires=['id' + 'na'] * ('egg_info' in sys.argv)"
    shy = project("shy", "import sys", asks)
    with (shy / "setup.py").open("a") as script:
        script.write("import idna\n")

    assert workshop.build("--with", plain, "--with", early, "--with", shy).code == 0
    assert workshop.last_log().count("ran plain\n") == 1


@pytest.mark.full
def test_requirements_are_compiled_beside_the_build_with_their_apt_packages(built, workshop):
    index, build = workshop.folder / "index", built.manifest["id"]
    index.mkdir()
    project = make_project(workshop.folder / "p", "parser", "parses", compiled=True)
    uses_yaml = "#include <yaml.h>\nlong value(void) { return *yaml_get_version_string(); }\n"
    (project / "value.c").write_text(uses_yaml)
    script = (
        (project / "setup.py").read_text().replace('"value.c"]', '"value.c"], libraries=["yaml"]')
    )
    (project / "setup.py").write_text(script)
    make_sdist(project, "parser", index)
    (workshop.folder / "wanted.txt").write_text("-f index\nparser==0.3")

    def declare(**keys):
        board = {"address": "unused.invalid", "target": "debian", "requirements": "wanted.txt"}
        text = json.dumps({"devices": {"rover": board | keys}})
        (workshop.folder / "inventory.yaml").write_text(text)

    def bundle():
        return workshop("bundle", "--host", "rover", "--unvalidated", "--json").json

    declare()
    refusal = bundle()["error"]
    advice = shlex.split(refusal["fix"].split("`")[1])[1:]
    assert (refusal["code"], advice[:3]) == ("needs-compiling", ["build", "--host", "rover"])
    failed = workshop(*advice, "--json").json["error"]
    assert "yaml.h is in the apt package libyaml-dev" in failed["fix"]
    flagged = workshop(*advice, "--set", "parser:APT_PACKAGES=libyaml-dev", "--json").json["error"]
    assert "Declare `set: {parser:APT_PACKAGES: libyaml-dev}`" in flagged["fix"]

    declare(set={"parser:APT_PACKAGES": "libyaml-dev"})
    assert workshop(*advice).code == 0
    (wheel,) = workshop.store.glob("compiled/*/*/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert any(name.startswith("parser.libs/libyaml-0-") for name in archive.namelist())
    assert workshop.stored() == [build]
    assert "error" not in bundle()
    assert workshop(*advice, env={"DOCKER_HOST": "unix:///nowhere"}).code == 0
    kept = workshop("clean", "--json").json["kept"]
    assert f"it is compiled for {build}" in [each["reason"] for each in kept]
