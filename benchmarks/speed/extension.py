"""A rebuild of examples/extension after one edit, beside the same with an earlier release."""

import json
import os
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.figure import Figure
from tests.support.published import published_wheel

ROOT = Path(__file__).parents[2]
RELEASE = "13e7671"
EDITED = "csrc/deadband_cpu.cpp"  # The slower of the two files to compile.
ROUNDS = 3


class Cost(NamedTuple):
    cpu: float  # Of the compile step.
    wall: float  # Of the whole command.


def measure(rounds: int = ROUNDS) -> dict[str, Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder, released = Path(name), Path(name, RELEASE)
        released.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-xC", released], input=archive, check=True)
        shutil.copytree(ROOT / "examples/extension", folder / "extension")
        # The two take turns, so that other work on the machine slows both alike.
        runs = [[_rebuild(tree, folder) for tree in (ROOT, released)] for _ in range(rounds + 1)]
    timed = runs[1:]  # The first round makes the images and fills the compiler cache.
    now, then = (_mean([run[side] for run in timed]) for side in (0, 1))
    basis = (
        f"the compile step takes {now.cpu:.0f} s of CPU, and {then.cpu:.0f} s with {RELEASE}; "
        f"the whole commands take {now.wall:.0f} s and {then.wall:.0f} s; means of {rounds} edits"
    )
    return {"extension_rebuild_share": Figure(now.cpu / then.cpu, basis)}


def _rebuild(tree: Path, folder: Path) -> Cost:
    """With the `farm` in `tree`, after an edit that no cache has seen."""
    text = (ROOT / "examples/extension" / EDITED).read_text()
    (folder / "extension" / EDITED).write_text(f"{text}int edit = {secrets.randbits(31)};\n")
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    command = [sys.executable, "-m", "farm", "build", "--target=debian", "--jobs=1", "--json"]
    command += [f"--torch-wheel={wheel}", f"--with={folder / 'extension'}"]
    env = os.environ | {"FARM_STORE": str(folder / "stores" / tree.name)}
    started = time.monotonic()
    manifest = json.loads(subprocess.check_output(command, cwd=tree, env=env))
    return Cost(manifest["last_run"]["cpu_seconds"], time.monotonic() - started)


def _mean(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.mean, zip(*costs, strict=True)))
