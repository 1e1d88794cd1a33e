"""Whether one builder's objects are of use to another.

ccache takes no object of another compiler, flags or header. So a difference costs only time.
"""

import hashlib
from collections.abc import Mapping, Sequence

from farm.model.value import Value

MOST_NAMED = 3
MAKE_AGAIN = "To make the images again, run `docker builder prune --all` on the one that is older."


class Fingerprint(Value):
    """From docker/steps/fingerprint.py."""

    essentials: dict[str, str]  # Compilers, flags, and the headers that most files read.
    generated: dict[str, str]  # Generated source files, each of which decides one object.
    packages: dict[str, str]  # Versions from apt. They decide nothing, but may explain the rest.

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.essentials.items())).encode()).hexdigest()[:12]

    def conflict_with(self, other: "Fingerprint", its_name: str) -> str | None:
        """Why the objects of `other` are of no use here, if that is so."""
        names = _differing(self.essentials, other.essentials)
        if not names:
            return None
        versions = [
            f"{name} {self.packages[name]}, not {other.packages[name]}"
            for name in _differing(self.packages, other.packages)
        ]
        cause = f" It has {_some(versions)}. {MAKE_AGAIN}" if versions else ""
        return f"It differs from {its_name} in {_some(names)}.{cause}"

    def remark_on(self, other: "Fingerprint", its_name: str) -> str | None:
        names = _differing(self.generated, other.generated)
        text = f"It generates other code than {its_name} in {_some(names)}"
        return f"{text}. Those files may be compiled twice." if names else None


def _differing(ours: Mapping[str, str], theirs: Mapping[str, str]) -> list[str]:
    return [name for name, value in ours.items() if theirs.get(name, value) != value]


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return "; ".join(names[:MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")
