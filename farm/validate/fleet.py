"""Validates many boards at once, and stores each result as soon as its board ends."""

import tempfile
import warnings
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from farm.devices.parallel import on_each
from farm.devices.ssh import Network
from farm.environment import application, bases
from farm.environment.checks import checks_of
from farm.environment.parcel import require_intact, upload_of
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.board import Device
from farm.model.result import DeviceResult, Validation
from farm.selection.specs import spec_of
from farm.store import Store, results, timings
from farm.validate.board_run import BoardRun, OnProgress, SharedSettings
from farm.validate.job import Job, require_something_to_run
from farm.validate.packing import Packer


def validate(
    devices: Sequence[Device],
    resolver: Resolver,
    job: Job,
    accept_new_keys: bool = False,
    on_progress: OnProgress = lambda *_: None,
) -> Validation:
    """Raises InputError only if bad input stopped every board; all else is a board's verdict."""
    started, flags = datetime.now(timezone.utc), resolver.flags
    if job.image and (flags.build or flags.wheels or flags.python or flags.requirement_files):
        message = "An --image already holds its build, its Python and its requirements."
        raise InputError("usage", message, "Leave out --build, --wheel, --python and -r.")
    jobs = {device.name: job.for_board(spec_of(device, flags), flags) for device in devices}
    require_something_to_run(list(jobs.values()))

    def run(device: Device) -> DeviceResult:
        result, is_trial = runs[device.name].result(), jobs[device.name].is_trial
        # After a wait, another machine's run on this board may be older than this one.
        began = runs[device.name].had_the_board or datetime.now(timezone.utc)
        _keep(resolver.store, Validation(started=began, devices=(result,), trial=is_trial))
        return result

    with tempfile.TemporaryDirectory(prefix="farm-") as folder:
        packer = Packer(Path(folder), resolver)
        for each in jobs.values():
            _refuse_bad_input(each, resolver, packer)
        is_empty = not (resolver.named or flags.wheels or resolver.builds())
        if is_empty and not (job.clean or job.image or devices[0].is_local):
            resolver.resolve(jobs[devices[0].name].spec)  # It says how to get a build.
        shared = SharedSettings(Network(accept_new_keys), resolver, packer, on_progress)
        runs = {device.name: BoardRun(shared, device, jobs[device.name]) for device in devices}
        found = on_each(shared.network, devices, run)
    errors = [each.bad_input for each in runs.values() if each.bad_input]
    if len(errors) == len(runs):
        raise errors[0]
    is_trial = all(each.is_trial for each in jobs.values())
    return Validation(started=started, devices=tuple(found), trial=is_trial)


def _refuse_bad_input(job: Job, resolver: Resolver, packer: Packer) -> None:
    """The user's files are read before any board is asked, so later edits change nothing."""
    board = resolver.board(job.spec, None)
    resolver.requirements(job.spec)
    checks_of(job.spec)
    if not job.image:
        application.of_spec(job.spec)
    packer.suites(job)
    for path in job.model_files:
        upload_of(path)
    if resolver.named:
        require_intact(bases.of_build(resolver.named, board))


def _keep(store: Store, validation: Validation) -> None:
    (result,) = validation.devices
    try:
        results.save(store, validation)
        timings.save(store, result)
    except (OSError, InputError) as error:
        message = f"The result of {result.host} is not kept in {store.root}: {error}"
        warnings.warn(message, stacklevel=1)
