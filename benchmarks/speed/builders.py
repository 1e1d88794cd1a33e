"""Two engines with a core each, against one of them alone. It takes about 20 minutes."""

import os
import tempfile
import time
from pathlib import Path

from benchmarks.speed.figure import Figure
from tests.build.conftest import Workshop
from tests.support.engines import Engine
from tests.support.miniature import add_kernels
from tests.support.sshd import Sshd, write_inventory

FILES = 160
LEAST_SECONDS = 600
# Like PyTorch's, these files spend their time on templates.
KERNEL = """#include <regex>
bool NAME(const std::string &text) { return std::regex_search(text, std::regex("NAME")); }
"""


def seconds(folder: Path, files: int, engines: list[Engine], *options: str) -> float:
    """Of the whole command, with an empty compiler cache. The second engine is behind sshd."""
    workshop = Workshop(Path(tempfile.mkdtemp(dir=folder)))
    add_kernels(workshop.checkout, files, text=KERNEL)
    with Sshd(workshop.folder / "sshd", env={"DOCKER_HOST": engines[1].address}) as board:
        write_inventory(workshop.folder / "inventory.yaml", board.device("bench"))
        env = {"DOCKER_HOST": engines[0].address}
        started = time.monotonic()
        outcome = workshop.build("--set=CXXFLAGS=-O2", "--rebuild", *options, env=env)
        taken = time.monotonic() - started
    if outcome.code or not outcome.json["builder"].endswith(" 1 cores"):
        raise SystemExit(f"The build failed, or its engine has more than one core: {outcome.out}")
    return taken


def measure() -> dict[str, Figure]:
    first, second = (("taskset", "--cpu-list", str(n)) for n in sorted(os.sched_getaffinity(0))[:2])
    with (
        Engine("second-engine", first) as one,
        Engine("third-engine", second) as other,
        tempfile.TemporaryDirectory() as temporary,
    ):
        folder, engines = Path(temporary), [one, other]
        for place in ("--builder=default", "--on=bench"):  # These make the images.
            seconds(folder, 1, engines, place)
        alone = seconds(folder, FILES, engines)
        both = seconds(folder, FILES, engines, "--builder=default", "--on=bench")
    basis = f"{alone:.0f} s on one builder and {both:.0f} s on two, for {FILES} files"
    if alone < LEAST_SECONDS:
        basis += f"; the goal is for a sample of {LEAST_SECONDS} s or more"
    return {"two_builder_speedup": Figure(alone / both, basis)}
