"""Turns a failed stage into one message: its first real error, and where the log is."""

import re

from farm.engine.buildx import StageFailed
from farm.engine.log import RunLog
from farm.errors import BuildError
from farm.explain import explain

KILLED_STEP = re.compile(r"exit code: (137|143)$")
NO_GPU_IN_A_BUILD = "UserWarning: CUDA initialization"  # A fault on a board, but expected here.


def describe(failure: StageFailed, log: RunLog) -> BuildError:
    where = f"The whole log is {log.path}"
    if failure.killed or any(KILLED_STEP.search(line) for line in log.section()):
        fix = f"Run the same command, which goes on from the compiler cache. {where}"
        return BuildError("build-killed", "The build was killed.", fix)

    found = explain(line for line in log.section() if NO_GPU_IN_A_BUILD not in line)
    message = f"The build failed: {log.reason}." if log.reason else "The build failed."
    if found.first_error and (not log.reason or log.reason not in found.first_error):
        message += f" Its first error:\n{found.first_error}"
    fix = found.diagnoses[0].fix if found.diagnoses else "Mend that, and run the same command."
    return BuildError("build-failed", message, f"{fix} {where}")
