from typing import NamedTuple


class Figure(NamedTuple):
    value: float | None
    basis: str  # What it was computed from or, without a value, what would give it one.
