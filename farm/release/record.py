"""Brings what boards have decided by themselves into the store."""

from contextlib import suppress
from datetime import datetime, timezone

from farm.devices.renaming import gone_hosts, whereabouts_of
from farm.errors import InputError
from farm.model.board import Device
from farm.model.manifest import Manifest
from farm.model.result import Validation
from farm.model.rollout import RolloutResult, Watch
from farm.store import Store, results


def record_watch(store: Store, device: Device, watch: Watch | None) -> None:
    """Each is stored once, and a healthy one only if it clears a failure."""
    if not (watch and watch.is_over and watch.build.isalnum()):
        return
    # An install needs no right to write to the store, and a rollback needs no store at all.
    with suppress(OSError, InputError):
        if build := store.find(watch.build):
            _record(store, build, device, watch)


def _record(store: Store, build: Manifest, device: Device, watch: Watch) -> None:
    with store.lock(f"{build.id}.rollouts"):
        evidence = results.evidence(store, build)
        gone = tuple(sorted(gone_hosts(evidence.turned_back, device)))
        where = whereabouts_of(device)
        result = RolloutResult(host=device.name, whereabouts=where, gone=gone, watch=watch)
        matters = watch.counts or evidence.turned_back_after(result) != evidence.turned_back
        if matters and watch.id not in evidence.watches:
            now = datetime.now(timezone.utc)  # A robot's own clock may be years off.
            results.add(store, build.id, Validation(started=now, devices=(), rollout=result))
