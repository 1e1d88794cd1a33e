"""Runs farm/onboard/installer.py on a board, and reads its answer."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from farm.devices.shell import Shell, answer_in, script_command
from farm.devices.workspace import Upload, Workspace
from farm.environment.parcel import Parcel
from farm.errors import ArtifactError, FarmError, InputError, LabError
from farm.model.finding import printable
from farm.onboard.processes import STAGE_MARK
from farm.onboard.releases import members

INSTALL_SECONDS = 3600  # An SD card is slow.


def call(
    where: Shell | Workspace,
    on_stage: Callable[[str], None],
    token: str = "",
    more_seconds: float = 0,
    **request: object,
) -> Any:
    """`token` lets a later connection wait for this very run: see farm/onboard/glance.py."""

    def follow(line: str) -> None:
        if line.startswith(STAGE_MARK):
            on_stage(printable(line.removeprefix(STAGE_MARK)))

    command = script_command("installer", f"attempt={token}")
    stdin = json.dumps(request, default=str).encode()
    done = where.run(command, INSTALL_SECONDS + more_seconds, follow, stdin)
    answers = map(answer_in, reversed(done.output.split("\n")))  # Its stderr may arrive later.
    if not (answer := next(filter(None, answers), None)):
        message = f"The installer ended early: {done.last_line or 'it was killed'}"
        raise LabError("installer-died", message, "Look in the board's `dmesg`, and run again.")
    if "error" in answer:
        raise error_in(answer)
    return answer


def stage(
    workspace: Workspace,
    parcel: Parcel,
    python: str | None,
    say: Callable[[str, str], None],
    beside: Sequence[Upload] = (),
    room: int = 0,
) -> tuple[str, list[PurePosixPath]]:
    """Make a release in the run's folder. Returns its path, and the places of `beside`."""

    def tell(_: int, left: int) -> None:
        say("uploading", f"{workspace.sent_bytes / 1e6:.0f} MB sent, {left / 1e6:.0f} to go")

    ask = partial(
        call, workspace, partial(say, "installing"), prefix=workspace.folder, cache=workspace.shelf
    )
    say("checking the upload cache", "")
    needs = ask(action="prepare", description=parcel.description)
    names = [*needs["lacking"], *members(parcel.description, "suites")]
    uploads = [*(parcel.files[name] for name in names), *beside]
    room += needs["needs_bytes"]
    there = workspace.upload(uploads, room, tell, needs["free_bytes"])
    staged = ask(
        action="try",
        description=parcel.description,
        files=dict(zip(names, there, strict=False)),
        python=python,
        home=workspace.home,
    )
    return staged["release"], there[len(names) :]


def error_in(answer: Any) -> FarmError:
    """What the failed step printed is in its `details`, as `output`."""
    kinds = {kind.exit_code: kind for kind in (ArtifactError, InputError)}
    said = (printable(answer["error"][key]) for key in ("code", "message", "fix"))
    error = kinds.get(answer["status"], LabError)(*said)
    error.details["output"] = answer["output"]
    return error
