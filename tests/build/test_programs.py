"""CMake projects against a libtorch, through the real engine."""

import json
import shutil
import subprocess

import pytest
from backports import tarfile
from elftools.elf.elffile import ELFFile

from tests.build.conftest import Workshop
from tests.release.tools import ROOT
from tests.support.published import published_wheel

NO_ENGINE = {"DOCKER_HOST": "unix:///nowhere"}
NODE = """\
project(node VERSION 1.2 LANGUAGES C)
find_library(TORCH torch REQUIRED)
add_library(helper SHARED helper.c)
target_link_libraries(helper PRIVATE ${TORCH})
add_executable(node main.c)
target_link_libraries(node PRIVATE helper)
set_target_properties(helper PROPERTIES VERSION 3)
set_target_properties(node PROPERTIES INSTALL_RPATH "${CMAKE_BINARY_DIR}")
install(TARGETS helper DESTINATION lib/node/private)
install(TARGETS node DESTINATION lib/node)
"""
HELPER = "int signed_answer(void); int help(void) { return signed_answer(); }"
MAIN = '#include <stdio.h>\nint help(void); int main(void) { printf("%d", help()); }'


@pytest.fixture
def workshop(built, tmp_path):
    """With the miniature's build in its store."""
    workshop = Workshop(tmp_path)
    shutil.copytree(built.store / "builds", workshop.store / "builds")
    return workshop


def project(folder, lists, **sources):
    folder.mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.16)\n{lists}\n")
    for name, text in sources.items():
        (folder / f"{name}.c").write_text(text + "\n")


def declare(farm, **entry):
    devices = {"rover": {"target": "debian", **entry}}
    (farm.folder / "inventory.yaml").write_text(json.dumps({"devices": devices}))


def stored(farm):
    return sorted(farm.store.glob("compiled/*/*/*.tar.gz"))


def release(farm, archive):
    """Unpacks as a board does."""
    (libtorch,) = farm.store.glob("builds/*/libtorch-*.tar.gz")
    for packed, folder in ((libtorch, "release"), (archive, "release/programs")):
        with tarfile.open(packed) as tar:
            tar.extractall(farm.folder / folder, filter="data")
    return farm.folder / "release"


def run_paths(binary):
    with binary.open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags()
        return {tag["d_tag"]: getattr(tag, "rpath", "") for tag in tags if "PATH" in tag["d_tag"]}


def run_on_debian(farm, release, *command):
    """In the bare base image, which has no apt package of the builder's."""
    base = json.loads(next(farm.store.glob("builds/*/manifest.json")).read_text())
    options = ["--rm", "--network=none", "--platform=linux/arm64", f"--volume={release}:/moved"]
    image = base["base_image_digest"]
    done = subprocess.run(["docker", "run", *options, image, *command], capture_output=True)
    return (done.stdout + done.stderr).decode()


def test_a_program_is_built_once_and_finds_its_libraries_anywhere(built, workshop):
    project(workshop.folder / "my-node", NODE, helper=HELPER, main=MAIN)
    declare(workshop, build=built.manifest["id"][:6], programs=["my-node"])

    assert "Programs: my_node 1.2." in workshop("build", "--all").out
    (archive,) = stored(workshop)
    assert archive.name == "my_node-1.2-linux_aarch64.tar.gz"
    root = release(workshop, archive)
    assert run_paths(root / "programs/lib/node/node") == {
        "DT_RPATH": "$ORIGIN/../../../libtorch/lib:$ORIGIN/private:$ORIGIN/.."
    }
    assert run_on_debian(workshop, root, "/moved/programs/lib/node/node") == "42"
    for flags in (["--all"], ["--host=rover", f"--build={built.manifest['id']}"]):
        assert "my_node 1.2" in workshop("build", *flags, env=NO_ENGINE).out


