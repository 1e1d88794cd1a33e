"""How many compilers a builder can run at once without running out of memory."""

from typing import NamedTuple

from farm.engine.checks import GB
from farm.model.recipe import Needs

KEPT_FOR_THE_SYSTEM_GB = 0.75


class Jobs(NamedTuple):
    total: int
    heavy: int  # How many of them may be nvcc or the linker.


def size_jobs(cores: int, memory_bytes: int, needs: Needs, wanted: int | None = None) -> Jobs:
    """Swap is left out: it lets one job finish, but several would thrash."""
    usable = memory_bytes / GB - KEPT_FOR_THE_SYSTEM_GB

    def fits(total: int, heavy: int) -> bool:
        return heavy * needs.memory_per_nvcc + (total - heavy) * needs.memory_per_job <= usable

    # Room for a quarter of the jobs to be heavy, or the CUDA files would go one at a time.
    total = wanted or max((n for n in range(1, cores + 1) if fits(n, -(-n // 4))), default=1)
    heavy = max((n for n in range(1, total + 1) if fits(total, n)), default=-(-total // 4))
    return Jobs(total, heavy)
