"""inventory.yaml, and the choice of boards by --host, --group and --all."""

import re
import warnings
from collections.abc import Callable, Sequence, Set
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from farm.devices import declarations
from farm.devices.address import USER, parse_address, parse_port
from farm.errors import InputError, suggest
from farm.model.board import EMULATOR, LOCAL, Device
from farm.model.repository import Repository, Sharing
from farm.paths import expand_home, state_dir
from farm.yaml_text import Complaint, Document, Entry, Wording, is_empty, read_start

DEFAULT_PATH = Path("inventory.yaml")
SECTIONS = ("defaults", "groups", "devices", "registry", "trust")
NAME = re.compile(r"\w[\w.-]*")
NAME_FIX = "Use letters, digits, dots, dashes and underscores."
NO_JETPACK = "none"  # It cancels what the device would inherit, as it does for a shell line.
ADD = "`farm devices add NAME ADDRESS`"
_WORDING = Wording(
    code="bad-inventory",
    place="{path}, line {line}",
    too_large_fix="Check that it is the right file.",
    not_text=Complaint("{path} is not YAML text: {first_line}.", "Save it as plain text in UTF-8."),
    bad_syntax=Complaint(
        "{problem_in_context}.",
        "Indent with spaces, put a space after each colon, and quote odd values.",
    ),
    not_single=Complaint("{what} must be a single value.", "Remove the list or block."),
    not_mapping=Complaint(
        "{what} must hold keys and values.",
        "Write one `key: value` a line, indented, with no leading dash.",
    ),
    duplicate=Complaint(
        "duplicate key {key!r} in {what}; the first is on line {first_line}.",
        "Remove or rename one of them.",
    ),
)

Check = Callable[[Device], object]
Settings = dict[str, Any]


def read(path: Path) -> bytes:
    try:
        return read_start(path)
    except OSError as error:
        raise InputError(
            "no-inventory",
            f"Cannot read the inventory {path}: {error.strerror}.",
            f"Make one with {ADD}, or name it with --inventory.",
        ) from error


def load(
    path: Path | None = None, check: Check | None = None, needs_targets: bool = True
) -> list[Device]:
    """Every device, in the file's order. An InputError from `check` gets the device's line."""
    path = expand_home(path or DEFAULT_PATH)
    document = _document(path, read(path))
    if "devices" not in _sections(document):
        message = f"{path} has no `devices:` section."
        raise InputError("bad-inventory", message, f"Add a board with {ADD}.")
    return _devices(document, check, needs_targets)


def parse(path: Path, data: bytes, check: Check | None = None) -> list[Device]:
    """The devices of an inventory that is being written, and may still lack some or targets."""
    return _devices(_document(path, data), check, needs_targets=False)


def sharing(path: Path | None = None) -> Sharing | None:
    path = expand_home(path or DEFAULT_PATH)
    return _sharing(_document(path, read(path)))


def _sharing(document: Document) -> Sharing | None:
    sections = _sections(document)
    registry, trust = (
        entry if entry and not is_empty(entry.value) else None
        for entry in map(sections.get, ("registry", "trust"))
    )
    if not (registry and trust):
        # Any key with an anchor is allowed at the top, and an early inventory may call one so.
        if (alone := registry or trust) and alone.value not in document.anchored:
            fix = "Give `registry` a repository and `trust` a public key, or remove both."
            raise document.error(alone.key, "`registry` and `trust` go together.", fix)
        return None
    try:
        repository = Repository.parse(document.text(registry.value, "registry") or "")
    except ValueError as expected:  # The text may hold a password.
        problem = "this is not a valid registry."
        raise document.error(registry.value, problem, f"Write {expected}.") from None
    names = document.texts(trust.value, "trust")
    if not names or any("-----BEGIN" in name for name in names):
        problem = "`trust` takes the files of public keys."
        raise document.error(trust.value, problem, "Name one, such as farm.pub, or a list.")
    return Sharing(repository, tuple(document.beside(trust.value, name) for name in names))


def _document(path: Path, data: bytes) -> Document:
    return Document(path, _WORDING, find_anchors=True, data=data)


def _devices(document: Document, check: Check | None, needs_targets: bool) -> list[Device]:
    sections = _sections(document)
    _sharing(document)
    defaults = _settings(document, sections.get("defaults"), "defaults")
    section = sections.get("devices")
    entries = document.mapping(section.value, "devices") if section else {}
    groups = _groups(document, sections.get("groups"))
    devices = []
    for entry in entries.values():
        devices.append(device := _device(document, entry, defaults, groups))
        if device.target or needs_targets:
            _check_target(document, entry, device, check)
    _warn_of_misspelt_groups(
        document.path, groups.keys(), {name for each in devices for name in each.groups}
    )
    return devices


