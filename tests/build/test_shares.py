"""One build in shares: by `--shard`, and by one command over several builders."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.build.conftest import Workshop
from tests.build.test_builds import library
from tests.build.test_elsewhere import children
from tests.support.miniature import CATALOG, add_kernels
from tests.support.sshd import Sshd, free_port, write_inventory

KERNELS = 30
OBJECTS = KERNELS + 2
SLOW_KERNEL = "#include <map>\n#include <sstream>\nint NAME(std::map<int, int> m) { return m[1]; }"
BOTH = ("--builder=default", "--on=bench")


def another(workshop, name):
    """Another machine's `farm`: the same source, and a compiler cache and store of its own."""
    (workshop.folder / name).mkdir()
    other = Workshop(workshop.folder / name)
    other.command = workshop.command
    return other


@pytest.fixture(scope="module")
def second_engine(second_engine, tmp_path_factory):
    """With its image made. Otherwise the first engine would do all the work meanwhile."""
    workshop = Workshop(tmp_path_factory.mktemp("image"))
    assert workshop.build("--shard=1/2", env={"DOCKER_HOST": second_engine}).code == 0
    return second_engine


@contextmanager
def bench(farm, address):
    """A board of the inventory, whose Docker is the engine at that address."""
    with Sshd(farm.folder / "sshd", env={"DOCKER_HOST": address}) as board:
        write_inventory(farm.folder / "inventory.yaml", board.device("bench"))
        yield


def wait_for_shares(workshop, run, builders):
    """Until that many builders have each brought a share home."""
    records = "compiler/*/runs/*/*._share-*.json"
    while len({path.name.partition(".")[0] for path in workshop.cache.glob(records)}) < builders:
        assert run.poll() is None, run.stderr.read()
        time.sleep(0.1)


def builders_of(manifest):
    return {each["name"]: each for each in manifest["usage"]["builders"]}


@pytest.mark.parametrize(
    "options",
    [
        *(
            ["--shard", text]
            for text in ("0/4", "5/4", "2", "", "1/257", "-1/4", "1/" + "9" * 5000)
        ),
        ["--shard=1/2", "--check"],
        ["--shard=1/2", "--costs=absent.json"],
        ["--shard=1/2", f"--costs={__file__}"],
        ["--shard=1/2", "--builder=one", "--builder=two"],
    ],
    ids=lambda options: " ".join(options)[:30],
)
def test_a_share_that_makes_no_sense_is_refused_at_once(farm, options):
    outcome = farm("build", "--target=debian", *options, "--json")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "usage")


def test_a_stored_torch_needs_no_share(built, tmp_path):
    share = built.build("--shard= 2 / 3", env={"DOCKER_HOST": "unix:///nowhere"}).json
    assert (share["id"], share["shard"], share["objects"]) == (built.manifest["id"], "2/3", 0)
    board = {"address": "127.0.0.1", "target": "debian", "source": str(built.checkout)}
    (inventory := tmp_path / "boards.yaml").write_text(json.dumps({"devices": {"a": board}}))
    boards = built("build", f"--inventory={inventory}", "--host=a", "--shard=2/3", "--json")
    assert boards.json == {"shares": [share | {"hosts": ["a"]}], "failures": []}


def test_two_builders_compile_every_object_and_a_lost_one_costs_only_time(workshop):
    add_kernels(workshop.checkout, KERNELS)
    with Sshd(workshop.folder / "sshd") as board:
        off = board.device("off").model_copy(update={"port": free_port()})
        write_inventory(workshop.folder / "inventory.yaml", off)
        outcome = workshop.build("--on=off", "--on=local", "--builder=default")
    builders = builders_of(outcome.json)
    assert outcome.err.count("off is left out") == 1
    assert (bool(builders["off"]["left_out"]), builders["off"]["shares"]) == (True, 0)
    assert builders["default"]["shares"] + builders["local"]["shares"] == 24
    assert [each["linked"] for each in builders.values()].count(True) == 1
    last = outcome.json["last_run"]
    assert (last["cache_hits"], last["cache_misses"]) == (OBJECTS, 0)
    shown = [int(percent) for percent in re.findall(r": (\d+)%", outcome.err)]
    assert shown == sorted(shown) != []


