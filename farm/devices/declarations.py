"""The inventory's keys that say what a board should run, and how those of groups combine."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from farm.catalog.switches import as_key
from farm.errors import suggest
from farm.model.board import Model
from farm.yaml_text import Document, is_empty, items

MODEL_KEYS = ("path", "inputs", "data", "steps", "state", "half")


class Disagreement(Exception):
    """With the key, and the names of two groups."""


def combine(
    defaults: Mapping[str, Any], groups: Mapping[str, Mapping[str, Any]], own: Mapping[str, Any]
) -> dict[str, Any]:
    """A device's own settings win, then its groups'. Each switch of `set` counts as a setting."""
    shared: dict[str, tuple[str, Any]] = {}
    mine = _flat(own)
    for group, settings in groups.items():
        for key, value in _flat(settings).items():
            first, earlier = shared.setdefault(key, (group, value))
            if key not in mine and _unordered(earlier) != _unordered(value):
                raise Disagreement(key, first, group)
    flat = _flat(defaults) | {key: value for key, (_, value) in shared.items()} | mine
    switches = {key[4:]: flat.pop(key) for key in list(flat) if key.startswith("set ")}
    return flat | ({"set": switches} if "set" in flat else {})


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    switches = {f"set {name}": value for name, value in settings.get("set", {}).items()}
    return {**settings, **switches} | ({"set": True} if "set" in settings else {})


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


def _path(document: Document, node: yaml.Node) -> Path:
    return document.beside(node, document.text(node, "A path") or "").resolve()


def _paths(document: Document, node: yaml.Node) -> tuple[Path, ...]:
    return tuple(_path(document, item) for item in items(node) if not is_empty(item))


def _model(document: Document, node: yaml.Node) -> Model:
    if isinstance(node, yaml.ScalarNode):
        return Model(_path(document, node), None)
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
        path=_path(document, entries["path"].value),
        inputs=texts.get("inputs") or None,
        data=_path(document, entries["data"].value) if texts.get("data") else None,
        steps=int(steps) if steps else None,
        state=texts.get("state") or None,
        half=half in ("true", "yes"),
    )


READERS: dict[str, Callable[[Document, yaml.Node], object]] = {
    "torch": _torch,
    "with": lambda document, node: tuple(document.texts(node, "with")),
    "set": _switches,
    "requirements": _paths,
    "tests": _paths,
    "models": lambda document, node: tuple(_model(document, item) for item in items(node)),
}
