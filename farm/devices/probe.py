"""Asking a board what it is."""

import json
from collections.abc import Iterable

from farm.devices.shell import Shell
from farm.model.board import BoardFacts, BoardState


def probe(shell: Shell) -> BoardFacts:
    return BoardFacts.model_validate(shell.ask("probe", "facts", shell.device.workdir))


def glance(
    shell: Shell, *prefixes: str, thorough: bool = False, after: str = "", timeout: float = 120
) -> BoardState:
    settings = json.dumps({"prefixes": prefixes, "thorough": thorough, "after": after})
    return BoardState.model_validate(shell.ask("glance", settings, timeout=timeout))


def exported_symbols(shell: Shell, sonames: Iterable[str]) -> dict[str, frozenset[str]]:
    """`name` or `name@version` for each library that the board's loader finds."""
    found = shell.ask("probe", "symbols", *sonames)["symbols"]
    return {soname: frozenset(symbols) for soname, symbols in found.items()}
