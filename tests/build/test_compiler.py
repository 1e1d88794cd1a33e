"""The steps that run a build inside an image, here on this host's own CMake and ninja."""

import json
from importlib import import_module

import pytest

from farm.paths import data_dir

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(Steps C)
add_library(base SHARED base.c)
add_library(user SHARED user.c)
target_link_libraries(user base)
add_library(apart STATIC user.c)
"""
PACKAGE = {"name": "steps", "version": "1", "build": "cmake -GNinja -S. -Bbuild"}
PACKAGE |= {key: [] for key in ("features", "requires_features", "check", "families")}


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for name in ("base", "user"):
        (tmp_path / f"{name}.c").write_text(f"int {name};")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(data_dir("docker") / "steps")
    monkeypatch.setenv("CCACHE_STATSLOG", str(tmp_path / "ccache.log"))
    for name in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"):  # A Compiler sets them.
        monkeypatch.setenv(name, "1")
    journal = import_module("journal").Journal(tmp_path / "log")
    with journal.file:
        yield import_module("compiler").Compiler(journal, dict(PACKAGE), jobs=1)


def test_a_cmake_package_that_was_built_while_it_answered_is_not_built_again(compiler):
    compiler.package["build"] += "; mkdir -p dist; echo built >>dist/steps-1-any.whl"
    compiler.require("compiling", ["sh", "-ec", compiler.package["build"]])
    compiler.is_built = True  # As extension.further_requirements leaves it.
    assert compiler.watcher.ninja_folder
    assert compiler.compile_wheel().read_text() == "built\n"


def test_a_check_does_not_count_what_an_earlier_run_linked(compiler, tmp_path):
    def check(name):
        (out := tmp_path / name).mkdir()
        tree = import_module("configured").Configured(compiler, tmp_path / "build", keep_going=True)
        import_module("check").check(tree, out)
        report = json.loads((out / "check.json").read_text())
        return {each["name"]: each["linked"] for each in report["targets"]}, list(report["broken"])

    compiler.configure()
    assert check("first") == ({"apart": True, "base": True, "user": True}, [])
    (tmp_path / "base.c").write_text("int base = undeclared_name;")
    assert check("second") == ({"apart": True, "user": False}, ["base"])
