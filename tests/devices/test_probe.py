import platform
import re
import subprocess
import sys

import pytest

from farm.catalog import Catalog
from farm.devices.identity import actual_target, differences
from farm.devices.probe import exported_symbols, probe
from farm.devices.ssh import connect
from farm.model.board import Device
from farm.onboard.probe import has_gpu, jetson_facts
from tests.support.sshd import Sshd, free_port, write_inventory
from tests.validate.samples import facts_of

ORIN_NX = ("nvidia,p3768-0000+p3767-0000", "nvidia,p3767-0000", "nvidia,tegra234")


def output(*command):
    return subprocess.check_output(command, text=True)


def test_facts_agree_with_the_machines_own_tools(sshd):
    with connect(sshd.device()) as shell:
        facts = probe(shell)
    libstdcxx = output("g++", "-print-file-name=libstdc++.so.6").strip()
    minors = re.findall(r"Name: GLIBCXX_3\.4\.(\d+)", output("readelf", "-V", libstdcxx))
    assert facts.machine == platform.machine()
    assert facts.glibc == output("getconf", "GNU_LIBC_VERSION").split()[1]
    assert facts.glibcxx == f"3.4.{max(map(int, minors))}"
    assert facts.compiler == "g++ " + output("g++", "-dumpfullversion").strip()
    assert facts.system_python == "{}.{}".format(*sys.version_info)
    assert "libc.so.6" in facts.libraries
    assert not list(sshd.home.iterdir())


def test_libraries_are_found_as_the_loader_finds_them(tmp_path, dot_ssh):
    empty, lib = tmp_path / "placeholders", tmp_path / "lib"
    empty.mkdir()
    lib.mkdir()
    (empty / "libcudart.so.11.0").touch()
    (lib / "versions").write_text("libcudart.so.11.0 { global: cuda*; local: *; };")
    for file, soname in (
        ("libcudart.so.11.4.298", "libcudart.so.11.0"),
        ("libcudnn.so.8.6.0", "libcudnn.so.8"),
        ("libopenblasp-r0.3.8.so", "libopenblas.so.0"),
    ):
        command = ["gcc", "-shared", "-xc", "-", "-o", file, "-Wl,--version-script=versions"]
        subprocess.run(command, input=b"void cudaMalloc(){} void hidden(){}", cwd=lib, check=True)
        (lib / soname).symlink_to(file)
    with (
        Sshd(tmp_path / "board", env={"LD_LIBRARY_PATH": f"{empty}:{lib}"}) as sshd,
        connect(sshd.device()) as shell,
    ):
        facts = probe(shell)
        found = exported_symbols(shell, ["libcudart.so.11.0", "libstdc++.so.6", "libabsent.so"])
    assert (facts.cuda, facts.cudnn, facts.blas) == ("11.4", "8.6", "OpenBLAS 0.3.8")
    assert set(found) == {"libcudart.so.11.0", "libstdc++.so.6"}
    assert "cudaMalloc@libcudart.so.11.0" in found["libcudart.so.11.0"]
    assert "hidden" not in found["libcudart.so.11.0"]
    libstdcxx = output("g++", "-print-file-name=libstdc++.so.6").strip()
    listed = [
        line.split()[1:] for line in output("nm", "-D", "--defined-only", libstdcxx).splitlines()
    ]
    expected = {name.replace("@@", "@") for kind, name in listed if kind != "A"}
    assert expected <= found["libstdc++.so.6"]
    assert len(found["libstdc++.so.6"]) == len(listed)


