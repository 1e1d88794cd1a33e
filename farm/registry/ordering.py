"""Puts the results of several stores into one order, which their names give."""

from collections.abc import Mapping, Sequence

from farm.store.results import Run, name_after

CLOCK_TOLERANCE_SECONDS = 300
SOUND = ("passed", "partial", "healthy", "unreachable")

Names = Mapping[str, str]  # The file name of each result, by its sha256.


def merged(stores: Sequence[Names], runs: Mapping[str, Sequence[Run]], now: float) -> Names:
    """A result keeps its name, or moves to a later one. So all stores come to the same order."""
    names = {digest: max(s.get(digest, "") for s in stores) for each in stores for digest in each}
    for failure in (digest for digest in names if has_failed(runs[digest])):
        # A store that had both has put them in their true order, whatever its clock said.
        strangers = names.keys() - {each for store in stores if failure in store for each in store}
        doubtful = [
            names[each] for each in strangers if _may_be_older(runs[each], runs[failure], now)
        ]
        if doubtful and max(doubtful) >= names[failure]:
            names[failure] = name_after(max(doubtful))
    unique: dict[str, str] = {}
    for digest in sorted(names, key=lambda each: (names[each], has_failed(runs[each]), each)):
        name = names[digest]
        while name in unique:
            name = name_after(name)
        unique[name] = digest
    return {digest: name for name, digest in unique.items()}


def has_failed(runs: Sequence[Run]) -> bool:
    """A result that cannot be read has no runs."""
    return not runs or any(run.verdict not in SOUND for run in runs)


def _may_be_older(others: Sequence[Run], failed: Sequence[Run], now: float) -> bool:
    """A run that is dated in the future comes from a wrong clock, and may be of any age."""
    latest = now + CLOCK_TOLERANCE_SECONDS
    return any(
        not failure.started.timestamp() < other.started.timestamp() < latest
        for other in others
        for failure in failed
        if other.host == failure.host
    )
