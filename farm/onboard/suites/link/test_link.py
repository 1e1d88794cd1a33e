import re
from pathlib import Path

import pytest

from ..cases import POLICY
from ..faults import Fault
from ..libtorch import Libtorch
from ..passes import InCpp, judge
from ..toolchain import Toolchain, abi_fault, run


@pytest.fixture(scope="module", params=["flags", "find_package"])
def program(request: "pytest.FixtureRequest", toolchain: Toolchain) -> Path:
    if request.param == "flags":
        return toolchain.with_flags("-O0")
    if toolchain.libtorch.has_cuda and request.config.getoption("no_gpu"):
        pytest.skip("find_package(Torch) sets up CUDA, and the board is declared `gpu: false`.")
    return toolchain.with_cmake()


def test_abi_is_as_declared(libtorch: Libtorch) -> None:
    fault = abi_fault(libtorch)
    if fault:
        raise fault


def test_headers_are_complete(toolchain: Toolchain) -> None:
    toolchain.preprocess("#include <torch/script.h>\n#include <torch/torch.h>\n")


def test_all_symbols_resolve(program: Path, libtorch: Libtorch) -> None:
    """Lazy binding hides a missing symbol until the day it is called."""
    # torch opens this one only at the first call of linear algebra on the GPU.
    late = libtorch.lib.glob("libtorch_cuda_linalg.so")
    state = run(program, "kernels", *late, LD_BIND_NOW="1")
    assert re.search(r"^CPU:", state, re.MULTILINE), f"The dispatcher has no CPU kernel:\n{state}"


def test_cuda_kernels_are_registered(
    program: Path, libtorch: Libtorch, pytestconfig: "pytest.Config"
) -> None:
    """This needs no GPU: the kernels register themselves when libtorch_cuda is loaded."""
    if not libtorch.has_cuda:
        if pytestconfig.getoption("no_gpu") or pytestconfig.getoption("gpu_device") == "cpu":
            pytest.skip("This libtorch has no CUDA, and the board is declared `gpu: false`.")
        raise Fault("cpu-only", f"There is no libtorch_cuda.so in {libtorch.lib}.")
    if not re.search(r"^CUDA:", run(program, "kernels"), re.MULTILINE):
        raise Fault(
            "cuda-dropped",
            "The linker dropped libtorch_cuda.so, so aten::empty_strided has no CUDA kernel. "
            "Link it between -Wl,--no-as-needed and -Wl,--as-needed.",
        )


def test_exceptions_cross_the_library_boundary(program: Path) -> None:
    said = run(program, "throw")
    assert re.search(r"caught c10::Error: .*\b2 ?x ?3\b", said), f"The program printed {said!r}."


def test_torchscript_model_runs(device: str, program: Path, tmp_path: Path) -> None:
    files = InCpp(tmp_path, [POLICY], plan="ccc")
    files.run(program, device, [POLICY])
    judge(POLICY, files.read(POLICY), device)
