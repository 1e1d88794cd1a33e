"""The choice of a sample, on graphs that the real CMake writes."""

from importlib import import_module

import pytest

from farm.paths import data_dir
from tests.release.tools import run

# As in PyTorch 1.10, where nvcc is a custom command that waits for the CPU library.
PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(Sampled CXX)
file(GLOB many many/*.cpp)
add_library(cpu SHARED ${many})
add_custom_command(OUTPUT ops.h COMMAND touch ops.h)
add_custom_target(headers DEPENDS ops.h)
add_dependencies(cpu headers)
set(object CMakeFiles/gpu.dir/kernel.cu.o)
add_custom_command(OUTPUT ${object} COMMAND cp ops.h ${object} DEPENDS kernel.cu)
add_library(gpu SHARED "with space.cpp" ${object})
target_link_libraries(gpu cpu)
add_custom_target(stubs ALL COMMAND false DEPENDS gpu)
add_library(bindings STATIC "with space.cpp")
add_dependencies(bindings stubs)
add_library(unneeded STATIC EXCLUDE_FROM_ALL "with space.cpp")
"""


@pytest.fixture
def sample_of(tmp_path, monkeypatch):
    (tmp_path / "many").mkdir()
    for size in range(130):
        (tmp_path / f"many/{'flash' if size > 99 else 'op'}{size}.cpp").write_text("\n" * size)
    for name in ("kernel.cu", "with space.cpp"):
        (tmp_path / name).touch()
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-GNinja", "-S.", "-Bbuild", cwd=tmp_path)
    monkeypatch.syspath_prepend(data_dir("docker") / "steps")
    graph = import_module("graph").Graph(tmp_path / "build")
    return lambda always=(), families=(): import_module("sample").Sample(graph, always, families)


def test_no_object_waits_for_a_whole_library(sample_of, tmp_path):
    sample, build = sample_of(), tmp_path / "build"
    (build / "sample.ninja").write_text(sample.manifest(sample.choose()))
    run("ninja", "-f", "sample.ninja", cwd=build)

    assert not list(build.glob("CMakeFiles/bindings.dir/*.o"))  # It may need what `stubs` writes.
    made = {path.name for path in build.rglob("*.o")}
    assert made == {"op0.cpp.o", "kernel.cu.o", "with_space.cpp.o"}
    assert [step.target for step in sample.late] == ["stubs"]
    assert "op0.cpp.o" not in run("ninja", "-n", cwd=build)


def test_the_catalog_adds_families_and_names_objects(sample_of):
    chosen = sample_of(always=[r"/op[78]\."], families=["/flash"]).choose()
    names = {step.name.rpartition("/")[2] for step in chosen if step.target == "cpu"}
    assert names == {"op7.cpp.o", "op8.cpp.o", "flash100.cpp.o"}
    assert "libcpu.so" in map(str, sample_of(always=[r"libcpu\.so$"]).choose())


def test_shares_hold_each_object_once_cost_the_same_and_wait_for_no_library(sample_of, tmp_path):
    (tmp_path / "many/op5.cpp").write_text("\n" * 1_000_000)
    sample, shares, build = sample_of(), import_module("shares"), tmp_path / "build"
    cut = shares.cut(sample, {}, 4)
    assert sorted(str(step) for share in cut for step in share) == list(map(str, sample.possible))
    costs = [sum(import_module("costs").estimate(sample, step) for step in share) for share in cut]
    assert max(costs) < 1.05 * min(costs)
    assert len(cut[0]) < len(cut[3]) - 5  # It has the large file.
    measured = {"CMakeFiles/cpu.dir/many/op9.cpp.o": 10**6}
    assert list(map(str, shares.cut(sample, measured, 4)[0])) == list(measured)

    (build / "share.ninja").write_text(sample.manifest(cut[1]))
    assert "Linking" not in run("ninja", "-n", "-f", "share.ninja", cwd=build)