def _warn_of_misspelt_groups(path: Path, declared: Set[str], joined: Set[str]) -> None:
    """A group needs no entry, so a board with a misspelt one would silently lose its settings."""
    for empty in sorted(declared - joined):
        warnings.warn(f"No device of {path} is in the group {empty}.", stacklevel=1)
    for name in sorted(joined - declared):
        for meant in get_close_matches(name, declared, n=1, cutoff=0.8):
            problem = f"The group {name} has no entry in {path}."
            warnings.warn(f"{problem} Did you mean {meant}? If not, give it one.", stacklevel=1)


def select(
    path: Path | None = None,
    hosts: Sequence[str] = (),
    groups: Sequence[str] = (),
    everything: bool = False,
    check: Check | None = None,
    needs_targets: bool = True,
) -> list[Device]:
    """The devices asked for, each once. `local` and `emulator` need no inventory."""
    hosts, groups = words(hosts), words(groups)
    if not (hosts or groups or everything):
        raise InputError("usage", "No board was named.", "Give --host, --group or --all.")
    needed = path or groups or everything or set(hosts) - {LOCAL, EMULATOR}
    devices = load(path, check, needs_targets) if needed or DEFAULT_PATH.exists() else []
    chosen = [_named(host, devices) for host in hosts]
    chosen += [device for group in groups for device in _members(group, devices)]
    chosen += devices if everything else []
    if not chosen:
        message = f"{path or DEFAULT_PATH} lists no devices."
        raise InputError("bad-inventory", message, f"Add one with {ADD}.")
    return list({device.name: device for device in chosen}.values())


def words(texts: Sequence[str]) -> list[str]:
    return [word for text in texts for word in text.lower().replace(",", " ").split()]


def _named(host: str, devices: Sequence[Device]) -> Device:
    known = {device.name.lower(): device for device in devices}
    if host in known:
        return known[host]
    if host == LOCAL:
        return _this_machine()
    if host == EMULATOR:
        path = state_dir() / "emulator" / "inventory.yaml"
        if not path.exists():
            raise InputError("no-emulator", "The emulator is not up.", "Run `farm emulator up`.")
        return load(path)[0]
    message = f"The inventory has no device {host!r}."
    raise InputError("unknown-host", message, suggest(host, [*known, LOCAL, EMULATOR]))


def _this_machine() -> Device:
    from farm.onboard.probe import has_gpu

    return Device(name=LOCAL, address=LOCAL, gpu=has_gpu())


def _members(group: str, devices: Sequence[Device]) -> list[Device]:
    if members := [device for device in devices if group in device.groups]:
        return members
    known = {name for device in devices for name in device.groups}
    fix = suggest(group, known) if known else "Give devices a `groups:` list, or use --all."
    raise InputError("unknown-group", f"No device is in the group {group!r}.", fix)


def _sections(document: Document) -> dict[str, Entry]:
    sections = document.mapping(document.root, "the file") if document.root else {}
    for name, entry in sections.items():
        holds_anchors = name.startswith(("x-", ".")) or entry.value in document.anchored
        if name not in SECTIONS and not holds_anchors:
            raise document.error(entry.key, f"unknown key {name!r}.", suggest(name, SECTIONS))
    return sections


def _groups(document: Document, section: Entry | None) -> dict[str, Settings]:
    if not section or _only_holds_anchors(document, section.value):
        return {}
    groups = {}
    for name, entry in document.mapping(section.value, "groups").items():
        groups[name] = _settings(document, entry, f"the group {name}")
        for key in groups[name].keys() & {"groups", "address"}:
            raise document.error(entry.key, f"a group cannot have {key}.", "Give it to a device.")
    return groups


def _only_holds_anchors(document: Document, node: yaml.Node) -> bool:
    """Any key with an anchor is allowed at the top, and an early inventory may call one so."""
    if node not in document.anchored or not isinstance(node, yaml.MappingNode):
        return node in document.anchored
    blocks = [block for _, block in node.value if isinstance(block, yaml.MappingNode)]
    return not any(key.value in declarations.READERS for block in blocks for key, _ in block.value)


