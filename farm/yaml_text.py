"""YAML read as text with line numbers, so that `3.10` stays "3.10" and errors can point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from farm.errors import InputError

MAX_BYTES = 1 << 20
_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"


class Complaint(NamedTuple):
    problem: str  # A template.
    fix: str


@dataclass(frozen=True)
class Wording:
    """How one kind of file reports its faults. The comments list each template's fields."""

    code: str
    place: str  # path, line
    too_large_fix: str
    not_text: Complaint  # path, error, first_line
    bad_syntax: Complaint  # problem, problem_in_context
    not_single: Complaint  # what
    not_mapping: Complaint  # what
    duplicate: Complaint  # key, what, first_line


@dataclass(frozen=True)
class Entry:
    key: yaml.Node
    value: yaml.Node
    inherited: bool = False  # It came through `<<`.


class _AnchorLoader(yaml.SafeLoader):
    def __init__(self, data: bytes, anchored: set[yaml.Node | None]) -> None:
        super().__init__(data)
        self._anchored = anchored

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if getattr(event, "tag", None) == "!" and node.value:
            node.tag = "!"  # YAML would drop it without a trace, and a shell line needs it.
        self._anchored.update(self.anchors.values() if event.anchor else ())
        return node


def is_empty(node: yaml.Node) -> bool:
    return node.tag == _NULL


def items(node: yaml.Node) -> list[yaml.Node]:
    """A single value counts as a list of one."""
    return node.value if isinstance(node, yaml.SequenceNode) else [node]


def read_start(path: Path) -> bytes:
    """All of a file that is within the limit, and enough of any other to show that it is not."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


class Document:
    """Raises OSError if the file cannot be read. `find_anchors` takes the slower parser.

    `data` takes the place of the file's contents.
    """

    def __init__(
        self, path: Path, wording: Wording, find_anchors: bool = False, data: bytes | None = None
    ) -> None:
        data = read_start(path) if data is None else data
        if len(data) > MAX_BYTES:
            message = f"{path} is larger than {MAX_BYTES >> 20} MB."
            raise InputError(wording.code, message, wording.too_large_fix)
        self.path = path
        self.anchored: set[yaml.Node | None] = set()
        self._wording = wording
        self._mappings: dict[tuple[yaml.Node, bool], dict[str, Entry]] = {}
        try:
            self.root = self._compose(data, find_anchors)
        except yaml.MarkedYAMLError as error:
            # Not str(error): it quotes the line, which may hold a secret.
            template, fix = wording.bad_syntax
            in_context = ", ".join(filter(None, (error.context, error.problem)))
            problem = template.format(problem=error.problem, problem_in_context=in_context)
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._error_at(line, problem, fix) from error
        except (yaml.YAMLError, RecursionError) as error:
            template, fix = wording.not_text
            message = template.format(path=path, error=error, first_line=str(error).splitlines()[0])
            raise InputError(wording.code, message, fix) from error

    def _compose(self, data: bytes, find_anchors: bool) -> yaml.Node | None:
        if find_anchors:
            return _AnchorLoader(data, self.anchored).get_single_node()
        root: yaml.Node | None = yaml.compose(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return root

    def error(self, node: yaml.Node, problem: str, fix: str) -> InputError:
        return self._error_at(node.start_mark.line + 1, problem, fix)

    def _error_at(self, line: int, problem: str, fix: str) -> InputError:
        place = self._wording.place.format(path=self.path, line=line)
        return InputError(self._wording.code, f"{place}: {problem}", fix)

    def scalar(self, node: yaml.Node, what: str = "This") -> str:
        """A single value exactly as it was typed."""
        if not isinstance(node, yaml.ScalarNode):
            problem, fix = self._wording.not_single
            raise self.error(node, problem.format(what=what), fix)
        return str(node.value)

    def text(self, node: yaml.Node, what: str) -> str | None:
        """A single value with no space around it, or None if it is empty."""
        typed = self.scalar(node, what)
        return None if is_empty(node) else typed.strip() or None

    def texts(self, node: yaml.Node, what: str) -> list[str]:
        return [text for item in items(node) if (text := self.text(item, what))]

    def beside(self, node: yaml.Node, path: str) -> Path:
        """Where `path`, typed at `node`, leads. A relative one starts at this file's folder."""
        try:
            return self.path.parent / Path(path).expanduser()
        except RuntimeError:
            user = Path(path).parts[0][1:]
            problem = f"there is no user {user} on this machine, for the path {path}."
            raise self.error(node, problem, "Write ~/ for your own home, or a full path.") from None

    def pairs(self, node: yaml.Node, what: str = "This") -> list[Entry]:
        """A block's own entries as they were typed."""
        if not isinstance(node, yaml.MappingNode):
            problem, fix = self._wording.not_mapping
            if "\N{NO-BREAK SPACE}" in (node.value if isinstance(node.value, str) else ""):
                fix = "It holds a no-break space, as text pasted from a web page does: retype it."
            raise self.error(node, problem.format(what=what), fix)
        return [Entry(key, value) for key, value in node.value]

    def by_name(
        self, pairs: list[Entry], name_of: Callable[[yaml.Node], str], what: str = "this block"
    ) -> Iterator[tuple[str, Entry]]:
        """Each entry with its key's name, which no other may have."""
        seen: dict[str, Entry] = {}
        for entry in pairs:
            name = name_of(entry.key)
            if first := seen.get(name):
                template, fix = self._wording.duplicate
                line = first.key.start_mark.line + 1
                problem = template.format(key=entry.key.value.strip(), what=what, first_line=line)
                raise self.error(entry.key, problem, fix)
            seen[name] = entry
            yield name, entry

    def mapping(self, node: yaml.Node, what: str, keeps_case: bool = False) -> dict[str, Entry]:
        """The entries by their key in lower case, with those merged in by `<<`."""

        def name_of(key: yaml.Node) -> str:
            name = self.text(key, "A key") or ""
            return name if keeps_case else name.lower()

        if is_empty(node):
            return {}
        if (asked := (node, keeps_case)) not in self._mappings:
            pairs = self.pairs(node, what)
            self._mappings[asked] = {}  # A block may merge itself.
            merges = [pair.value for pair in pairs if pair.key.tag == _MERGE]
            own = dict(self.by_name([p for p in pairs if p.key.tag != _MERGE], name_of, what))
            self._mappings[asked] = self._merged(merges, keeps_case) | own
        return self._mappings[asked]

    def _merged(self, values: list[yaml.Node], keeps_case: bool) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for source in (source for value in values for source in items(value)):
            for name, entry in self.mapping(source, "what `<<` merges", keeps_case).items():
                entries.setdefault(name, Entry(entry.key, entry.value, inherited=True))
        return entries
