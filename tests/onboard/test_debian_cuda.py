"""The linker drops libtorch_cuda, on a real CUDA libtorch. No GPU is needed to see it."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from farm.engine.builder import find_builder
from farm.engine.images import provide
from farm.engine.mirror import debian_mirror
from farm.model.recipe import BaseImage
from farm.paths import data_dir
from tests.onboard.board import ONBOARD, Report, cached

pytestmark = pytest.mark.full

INSTALL = Path(__file__).with_name("install-debian-cuda")

# The flags are those of a real archive's torch.pc, or those less the part that keeps the library.
SCRIPT = """
import os, re, sys
from pathlib import Path
from libtorch import pkg_config

flags = pkg_config(Path("/libtorch"), "2.6.0")
if sys.argv[1] == "naive":
    flags = re.sub(r"-Wl,--push-state\\S+", "", flags)
if sys.argv[1] != "absent":
    Path("/libtorch/lib/pkgconfig/torch.pc").write_text(flags)
Path("/job.json").write_text(sys.argv[2])
os.execv(sys.executable, [sys.executable, "/onboard/runner.py", "/job.json"])
"""


@pytest.fixture(scope="module")
def image():
    builder = find_builder()
    name = "farm-test-debian-cuda:" + hashlib.sha256(INSTALL.read_bytes()).hexdigest()[:12]
    if not builder.client.images.list(name):
        debian = BaseImage(reference="debian:trixie-slim", debian_suite="trixie")
        base = provide(builder, debian, builder.architecture, print).reference
        recipe = f"FROM {base}\nARG MIRROR\nCOPY {INSTALL.name} /install\nRUN /install\n"
        command = ["docker", "buildx", "build", "--network=host", "--tag", name, "--file=-"]
        command += [f"--build-arg=MIRROR={debian_mirror()}", INSTALL.parent]
        subprocess.run(command, input=recipe, text=True, env=builder.env, check=True)
    return name


def run_link(image, torch_pc):
    work = cached("debian-cuda-work", Path.mkdir)
    job = {"work": "/work", "suites": ["link"], "gpu": False, "libtorch": "/libtorch"}
    command = ["docker", "run", "--rm", "--interactive", "--network=none", f"--volume={work}:/work"]
    command += [f"--volume={ONBOARD}:/onboard:ro", f"--volume={data_dir('docker')}/steps:/steps:ro"]
    command += ["--workdir=/steps", image, "python3", "-c", SCRIPT, torch_pc, json.dumps(job)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        return Report([json.loads(line) for line in runner.stdout])


@pytest.mark.parametrize("torch_pc", ["the archive's", "absent"])
def test_the_right_flags_keep_libtorch_cuda(image, torch_pc):
    report = run_link(image, torch_pc)
    assert report.problems == []
    assert report["test_cuda_kernels_are_registered[flags]"]["outcome"] == "passed"


def test_naive_flags_drop_it(image):
    (result,) = run_link(image, "naive").having("failed")
    assert result["test"].endswith("test_cuda_kernels_are_registered[flags]")
    assert result["code"] == "cuda-dropped"
