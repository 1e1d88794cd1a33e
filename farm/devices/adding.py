"""`farm devices add`: a board's entry, from its probe into the inventory."""

import fcntl
import os
import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from farm.catalog import Catalog
from farm.devices import inventory
from farm.devices.address import parse_address
from farm.devices.identity import PLAIN_LINUX, declared_target, description
from farm.devices.inventory import NO_JETPACK, Settings
from farm.devices.yaml_insertion import with_entry
from farm.errors import InputError
from farm.files import staged
from farm.model.board import BoardFacts, Device
from farm.paths import expand_home

# These are written only where the entry would otherwise inherit something else.
_USUAL = {"jetpack": NO_JETPACK, "gpu": True}


@dataclass(frozen=True)
class NewBoard:
    """What the user says about it."""

    name: str
    address: str
    groups: Sequence[str] = ()
    identity_file: Path | None = None
    known_hosts: Path | None = None
    jump: str | None = None
    target: str | None = None
    jetpack: str | None = None

    @property
    def stated_kind(self) -> Settings:
        kind = {"target": self.target, "jetpack": self.jetpack}
        return {key: value for key, value in kind.items() if value}


@dataclass(frozen=True)
class Added:
    device: Device
    facts: BoardFacts
    is_new: bool


def add(
    catalog: Catalog, path: Path, board: NewBoard, probe: Callable[[Device], BoardFacts]
) -> Added:
    """The file is replaced only by one that loads, and whose other devices are unchanged."""
    given = _given(catalog, board, path.parent)
    file = _File(catalog, path)
    if listed := file.listing(board, given):
        return Added(listed, probe(listed), is_new=False)
    # The stand-in values keep groups that disagree on them from stopping the probe.
    facts = probe(file.device(board.name, given | {"target": PLAIN_LINUX} | _USUAL))
    with _locked(path.resolve().parent):
        file = _File(catalog, path)  # It may have changed while the board answered.
        if listed := file.listing(board, given):
            return Added(listed, facts, is_new=False)
        entry = _entry(catalog, file, board, given, facts)
        data = file.extended(board.name, entry)
        device = _named(board.name, inventory.parse(path, data))
        _replace(path.resolve(), data)
    return Added(device, facts, is_new=True)


def _given(catalog: Catalog, board: NewBoard, folder: Path) -> Settings:
    """The keys that come from the command line. No message repeats an address's password."""
    if not inventory.NAME.fullmatch(board.name):
        raise InputError("usage", f"{board.name!r} cannot be a device's name.", inventory.NAME_FIX)
    hops = [] if board.jump is None else board.jump.split(",")
    for what, text in [("ADDRESS", board.address), *(("--jump", hop) for hop in hops)]:
        try:
            parse_address(text.strip())
        except ValueError as expected:
            raise InputError("usage", f"{what} is not valid.", f"Write {expected}.") from None
    if board.target is not None:
        catalog.target(board.target, board.jetpack)
    if not all(inventory.words([group]) for group in board.groups):
        raise InputError("usage", "--group is empty.", "Give it a name, or leave it out.")
    key = board.identity_file and expand_home(board.identity_file)
    if key and not (key.is_file() or Path(f"{key}.pub").is_file()):
        raise InputError("usage", f"There is no key at {key}.", "Correct --identity-file.")
    settings = {
        "address": board.address.strip(),
        "groups": list(dict.fromkeys(inventory.words(board.groups))),
        "identity_file": key and _portable(key, folder),
        "known_hosts": board.known_hosts and _portable(board.known_hosts, folder),
        "jump": board.jump,
    }
    return {name: value for name, value in settings.items() if value}


def _portable(path: Path, folder: Path) -> str:
    """Spelled so that it holds from any folder, and for a colleague with the same files."""
    path = expand_home(path)
    path = path.parent.resolve() / path.name
    starts = {folder.resolve(): "./", Path.home().resolve(): "~/"}
    nearest = max(filter(path.is_relative_to, starts), key=lambda s: len(s.parts), default=None)
    return f"{starts[nearest]}{path.relative_to(nearest)}" if nearest else str(path)


