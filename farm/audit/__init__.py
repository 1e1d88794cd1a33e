"""Judges a wheel or a libtorch against a target or a probed board, without running it.

`read` makes the one pass over a file, and `audit` decides from what it found.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from pydantic import computed_field

from farm.audit.contents import Contents, read, read_program
from farm.audit.placement import Placement, as_probed
from farm.audit.rules import RULES
from farm.model.board import BoardFacts
from farm.model.finding import Finding
from farm.model.target import Target
from farm.model.value import Value

__all__ = ["Audit", "Contents", "audit", "read", "read_program", "sonames_to_probe"]


class Audit(Value):
    findings: tuple[Finding, ...]  # Errors first.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")


def audit(
    artifact: Path | Contents,
    target: Target,
    board: BoardFacts | None = None,
    *,
    siblings: Iterable[Path | Contents] = (),
    exports: Mapping[str, Collection[str]] | None = None,
) -> Audit:
    """Judge an artifact. What a `board` has overrides what the target would have.

    `siblings` are installed with it, such as the torch of a torchvision; those that it does not
    depend on are ignored. `exports` holds the symbols of the board's libraries, as `name` or
    `name@version`, for the SONAMEs that `sonames_to_probe` gives.
    """
    placed = Placement(
        artifact=_contents(artifact),
        target=as_probed(target, board) if board else target,
        board=board,
        siblings=tuple(map(_contents, siblings)),
        exports={
            soname: {symbol.partition("@")[0] for symbol in symbols}
            for soname, symbols in (exports or {}).items()
        },
    )
    findings = [finding for rule in RULES for finding in rule(placed)]
    return Audit(findings=tuple(sorted(findings, key=lambda finding: finding.severity != "error")))


def sonames_to_probe(*artifacts: Contents) -> list[str]:
    """The libraries that the artifacts need and do not hold."""
    needed = {name for each in artifacts for library in each.libraries for name in library.needed}
    return sorted(name for name in needed if not any(each.library(name) for each in artifacts))


def _contents(artifact: Path | Contents) -> Contents:
    return artifact if isinstance(artifact, Contents) else read(artifact)
