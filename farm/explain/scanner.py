"""Finds where each pattern first shows in a log.

RE2 tries all the patterns in one pass whose time is linear in the log, whatever the log holds.
Python looks at a passage only when a pattern matches there for the first time.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import re2

from farm.explain.log import LOOKAHEAD_BYTES, Passage
from farm.explain.signature import Knowledge

QUOTE = r"""(?:['`"]|\xe2\x80[\x98\x99\x9c\x9d])"""
SHOWN_BYTES = 600
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, order=True)
class Sighting:
    line_number: int
    line: str = field(compare=False)
    groups: dict[str, str] = field(compare=False)


@dataclass
class Sightings:
    evidence: dict[str, Sighting] = field(default_factory=dict)
    context: set[str] = field(default_factory=set)


def scan(passages: Iterable[Passage], knowledge: Knowledge) -> Sightings:
    scanner, seen = _scanner(knowledge), Sightings()
    for passage in passages:
        scanner.read(passage, seen)
    return seen


class Scanner:
    def __init__(self, knowledge: Knowledge) -> None:
        self.options = re2.Options()
        self.options.encoding = re2.Options.Encoding.LATIN1  # Any byte is a character.
        self.options.case_sensitive = False
        self.options.max_mem = 32 << 20
        self.prefix = f"(?:{'|'.join(knowledge.prefixes)})*"
        self.harmless = "|".join(knowledge.harmless)
        self.fresh_start = knowledge.fresh_start
        self.evidence, self.context = knowledge.evidence, knowledge.context
        self.regex = cache(lambda pattern: re2.compile(self._expand(pattern), self.options))
        self.patterns = sorted({*self.evidence, *self.context, self.fresh_start})
        self.all_at_once = re2.Set.SearchSet(self.options)
        for pattern in self.patterns:
            self.all_at_once.Add(self._expand(pattern))
        self.all_at_once.Compile()

    def _expand(self, pattern: str) -> bytes:
        """Let ^ pass over any line prefixes, and ' stand for any quotation mark."""
        pattern = re.sub(r"(?<![\[\\])\^", lambda _: "^" + self.prefix, pattern)
        return b"(?m)" + pattern.replace("'", QUOTE).encode()

    def read(self, passage: Passage, seen: Sightings) -> None:
        # A progress bar's carriage return starts a line, though not one that an editor counts.
        text = passage.text.replace(b"\r", b"\n")
        present = {self.patterns[index] for index in self.all_at_once.Match(text) or ()}
        seen.context |= present & self.context
        start = 0
        if self.fresh_start in present:
            for match in self.regex(self.fresh_start).finditer(text):
                start = match.end()
            seen.evidence.clear()
        for pattern in (present & self.evidence) - seen.evidence.keys():
            if sighting := self._first(pattern, passage, text, start):
                seen.evidence[pattern] = sighting

    def _first(self, pattern: str, passage: Passage, text: bytes, start: int) -> Sighting | None:
        while (match := self.regex(pattern).search(text, start)) and match.start() < passage.end:
            begin = text.rfind(b"\n", 0, match.start()) + 1
            start = _line_end(text, match.start())
            if not self.regex(self.harmless).search(text[begin:start]):
                shown = text[max(begin, match.start() - SHOWN_BYTES // 2) :][:LOOKAHEAD_BYTES]
                groups = {_text(name): _text(v or b"") for name, v in match.groupdict().items()}
                more = match.group().count(b"\n")
                return Sighting(passage.line_number(begin), self._quote(shown, more), groups)
        return None

    def _quote(self, text: bytes, more_lines: int) -> str:
        """The message that `text` begins with, as one line that is safe to print."""
        lines = [self._without_prefix(line) for line in text.split(b"\n")[: more_lines + 1]]
        message = b" ".join(filter(None, lines))
        return _text(message[:SHOWN_BYTES]) + (" ..." if len(message) > SHOWN_BYTES else "")

    def _without_prefix(self, line: bytes) -> bytes:
        return line[self.regex("^").match(line).end() :].rstrip()


_scanner = cache(Scanner)


def _line_end(text: bytes, offset: int) -> int:
    return text.find(b"\n", offset) + 1 or len(text)


def _text(raw: bytes) -> str:
    return CONTROL.sub(" ", raw.decode(errors="replace"))