def _entry(
    catalog: Catalog, file: "_File", board: NewBoard, given: Settings, facts: BoardFacts
) -> Settings:
    inherited = None
    with suppress(InputError):
        inherited = file.device(board.name, given | _USUAL).target
    found = description(catalog, facts, board.target, board.jetpack, inherited)
    entry = {"address": given["address"]} | found | given
    device = file.device(board.name, entry)
    for key in (key for key, usual in _USUAL.items() if entry.get(key) == usual):
        shorter = {name: value for name, value in entry.items() if name != key}
        with suppress(InputError):
            entry = shorter if file.device(board.name, shorter) == device else entry
    return entry


class _File:
    """The inventory as it is now, and as it would be with one more entry."""

    def __init__(self, catalog: Catalog, path: Path) -> None:
        self._path = path
        self._check = partial(declared_target, catalog)
        if path.exists() and not (path.is_file() and os.access(path, os.R_OK | os.W_OK)):
            message = f"{path} is not a file that you can read and write."
            raise InputError("no-access", message, "Change its mode, or give another --inventory.")
        self._data = inventory.read(path) if path.exists() else b""
        self._devices = self._parse(self._data)

    def _parse(self, data: bytes) -> list[Device]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Only the finished file is worth a warning.
            return inventory.parse(self._path, data, self._check)

    def extended(self, name: str, entry: Settings) -> bytes:
        return with_entry(self._data, "devices", name, entry)

    def device(self, name: str, entry: Settings) -> Device:
        """What the loader makes of the entry, with `defaults` and its groups."""
        try:
            devices = self._parse(self.extended(name, entry))
        except InputError as error:
            # The line that the loader names is not in the file.
            reason = re.sub(rf"^{re.escape(str(self._path))}, line \d+: ", "", error.message)
            message = f"With {name} added, {self._path} would not be valid: {reason}"
            raise InputError(error.code, message, error.fix) from error
        others = [device for device in devices if device.name != name]
        if others != self._devices or len(devices) != len(others) + 1:
            message = f"farm cannot add {name} to {self._path} without changing other entries."
            raise InputError("bad-inventory", message, "Write its entry by hand.")
        return _named(name, devices)

    def listing(self, board: NewBoard, given: Settings) -> Device | None:
        """The board's entry, if it has one. An entry that says something else is an error."""
        listed = next((d for d in self._devices if d.name.lower() == board.name.lower()), None)
        if listed is None:
            return None
        spare = max((device.name for device in self._devices), key=len) + "_"
        stand_ins = {"target": listed.target or PLAIN_LINUX, "groups": [*listed.groups], **_USUAL}
        asked = self.device(spare, stand_ins | given | board.stated_kind)
        keys = dict.fromkeys(["address", "user", "port", *given, *board.stated_kind])
        differing = [key for key in keys if not _covers(listed, asked, key)]
        message = f"{self._path} already has a device {listed.name}"
        if differing:
            message += f", which differs in: {', '.join(differing)}."
            raise InputError("device-exists", message, "Take another name, or edit that entry.")
        if not listed.target:
            fix = f"`farm devices --probe --host {listed.name}` says what to write there."
            raise InputError("device-exists", f"{message}, which has no target.", fix)
        return listed


def _covers(listed: Device, asked: Device, key: str) -> bool:
    if key == "groups":
        return set(asked.groups) <= set(listed.groups)
    return bool(getattr(asked, key) == getattr(listed, key))


def _named(name: str, devices: list[Device]) -> Device:
    return next(device for device in devices if device.name == name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Boards can be added side by side. Locking the folder leaves no file behind."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(path: Path, data: bytes) -> None:
    with staged(path) as partial_file:
        partial_file.write_bytes(data)
        if path.exists():
            with suppress(PermissionError):
                os.chown(partial_file, path.stat().st_uid, path.stat().st_gid)
            shutil.copymode(path, partial_file)