@pytest.mark.parametrize(
    "version_file",
    [
        {"etc/nv_tegra_release": "# R35 (release), REVISION: 4.1, GCID: 1, BOARD: t186ref\n"},
        {
            "var/lib/dpkg/status": "Package: a\nVersion: 1\n\n"
            "Package: nvidia-l4t-core\nPriority: standard\nVersion: 35.4.1-20230801124926\n"
        },
    ],
)
def test_a_jetsons_files(tmp_path, version_file):
    files = {
        **version_file,
        "proc/device-tree/model": "A Carrier Board\0",
        "proc/device-tree/compatible": "".join(f"{entry}\0" for entry in ORIN_NX),
        "etc/nvpmodel.conf": "# < POWER_MODEL ID=2 NAME=mode_name >\n"
        "< POWER_MODEL ID=0 NAME=MAXN >\n"
        "<POWER_MODEL ID=2 NAME=15W >\n< PM_CONFIG DEFAULT=0 >\n",
        "var/lib/nvpmodel/status": "pmode:0002 fmode:quiet",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert jetson_facts(tmp_path) == {
        "model": "A Carrier Board",
        "compatible": list(ORIN_NX),
        "l4t": "35.4.1",
        "gpu": True,
        "capability": "8.7",
        "power_mode": "15W",
    }
    (tmp_path / "var/lib/nvpmodel/status").unlink()
    assert jetson_facts(tmp_path)["power_mode"] == "MAXN"


@pytest.fixture(scope="module")
def catalog():
    return Catalog.load()


@pytest.mark.parametrize(
    ("entry", "board", "expected"),
    [
        ({}, {}, None),
        ({"target": "orin", "jetpack": "5"}, {}, None),
        ({"jetpack": "35.4.1"}, {}, None),
        ({"target": "agx-orin"}, {}, "says agx-orin, but it is orin-nx"),
        ({"jetpack": "5.1.1"}, {}, "says JetPack 5.1.1, but it runs JetPack 5.1.2 (L4T 35.4.1)"),
        ({}, {"l4t": "35.9.9"}, "but it runs L4T 35.9.9"),
        ({"python": "3.10"}, {}, "no Python 3.10, only 3.8"),
        ({}, {"cuda": None}, "no CUDA, not 11.4"),
    ],
)
def test_differences_from_the_inventory(catalog, entry, board, expected):
    device = Device(name="b", address="b", **{"target": "orin-nx", "jetpack": "5.1.2", **entry})
    usual = {"compatible": ORIN_NX, "l4t": "35.4.1", "cuda": "11.4", "gpu": True}
    found = differences(catalog, device, facts_of(**{**usual, **board}))
    assert [expected in each for each in found] == ([True] if expected else [])


def test_a_reflashed_board_is_taken_for_what_it_is(catalog):
    device = Device(name="b", address="b", target="orin-nx", jetpack="5.1.2")
    target = actual_target(catalog, device, facts_of(compatible=ORIN_NX, l4t="36.3.0"))
    assert (target.jetpack, target.cuda) == ("6.0", "12.2")


def test_probing_exits_0_for_a_difference_and_4_for_a_dead_board(farm, sshd):
    devices = sshd.device(target="orin-nx", gpu=True), sshd.device("dead", port=free_port())
    write_inventory(farm.folder / "inventory.yaml", *devices)
    differing = farm("devices", "--probe", "--host", "board")
    assert differing.code == 0
    assert "It shows no GPU" in differing.out
    both = farm("devices", "--probe", "--json")
    board, dead = both.json["devices"]
    assert (both.code, board["error"], dead["error"]["code"]) == (4, None, "unreachable")
    assert board["facts"]["machine"] == platform.machine()


def test_the_probe_says_what_to_write_for_an_entry_with_no_target(farm, sshd):
    device = sshd.device(target=None, jetpack="5.1.2", gpu=has_gpu())
    write_inventory(farm.folder / "inventory.yaml", device)
    probed = farm("devices", "--probe")
    assert probed.code == 0
    assert "Its entry has no target. Write `target: debian`, `jetpack: none`." in probed.out
    listed = farm("devices")
    assert listed.code == 2
    assert "farm devices --probe --host board" in listed.err


def test_a_jetson_with_no_target_is_told_its_module_and_jetpack(catalog, tmp_path):
    device = Device(name="b", address="b", gpu=False, inventory=tmp_path)
    (said,) = differences(catalog, device, facts_of(compatible=ORIN_NX, l4t="35.4.1", gpu=True))
    assert said.endswith("Write `target: orin-nx`, `jetpack: 5.1.2`, `gpu: true`.")
