"""`farm pull` beside `skopeo copy`, from a registry with a password on loopback."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.speed.figure import Figure
from farm.store import Store
from tests.support.command import Farm
from tests.support.real_torch import store_real_torch
from tests.support.registry import PASSWORD, USER, logged_in, make_keys, registry
from tests.validate.samples import manifest_of

RUNS = 7
LARGE_MEGABYTES = 2048


def measure() -> dict[str, Figure]:
    torch, torch_basis, _ = _compare(store_real_torch)
    large, large_basis, memory = _compare(_store_large_wheel)
    return {
        "pull_over_skopeo": Figure(torch, torch_basis),
        "large_pull_over_skopeo": Figure(large, large_basis),
        "transfer_megabytes": Figure(max(memory), "push {:.0f}, pull {:.0f}".format(*memory)),
    }


def _store_large_wheel(farm: Farm, build_id: str) -> None:
    store = Store(farm.store)
    with store.scratch(build_id) as scratch:
        with (wheel := scratch / "torch-1.0-py3-none-any.whl").open("wb") as file:
            file.writelines(os.urandom(1 << 20) for _ in range(LARGE_MEGABYTES))
        store.add(manifest_of(build_id, wheel), scratch)


def _compare(store_build: Callable[[Farm, str], object]) -> tuple[float, str, tuple[float, float]]:
    with (
        tempfile.TemporaryDirectory() as name,
        registry((folder := Path(name)) / "registry", password=True) as address,
    ):
        store_build(farm := Farm(folder), "aa11")
        size = sum(each.path.stat().st_size for each in Store(farm.store).get("aa11").artifacts)
        env = os.environ | farm.env | logged_in(folder / "docker", address)
        env["FARM_CACHE"] = str(folder / "cache")
        key, public = make_keys(folder / "team")
        ours, repository = [sys.executable, "-m", "farm"], f"{address}/builds"
        _, push_megabytes = _run([*ours, "push", repository, f"--key={key}"], env, farm.store)
        pull = [*ours, "pull", repository, f"--trust={public}", "--build=aa11"]
        copy = ["skopeo", "copy", f"--src-creds={USER}:{PASSWORD}", "--src-tls-verify=false"]
        copy += [f"docker://{repository}:aa11", f"oci:{farm.store}:aa11"]
        runs = [(_run(pull, env, farm.store), _run(copy, env, farm.store)) for _ in range(RUNS)]
    pulls, copies = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
    basis = f"{size / 1e6:.0f} MB: farm {pulls:.2f} s, skopeo {copies:.2f} s"
    return pulls / copies, basis, (push_megabytes, max(run[0][1] for run in runs))


def _run(command: Sequence[str], env: dict[str, str], emptied: Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in megabytes."""
    started = time.monotonic()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", *command], env=env, check=True, capture_output=True
    )
    seconds = time.monotonic() - started
    shutil.rmtree(emptied)
    os.sync()
    return seconds, int(done.stderr.split()[-1]) * 1024 / 1e6
