"""Which builds fit a GPU, and what to try when it is not found."""

import os
from pathlib import Path
from typing import List, Tuple

DEVICE_FILES = ("nvmap", "nvhost-ctrl-gpu", "nvgpu/igpu0/ctrl", "nvidia0")
TEGRA = ((5, 3), (6, 2), (7, 2), (8, 7))


def advice(devices: Path) -> str:
    present = [devices / name for name in DEVICE_FILES if (devices / name).exists()]
    closed = [path for path in present if not os.access(path, os.R_OK | os.W_OK)]
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
    if hidden is not None:
        return f"CUDA_VISIBLE_DEVICES is {hidden!r}: unset it."
    if not present:
        return (
            f"There is no NVIDIA device under {devices}. In a container, use --runtime nvidia; "
            "if the board has no GPU, declare it `gpu: false` (--no-gpu under pytest)."
        )
    if closed:
        return f"This user may not open {closed[0]}: add the user to the group `video`."
    return "The device is there: check that the build's CUDA is not newer than the driver's."


def has_kernels(built: List[str], capability: Tuple[int, int], cuda_major: int) -> bool:
    """Whether `built` holds machine code for a GPU. PTX does not count: it loads for minutes."""
    numbers = [int(name[3:].rstrip("af")) for name in built if name.startswith("sm_")]
    targets = [divmod(number, 10) for number in numbers]
    if capability in TEGRA and cuda_major < 13:
        return capability in targets
    return any(major == capability[0] and minor <= capability[1] for major, minor in targets)
