"""The figures that come from the manifests of three whole PyTorch builds in the store."""

import json
import shlex
import statistics
import subprocess
import sys
import time

from benchmarks.speed.figure import Figure
from farm.model.manifest import Manifest
from farm.store import Store

COLD = "build --target debian --catalog examples/quick --mode cross"
VARIANTS = {
    "patch_share": f"{COLD} --catalog benchmarks/speed/patched",
    "second_python_share": f"{COLD} --catalog benchmarks/speed/second-python --python 3.10",
}


def farm(command: str) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "farm", *shlex.split(command)])


def stored(command: str) -> Manifest | None:
    return Store(None).find(json.loads(farm(f"{command} --dry-run --json"))["id"])


def seconds(command: str) -> float:
    started = time.monotonic()
    farm(command)
    return time.monotonic() - started


def measure() -> dict[str, Figure]:
    cold, how = stored(COLD), f"with an empty compiler cache, run: farm {COLD}"
    if not cold:
        missing = dict.fromkeys(("emulated_share", "repeat_seconds"), Figure(None, how))
        return missing | {key: Figure(None, f"{how}; farm {run}") for key, run in VARIANTS.items()}

    cpu, emulated = cold.usage.cpu_seconds, cold.usage.emulated_cpu_seconds
    whole = f"{cpu:.0f} s of CPU in build {cold.id}"
    repeat = statistics.median(seconds(COLD) for _ in range(5))
    figures = {
        "emulated_share": Figure(emulated / cpu, f"{emulated:.0f} s of {whole}"),
        "repeat_seconds": Figure(repeat, f"the median of 5 requests for build {cold.id}"),
    }
    for key, command in VARIANTS.items():
        if build := stored(command):
            spent = build.usage.cpu_seconds
            figures[key] = Figure(spent / cpu, f"{spent:.0f} s in build {build.id}, of {whole}")
        else:
            figures[key] = Figure(None, f"run: farm {command}")
    return figures
