"""Puts the results of several stores into one order, which their names give."""

from collections.abc import Mapping, Sequence

from farm.model.board import LOCAL
from farm.store.results import Run, name_after, place_of

CLOCK_TOLERANCE_SECONDS = 300
SOUND = ("passed", "partial", "healthy", "unreachable")

Names = Mapping[str, str]  # The file name of each result, by its sha256.


def merged(stores: Sequence[Names], runs: Mapping[str, Sequence[Run]], now: float) -> Names:
    """A result keeps its name, or moves to a later one. So all stores come to the same order."""
    names: dict[str, str] = {}
    for digest, name in (pair for store in stores for pair in store.items()):
        names[digest] = max(name, names.get(digest, name), key=place_of)
    for failure in (digest for digest in names if has_failed(runs[digest])):
        # A store that had both has put them in their true order, whatever its clock said.
        strangers = names.keys() - {each for store in stores if failure in store for each in store}
        doubtful = (each for each in strangers if _is_doubtful(runs[each], runs[failure], now))
        later = (name_after(names[each]) for each in doubtful)
        names[failure] = max((names[failure], *later), key=place_of)
    unique: dict[str, str] = {}
    places = [(place_of(name), has_failed(runs[digest]), digest) for digest, name in names.items()]
    for *_, digest in sorted(places):
        name = names[digest]
        while name in unique:
            name = name_after(name)
        unique[name] = digest
    return {digest: name for name, digest in unique.items()}


def has_failed(runs: Sequence[Run]) -> bool:
    """A result that cannot be read has no runs."""
    return not runs or any(run.verdict not in SOUND for run in runs)


def _is_doubtful(others: Sequence[Run], failed: Sequence[Run], now: float) -> bool:
    """Whether another store's result could clear the failure, and may be older or of another board.

    A run that is dated in the future comes from a wrong clock, and may be of any age.
    """
    latest = now + CLOCK_TOLERANCE_SECONDS
    return any(
        other.host == LOCAL or not failure.started.timestamp() < other.started.timestamp() < latest
        for other in others
        for failure in failed
        if other.host == failure.host
    )
