"""Keeps the values that `setup` and `env` give out of everything that leaves a board."""

import json
import os
import re
from typing import Dict, Iterator, List, Mapping, Set, Tuple
from urllib.parse import quote

# `run` and bash set these.
UNTOLD = re.compile(r"FARM_(RELEASE|FILES)|VIRTUAL_ENV|PYTHONNOUSERSITE|HOME|(OLD)?PWD|SHLVL|_")
SHORTEST = 4  # A shorter value, such as 7, is hidden only after its name.
PLAIN_WORDS = ("true", "false", "none", "null")  # And so are these.
PIECE = 8  # pytest shortens and escapes long values, so any piece of this length is hidden.

Span = Tuple[int, int, str]


class Mask:
    def __init__(self) -> None:
        self._values: Dict[str, str] = {}  # Each with its variable's name, as are the pieces.
        self._pieces: Dict[str, str] = {}
        self._short: Set[Tuple[str, str]] = set()

    def learn(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        """From the variables that `run` was given, and those that its command got."""
        for name, value in after.items():
            if before.get(name) == value or UNTOLD.fullmatch(name):
                continue
            known = before.get(name, "").split(":")
            for part in value.split(":") if name.endswith("PATH") else [value]:
                is_ours = name == "PATH" and part.startswith(after.get("FARM_RELEASE", "\0"))
                if part not in known and not is_ours:
                    self._add(name, part)

    def _add(self, name: str, value: str) -> None:
        if len(value) < SHORTEST or value.lower() in PLAIN_WORDS:
            self._short.add((name, value))
            return
        lines = (line for line in value.splitlines() if len(line) >= PIECE)
        for form in (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(os.fsencode(value))):
            self._values[form] = name
        # The pieces of a path or a function would hide other paths and plain words.
        if not (os.path.lexists(value) or name.startswith("BASH_FUNC_")):
            self._values.update(dict.fromkeys(lines, name))
            for start in range(len(value) - PIECE + 1):
                self._pieces[value[start : start + PIECE]] = name

    def text(self, text: str, pieces: bool = True) -> str:
        parts: List[str] = []
        done = 0
        for start, end, name in sorted(self._spans(text, pieces), key=lambda s: (s[0], -s[1])):
            if start >= done:
                parts += [text[done:start], f"<${name}>"]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def is_in(self, data: bytes) -> bool:
        """Data that is not text holds any few bytes by chance, so only long values count."""
        return any(len(each) >= PIECE and os.fsencode(each) in data for each in self._values)

    def _spans(self, text: str, pieces: bool) -> Iterator[Span]:
        for value, name in self._values.items():
            # A few characters inside a longer word or number are there by chance.
            alone = rf"(?<![^\W_])(?<!\d\.){re.escape(value)}(?![^\W_]|\.\d)"
            for found in re.finditer(re.escape(value) if len(value) >= PIECE else alone, text):
                yield found.start(), found.end(), name
        for name, value in self._short:
            named = rf"\b{re.escape(name)}['\"]?\s*[=:]\s*['\"]?({re.escape(value)})(?!\w)"
            for found in re.finditer(named, text):
                yield found.start(1), found.end(1), name
        for start in range(len(text) if pieces and self._pieces else 0):
            if text[start : start + PIECE] in self._pieces:
                yield start, start + PIECE, self._pieces[text[start : start + PIECE]]
