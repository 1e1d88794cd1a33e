"""Turns a failed stage into one message: its first real error, and where the log is."""

import re
from collections.abc import Callable, Iterable
from itertools import chain

from farm.build import apt_hints
from farm.catalog.switches import key_of, may_download
from farm.engine.buildx import StageFailed
from farm.engine.log import RunLog
from farm.errors import BuildError, FarmError, LabError
from farm.explain import explain
from farm.model.recipe import Package

KILLED_STEP = re.compile(r"exit code: (137|143)$")
OUT_OF_ROOM = re.compile(r"[Nn]o space left on device|ran out of memory with a single job")
NO_GPU_IN_A_BUILD = "UserWarning: CUDA initialization"  # A fault on a board, but expected here.
# How Python, git, curl and CMake meet a proxy that is not there, or no network at all.
CUT_OFF = re.compile(
    r"Connection refused|ProxyError|127\.0\.0\.1 port 9\b|Could(n't| not) connect to server"
    r"|Network is unreachable|Could not resolve host|Temporary failure in name resolution"
)


def describe(failure: StageFailed, log: RunLog, package: Package | None = None) -> BuildError:
    """`package` is the one that was being compiled."""
    if failure.killed or any(KILLED_STEP.search(line) for line in log.section()):
        fix = "Run the same command, which goes on from the compiler cache."
        return BuildError("build-killed", "The build was killed.", _with_log(fix, log))
    heading = f"The build failed: {log.reason}." if log.reason else "The build failed."
    return _explained(heading, log.section, log, package)


def is_the_builders_fault(error: FarmError, log: RunLog) -> bool:
    """Whether another builder could do what this one could not."""
    is_gone = isinstance(error, LabError) or error.code == "build-killed"
    return is_gone or any(map(OUT_OF_ROOM.search, chain([log.reason or ""], log.section())))


def describe_target(name: str, output: str, log: RunLog, package: Package) -> BuildError:
    """`output` is what the failed step of this CMake target printed."""
    return _explained(f"The target {name} failed.", output.splitlines, log, package)


def _explained(
    message: str, lines: Callable[[], Iterable[str]], log: RunLog, package: Package | None
) -> BuildError:
    found = explain(line for line in lines() if NO_GPU_IN_A_BUILD not in line)
    fix = found.diagnoses[0].fix if found.diagnoses else "Mend that, and run the same command."
    if package and package.name != "torch":
        fix = apt_hints.hint(lines(), package) or fix
    if package and not may_download(package) and any(map(CUT_OFF.search, lines())):
        message += (
            " It tried to download something, and compiling has no network. If that is source and "
            f"no finished wheel, allow it with --set {key_of(package.name, 'ALLOW_DOWNLOADS')}=1."
        )
        fix = "Add what it downloads to its source, or allow the download."
    if found.first_error and not (log.reason and log.reason in found.first_error):
        message += f" Its first error:\n{found.first_error}"
    return BuildError("build-failed", message, _with_log(fix, log))


def _with_log(fix: str, log: RunLog) -> str:
    return f"{fix} The whole log is {log.path}"