@pytest.mark.full
def test_shares_from_other_machines_leave_only_the_link_even_after_a_header_changes(workshop):
    add_kernels(workshop.checkout, KERNELS)
    machines = [another(workshop, name) for name in ("first", "second")]
    archive, header = workshop.folder / "cache.tar", "third_party/library/answer.h"
    for night in ("one", "two"):  # On the second, each cache has an older manifest of every file.
        with (workshop.checkout / header).open("a") as file:
            file.write(f"extern int {night};\n")
        machines.reverse()
        shares = [each.build(f"--shard={n}/2").json for n, each in enumerate(machines, start=1)]
        assert sum(share["objects"] for share in shares) == OBJECTS
        assert shares[0]["fingerprint"] == shares[1]["fingerprint"]
        for machine in machines:
            assert machine.stored() == []
            machine("cache", "export", archive)
            workshop("cache", "import", archive)
        joined = workshop.build().json
        assert (joined["id"], joined["last_run"]["cache_misses"]) == (shares[0]["id"], 0)
    assert library(joined) == library(another(workshop, "lone").build().json)


@pytest.mark.full
def test_measured_times_decide_the_cut(workshop):
    add_kernels(workshop.checkout, KERNELS)
    slow = '#include <regex>\nstd::regex slow("a");\n'  # Small, and dearer than all the others.
    (workshop.checkout / "cpp/7.cpp").write_text(slow.ljust(200))
    assert workshop.build("--shard=1/1").code == 0
    costs = workshop.cache / "compiler/debian-13/costs.json"
    assert workshop.build("--shard=1/4", f"--costs={costs}").json["objects"] == 1
    assert workshop.build("--shard=1/4").json["objects"] == OBJECTS // 4


@pytest.mark.full
def test_a_cross_builder_and_one_with_the_images_own_compilers_share_their_objects(workshop):
    add_kernels(workshop.checkout, 2, text=SLOW_KERNEL)
    assert workshop.build("--shard=1/1", "--mode=cross").json["objects"] == 4
    joined = workshop.build("--mode=emulated")
    assert (joined.json["last_run"]["cache_misses"], "cannot share" in joined.err) == (0, False)
    assert not list(workshop.store.glob("shares/*"))


def differ_between_builders(workshop):
    """A generated header that every file reads, and that is never the same twice."""
    with (workshop.checkout / "CMakeLists.txt").open("a") as file:
        file.write('string(RANDOM word)\nset(WORD ${word} CACHE STRING "")\n')
        file.write('file(CONFIGURE OUTPUT odd.h CONTENT "// ${WORD}")\n')
        file.write("target_compile_options(torch PRIVATE -include ${CMAKE_BINARY_DIR}/odd.h)\n")


@pytest.mark.full
def test_a_link_says_early_that_the_shares_are_of_no_use_to_it(workshop):
    differ_between_builders(workshop)
    assert another(workshop, "first").build("--shard=1/2", f"--store={workshop.store}").code == 0
    said = workshop.build().err
    difference = "differs from the builder of share 1/2 in /build/src/build/odd.h."
    assert said.index(difference) < said.index("compiling torch")


