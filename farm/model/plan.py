from typing import Literal

from farm.model.value import Value

Mode = Literal["native", "emulated", "cross"]


class PlannedEdit(Value):
    package: str
    name: str
    file: str


class Plan(Value):
    """A recipe and how it is run, as `farm build --dry-run` shows it and manifests keep it."""

    id: str
    target: str
    platform: str
    jetpack: str | None
    l4t: str | None
    cuda: str | None
    cudnn: str | None
    torch: str
    python: str
    cuda_archs: tuple[str, ...]
    packages: tuple[str, ...]  # ("torch", "torchvision")
    mode: Mode
    base_image: str
    dockerfile: str
    compiler: str
    jobs: int
    env: dict[str, str]
    cmake: dict[str, str] = {}  # The presets of torch's CMake variables.
    apt_packages: tuple[str, ...]
    pip_packages: tuple[str, ...]
    patches: tuple[str, ...]
    edits: tuple[PlannedEdit, ...] = ()
    command: tuple[str, ...]
    evidence: str
    warnings: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    left_out: dict[str, str] = {}  # Features that are off, each with the reason.
    switches: dict[str, str] | None = None  # Those of --set that changed something, if known.
    package_env: dict[str, str] = {}  # Of the other packages, each by PACKAGE:NAME.
    board_packages: tuple[str, ...] = ()  # From apt: what its packages need beyond a stock board.
