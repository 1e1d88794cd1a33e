"""Debian's quick build in four shares, each with an empty compiler cache. It takes an hour.

A run that is cut short keeps its finished shares.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean

from benchmarks.speed.figure import Figure
from benchmarks.speed.whole_builds import COLD, VARIANTS
from farm.files import write_whole
from farm.model.manifest import Manifest
from farm.model.share import CompiledShare
from farm.paths import cache_dir

COUNT = 4
HOME = cache_dir() / "benchmarks/shares"
DOWNLOADS = ("bases", "downloads", "kit", "sources")


def farm_with_cache(cache: Path, command: str) -> str:
    """The folder is new at first, but for the downloads."""
    cache.mkdir(parents=True, exist_ok=True)
    for name in (name for name in DOWNLOADS if not (cache / name).exists()):
        (cache_dir() / name).mkdir(exist_ok=True)
        (cache / name).symlink_to(cache_dir() / name)
    words = [sys.executable, "-m", "farm", *shlex.split(command), "--json"]
    env = os.environ | {"FARM_CACHE": str(cache), "FARM_STORE": str(HOME / "store")}
    return subprocess.check_output(words, env=env, text=True)


def share(number: int) -> CompiledShare:
    cache, record = HOME / f"share-{number}", HOME / f"{number}.json"
    if not record.exists():
        shutil.rmtree(cache, ignore_errors=True)
        printed = farm_with_cache(cache, f"{COLD} --rebuild --shard {number}/{COUNT}")
        farm_with_cache(cache, shlex.join(["cache", "export", str(HOME / f"{number}.tar")]))
        write_whole(record, printed)
        shutil.rmtree(cache)
    return CompiledShare(**json.loads(record.read_bytes()))


def figures() -> dict[str, Figure]:
    shares = [share(number) for number in range(1, COUNT + 1)]
    shutil.rmtree(cache := HOME / "link", ignore_errors=True)
    for archive in HOME.glob("*.tar"):
        farm_with_cache(cache, shlex.join(["cache", "import", str(archive)]))
    build = Manifest.model_validate_json(farm_with_cache(cache, f"{COLD} --rebuild"))
    patched = Manifest.model_validate_json(farm_with_cache(cache, VARIANTS["patch_share"]))

    link, patch = build.usage, patched.usage
    times = [each.cpu_seconds for each in shares]
    # One machine would have prepared once, and the link has done that.
    cold = sum(times) - sum(each.preparing_cpu_seconds for each in shares) + link.cpu_seconds
    listed = f"shares of {', '.join(f'{time:.0f}' for time in times)} s of CPU"
    whole = f"{cold:.0f} s for the same work on one machine"
    return {
        "join_misses": Figure(
            link.cache_misses, f"and {build.last_run.cache_hits} hits in build {build.id}"
        ),
        "shard_balance": Figure(max(times) / mean(times), listed),
        "shard_overhead": Figure(
            (sum(times) + link.cpu_seconds) / cold,
            f"{listed} and a link of {link.cpu_seconds:.0f} s, over {whole}",
        ),
        "patch_share": Figure(
            patch.cpu_seconds / cold,
            f"{patch.cpu_seconds:.0f} s in build {patched.id}, over {whole}",
        ),
    }


def measure() -> dict[str, Figure]:
    measured = figures()
    shutil.rmtree(HOME)
    return measured