@pytest.mark.full
def test_the_same_project_gives_the_same_bytes(built, workshop):
    project(workshop.folder / "node", NODE, helper=HELPER, main=MAIN)
    declare(workshop, build=built.manifest["id"], programs=["node"])
    assert workshop("build", "--all").code == 0
    first = stored(workshop)[0].read_bytes()

    assert workshop("build", "--all", "--rebuild").code == 0
    assert workshop.cache_results() == {"hits": 2, "misses": 0}
    shutil.rmtree(workshop.cache / "compiler")
    assert workshop("build", "--all", "--rebuild").code == 0
    assert workshop.cache_results() == {"hits": 0, "misses": 2}
    assert [archive.read_bytes() for archive in stored(workshop)] == [first]


@pytest.mark.full
def test_apt_libraries_are_carried_and_switches_reach_cmake(built, workshop):
    lists = """project(reader C)
        add_executable(reader main.c)
        target_compile_definitions(reader PRIVATE WORD="${WORD}")
        target_link_libraries(reader PRIVATE yaml)
        add_executable(alone plain.c)
        target_link_options(alone PRIVATE -static)
        install(TARGETS reader alone)"""
    main = '#include <yaml.h>\nint main(void) { printf(WORD " %.1s", yaml_get_version_string()); }'
    project(workshop.folder / "reader", lists, main=main, plain="int main(void) {}")
    declare(workshop, build=built.manifest["id"], programs=["reader"])
    (failure,) = workshop("build", "--all", "--json").json["failures"]
    assert "set: {reader:APT_PACKAGES: 'libyaml-dev'}" in failure["error"]["fix"]

    switches = {"reader:APT_PACKAGES": "libyaml-dev", "reader:CMAKE_ARGS": "-DWORD='a b'"}
    declare(workshop, build=built.manifest["id"], programs=["reader"], set=switches)
    assert workshop("build", "--all").code == 0
    (archive,) = stored(workshop)
    assert archive.name == "reader-0-linux_aarch64.tar.gz"
    root = release(workshop, archive)
    assert run_on_debian(workshop, root, "/moved/programs/bin/reader") == "a b 0"


@pytest.mark.full
@pytest.mark.parametrize(
    ("lists", "code", "said"),
    [
        (NODE.replace("install(TARGETS helper", "# "), "audit-failed", "libhelper.so.3"),
        ("project(node NONE)\nif(NO)\ninstall(FILES main.c DESTINATION .)\nendif()", "build-failed",
         "node installs nothing"),
        ("project(node NONE)\ninstall(FILES main.c DESTINATION /etc)", "build-failed",
         "node installs /etc/main.c"),
    ],
    ids=["own library", "nothing", "absolute"],
)  # fmt: skip
def test_a_program_that_cannot_work_is_not_stored(built, workshop, lists, code, said):
    project(workshop.folder / "node", lists, helper=HELPER, main=MAIN)
    declare(workshop, build=built.manifest["id"], programs=["node"])
    (failure,) = workshop("build", "--all", "--json").json["failures"]
    assert (failure["error"]["code"], stored(workshop)) == (code, [])
    assert said in failure["error"]["message"]


@pytest.mark.full
def test_a_wrong_apt_package_shows_before_torch_is_compiled(tmp_path):
    workshop = Workshop(tmp_path)
    project(tmp_path / "node", NODE)
    switches = {"node:APT_PACKAGES": "libnowhere-dev"}
    declare(workshop, source="project", programs=["node"], set=switches)
    (failure,) = workshop("build", "--all", "--json", "--mode=cross").json["failures"]
    assert "libnowhere-dev" in failure["error"]["message"]
    assert workshop.stored() == []


@pytest.mark.full
def test_a_published_wheel_needs_no_toolchain_and_the_example_builds_for_it(farm):
    wheel = published_wheel("torch==2.7.1", "3.13", "aarch64")
    declare(farm, torch_wheel=str(wheel))
    made = farm("build", "--all", "--json")
    (manifest,) = made.json["builds"]
    assert "toolchain" not in made.err
    assert manifest["features"]["USE_MKLDNN"] is True
    assert [each["name"] for each in manifest["artifacts"]] == ["torch", "libtorch"]

    declare(farm, torch_wheel=str(wheel), programs=[str(ROOT / "examples/fleet/planner")])
    assert "Programs: planner 1.0.0." in farm("build", "--all").out
    root = release(farm, *stored(farm))
    assert "FARM_FILES is not set" in run_on_debian(farm, root, "/moved/programs/bin/planner")
