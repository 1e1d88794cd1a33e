"""A rebuild starts from the tree that the builder kept, and must equal a cold build."""

import zipfile

import pytest

from tests.build.test_builds import artifact
from tests.build.test_check import append
from tests.build.test_shares import another
from tests.support.miniature import add_kernels

# Neither CMake, the generator nor the link declares the file that it reads.
UNDECLARED = """
file(READ src/limit.h limit)
string(LENGTH "${limit}" limit)
add_custom_command(OUTPUT table.c COMMAND cp ${CMAKE_SOURCE_DIR}/src/table.cpp table.c)
target_sources(c10 PRIVATE table.c)
target_compile_definitions(c10 PRIVATE LIMIT=${limit})
target_link_options(c10 PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/src/names.map)
"""


def files_of(manifest):
    with zipfile.ZipFile(artifact(manifest, "torch")) as wheel:
        return {each.filename: (each.external_attr, wheel.read(each)) for each in wheel.infolist()}


@pytest.fixture
def workshop(workshop):
    checkout = workshop.checkout
    add_kernels(checkout, 2)
    append(checkout / "CMakeLists.txt", UNDECLARED)
    (checkout / "src/limit.h").write_text("1")
    (checkout / "src/table.cpp").write_text("int table[LIMIT] = {1};\n")
    (checkout / "src/module.h").write_text("int of_the_module = 1;\n")
    append(checkout / "src/module.c", '#include "module.h"\n')
    (checkout / "src/names.map").write_text("{ global: *; };")
    (checkout / "torch/old.py").touch()
    return workshop


@pytest.mark.full
def test_edits_that_configuring_never_read_keep_the_tree(workshop):
    first = workshop.build().json
    append(workshop.checkout / "cpp/0.cpp", "int more = 2;\n")
    append(workshop.checkout / "src/module.h", "int unknown_to_setuptools = 2;\n")
    append(workshop.checkout / "torch/old.py", "MORE = 2\n")
    again = workshop.build()
    assert "configuring" not in again.err
    assert workshop.cache_results() == {"hits": 4, "misses": 1}
    assert (
        files_of(first) != files_of(again.json) == files_of(another(workshop, "cold").build().json)
    )
    assert "configuring" in workshop.build("--rebuild").err


@pytest.mark.full
def test_any_other_change_starts_from_a_new_tree(workshop):
    checkout = workshop.checkout
    last = files_of(workshop.build().json)
    for change in (
        lambda: append(checkout / "src/limit.h", "0"),
        lambda: append(checkout / "src/table.cpp", "int more = 2;\n"),
        lambda: (checkout / "src/names.map").write_text("{ local: table; };"),
        lambda: (checkout / "cpp/new.cpp").write_text("int added = 3;\n"),
        (checkout / "torch/old.py").unlink,
    ):
        change()
        outcome = workshop.build()
        assert ("configuring" in outcome.err, files_of(outcome.json) == last) == (True, False)
        last = files_of(outcome.json)
    assert "configuring" in workshop.build("--set=CXXFLAGS=-O1").err


@pytest.mark.full
def test_the_x86_python_packs_what_the_builds_own_would(workshop):
    on_x86 = files_of(workshop.build().json)
    assert "$ sh -ec python setup.py" not in workshop.last_log().partition("as_arm.py")[2]

    setup = workshop.checkout / "setup.py"
    setup.write_text(f"import numpy  # Only arm64's Python can load it.\n{setup.read_text()}")
    assert files_of(workshop.build().json) == on_x86
    assert "$ sh -ec python setup.py" in workshop.last_log().partition("as_arm.py")[2]
