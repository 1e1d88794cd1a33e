"""Shorthand for writing findings."""

from collections.abc import Iterable

from farm.model.finding import Finding, Severity

MAX_EVIDENCE = 10
MAX_NAMED = 3


def finding(
    severity: Severity, code: str, message: str, fix: str, evidence: Iterable[str] = ()
) -> Finding:
    lines = list(dict.fromkeys(evidence))
    if len(lines) > MAX_EVIDENCE:
        lines[MAX_EVIDENCE:] = [f"and {len(lines) - MAX_EVIDENCE} more"]
    return Finding(code=code, severity=severity, message=message, fix=fix, evidence=tuple(lines))


def some(names: Iterable[str]) -> str:
    """A few names for use in a sentence."""
    unique = list(dict.fromkeys(names))
    if len(unique) > MAX_NAMED + 1:
        unique[MAX_NAMED:] = [f"{len(unique) - MAX_NAMED} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))
