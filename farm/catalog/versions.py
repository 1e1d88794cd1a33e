"""Versions as people type them."""

import re
from collections.abc import Iterable
from functools import cache

from packaging.specifiers import SpecifierSet

TYPED = re.compile(r"(?:jetpack|jp|l4t|python|torch)?[ _-]*[rv]?(\d{1,4}(?:\.\d{1,4}){0,3})", re.I)

Numbers = tuple[int, ...]


@cache
def numbers(version: str) -> Numbers:
    """(35, 4, 1) for "R35.4.1", and () for what is no version."""
    match = TYPED.fullmatch(version.strip())
    return tuple(map(int, match[1].split("."))) if match else ()


def padded(version: str) -> Numbers:
    """For comparing: 5.1 is 5.1.0."""
    return (*numbers(version), 0, 0, 0, 0)[:4]


@cache
def within(version: str, allowed: str) -> bool:
    return SpecifierSet(allowed).contains(version)


def match(wanted: str, known: Iterable[str]) -> str | None:
    """The version spelt as `wanted`, else the newest that starts with it, else its equal."""
    start = numbers(wanted)
    fitting = [v for v in known if start and padded(v)[: len(start)] == start]
    return max(fitting, key=lambda v: (numbers(v) == start, padded(v)), default=None)


def earlier_patch(wanted: str, known: Iterable[str]) -> str | None:
    """The last release before `wanted` in its series: 7.2.1 for 7.2.2."""
    goal = padded(wanted)
    series = [v for v in known if padded(v)[:2] == goal[:2] and padded(v) < goal]
    return max(series, key=padded, default=None)


def nearest(wanted: str, known: Iterable[str]) -> str:
    """Of the neighbours of `wanted`, the one that shares more of it; the older if they tie."""
    goal, ordered = padded(wanted), sorted(known, key=padded)
    if not numbers(wanted):
        return ordered[-1]
    older = [version for version in ordered if padded(version) <= goal]
    neighbours = older[-1:] + ordered[len(older) :][:1]
    return max(neighbours, key=lambda v: [padded(v)[:n] == goal[:n] for n in (1, 2, 3)])


def span(versions: Iterable[str]) -> str:
    ordered = sorted(set(versions), key=padded)
    return f"{ordered[0]} to {ordered[-1]}" if len(ordered) > 1 else "".join(ordered)
