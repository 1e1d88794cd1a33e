"""Measures `farm` against its goals. Takes about three hours on two cores."""

import argparse
import json
import sys

from benchmarks.speed import (
    builders,
    container,
    extension,
    locking,
    loop,
    many,
    pulling,
    shares,
    side_by_side,
    whole_builds,
)
from benchmarks.speed.figure import Figure
from farm.errors import FarmError

GOALS = {
    "cxx_speedup": "9 or more",
    "cuda_speedup": "9 or more",
    "over_bare_compiler": "1.05 or less",
    "emulated_share": "0.03 or less",
    "image_speedup": "3 or more",
    "repeat_seconds": "2 or less",
    "patch_share": "0.035 or less; 0.03 with CUDA",
    "join_misses": "0, but for files that hold the time of day",
    "shard_balance": "1.15 or less",
    "shard_overhead": "1.25 or less",
    "two_builder_speedup": "1.7 or more",
    "extension_rebuild_share": "0.5 or less",
    "second_python_share": "0.12 or less with CUDA",
    "container_time_share": "0.25 or less",
    "container_push_share": "0.02 or less",
    "status_seconds": "20 or less: one connection timeout and 10",
    "builds_seconds": "under 2",
    "history_seconds": "under 2",
    "choice_seconds": "under 2",
    "status_cpu_seconds": "10 or less",
    "clean_cpu_seconds": "10 or less",
    "choice_megabytes": "under 150",
    "lock_over_uv": "2 or less",
    "reinstall_share": "0.2 or less",
    "revalidate_share": "0.2 or less",
    "reinstall_bytes": "under 1,000,000",
    "pull_over_skopeo": "1.3 or less",
    "large_pull_over_skopeo": "1.3 or less",
    "transfer_megabytes": "under 150",
}
PARTS = {
    "builds": whole_builds.of_debian,
    "shares": shares.measure,
    "builders": builders.measure,
    "extension": extension.measure,
    "image": side_by_side.image,
    "compilers": side_by_side.compilers,
    "container": container.measure,
    "status": many.boards,
    "store": many.builds,
    "scale": many.scale,
    "lock": locking.measure,
    "loop": loop.measure,
    "pull": pulling.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--only", choices=PARTS, action="append", help="measure this part alone")
    named = parser.add_argument_group("builds to take the shares from, in place of Debian's")
    named.add_argument("--cold", nargs="+", metavar="ID", help="their runs are summed")
    named.add_argument("--patched", metavar="ID", help="the same after a change to one file")
    named.add_argument("--second-python", metavar="ID", help="the same for another Python")
    options = parser.parse_args()
    if (options.patched or options.second_python) and not options.cold:
        parser.error("a share needs its --cold build")
    parts = options.only or PARTS

    figures = dict.fromkeys(GOALS, Figure(None, "left out by --only"))
    for part in parts:
        figures |= PARTS[part]()
    if options.cold:
        figures |= whole_builds.of_named(options.cold, options.patched, options.second_python)

    values = {key: figure.value and round(figure.value, 3) for key, figure in figures.items()}
    if options.json:
        bases = {key: figure.basis for key, figure in figures.items()}
        print(json.dumps(values | {"basis": bases}, indent=2))
        return
    for key, figure in figures.items():
        print(f"{key:23} {json.dumps(values[key]):>7}   goal: {GOALS[key]}\n    {figure.basis}")


try:
    main()
except FarmError as error:
    sys.exit(f"{error.message} {error.fix}")
