"""Validates many boards at once."""

import tempfile
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from farm.catalog import Catalog
from farm.devices.identity import declared_target
from farm.devices.parallel import on_each
from farm.devices.ssh import Network
from farm.devices.workspace import Parcel
from farm.model.board import Device
from farm.model.result import Validation
from farm.validate.job import Job
from farm.validate.subjects import Subjects, no_build
from farm.validate.visit import Campaign, OnProgress, Visit


def validate(
    devices: Sequence[Device],
    subjects: Subjects,
    job: Job,
    catalog: Catalog,
    accept_new_keys: bool = False,
    on_progress: OnProgress = lambda *_: None,
) -> Validation:
    """Raises InputError only if bad input stopped every board; all else is a board's verdict."""
    started = datetime.now(timezone.utc)
    if subjects.is_empty and not job.clean and not devices[0].is_local:
        raise no_build(declared_target(catalog, devices[0]))
    network = Network(accept_new_keys)
    with tempfile.TemporaryDirectory(prefix="farm-") as folder:
        job.pack(archive := Path(folder, "suites.zip"))
        campaign = Campaign(network, catalog, subjects, job, Parcel.of(archive), on_progress)
        visits = {device.name: Visit(campaign, device) for device in devices}
        results = on_each(network, devices, lambda device: visits[device.name].result())
    errors = [visit.bad_input for visit in visits.values() if visit.bad_input]
    if len(errors) == len(visits):
        raise errors[0]
    return Validation(started=started, devices=tuple(results))
