import json
from pathlib import Path

import pytest

from farm.build.jobs import size_jobs
from farm.model.recipe import Needs
from tests.support.miniature import Gate

GB = 10**9
NEEDS = Needs(disk=1, memory=4, memory_per_job=1.5, memory_per_nvcc=4)


@pytest.mark.parametrize(
    ("cores", "memory", "expected"),
    [(4, 4, (1, 1)), (6, 8, (3, 1)), (12, 32, (12, 5)), (64, 32, (14, 4)), (2, 24, (2, 2))],
)
def test_jobs_fit_the_memory(cores, memory, expected):
    assert size_jobs(cores, memory * GB, NEEDS) == expected


def test_asking_for_more_jobs_still_limits_the_heavy_ones():
    assert size_jobs(4, 8 * GB, NEEDS, wanted=16) == (16, 4)


def limit_memory(pid, size):
    """Of the control group that BuildKit made for this one step."""
    groups = dict(line.split(":")[1:] for line in Path(f"/proc/{pid}/cgroup").read_text().split())
    if "memory" in groups:
        Path(f"/sys/fs/cgroup/memory{groups['memory']}/memory.limit_in_bytes").write_text(str(size))
    else:
        Path(f"/sys/fs/cgroup{groups['']}/memory.swap.max").write_text("0")
        Path(f"/sys/fs/cgroup{groups['']}/memory.max").write_text(str(size))


@pytest.mark.full  # Needs root, for the limit.
def test_a_build_that_runs_out_of_memory_goes_on_with_fewer_jobs(workshop):
    gate = Gate()
    run = workshop.start_build(*gate.switches, "--set=HUNGRY=1", "--jobs=2")
    limit_memory(gate.wait_for(run), 700 * 10**6)
    gate.open()
    out, err = run.communicate()
    assert run.returncode == 0, err
    assert "ran out of memory; going on with --jobs 1" in err
    assert workshop.stored() == [json.loads(out)["id"]]
    assert workshop.last_log().count("Building CXX object CMakeFiles/torch.dir") == 1
