"""Stacks the built-in catalog and the user's folders into boards, releases and platforms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from farm.catalog.merge import merge, whole
from farm.catalog.reader import read
from farm.catalog.schema import Board, Changes, Name, Number, Platform, Release
from farm.errors import InputError, suggest

BOARDS, RELEASES, COMMON = "boards", "torch", "common/"
SHAPES = {BOARDS: dict[Name, Board], RELEASES: dict[Number, Release]}


@dataclass(frozen=True)
class Layer:
    path: Path
    content: dict[str, Any]


class Folders:
    """Files of one name, in whichever folders, are layers of one thing."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.paths = folders
        self.layers: dict[str, list[Layer]] = {}
        self.rank: dict[str, int] = {}  # The folder that first had the name.
        for rank, folder in enumerate(folders):
            for name, path in _files(folder):
                layer = Layer(path, read(path, SHAPES.get(name, Platform)))
                self.layers.setdefault(name, []).append(layer)
                self.rank.setdefault(name, rank)

    def boards(self) -> dict[str, Board]:
        entries, origin = self._merged(BOARDS)
        boards = {}
        for name, entry in entries.items():
            family = entry.get("like", name)
            if family not in entries or "like" in entries[family]:
                families = [other for other in entries if "like" not in entries[other]]
                message = f"{origin}: {name} is like {family}, which is no family of boards."
                raise InputError("bad-catalog", message, suggest(family, families))
            inherited = {**entries[family], "modules": []}
            boards[name] = whole(Board, {**inherited, **entry}, f"{origin}: {name}")
        return boards

    def releases(self) -> dict[str, Release]:
        entries, origin = self._merged(RELEASES)
        return {name: whole(Release, entries[name], f"{origin}: {name}") for name in entries}

    def platforms(self) -> dict[str, Platform]:
        names = [name for name in self.layers if name not in SHAPES and not name.startswith(COMMON)]
        return {name: self._platform(name) for name in names}

    def origin(self, name: str) -> str:
        return str(self.layers[name][-1].path)

    def _merged(self, name: str) -> tuple[dict[str, Any], str]:
        return reduce(merge, (layer.content for layer in self.layers[name]), {}), self.origin(name)

    def _platform(self, name: str) -> Platform:
        """A file's changes come after the rules of what it extends, so the last word is its own."""
        facts: dict[str, Any] = {}
        rules = []
        for layer in self._lineage(name, ()):
            content = dict(layer.content)
            own = {key: content.pop(key) for key in Changes.model_fields if key in content}
            rules += [own, *(content.pop("rules", None) or ())]
            facts = merge(facts, content)
        rules = [{key: value for key, value in rule.items() if value is not None} for rule in rules]
        return whole(Platform, {**facts, "rules": rules}, self.origin(name))

    def _lineage(self, name: str, heirs: tuple[str, ...]) -> list[Layer]:
        layers = self.layers[name]
        extending = [layer for layer in layers if layer.content.get("extends") not in (None, name)]
        if not extending:
            return layers
        path, parent = extending[-1].path, extending[-1].content["extends"]
        if parent in heirs:
            message = f"{path} extends {parent}, which in turn extends {name}."
            raise InputError("bad-catalog", message, "Break the circle.")
        if parent not in self.layers or parent in SHAPES:
            message = f"{path} extends {parent}, which is no platform."
            raise InputError("bad-catalog", message, suggest(parent, self.layers.keys() - SHAPES))
        return [*self._lineage(parent, (*heirs, name)), *layers]


def _files(folder: Path) -> list[tuple[str, Path]]:
    files = [
        (prefix + path.stem, path)
        for prefix in (COMMON, "")
        for path in sorted((folder / prefix).glob("[!.]*"))
        if path.suffix in (".yaml", ".yml")
    ]
    if not files:
        raise InputError(
            "bad-catalog",
            f"{folder} is not a folder with .yaml files in it.",
            "Point --catalog or FARM_CATALOG at one; docs/extending.md has examples.",
        )
    return files
