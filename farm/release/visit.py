"""`farm shell`: a person's own command on a board, in an environment that is only staged."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from farm.devices import terminal
from farm.devices.probe import glance
from farm.devices.shell import script_command
from farm.devices.ssh import connect
from farm.devices.workspace import Workspace, locked
from farm.environment import installing
from farm.environment.outputs import Inbox
from farm.environment.parcel import parcel_of
from farm.environment.resolver import Resolver
from farm.errors import LabError
from farm.model.board import Device
from farm.model.result import Output
from farm.model.spec import Spec
from farm.selection.specs import prefix_of, spec_of

MAX_OUTPUT_BYTES = 20 * 10**9
# Without ~/.bashrc, which could put another Python first.
INTERACTIVE = ("env", r"PS1=(farm) \u@\h:\w\$ ", "bash", "--norc")


def visit(
    device: Device,
    resolver: Resolver,
    command: Sequence[str],
    output: Path,
    wait: float,
    accept_new_keys: bool,
    say: Callable[[str, str], None],
) -> tuple[int, tuple[Output, ...]]:
    """Returns the command's exit code, and the files that it left in $FARM_OUTPUT."""
    spec = _without_absent_models(spec_of(device, resolver.flags))
    with connect(device, accept_new_keys) as shell:
        found = glance(shell, prefix_of(device, spec.prefix))
        environment = resolver.resolve(spec, found)
        parcel = parcel_of(environment, resolver.catalog, found.pythons)
        with locked(shell, wait) as workspace:
            python = found.pythons.get(environment.python)
            release = installing.stage(workspace, parcel, python, say)[0]
            workspace.run(["mkdir", "output"])
            variables = {
                "FARM_OUTPUT": str(workspace.folder / "output"),
                "FARM_GPU": str(int(device.gpu)),
                "TERM": os.environ.get("TERM", "dumb"),
                "LANG": "C.UTF-8",
            }
            say(f"in environment {environment.id}", "")
            line = workspace.at_home([f"{release}/run", *(command or INTERACTIVE)], variables)
            code = terminal.attach(shell, line)
            # A shell's own exit code is only that of the last thing typed.
            inbox = Inbox(output, MAX_OUTPUT_BYTES, replaces=not (command and code))
            is_whole = _fetch(workspace, inbox) and all(file.path for file in inbox.files)
            return code or (0 if is_whole else LabError.exit_code), inbox.files


def _without_absent_models(spec: Spec) -> Spec:
    """The shell may be the way to make them."""
    for path in (path for path in spec.model_files if not path.exists()):
        warnings.warn(f"The model {path} is left out, since it does not exist.", stacklevel=1)
    return replace(spec, model_files=tuple(filter(Path.exists, spec.model_files)))


def _fetch(workspace: Workspace, inbox: Inbox) -> bool:
    command = script_command("outputs", "output", str(MAX_OUTPUT_BYTES))
    with closing(workspace.start(command)) as process:
        for line in process.lines(float("inf")):
            with suppress(ValueError, KeyError, TypeError):  # A login may print anything.
                inbox.take(json.loads(line))
        return not process.finish(float("inf")).code