@pytest.mark.full
def test_a_builder_that_differs_waits_until_the_other_is_lost(workshop, second_engine):
    add_kernels(workshop.checkout, KERNELS, text=SLOW_KERNEL)
    differ_between_builders(workshop)
    with (
        Sshd(workshop.folder / "a", env={"DOCKER_HOST": second_engine}) as a,
        Sshd(workshop.folder / "b", env={"DOCKER_HOST": os.environ.get("DOCKER_HOST", "")}) as b,
    ):
        write_inventory(workshop.folder / "inventory.yaml", a.device("a"), b.device("b"))
        run = workshop.start_build("--on=a", "--on=b")
        warning = next(line for line in run.stderr if "is left out" in line)
        odd, first = re.search(
            r"(.) is left out. It differs from (.) in \S+/odd.h", warning
        ).groups()
        wait_for_shares(workshop, run, builders=1)
        port = str({"a": a, "b": b}[first].port)
        (tunnel,) = (line for line in children(run.pid) if " ssh " in line and port in line)
        os.kill(int(tunnel.split()[0]), signal.SIGKILL)
        manifest = json.loads(run.communicate()[0])
    taker = builders_of(manifest)[odd]
    assert (taker["shares"], taker["linked"], taker["left_out"]) == (16, True, None)
    assert manifest["last_run"]["cache_misses"] == 0


@pytest.mark.full
def test_a_compile_error_stops_every_builder_and_is_shown_once(workshop, second_engine):
    add_kernels(workshop.checkout, KERNELS, text=SLOW_KERNEL)
    with (workshop.checkout / "cpp/11.cpp").open("a") as file:
        file.write("int broken = undeclared_name;\n")
    with bench(workshop, second_engine):
        outcome = workshop.build(*BOTH)
    assert (outcome.code, outcome.json["error"]["code"]) == (3, "build-failed")
    assert (outcome.err.count("was not declared"), "left out" in outcome.err) == (1, False)


@pytest.mark.full
@pytest.mark.parametrize("words", ["No space left on device", "virtual memory exhausted"])
def test_a_builder_without_room_is_left_out(workshop, second_engine, words):
    """A launcher fails with these words on the builder whose cache has the file `odd`."""
    add_kernels(workshop.checkout, KERNELS, text=SLOW_KERNEL)
    script = f'case "$*" in *cpp/*) if [ -e /cache/odd ]; then echo "{words}"; exit 1; fi; esac'
    (workshop.checkout / "launch").write_text(f'{script}\nexec /opt/farm/launch-compiler "$@"\n')
    with (workshop.checkout / "CMakeLists.txt").open("a") as file:
        launcher = '"sh;${CMAKE_SOURCE_DIR}/launch"'
        file.write(f"set_target_properties(torch PROPERTIES CXX_COMPILER_LAUNCHER {launcher})\n")
    (lab := workshop.folder / "lab").mkdir()
    rule = "{when: {compiles: torch}, packages: {torch: {prepare: [touch /cache/odd]}}}"
    (lab / "debian-13.yaml").write_text(f"rules: [{rule}]")
    with bench(workshop, second_engine):
        marking = (f"--catalog={CATALOG}", f"--catalog={lab}", "--check")
        workshop.build("--on=bench", *marking)
        outcome = workshop.build(*BOTH)
    assert outcome.json["last_run"]["cache_misses"] == 0
    assert builders_of(outcome.json)["bench"]["left_out"]


@pytest.mark.full
def test_ctrl_c_stops_every_builder_and_the_same_command_goes_on(workshop, second_engine):
    add_kernels(workshop.checkout, KERNELS, text=SLOW_KERNEL)
    with bench(workshop, second_engine):
        run = workshop.start_build(*BOTH, start_new_session=True)
        wait_for_shares(workshop, run, builders=2)
        os.killpg(run.pid, signal.SIGINT)
        _, said = run.communicate()
        assert (run.returncode, "left out" in said, workshop.stored()) == (130, False, [])
        assert subprocess.run(["pgrep", "--full", f"buildx.*{workshop.folder}"]).returncode == 1
        resumed = workshop.build(*BOTH).json
    # Both runs began with these two shares, which have two objects each.
    first_shares = list(workshop.cache.glob("compiler/*/runs/*/*._share-[12].json"))
    compiled = sum(json.loads(path.read_text())["cache_misses"] for path in first_shares)
    assert (len(first_shares), compiled <= 4, resumed["last_run"]["cache_misses"]) == (4, True, 0)