def _device(
    document: Document, entry: Entry, defaults: Settings, groups: dict[str, Settings]
) -> Device:
    name = document.text(entry.key, "A name") or ""
    if not NAME.fullmatch(name):
        raise document.error(entry.key, f"{name!r} cannot be a device's name.", NAME_FIX)
    own = _settings(document, entry, name)
    joined = {key: groups[key] for key in (defaults | own).get("groups", ()) if key in groups}
    try:
        settings = declarations.combine(defaults, joined, own)
    except declarations.Disagreement as error:
        key, one, other = error.args
        problem = f"{name} is in the groups {one} and {other}, which disagree on `{key}`."
        raise document.error(
            entry.key, problem, f"Make them agree, or say it for {name}."
        ) from None
    path = document.path.absolute()
    for key in ("jetpack", "restart", "health"):
        if settings.get(key, "").lower() == NO_JETPACK:
            del settings[key]
    return Device(**{"name": name, "address": name, "inventory": path, **settings})


def _check_target(document: Document, entry: Entry, device: Device, check: Check | None) -> None:
    name = device.name
    if device.target is None:
        fix = (
            f"Add `target:` to it or to `defaults:`. `farm devices --probe --host {name}` says "
            "what to write, and `farm targets` lists the names."
        )
        raise document.error(entry.key, f"{name} has no target.", fix)
    try:
        if check:
            check(device)
    except InputError as error:
        raise document.error(entry.key, f"{name}: {error.message}", error.fix) from error


def _settings(document: Document, block: Entry | None, owner: str) -> Settings:
    """The Device fields that a block sets, with the user and port that its address holds."""
    entries: dict[str, Entry] = {}
    for typed, entry in (document.mapping(block.value, owner) if block else {}).items():
        key = re.sub("[- ]", "_", typed).replace("identityfile", "identity_file")
        if key not in KEYS:
            fix = _HINTS.get(key) or suggest(key, KEYS)
            raise document.error(entry.key, f"unknown key {typed!r} in {owner}.", fix)
        if key in entries and not entries[key].inherited:
            raise document.error(entry.key, f"duplicate key {key!r} in {owner}.", "Remove one.")
        entries[key] = entry
    values = {key: _value(document, key, entry.value) for key, entry in entries.items()}
    settings = {key: value for key, value in values.items() if value is not None}
    if address := settings.get("address"):
        settings["address"] = LOCAL if address.host.lower() == LOCAL else address.host
        for key, value in (("user", address.user), ("port", address.port)):
            is_own = key in settings and not entries[key].inherited
            if value and is_own and value != settings[key] and not entries["address"].inherited:
                problem = f"{owner} has the {key} {settings[key]}, but its address says {value}."
                raise document.error(entries[key].key, problem, "Keep one of them.")
            if value and not is_own:
                settings[key] = value
    return settings


def _value(document: Document, key: str, node: yaml.Node) -> Any:
    if key in declarations.READERS:
        return None if is_empty(node) else declarations.READERS[key](document, node)
    is_list = key in ("groups", "jump")
    text = ",".join(document.texts(node, key)) if is_list else document.text(node, key)
    if not text:
        return () if key == "groups" else None
    try:
        value = _PARSERS[key](text)
    except ValueError as expected:
        # An address can hold a password.
        shown = "this" if key in ("address", "jump", "user") else repr(text)
        problem = f"{shown} is not a valid {key}."
        raise document.error(node, problem, f"Write {expected}.") from None
    return document.beside(node, text).absolute() if isinstance(value, Path) else value


def _python(text: str) -> str:
    if match := re.fullmatch(r"(?:python ?)?(3\.[0-9]+)(?:\.[0-9]+)?", text.lower()):
        return match[1]
    raise ValueError("a version such as 3.10")


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "yes", "on", "1")


def _user(text: str) -> str:
    if not USER.fullmatch(text):
        raise ValueError("a login name")
    return text


def _jump(text: str) -> str:
    hops = [hop.strip() for hop in text.split(",")]
    for hop in hops:
        parse_address(hop)
    return ",".join(hops)


_PARSERS: dict[str, Callable[[str], object]] = {
    "address": parse_address,
    "target": str.lower,
    "jetpack": str.lower,
    "python": _python,
    "groups": lambda text: tuple(dict.fromkeys(words([text]))),
    "gpu": _boolean,
    "port": parse_port,
    "user": _user,
    "identity_file": Path,
    "known_hosts": Path,
    "jump": _jump,
    "workdir": str,
    "prefix": str,
    "system_site_packages": _boolean,
}
KEYS = (*_PARSERS, *declarations.READERS)
_HINTS = {
    **dict.fromkeys(("host", "hostname", "ip"), "Did you mean address?"),
    **dict.fromkeys(("proxyjump", "proxy_jump"), "Did you mean jump?"),
    **dict.fromkeys(("registry", "trust"), "Write it at the top of the file, with no indent."),
    "password": "farm logs in with keys only: run `ssh-copy-id`, and remove the password.",
}
