"""Ships bundles to boards and runs them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import PurePosixPath

from farm.devices.parallel import on_each
from farm.devices.probe import probe
from farm.devices.shell import Completed, Shell, answer_in
from farm.devices.ssh import Network
from farm.devices.workspace import Parcel, locked
from farm.errors import ArtifactError, FarmError, InputError, LabError
from farm.model.board import BoardFacts, Device
from farm.model.finding import printable
from farm.release.installer import STAGE_MARK

INSTALL_SECONDS = 3600  # An SD card is slow.
_RANKED = (ArtifactError, LabError, InputError)


@dataclass(frozen=True)
class Order:
    bundle_for: Callable[[Device, BoardFacts], Parcel]
    prefix: str  # On the board; a relative one is in the user's home.
    system_site_packages: bool
    wait: float
    on_stage: Callable[[str, str], None]


@dataclass(frozen=True)
class Outcome:
    host: str
    build: str | None = None
    path: str | None = None
    changed: bool = False
    error: FarmError | None = None


def install(devices: Sequence[Device], order: Order, accept_new_keys: bool) -> list[Outcome]:
    """One board's failure does not stop the others."""
    network = Network(accept_new_keys)

    def visit(device: Device) -> Outcome:
        try:
            with closing(network.open(device)) as shell:
                return _install(shell, order)
        except FarmError as error:
            return Outcome(device.name, error=error)

    return on_each(network, devices, visit)


def exit_code(outcomes: Sequence[Outcome]) -> int:
    codes = {outcome.error.exit_code for outcome in outcomes if outcome.error}
    return next((kind.exit_code for kind in _RANKED if kind.exit_code in codes), 0)


def _install(shell: Shell, order: Order) -> Outcome:
    name = shell.device.name

    def follow(line: str) -> None:
        if line.startswith(STAGE_MARK):
            order.on_stage(name, printable(line.removeprefix(STAGE_MARK)))

    bundle = order.bundle_for(shell.device, probe(shell))
    home = PurePosixPath(shell.run(["printenv", "HOME"]).last_line)
    options = ["--report", f"--prefix={home / order.prefix.removeprefix('~/')}"]
    options += ["--system-site-packages"] * order.system_site_packages
    with locked(shell, order.wait) as workspace:
        order.on_stage(name, f"uploading {bundle.size / 1e6:.0f} MB")
        (there,) = workspace.upload([bundle])
        return _outcome(name, workspace.run(["sh", str(there), *options], INSTALL_SECONDS, follow))


def _outcome(host: str, done: Completed) -> Outcome:
    if not (answer := answer_in(done.output.strip().rpartition("\n")[2])):
        message = f"The installer on {host} ended early: {done.last_line or 'it was killed'}"
        raise LabError("installer-died", message, "Look in its `dmesg`, and run again.")
    if error := answer.get("error"):
        kind = next((kind for kind in _RANKED if kind.exit_code == done.code), LabError)
        raise kind(*(printable(error[key]) for key in ("code", "message", "fix")))
    return Outcome(host, printable(answer["build"]), printable(answer["path"]), answer["changed"])
