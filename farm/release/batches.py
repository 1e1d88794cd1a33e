"""The order of a guarded roll-out, and what stops it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from farm.errors import ArtifactError
from farm.model.board import Device
from farm.model.spec import Spec
from farm.release.outcome import Outcome
from farm.selection.specs import spec_of


def next_batch(waiting: Sequence[Device], proven: Sequence[Device]) -> list[Device]:
    """It has one board more than have kept the new release so far: 1, 2, 4, 8 and so on.

    The same holds within each kind, since a healthy arm says nothing of the rovers' release.
    """
    room = Counter(map(_kind, proven))
    batch = []
    for device in waiting[: len(proven) + 1]:
        if room[_kind(device)] < 0:
            break
        room[_kind(device)] -= 1
        batch.append(device)
    return batch


def casts_doubt(outcome: Outcome) -> bool:
    """A board that is off, busy or full says nothing about the release."""
    was_tried = outcome.changed is not False or isinstance(outcome.error, ArtifactError)
    return bool(outcome.error and was_tried)


def _kind(device: Device) -> Hashable:
    """A robot's own number is often in its `env`, and must not make each board a kind."""
    return replace(spec_of(device, Spec()), env=(), prefix=None), device.groups, device.health
