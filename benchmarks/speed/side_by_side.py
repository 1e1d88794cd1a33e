"""The figures that compare `cross` mode with another way of doing the same work."""

import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed.figure import Figure
from farm.build.compiling import write_recipe
from farm.catalog import Catalog, Request
from farm.engine import buildx
from farm.engine.builder import find_builder
from farm.engine.dockerfile import ccache_inputs, image_inputs
from farm.sources import trees

HERE = Path(__file__).parent


class Stages:
    def __init__(self, target: str) -> None:
        self.builder = find_builder()
        if self.builder.architecture != "amd64":
            sys.exit("cross mode needs an x86-64 builder. --only builds measures the rest.")
        self.recipe = Catalog.load().resolve(Request(target=target))
        self.inputs = image_inputs(self.builder, self.recipe, True, lambda _: None)
        self.inputs |= ccache_inputs(self.builder, self.recipe, True, lambda _: None)

    def run(self, stage: str, *options: str) -> float:
        """Returns the wall time. BuildKit's own account goes to stderr, as the profile."""
        dockerfile = buildx.DOCKERFILE.read_text() + (HERE / "stages.Dockerfile").read_text()
        options += ("--file=-", "--network=host", "--progress=plain")
        command, started = buildx.command(stage, self.inputs, *options), time.monotonic()
        subprocess.run(
            command, input=dockerfile, text=True, env=self.builder.env | self.inputs.env, check=True
        )
        return time.monotonic() - started


def image() -> dict[str, Figure]:
    stages, afresh = Stages("debian"), ("--no-cache", "--output=type=cacheonly")
    ours, plain = stages.run("builder", *afresh), stages.run("plain-apt", *afresh)
    basis = f"{plain:.0f} s for plain apt, {ours:.0f} s with the x86 tools and the canary"
    return {"image_speedup": Figure(plain / ours, basis)}


def compilers() -> dict[str, Figure]:
    stages, times = Stages("debian-cuda"), {}
    with tempfile.TemporaryDirectory() as folder:
        stages.inputs |= _sample_inputs(stages, Path(folder))
        for mode in ("cross", "bare", "emulated"):
            stages.run(mode, f"--output=type=local,dest={folder}/{mode}")
            times[mode] = json.loads(Path(folder, mode, "times.json").read_text())

    def ratio(slower: str, faster: str, suffix: str, same_code: bool) -> Figure:
        pairs = {
            Path(name).name: (times[slower][name], result)
            for name, result in times[faster].items()
            if name.endswith(suffix)
        }
        if same_code and (unlike := [n for n, (a, b) in pairs.items() if a["code"] != b["code"]]):
            return Figure(None, f"{slower} and {faster} give different code for {unlike}")
        each = (f"{name} {a['seconds']:.1f}/{b['seconds']:.1f}" for name, (a, b) in pairs.items())
        slow, fast = (sum(pair[side]["seconds"] for pair in pairs.values()) for side in (0, 1))
        basis = f"CPU seconds, {slower}/{faster}: {', '.join(each)}"
        return Figure(slow / fast, basis + "; the same code" * same_code)

    return {
        "cxx_speedup": ratio("emulated", "cross", ".cpp", same_code=True),
        "cuda_speedup": ratio("emulated", "cross", ".cu", same_code=True),
        "over_bare_compiler": ratio("cross", "bare", ".cpp", same_code=False),
    }


def _sample_inputs(stages: Stages, folder: Path) -> buildx.Inputs:
    torch = stages.recipe.packages[0].model_copy(update={"check": ()})
    (folder / "sample").mkdir()
    shutil.copy(HERE / "sample.py", folder / "sample")
    # A check makes the generated headers that the sample needs.
    settings = {"name": "benchmark", "jobs": 2, "check": True, "env": {"HEAVY_JOBS": "2"}}
    (folder / "run.json").write_text(json.dumps(settings))
    contexts = {
        "source": trees.lay_out(torch.source, trees.pin("torch", torch.source), folder),
        "recipe": write_recipe(torch, folder / "recipe"),
        "sample": folder / "sample",
    }
    return buildx.Inputs({"ATTEMPT": secrets.token_hex(4)}, contexts, {"run": folder / "run.json"})
