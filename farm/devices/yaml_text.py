"""YAML read as text with line numbers, so that `3.10` stays "3.10" and errors can point."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from farm.errors import InputError

MAX_BYTES = 1 << 20
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class Entry:
    key: yaml.Node
    value: yaml.Node
    inherited: bool = False  # It came through `<<`.


class _Loader(yaml.SafeLoader):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.anchored: set[yaml.Node | None] = set()

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        self.anchored.update(self.anchors.values() if event.anchor else ())
        return node


class Document:
    def __init__(self, path: Path, code: str) -> None:
        self.path = path
        self._code = code
        self._mappings: dict[yaml.Node, dict[str, Entry]] = {}
        try:
            self._loader = _Loader(self._bytes())
            self.root = self._loader.get_single_node()
        except yaml.MarkedYAMLError as error:
            # Not str(error): it quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = ", ".join(filter(None, (error.context, error.problem)))
            fix = "Indent with spaces, put a space after each colon, and quote odd values."
            raise InputError(code, f"{path}, line {line}: {problem}.", fix) from error
        except (yaml.YAMLError, RecursionError) as error:
            message = f"{path} is not YAML text: {str(error).splitlines()[0]}."
            raise InputError(code, message, "Save it as plain text in UTF-8.") from error

    def _bytes(self) -> bytes:
        with self.path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            message = f"{self.path} is larger than {MAX_BYTES >> 20} MB."
            raise InputError(self._code, message, "Check that it is the right file.")
        return data

    def error(self, node: yaml.Node, problem: str, fix: str) -> InputError:
        message = f"{self.path}, line {node.start_mark.line + 1}: {problem}"
        return InputError(self._code, message, fix)

    def is_anchored(self, node: yaml.Node) -> bool:
        return node in self._loader.anchored

    def text(self, node: yaml.Node, what: str) -> str | None:
        """A single value as it was typed, or None if it is empty."""
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, f"{what} must be a single value.", "Remove the list or block.")
        return None if node.tag == _NULL else str(node.value).strip() or None

    def texts(self, node: yaml.Node, what: str) -> list[str]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return [text for item in items if (text := self.text(item, what))]

    def mapping(self, node: yaml.Node, what: str) -> dict[str, Entry]:
        """The entries by their key in lower case, with those merged in by `<<`."""
        if node.tag == _NULL:
            return {}
        if not isinstance(node, yaml.MappingNode):
            fix = "Write one `key: value` a line, indented, with no leading dash."
            if "\N{NO-BREAK SPACE}" in (node.value if isinstance(node.value, str) else ""):
                fix = "It holds a no-break space, as text pasted from a web page does: retype it."
            raise self.error(node, f"{what} must hold keys and values.", fix)
        if node not in self._mappings:
            self._mappings[node] = {}  # A block may merge itself.
            self._mappings[node] = {**self._merged(node), **self._own(node, what)}
        return self._mappings[node]

    def _own(self, node: yaml.MappingNode, what: str) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                continue
            name = self.text(key, "A key") or ""
            if first := entries.get(name.lower()):
                line = first.key.start_mark.line + 1
                problem = f"duplicate key {name!r} in {what}; the first is on line {line}."
                raise self.error(key, problem, "Remove or rename one of them.")
            entries[name.lower()] = Entry(key, value)
        return entries

    def _merged(self, node: yaml.MappingNode) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for value in (value for key, value in node.value if key.tag == _MERGE):
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                for name, entry in self.mapping(source, "what `<<` merges").items():
                    entries.setdefault(name, Entry(entry.key, entry.value, inherited=True))
        return entries
