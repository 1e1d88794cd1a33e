"""Knows a board again after it has been renamed, so that it can clear its own failures."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from farm.devices import inventory
from farm.model.board import EMULATOR, LOCAL, Device
from farm.model.evidence import Failure


def whereabouts_of(device: Device) -> tuple[str, ...]:
    """They give no address away."""
    places = (
        device.inventory and device.inventory.resolve(),
        (device.address, device.port, device.jump),
    )
    return tuple(hashlib.sha256(str(each).encode()).hexdigest()[:12] for each in places if each)


def gone_hosts(failures: Iterable[Failure], device: Device, hostname: str = "") -> set[str]:
    """The boards of these failures that have since been renamed or removed."""
    near = {*whereabouts_of(device), hostname}  # An earlier farm recorded only the hostname.
    hosts = {each.host for each in failures if near.intersection(each.whereabouts)}
    hosts -= {device.name, LOCAL, EMULATOR}
    if hosts and device.inventory and device.name != EMULATOR:
        return hosts - _names_in(device.inventory)
    return set()


@cache
def _names_in(path: Path) -> frozenset[str]:
    return frozenset(device.name for device in inventory.load(path))
