"""How the installer runs a step, and how it says that one has failed."""

import errno
import os
import select
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from typing import Any, Dict, Tuple

STAGE_MARK = "farm: "
SWITCHING = "switching"  # The stage from which on a guard may have changed the board.
WRONG_FILES, BAD_INPUT, BOARD_FAULT, INTERRUPTED = 1, 2, 4, 130
OUT_OF_MEMORY = ("MemoryError", "Cannot allocate memory")


class Failure(Exception):
    def __init__(self, status: int, code: str, message: str, fix: str, output: str = "") -> None:
        self.error = {"code": code, "message": message, "fix": fix}
        self.answer = {"error": self.error, "status": status, "output": output}


def say(stage: str) -> None:
    print(STAGE_MARK + stage, flush=True)


def run(what: str, *command: Any, blames_files: bool = True, **variables: str) -> None:
    status, output = to_its_end(*command, **variables)
    if status:
        raise failure_of(what, status, output, blames_files)


def variables_of_steps() -> Dict[str, str]:
    """The user's settings for Python and pip must neither break an install nor hide a fault."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PIP_"))}
    return dict(env, LC_ALL="C.UTF-8", PIP_CONFIG_FILE=os.devnull, PYTHONNOUSERSITE="1")


def to_its_end(*command: Any, **variables: str) -> Tuple[int, str]:
    """After Ctrl-C the child is waited for too, or its release would still seem to be in use."""
    words, env = [str(word) for word in command], dict(variables_of_steps(), **variables)
    child = Popen(words, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, cwd="/", env=env)
    assert child.stdout
    output, has_ended = b"", False
    try:
        # A daemon that a setup script started may keep the pipe open, so its end is not awaited.
        while True:
            if select.select([child.stdout], [], [], 0 if has_ended else 0.5)[0]:
                part = os.read(child.stdout.fileno(), 1 << 16)
                if not part:
                    break
                output += part
            elif has_ended:
                break
            else:
                has_ended = child.poll() is not None
        child.wait()
    finally:
        child.stdout.close()
        child.kill()
        child.wait()
    return child.returncode, output.decode("utf-8", "replace")


def failure_of(what: str, status: int, output: str, blames_files: bool = True) -> Failure:
    output = output.strip()[-20000:]
    if any(os.strerror(number) in output for number in (errno.ENOSPC, errno.EDQUOT)):
        message = f"{what} failed: {os.strerror(errno.ENOSPC)}."
        return Failure(BOARD_FAULT, "disk-full", message, "Free some room, or use another disk.")
    last = output.rpartition("\n")[2] or f"status {status}"
    message = f"{what} failed: {last}"
    if not blames_files or status == -9 or any(sign in last for sign in OUT_OF_MEMORY):
        fix = "Check the board's Python and its free memory."
        return Failure(BOARD_FAULT, "board-unusable", message, fix, output)
    fix = "Correct the package or the requirement that it names, and run `farm validate`."
    return Failure(WRONG_FILES, "install-failed", message, fix, output)
