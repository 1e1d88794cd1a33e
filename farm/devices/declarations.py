"""The inventory's keys that say what a board should run, and how those of groups combine."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from farm.catalog.switches import as_key
from farm.errors import suggest
from farm.model.board import Model
from farm.model.rollout import MAX_SECONDS
from farm.onboard.launching import RESERVED
from farm.yaml_text import Document, is_empty, items

MODEL_KEYS = ("path", "inputs", "data", "steps", "state", "half")
MAX_LINE = 10_000
BLOCKS = ("set", "env")  # Each of their entries counts as a setting.
# These keys are ways to name a torch. Each takes the place of those that it cannot stand beside.
RIVALS = {
    "torch": ("torch_wheel", "build"),
    "source": ("torch_wheel", "build"),
    "torch_wheel": ("torch", "source", "build"),
    "build": ("torch", "source", "torch_wheel"),
}


class Disagreement(Exception):
    """With the key, and the names of two groups."""


def combine(
    defaults: Mapping[str, Any], groups: Mapping[str, Mapping[str, Any]], own: Mapping[str, Any]
) -> dict[str, Any]:
    """A device's own settings win, then its groups'."""
    shared: dict[str, tuple[str, Any]] = {}
    mine = _flat(own)
    for group, settings in groups.items():
        for key, value in _flat(settings).items():
            first, earlier = shared.setdefault(key, (group, value))
            differs = (
                earlier != value if key == "setup" else _unordered(earlier) != _unordered(value)
            )
            if differs and key not in {*mine, *_replaced_by(mine)}:
                raise Disagreement(key, first, group)
    flat = _flat(defaults)
    for nearer in ({key: value for key, (_, value) in shared.items()}, mine):
        flat = {key: v for key, v in flat.items() if key not in _replaced_by(nearer)} | nearer
    for block in (block for block in BLOCKS if block in flat):
        names = [key for key in flat if key.startswith(f"{block} ")]
        flat[block] = {key.partition(" ")[2]: flat.pop(key) for key in names}
    return flat


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(settings)
    for block in (block for block in BLOCKS if block in settings):
        flat |= {block: True} | {f"{block} {name}": v for name, v in settings[block].items()}
    return flat


def _replaced_by(settings: Mapping[str, Any]) -> set[str]:
    """The source of another package, such as torchvision, does not name a torch."""
    names_torch = (not re.match(r"(?!torch=)[\w.-]+=", each) for each in settings.get("source", ()))
    keys = settings.keys() - (() if any(names_torch) else ("source",))
    return {rival for key in keys for rival in RIVALS.get(key, ())}


def _unordered(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    parts = (re.split(r"\s*,\s*", item) if isinstance(item, str) else [item] for item in value)
    return set().union(*parts)


def _torch(document: Document, node: yaml.Node) -> str:
    text = document.text(node, "torch") or ""
    if not re.fullmatch(r"v?\d{1,4}(\.\d{1,4}){0,2}", text):
        raise document.error(node, f"{text!r} is not a release of torch.", "Write it like 2.8.0.")
    return text.removeprefix("v")


def _switches(document: Document, node: yaml.Node) -> dict[str, str]:
    entries = document.mapping(node, "set").values()
    for entry in entries:
        # YAML reads `{USE_X=0}` and `{USE_X:0}` as a name that has no value.
        if joined := re.fullmatch(r"(.+?)=(.*)|(.+):(\d.*|ON|OFF)", document.scalar(entry.key)):
            name, value = (part for part in joined.groups() if part is not None)
            problem = f"the switch {name} has its value inside its name."
            raise document.error(entry.key, problem, f"Write `{name}: {value}`, with the space.")
    return {as_key(document.scalar(e.key)): document.scalar(e.value, "A switch") for e in entries}


def _variables(document: Document, node: yaml.Node) -> dict[str, str]:
    """No message shows a value."""
    entries = document.mapping(node, "env", keeps_case=True)
    for name, entry in entries.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            problem = "this is not the name of a variable."
            raise document.error(entry.key, problem, "Write `NAME: value`, with the space.")
        if name in RESERVED:
            problem = f"farm or bash sets {name} itself."
            raise document.error(entry.key, problem, "Take another name.")
        if "\0" in (value := document.scalar(entry.value, name)):
            raise document.error(entry.key, f"{name} holds a null character.", "Remove it.")
        if value and is_empty(entry.value):
            fix = 'Put the word in quotes, or write "" for an empty value.'
            raise document.error(entry.key, f"{name} is null, which a variable cannot be.", fix)
        if re.search(rf"\$\{{?{name}\b", value):
            problem = f"{name} names itself, and the values of env are not expanded."
            raise document.error(entry.key, problem, "Extend it in a `setup` script.")
    return {name: document.scalar(entry.value) for name, entry in entries.items()}


def _build(document: Document, node: yaml.Node) -> str:
    if not (text := document.text(node, "build")):
        raise document.error(node, "build is empty.", "Write a build's id, or leave the key out.")
    return text


def _shell_line(key: str, document: Document, node: yaml.Node) -> str:
    """No message shows the line, which may hold a token."""
    if node.tag.startswith("!") or not isinstance(node, yaml.ScalarNode):
        problem = f"YAML does not read this as one line of text, which {key} must be."
        raise document.error(node, problem, "Put it in quotes, or write `|` and lines below it.")
    if not (line := document.text(node, key)):
        raise document.error(node, f"{key} is empty.", "Write a command, or `none` for no command.")
    if "\0" in line or len(line) > MAX_LINE:
        problem = f"{key} has a null character, or more than {MAX_LINE:,} characters."
        raise document.error(node, problem, "Put a long script under `files`, and call it.")
    return line


def _seconds(key: str, least: int, document: Document, node: yaml.Node) -> float:
    text = document.text(node, key) or ""
    typed = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?:s|sec|seconds?)?", text, re.ASCII)
    if not (typed and least <= float(typed[1]) <= MAX_SECONDS):
        fix = f"Write a number of seconds, from {least} to {MAX_SECONDS}."
        raise document.error(node, f"{text!r} is not valid for {key}.", fix)
    return float(typed[1])


def _path(document: Document, node: yaml.Node) -> Path:
    return document.beside(node, document.text(node, "A path") or "").resolve()


def _paths(document: Document, node: yaml.Node) -> tuple[Path, ...]:
    return tuple(_path(document, item) for item in items(node) if not is_empty(item))


def _named_path(document: Document, node: yaml.Node) -> Path:
    """A link keeps its own name, by which programs know it."""
    path = document.beside(node, document.text(node, "A path") or "")
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def _named_paths(document: Document, node: yaml.Node) -> tuple[Path, ...]:
    named = (item for item in items(node) if document.text(item, "A path"))
    return tuple(dict.fromkeys(_named_path(document, item) for item in named))


def _model(document: Document, node: yaml.Node) -> Model:
    if isinstance(node, yaml.ScalarNode):
        return Model(_named_path(document, node), None)
    entries = document.mapping(node, "a model")
    for key, entry in entries.items():
        if key not in MODEL_KEYS:
            problem = f"unknown key {key!r} in a model."
            raise document.error(entry.key, problem, suggest(key, MODEL_KEYS))
    texts = {key: ",".join(document.texts(entry.value, key)) for key, entry in entries.items()}
    if not texts.get("path"):
        raise document.error(node, "this model has no path.", "Add `path:` to it.")
    if not re.fullmatch(r"([1-9]\d{0,5})?", steps := texts.get("steps", "")):
        raise document.error(node, f"{steps!r} is not a number of steps.", "Write 1 to 999999.")
    if (half := texts.get("half", "no").lower()) not in ("true", "yes", "false", "no"):
        raise document.error(node, f"{half!r} is not valid for half.", "Write true or false.")
    return Model(
        path=_named_path(document, entries["path"].value),
        inputs=texts.get("inputs") or None,
        data=_path(document, entries["data"].value) if texts.get("data") else None,
        steps=int(steps) if steps else None,
        state=texts.get("state") or None,
        half=half in ("true", "yes"),
    )


READERS: dict[str, Callable[[Document, yaml.Node], object]] = {
    "torch": _torch,
    "torch_wheel": _path,
    "source": lambda document, node: tuple(document.texts(node, "source")),
    "build": _build,
    "with": lambda document, node: tuple(document.texts(node, "with")),
    "set": _switches,
    "requirements": _paths,
    "tests": _paths,
    "models": lambda document, node: tuple(_model(document, item) for item in items(node)),
    "files": _named_paths,
    "programs": _named_paths,
    "env": _variables,
    "setup": lambda document, node: tuple(document.texts(node, "setup")),
    "restart": partial(_shell_line, "restart"),
    "health": partial(_shell_line, "health"),
    "ready": partial(_seconds, "ready", 1),
    "watch": partial(_seconds, "watch", 0),
}
