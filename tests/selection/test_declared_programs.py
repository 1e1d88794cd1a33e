"""What is known of a board's programs without an engine."""

import json
from dataclasses import replace

import pytest

from farm.audit import audit, read, read_program
from farm.catalog import Catalog
from farm.environment.programs import archives, declared
from farm.errors import InputError
from farm.model.spec import Spec
from farm.selection.packages import build_switches
from farm.store import Store, programs
from tests.audit.making import fatbin, library, tar
from tests.release.making import ORIN, XAVIER, stored

INSTALLS = "install(TARGETS node)"


def project(folder, text=INSTALLS):
    folder.mkdir(parents=True)
    (folder / "CMakeLists.txt").write_text(text)
    return folder


def keep(farm, build, spec, *names):
    """Stores an archive for each of the Spec's programs, with one file of that name."""
    for program, name in zip(declared(spec), names, strict=True):
        archive = tar(farm.folder / f"{program.name}-0-linux_aarch64.tar.gz", {name: ""})
        programs.add(Store(farm.store), build, program.key(build), archive)


def test_an_archive_is_for_one_source_torch_gpu_and_set_of_switches(farm):
    folder, store = project(farm.folder / "node"), Store(farm.store)
    build, spec = stored(farm, "a", **ORIN), Spec(programs=(folder,))
    keep(farm, build, spec, "bin/node")

    def found(build=build, **changes):
        return archives(store, build, replace(spec, **changes))[folder]

    assert found().name == "node-0-linux_aarch64.tar.gz"
    assert found(switches=(("other:X", "1"), ("USE_MPI", "0"))) == found()
    assert found(switches=(("node:CMAKE_ARGS", "-DX=1"),)) is None
    assert found(stored(farm, "b", **ORIN)) is None
    assert found(build.model_copy(update={"plan": stored(farm, "c", **XAVIER).plan})) is None
    (folder / "main.c").touch()
    assert found() is None
    (folder / "main.c").unlink()
    found().write_text("damaged")
    assert found() is None


def test_two_programs_may_not_install_one_path(farm):
    spec = Spec(programs=(project(farm.folder / "one"), project(farm.folder / "two")))
    build = stored(farm, "a")
    keep(farm, build, spec, "bin/node", "bin/node")
    with pytest.raises(InputError, match=r"one and .*two both install bin/node"):
        archives(Store(farm.store), build, spec)


def test_a_build_without_libtorch_is_refused_only_for_programs(farm):
    build, store = stored(farm, "a", libtorch=False), Store(farm.store)
    assert archives(store, build, Spec()) == {}
    with pytest.raises(InputError, match="Build a has no libtorch archive"):
        archives(store, build, Spec(programs=(project(farm.folder / "node"),)))


@pytest.mark.parametrize(
    ("folders", "said"),
    [
        (["absent"], "is not a folder"),
        (["a"], "has no CMakeLists.txt"),
        (["idle"], "installs nothing"),
        (["a/my-node", "b/My_node"], "are both the program"),
        (["torch"], "cannot be one"),
    ],
)
def test_a_folder_that_is_no_program(tmp_path, folders, said):
    for name in ("a/my-node", "b/My_node", "torch"):
        project(tmp_path / name)
    project(tmp_path / "idle", f"add_executable(node main.c)  # {INSTALLS}")
    with pytest.raises(InputError, match=said):
        declared(Spec(programs=tuple(tmp_path / name for name in folders)))


def test_mistakes_show_before_anything_is_built(farm):
    def refusal(*flags, **entry):
        devices = {"rover": {"target": "debian", **entry}}
        (farm.folder / "inventory.yaml").write_text(json.dumps({"devices": devices}))
        outcome = farm("build", "--all", "--json", *flags, env={"DOCKER_HOST": "unix:///nowhere"})
        return " ".join(outcome.json["error"].values())

    project(farm.folder / "node")
    assert "rover: The program" in refusal(programs=["absent"])
    assert "the key `programs`" in refusal("--with=./node")
    assert "set: {node:X: 1}" in refusal("--set=node:X=1", programs=["node"])
    assert "native-arch" in refusal(programs=["node"], set={"node:CXXFLAGS": "-march=native"})


def test_a_programs_switches_are_not_the_builds(tmp_path):
    switches = (("my-node:X", "1"), ("typo:X", "1"), ("USE_MPI", "0"))
    spec = Spec(programs=(tmp_path / "My_Node",), switches=switches)
    assert list(build_switches(spec, [])) == ["typo:X", "USE_MPI"]
    assert build_switches(spec, ["my-node"]) == dict(switches)


@pytest.mark.parametrize(
    ("path", "made", "codes"),
    [
        ("bin/node", {"needs": ["libtorch_cpu.so:_ZN2at3oneEv"]}, []),
        ("bin/node", {"needs": ["libtorch_cpu.so:_ZN2at3twoEv"]}, ["missing-symbol"]),
        ("lib/node/node", {"needs": ["libyaml-0.so.2"]}, ["missing-library"]),
        ("bin/node", {"needs": ["libtorch_cuda.so"]}, ["missing-library"]),
        ("bin/node", {"needs": ["libc.so.6:new@GLIBC_2.34"]}, ["glibc-too-new"]),
        ("bin/node", {"machine": "x86_64"}, ["wrong-architecture"]),
        ("bin/node", {"gpu": fatbin("sm_72")}, ["cuda-arch-missing"]),
        ("bin/node", {"gpu": fatbin("sm_87"), "needs": ["libcudart.so.11.0"]}, []),
        ("lib/libtorch_cpu.so", {}, ["second-torch"]),
    ],
)
def test_the_audit_reads_executables_too(tmp_path, path, made, codes):
    ours = {"libtorch/lib/libtorch_cpu.so": library(defines=["_ZN2at3oneEv"])}
    libtorch = read(tar(tmp_path / "libtorch.tar.gz", ours))
    firmware = library()[:18] + b"\x28\0" + library()[20:]
    files = {path: library(**made), "share/motor.elf": firmware}
    program = read_program(tar(tmp_path / "node-1-linux_aarch64.tar.gz", files))
    found = audit(program, Catalog.load().target("orin", "5.1.2"), siblings=[libtorch])
    assert [finding.code for finding in found.findings] == codes
