"""Validate many loopback boards at once, twice, and report the host's memory and the uploads.

    python -m benchmarks.fleet.run TORCH_WHEEL [BOARDS]

The wheel must be one for this machine and Python. Only its libraries are kept: they are what the
host audits and most of what it sends, and sixteen imports of torch would measure the boards.
"""

import json
import os
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from tests.support.command import Farm
from tests.support.sshd import Sshd, write_inventory
from tests.validate.samples import tiny_wheel


def libraries_of(real, folder):
    wheel = tiny_wheel(folder, tag=real.stem.split("-", 2)[2])
    with (
        zipfile.ZipFile(real) as source,
        zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for name in source.namelist():
            if name.startswith(("torch/lib/", "torch.libs/")) and ".so" in name:
                with source.open(name) as old, copy.open(name, "w") as new:
                    shutil.copyfileobj(old, new)
    return wheel


def measure(farm, wheel):
    arguments = ["--all", "--json", "--wheel", wheel, "--suite=user", "--tests=test_import.py"]
    started = time.monotonic()
    process = farm.start("validate", *arguments)
    boards = json.load(process.stdout)["devices"]
    usage = os.wait4(process.pid, 0)[2]
    verdicts = [board["verdict"] for board in boards]
    if set(verdicts) != {"partial"}:
        sys.exit("\n".join(board["reason"] for board in boards))
    return (
        f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB peak memory, "
        f"{sum(board['uploaded_bytes'] for board in boards):,} bytes uploaded, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of the host's CPU, "
        f"{time.monotonic() - started:.0f} s in all"
    )


def main(real, count=16):
    with tempfile.TemporaryDirectory() as name, Sshd(Path(name, "sshd")) as sshd:
        folder = Path(name)
        wheel = libraries_of(Path(real), folder)
        devices = [sshd.device(f"board-{number}") for number in range(int(count))]
        write_inventory(folder / "inventory.yaml", *devices)
        (folder / "test_import.py").write_text("import torch\ndef test(): assert torch.ANSWER")
        print(f"{len(devices)} boards, a wheel of {wheel.stat().st_size / 1e6:.0f} MB")
        for run in ("first", "second"):
            print(f"{run} run: {measure(Farm(folder), wheel)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
