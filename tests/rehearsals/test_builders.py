"""Xavier's recipe over two real engines, and the x86 side of a standalone Python."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.build.conftest import Workshop, empty_cache
from tests.build.test_builds import artifact
from tests.build.test_rebuilds import files_of
from tests.build.test_shares import BOTH, SLOW_KERNEL, bench, builders_of, wait_for_shares
from tests.rehearsals.parts import cuobjdump, standalone_pythons
from tests.rehearsals.stage import Rehearsal
from tests.rehearsals.test_jetpacks import nvidia, resolve
from tests.release.tools import run
from tests.support.engines import Engine
from tests.support.miniature import CATALOG, add_kernels, make_checkout

pytestmark = pytest.mark.full  # It needs root, to kill an engine.
CUDA_KERNEL = '__global__ void NAME(float *x) { x[threadIdx.x] *= sizeof("NAME"); }\n'


def code_of(rehearsal):
    """nvcc gives its temporary files' names to the library, so only the GPU's code can be equal."""
    gpu = rehearsal.extract("torch", "torch/lib/libtorch_cuda.so")
    folder = rehearsal.folder / "cubins"
    folder.mkdir()
    run(cuobjdump(), "--extract-elf", "all", gpu, cwd=folder)
    kernels = {}
    for cubin in folder.iterdir():
        with cubin.open("rb") as file:
            sections = ELFFile(file).iter_sections()
            kernels |= {s.name: s.data() for s in sections if s.name.startswith(".text.")}
    return kernels, rehearsal.extract("torch", "torch/lib/libtorch.so").read_bytes()


def test_two_engines_give_a_lone_builds_code_even_if_one_is_killed(tmp_path):
    checkout = make_checkout(tmp_path)
    add_kernels(checkout, 24, text=SLOW_KERNEL)
    add_kernels(checkout, 16, "cu", CUDA_KERNEL)
    command = ("--target=xavier", f"--source={checkout}")

    @contextmanager
    def cold(name):
        (tmp_path / name).mkdir()
        rehearsal = Rehearsal(tmp_path / name)
        rehearsal.cache = empty_cache(rehearsal)
        with nvidia(rehearsal, resolve(target="xavier")), bench(rehearsal, engine.address):
            yield rehearsal

    with Engine() as engine:
        with cold("lone") as lone:
            lone.build(*command, "--on=bench")
        expected = code_of(lone)
        assert len(expected[0]) == 17

        with cold("image") as other:  # Or the second engine would do all the work meanwhile.
            other.build(*command, "--shard=1/256")

        with cold("both") as both:
            both.build(*command, *BOTH)
        assert all(each["shares"] for each in builders_of(both.manifest).values())
        assert (both.manifest["last_run"]["cache_misses"], code_of(both)) == (0, expected)

        with cold("killed") as killed:
            process = killed.start("build", *command, *BOTH, "--json")
            wait_for_shares(killed, process, builders=2)
            engine.kill()
            out, said = process.communicate()
        engine.__enter__()
    killed.manifest = json.loads(out)
    assert (process.returncode, len(re.findall("bench is left out", said))) == (0, 1)
    assert builders_of(killed.manifest)["default"]["linked"]
    assert (killed.manifest["last_run"]["cache_misses"], code_of(killed)) == (0, expected)


def test_setup_py_runs_on_x86_for_a_python_that_is_not_the_images(tmp_path):
    workshop = Workshop(tmp_path)
    workshop.env["FARM_PYTHONS"] = str(standalone_pythons("3.10"))
    second = Path(__file__).parents[2] / "benchmarks/speed/second-python"
    built = workshop.build("--python=3.10", f"--catalog={CATALOG}", f"--catalog={second}").json
    assert artifact(built, "torch").name.endswith("-cp310-cp310-linux_aarch64.whl")
    assert "torch/_C.cpython-310-aarch64-linux-gnu.so" in files_of(built)
    _, on_x86, afterwards = workshop.last_log().partition("as_arm.py")
    assert on_x86
    assert "$ sh -ec python setup.py" not in afterwards
