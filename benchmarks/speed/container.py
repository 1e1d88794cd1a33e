"""`farm image` of PyPI's arm64 torch, beside a plain Dockerfile that runs its bundle."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.speed.figure import Figure
from benchmarks.speed.whole_builds import farm, seconds
from farm.catalog import Catalog, Request
from farm.engine.builder import find_builder
from farm.engine.images import provide
from farm.release.image import system_packages
from tests.support.published import published_wheel
from tests.support.registry import bytes_in, registry

PLAIN = """\
FROM --platform=linux/arm64 {base}
RUN apt-get update && apt-get install -y --no-install-recommends {packages}
RUN --mount=target=/bundle sh /bundle/torch.run --prefix /opt/torch
"""


def measure() -> dict[str, Figure]:
    wheel = published_wheel("torch==2.6.0", "3.13", "aarch64")
    build = json.loads(farm(f"build --target debian --torch-wheel '{wheel}' --json"))["id"]
    with tempfile.TemporaryDirectory() as name, registry(Path(name, "registry")) as address:
        folder, tag = Path(name), f"{address}/torch"
        (folder / "bundle").mkdir()
        farm(
            f"bundle --build {build} --unvalidated --require idna==3.9 -o {folder}/bundle/torch.run"
        )
        plain, plain_bytes = _plain(folder / "bundle")

        image = f"image --build {build} --tag {tag} --unvalidated --json"
        ours = seconds(f"{image} --require idna==3.9 --rebuild")
        size = json.loads(farm(f"{image} --require idna==3.9 --push"))["bytes"]
        first = bytes_in(folder / "registry")
        farm(f"{image} --require idna==3.10 --push")
        again = bytes_in(folder / "registry") - first
        subprocess.run(["docker", "rmi", tag], check=True, capture_output=True)
    times = (
        f"{ours:.0f} s and {size / 1e6:.0f} MB; plain, {plain:.0f} s and {plain_bytes / 1e6:.0f} MB"
    )
    return {
        "container_time_share": Figure(ours / plain, times),
        "container_push_share": Figure(again / first, f"{again:,} bytes after {first:,}"),
    }


def _plain(context: Path) -> tuple[float, int]:
    """Its time and size, with the same apt packages as `farm image` takes."""
    builder, image = find_builder(), Catalog.load().resolve(Request(target="debian")).image
    base = provide(builder, image.base, "arm64", lambda _: None).reference
    packages = " ".join(system_packages(image, set(), dev=False)[0])
    command = ["docker", "buildx", "build", "--quiet", "--no-cache", "--load", "--network=host"]
    command += ["--platform=linux/arm64", "--file=-", str(context)]
    started = time.monotonic()
    made = subprocess.check_output(
        command, input=PLAIN.format(base=base, packages=packages), text=True
    ).strip()
    spent, size = time.monotonic() - started, builder.client.images.get(made).attrs["Size"]
    builder.client.images.remove(made)
    return spent, size
