"""Runs farm/onboard/installer.py on a board, and reads its answer."""

import json
from collections.abc import Callable
from typing import Any

from farm.devices.shell import Shell, answer_in, script_command
from farm.devices.workspace import Workspace
from farm.errors import ArtifactError, FarmError, InputError, LabError
from farm.model.finding import printable
from farm.onboard.staging import STAGE_MARK

INSTALL_SECONDS = 3600  # An SD card is slow.


def call(
    where: Shell | Workspace,
    on_stage: Callable[[str], None],
    token: str = "",
    **request: object,
) -> Any:
    """`token` lets a later connection wait for this very run: see farm/onboard/glance.py."""

    def follow(line: str) -> None:
        if line.startswith(STAGE_MARK):
            on_stage(printable(line.removeprefix(STAGE_MARK)))

    command = script_command("installer", f"attempt={token}")
    done = where.run(command, INSTALL_SECONDS, follow, json.dumps(request, default=str).encode())
    answers = map(answer_in, reversed(done.output.split("\n")))  # Its stderr may arrive later.
    if not (answer := next(filter(None, answers), None)):
        message = f"The installer ended early: {done.last_line or 'it was killed'}"
        raise LabError("installer-died", message, "Look in the board's `dmesg`, and run again.")
    if "error" in answer:
        raise error_in(answer)
    return answer


def error_in(answer: Any) -> FarmError:
    """What the failed step printed is in its `details`, as `output`."""
    kinds = {kind.exit_code: kind for kind in (ArtifactError, InputError)}
    said = (printable(answer["error"][key]) for key in ("code", "message", "fix"))
    error = kinds.get(answer["status"], LabError)(*said)
    error.details["output"] = answer["output"]
    return error
