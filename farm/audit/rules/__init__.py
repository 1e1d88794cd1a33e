"""Each rule is a pure function from a Placement to its findings."""

from collections.abc import Callable, Iterator

from farm.audit.placement import Placement
from farm.audit.rules import gpu, linking, pairings, relocation, system
from farm.model.finding import Finding

# Causes come before their consequences.
RULES: tuple[Callable[[Placement], Iterator[Finding]], ...] = (
    system.architecture,
    system.python,
    system.file_name,
    system.runtimes,
    gpu.cpu_only,
    gpu.cuda_version,
    gpu.cudnn_version,
    gpu.gpu_code,
    pairings.torch_release,
    pairings.second_torch,
    linking.libraries,
    linking.symbols,
    pairings.neon,
    pairings.openblas,
    pairings.numpy,
    relocation.run_paths,
    relocation.cmake_paths,
    relocation.abi_flag,
)
