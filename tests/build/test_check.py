"""`farm build --check` on the miniature project, with more targets and with planted faults."""

import io
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.release.tools import served
from tests.support.miniature import CATALOG
from tests.support.projects import make_project

MORE_TARGETS = """
add_custom_command(OUTPUT table.c COMMAND python ${CMAKE_SOURCE_DIR}/generate.py)
add_library(tables STATIC table.c)
file(GLOB kernels kernels/*.cpp)
add_library(kernels STATIC ${kernels})
set_source_files_properties(kernels/wide.cpp PROPERTIES COMPILE_FLAGS -march=armv8.2-a+fp16)
"""
# By a socket of its own, which no proxy variable would stop.
DOWNLOAD = "import socket; socket.create_connection(('127.0.0.1', {})).send(b'GET /w\\r\\n\\r\\n')"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def workshop(workshop):
    checkout = workshop.checkout
    append(checkout / "CMakeLists.txt", MORE_TARGETS)
    (checkout / "generate.py").write_text("open('table.c', 'w').write('int table[4];')\n")
    (checkout / "kernels").mkdir()
    for size, name in enumerate(["small", *"abcdefg", "wide"]):
        (checkout / f"kernels/{name}.cpp").write_text(f"int {name};".ljust(20 + size))
    return workshop


def test_check_samples_every_target_and_takes_a_package_as_far_as_it_can(workshop):
    package = make_project(workshop.folder / "ops", "ops", before="import torch")
    report = workshop.build("--check", f"--with={package}").json

    assert report["ok"]
    assert [tuple(each.values()) for each in report["targets"]] == [
        ("c10", 1, 1, True),
        ("kernels", 2, 9, False),
        ("tables", 1, 1, True),
        ("torch", 1, 1, True),
    ]
    objects = {Path(path).name: Path(path).read_bytes() for path in report["objects"]}
    assert set(objects) == {"answer.c.o", "small.cpp.o", "wide.cpp.o", "table.c.o", "torch.cpp.o"}
    assert ELFFile(io.BytesIO(objects["wide.cpp.o"])).get_machine_arch() == "AArch64"
    assert [each["name"] for each in report["unchecked"]] == ["ops"]
    assert report["usage"]["cpu_seconds"] > 0
    assert workshop.stored() == []


@pytest.mark.full
def test_one_check_finds_faults_in_a_submodule_a_generator_a_download_and_a_package(workshop):
    checkout, lab = workshop.checkout, workshop.folder / "lab"
    append(checkout / "third_party/library/answer.c", "int broken = undeclared_name;\n")
    append(checkout / "generate.py", "raise KeyError('no such operator')\n")
    fetching = "add_custom_target(weights ALL COMMAND python ${CMAKE_SOURCE_DIR}/fetch.py)\n"
    append(checkout / "CMakeLists.txt", fetching)
    lab.mkdir()
    edit = "{file: setup.py, sed: /no such words/d, needed: true}"
    (lab / "debian-13.yaml").write_text(f"packages: {{ops: {{edits: {{stale: {edit}}}}}}}")
    options = [f"--catalog={CATALOG}", f"--catalog={lab}"]
    options += [f"--with={make_project(workshop.folder / 'ops', 'ops')}"]

    with served(lab) as (url, requested):
        (checkout / "fetch.py").write_text(DOWNLOAD.format(url.rpartition(":")[2]))
        outcome = workshop.build("--check", *options)

    assert (outcome.code, outcome.json["error"]["code"], requested) == (3, "build-failed", [])
    broken = {each["name"]: each["reason"] for each in outcome.json["broken"]}
    assert set(broken) == {"c10", "table.c", "weights", "ops"}
    assert "undeclared_name" in broken["c10"]
    assert "KeyError: 'no such operator'" in broken["table.c"]
    assert "--set ALLOW_DOWNLOADS=1" in broken["weights"]
    assert "the edit stale matches nothing" in broken["ops"]
    assert all(reason in outcome.json["error"]["message"] for reason in broken.values())
    assert [each["name"] for each in outcome.json["targets"]] == ["kernels", "torch"]
    assert [each["name"] for each in outcome.json["unchecked"]] == ["tables"]


@pytest.mark.full
def test_a_download_before_configuring_is_found_and_can_be_allowed(workshop):
    setup = workshop.checkout / "setup.py"
    with served(workshop.folder) as (url, requested):
        fetch = f"import urllib.request; urllib.request.urlopen('{url}/')"
        setup.write_text(f"{fetch}\n{setup.read_text()}")
        refused = workshop.build("--check")
        assert (refused.code, requested) == (3, [])
        assert "--set ALLOW_DOWNLOADS=1" in refused.json["error"]["message"]
        assert (workshop.build("--check", "--set=ALLOW_DOWNLOADS=1").code, requested) == (0, ["/"])


@pytest.mark.full
def test_a_build_starts_with_the_sample_and_takes_it_from_the_cache(workshop):
    wide = workshop.checkout / "kernels/wide.cpp"
    sound = wide.read_text()
    wide.write_text("int wide = undeclared_name;\n")
    assert "undeclared_name" in workshop.build().json["error"]["message"]
    assert "kernels/a.cpp.o" not in workshop.last_log()

    wide.write_text(sound)
    as_text = workshop(*workshop.command[:-1], "--check").out
    assert "kernels 2 of 9 no" in " ".join(as_text.split())
    assert workshop.build().code == 0
    assert workshop.cache_results() == {"hits": 5, "misses": 7}


@pytest.mark.full
def test_a_build_requirement_that_cannot_be_met_shows_before_torch_is_compiled(workshop):
    package = make_project(workshop.folder / "ops", "ops")
    (package / "pyproject.toml").write_text('[build-system]\nrequires = ["setuptools", "idna>999"]')
    built, checked = (workshop.build(f"--with={package}", *more) for more in ([], ["--check"]))
    for outcome in (built, checked):
        assert (outcome.code, outcome.json["error"]["code"]) == (2, "unsolvable-requirements")
    assert "configuring torch" not in built.err
    assert len(checked.json["targets"]) == 4
