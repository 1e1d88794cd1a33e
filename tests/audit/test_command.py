import platform
import subprocess
import sys
import zipfile

import pytest

from tests.audit.making import library, torch_files, wheel
from tests.support.published import published_wheel
from tests.support.sshd import Sshd, write_inventory

XAVIER = ("--target", "xavier", "--jetpack", "5.1.2")


def test_a_wheel_that_fits(farm, tmp_path):
    done = farm("audit", wheel(tmp_path, torch_files()), *XAVIER)
    assert done.code == 0
    assert done.out.splitlines() == [
        "torch 2.1.0: aarch64, Python 3.8, CUDA 11.4, sm_72 sm_87",
        "",
        "No errors for xavier, JetPack 5.1.2, Python 3.8.",
    ]


def test_errors_as_json(farm, tmp_path):
    done = farm("audit", wheel(tmp_path, torch_files(code=["sm_87"])), *XAVIER, "--json")
    assert (done.code, done.json["ok"]) == (1, False)
    (finding,) = done.json["findings"]
    assert (finding["code"], finding["severity"]) == ("cuda-arch-missing", "error")
    assert "farm build --target xavier --jetpack 5.1.2" in finding["fix"]
    assert done.json["artifact"]["cuda_archs"] == ["8.7"]


def test_a_sibling_is_read_and_names_stay_text(farm, tmp_path):
    torch = wheel(tmp_path, torch_files())
    files = {"x/\x1b[2J[bold].so": library(needs=["libtorch_python.so"])}
    done = farm("audit", wheel(tmp_path, files, "x"), *XAVIER, "--with", torch)
    assert done.code == 1
    assert "needed by x/\\x1b[2J[bold].so" in done.out


def test_a_web_page_is_refused(farm, tmp_path):
    (tmp_path / "torch.whl").write_text("<html>Sign in</html>")
    done = farm("audit", "torch.whl", *XAVIER, "--json")
    assert (done.code, done.json["error"]["code"]) == (2, "not-an-artifact")


@pytest.mark.parametrize(
    "flags", [(), ("--target", "orin", "--host", "local"), ("--host", "local", "--jetpack", "6")]
)
def test_one_destination_is_needed(farm, flags):
    done = farm("audit", "torch.whl", *flags, "--json")
    assert (done.code, done.json["error"]["code"]) == (2, "usage")


def test_a_board_is_asked_over_ssh_what_its_libraries_export(farm, tmp_path):
    needs = ["libc.so.6:malloc", "libc.so.6:not_in_any_libc", "libabsent.so.1"]
    files = {
        "x/a.so": library(needs=needs[:2], machine=platform.machine()),
        "x/b.so": library(needs=needs[2:], machine=platform.machine()),
    }
    path = wheel(tmp_path, files, "x", tag=f"py3-none-linux_{platform.machine()}")
    with Sshd(tmp_path / "sshd") as board:
        write_inventory(tmp_path / "inventory.yaml", board.device())
        done = farm("audit", path, "--host", "board", "--json")
    assert [(each["code"], each["evidence"]) for each in done.json["findings"]] == [
        ("missing-library", ["needed by x/b.so"]),
        ("missing-symbol", ["x/a.so needs not_in_any_libc"]),
    ]
    assert farm("audit", path, "--host", "board").code == 4


def test_predicts_a_symbol_that_an_older_cuda_runtime_of_the_same_soname_lacks(farm, tmp_path):
    """The real runtimes, a real probe of this machine, and the real loader as the judge."""
    for version in ("11.8.89", "11.7.99"):
        runtime = published_wheel(
            f"nvidia-cuda-runtime-cu11=={version}", "3.10", platform.machine()
        )
        with zipfile.ZipFile(runtime) as packed:
            (tmp_path / version).mkdir()
            data = packed.read("nvidia/cuda_runtime/lib/libcudart.so.11.0")
            (tmp_path / version / "libcudart.so.11.0").write_bytes(data)
    libtorch = tmp_path / "libtorch"
    libtorch.mkdir()
    source = """int cudaFree(), cudaLaunchKernelExC();
                int launch() { return cudaFree() + cudaLaunchKernelExC(); }"""
    link = ["gcc", "-shared", "-fPIC", "-o", "libtorch/libtorch_cuda.so", "-xc", "-", "-xnone"]
    link += ["11.8.89/libcudart.so.11.0"]
    subprocess.run(link, input=source, text=True, cwd=tmp_path, check=True)

    def predicted_and_real(version):
        env = {"LD_LIBRARY_PATH": str(tmp_path / version)}
        findings = farm("audit", libtorch, "--host", "local", "--json", env=env).json["findings"]
        load = [sys.executable, "-c", "import ctypes; ctypes.CDLL('./libtorch_cuda.so')"]
        loaded = subprocess.run(load, env=env, cwd=libtorch, capture_output=True, text=True)
        return [each for each in findings if each["code"].startswith("missing")], loaded.stderr

    assert predicted_and_real("11.8.89") == ([], "")
    (finding,), complaint = predicted_and_real("11.7.99")
    assert finding["code"] == "missing-symbol"
    assert finding["evidence"] == ["libtorch_cuda.so needs cudaLaunchKernelExC"]
    assert "libcudart.so.11.0" in finding["message"]
    assert "undefined symbol: cudaLaunchKernelExC" in complaint
