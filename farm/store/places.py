"""Where builds have been put. `farm clean` keeps each until it knows that it is gone from there."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from farm.errors import InputError
from farm.files import write_whole
from farm.model.board import Device, Prefix
from farm.model.value import Value
from farm.store.builds import Store
from farm.store.documents import Unreadable, read_document

Kind = Literal["indexes", "prefixes"]


class Holder(Value):
    """A board or an index, and the builds that it had when it was last seen."""

    name: str  # The board's, or the index's path.
    builds: tuple[str, ...]


def remember(store: Store, kind: Kind, place: str) -> None:
    with suppress(OSError):  # Installing and publishing need no right to write to the store.
        write_whole(_note(store, kind, place), place)


def remembered(store: Store, kind: Kind) -> list[str]:
    notes = (store.root / "places" / kind).glob("[!.]*")
    return sorted(note.read_text(encoding="utf-8") for note in notes)


def of_board(store: Store, device: Device, prefix: Prefix) -> Path:
    where = (device.name, device.address, device.port, device.jump, device.user, prefix.path)
    return _note(store, "holders", repr(where))


def record_board(store: Store, device: Device, prefix: Prefix, *coming: str) -> None:
    record(of_board(store, device, prefix), device.name, [*prefix.builds, *coming])


def of_index(store: Store, root: Path) -> Path:
    return _note(store, "holders", str(root))


def record(note: Path, name: str, builds: Iterable[str]) -> None:
    """Replace what the note says. Nothing is written where there is no store."""
    text = Holder(name=name, builds=tuple(sorted(set(builds)))).model_dump_json()
    with suppress(OSError):
        if text.endswith("[]}"):
            note.unlink(missing_ok=True)
        elif note.parents[2].exists() and not (
            note.exists() and note.read_bytes() == text.encode()
        ):
            write_whole(note, text)


def holders(store: Store) -> dict[Path, Holder]:
    found = {}
    for note in (store.root / "places" / "holders").glob("[!.]*"):
        try:
            found[note] = read_document(note, Holder, schema=1)
        except Unreadable as error:
            message = f"{note} says where builds are in use, and cannot be read: {error}."
            raise InputError("bad-store", message, "Restore it, or remove it.") from error
    return found


def forget(store: Store, name: str) -> None:
    for note, holder in holders(store).items():
        if holder.name == name:
            note.unlink()
    _note(store, "indexes", name).unlink(missing_ok=True)


def _note(store: Store, kind: str, place: str) -> Path:
    return store.root / "places" / kind / hashlib.sha256(place.encode()).hexdigest()[:16]
