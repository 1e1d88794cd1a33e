"""Runs a board in its fastest power mode for a while."""

import re
import secrets
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from farm.catalog import Catalog
from farm.devices.shell import Shell
from farm.devices.ssh import connect
from farm.errors import InputError, LabError
from farm.model.board import Device


def modes_of(catalog: Catalog, board: Device) -> tuple[str, ...]:
    modes = catalog.power_modes(board.target) if board.target else ()
    if not modes:
        raise InputError("usage", "--max-power needs a Jetson to build on.", "Name one with --on.")
    return modes


def pick_mode(listing: str, fastest_first: Sequence[str]) -> str | None:
    """The id of the best mode in `nvpmodel -p --verbose`. Ids depend on what was flashed."""
    ids = {
        name: number for number, name in re.findall(r"POWER_MODEL: ID=(\d+) NAME=(\S+)", listing)
    }
    return next((ids[name] for name in fastest_first if name in ids), None)


@contextmanager
def fastest(shell: Shell, fastest_first: Sequence[str]) -> Iterator[None]:
    wanted = pick_mode(_as_root(shell, "nvpmodel", "-p", "--verbose"), fastest_first)
    current = re.search(r"^\s*(\d+)\s*$", _as_root(shell, "nvpmodel", "-q"), re.MULTILINE)
    if wanted is None or current is None:
        message = f"{shell.device.name} has none of the power modes {', '.join(fastest_first)}."
        raise LabError("power-mode", message, "Check its target, or leave out --max-power.")

    clocks = f"/tmp/farm-clocks-{secrets.token_hex(8)}"
    with ExitStack() as undo:
        if wanted != current[1]:
            _as_root(shell, "nvpmodel", "-m", wanted)
            undo.callback(_restore, shell, "nvpmodel", "-m", current[1])
        _as_root(shell, "jetson_clocks", "--store", clocks)
        undo.callback(_restore, shell, "jetson_clocks", "--restore", clocks)
        _as_root(shell, "jetson_clocks")
        yield


def _as_root(shell: Shell, *command: str) -> str:
    # The command gets no input, so nvpmodel's offer to reboot is never taken up.
    done = shell.run(["sudo", "-n", *command])
    if "Reboot required" in done.output:
        message = f"{shell.device.name} would have to reboot to change its power mode."
        fix = f"Run `sudo {' '.join(command)}` there yourself, or leave out --max-power."
        raise LabError("power-mode", message, fix)
    if done.code:
        message = f"`sudo {' '.join(command)}` failed on {shell.device.name}: {done.last_line}"
        fix = "Allow nvpmodel and jetson_clocks without a password in its sudoers."
        raise LabError("power-mode", message, fix)
    return done.output


def _restore(shell: Shell, *command: str) -> None:
    try:
        with connect(shell.device) as fresh:  # The first connection is hours old, or was lost.
            _as_root(fresh, *command)
    except LabError as error:
        warnings.warn(f"{error} Run `sudo {' '.join(command)}` there yourself.", stacklevel=2)
