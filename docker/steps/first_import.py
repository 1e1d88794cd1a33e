"""first_import.py FOLDER JSON: imports torch, and then the modules of each package in JSON.

torch's own account of its features is written to FOLDER.
"""

import importlib
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict


def features(torch: Any) -> Dict[str, bool]:
    """By the switches that decide them. What this release has no way to say is left out."""

    def has_flag(name: str) -> bool:
        return f"-D{name}" in torch.__config__.show().split()

    def has_backend(name: str) -> bool:
        distributed = torch.distributed
        return bool(distributed.is_available() and getattr(distributed, f"is_{name}_available")())

    questions: Dict[str, Callable[[], object]] = {
        "USE_CUDA": lambda: torch.backends.cuda.is_built(),
        "USE_CUDNN": lambda: torch.backends.cudnn.is_available(),
        "USE_LAPACK": lambda: torch._C.has_lapack,
        "USE_OPENMP": lambda: torch.backends.openmp.is_available(),
        "USE_MKLDNN": lambda: torch.backends.mkldnn.is_available(),
        "USE_PYTORCH_QNNPACK": lambda: "qnnpack" in torch.backends.quantized.supported_engines,
        "USE_XNNPACK": lambda: torch._C._is_xnnpack_enabled(),
        "USE_NNPACK": lambda: torch._nnpack_available(),
        "USE_KINETO": lambda: torch.autograd.kineto_available(),
        "USE_CUPTI_SO": lambda: has_flag("USE_KINETO") and not has_flag("LIBKINETO_NOCUPTI"),
        "USE_DISTRIBUTED": lambda: torch.distributed.is_available(),
        "USE_GLOO": lambda: has_backend("gloo"),
        "USE_NCCL": lambda: has_backend("nccl"),
        "USE_MPI": lambda: has_backend("mpi"),
        "USE_TENSORPIPE": lambda: hasattr(torch.distributed.rpc, "TensorPipeAgent"),
        "USE_FLASH_ATTENTION": lambda: torch._C._is_flash_attention_available(),
    }
    answers = {}
    for switch, ask in questions.items():
        with suppress(AttributeError):
            answers[switch] = bool(ask())
    return answers


if __name__ == "__main__":
    folder, packages = sys.argv[1:]
    sys.path[0:1] = []  # This folder's modules must not shadow the package's.
    sys.path.append("/opt/system-packages")
    torch = importlib.import_module("torch")
    print("imported torch", torch.__version__)
    Path(folder, "features.json").write_text(json.dumps(features(torch)), encoding="utf-8")
    for package, modules in json.loads(packages).items():
        print("farm phase: importing", package, flush=True)
        for module in modules:
            try:
                importlib.import_module(module)
            except Exception:
                print(f"farm error: {package} was built, but `import {module}` fails")
                raise
        print("imported", package)
