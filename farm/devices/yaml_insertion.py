"""Adding an entry to YAML text. A library that loads and dumps it would reformat the rest."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from farm.yaml_text import is_empty

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def _dump(value: object, default_flow_style: bool | None = False) -> str:
    options: Any = {"sort_keys": False, "allow_unicode": True, "width": sys.maxsize}
    return str(yaml.safe_dump(value, default_flow_style=default_flow_style, **options))


def with_entry(data: bytes, section: str, name: str, settings: Mapping[str, Any]) -> bytes:
    """`data` with `name: settings` at the end of a top-level section, which is made if need be."""
    encoding = yaml.reader.Reader(data).encoding or "utf-8"
    text = data.decode(encoding)
    return _Text(text).with_entry(section, {name: dict(settings)}).encode(encoding)


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root: Any = yaml.compose(text, yaml.SafeLoader)
        self.tokens: list[Any] = list(yaml.scan(text, yaml.SafeLoader))
        self.newline = match[0] if (match := re.search(r"\r\n|\r|\n", text)) else "\n"

    def with_entry(self, section: str, entry: dict[str, Any]) -> str:
        root = self.root
        if root is None or is_empty(root):
            end = root.end_mark.index if root else len(self.text)
            return self._with_lines(end, self._block({section: entry}, 0, 2))
        for key, value in root.value:
            if key.value.strip().lower() == section:
                is_bare = is_empty(value) or self._typed(value) == "{}"
                return self._filled(key, value, entry) if is_bare else self._extended(value, entry)
        return self._extended(root, {section: entry})

    def _typed(self, node: yaml.Node) -> str:
        return self.text[node.start_mark.index : node.end_mark.index]

    def _filled(self, key: yaml.Node, empty: yaml.Node, entry: dict[str, Any]) -> str:
        """The entry takes the place of `~`, `null`, `{}` or nothing."""
        end = empty.end_mark.index
        before = self.text[: end - len(empty.value if is_empty(empty) else "{}")].rstrip(" ")
        if self.root.flow_style:
            return f"{before} {{{self._flow(entry)}}}{self.text[end:]}"
        step = _step(self.root)
        column = key.start_mark.column + step
        following = next(t.start_mark.index for t in self.tokens if t.start_mark.index >= end)
        lines = self._block(entry, column, step)
        return before + self._with_lines(self._end_of_block(following, column), lines)[end:]

    def _extended(self, mapping: Any, entry: dict[str, Any]) -> str:
        if mapping.flow_style:
            return self._extended_flow(mapping, entry)
        last_key = mapping.value[-1][0].start_mark
        lines = self._block(entry, last_key.column, _step(mapping, self.root))
        above = [line.strip() for line in _LINE.findall(self.text, 0, last_key.index)]
        gap = next((line for line in reversed(above[:-1]) if not line.startswith("#")), None)
        is_spaced = gap == "" and mapping is not self.root
        place = self._end_of_block(mapping.end_mark.index, last_key.column)
        return self._with_lines(place, [""] * is_spaced + lines)

    def _extended_flow(self, mapping: Any, entry: dict[str, Any]) -> str:
        brace = mapping.end_mark.index - 1
        last = [token for token in self.tokens if token.start_mark.index < brace][-1]
        end = last.end_mark.index
        comma = "" if isinstance(last, yaml.FlowEntryToken | yaml.FlowMappingStartToken) else ","
        if last.end_mark.line == mapping.end_mark.line:
            return f"{self.text[:end]}{comma} {self._flow(entry)}{self.text[end:]}"
        inside = mapping.end_mark.column + 1
        column = mapping.value[-1][0].start_mark.column if mapping.value else inside
        start_of_line = brace - (mapping.end_mark.column - 1)
        text = self._with_lines(start_of_line, [" " * column + self._flow(entry)])
        return text[:end] + comma + text[end:]

    def _end_of_block(self, following: int, column: int) -> int:
        """Comments that are indented less than the block belong to what follows it."""
        place = following
        for line in reversed(_LINE.findall(self.text, 0, following)):
            if line.strip() and not re.match(rf" {{0,{max(column - 1, 0)}}}#", line):
                break
            place -= len(line)
        return following if column == 0 else place

    def _with_lines(self, place: int, lines: list[str]) -> str:
        before = self.text[:place]
        is_open = before.lstrip("\N{BYTE ORDER MARK}") and not before.endswith(("\n", "\r"))
        return before + self.newline.join([""] * bool(is_open) + [*lines, ""]) + self.text[place:]

    def _block(self, entry: Mapping[str, Any], column: int, step: int) -> list[str]:
        return [" " * (column + depth * step) + line for depth, line in _nested(entry, 0)]

    def _flow(self, entry: Mapping[str, Any]) -> str:
        """A file that is JSON stays JSON."""
        if self.root.flow_style and all(key.style == '"' for key, _ in self.root.value):
            return json.dumps(entry, ensure_ascii=False)[1:-1]
        return _dump(entry, default_flow_style=True).strip()[1:-1]


def _nested(entry: Mapping[str, Any], depth: int) -> Iterator[tuple[int, str]]:
    for key, value in entry.items():
        if isinstance(value, dict):
            yield depth, _dump({key: {}}).strip().removesuffix(" {}")
            yield from _nested(value, depth + 1)
        else:
            style = None if isinstance(value, list) else False
            yield depth, _dump({key: value}, default_flow_style=style).strip()


def _step(*mappings: yaml.MappingNode) -> int:
    """By how many spaces the file indents."""
    steps = (
        value.value[0][0].start_mark.column - key.start_mark.column
        for mapping in mappings
        for key, value in mapping.value
        if isinstance(value, yaml.MappingNode) and not value.flow_style
        if value.start_mark.index > key.start_mark.index  # An alias has its anchor's place.
    )
    return next((step for step in steps if step > 0), 2)
