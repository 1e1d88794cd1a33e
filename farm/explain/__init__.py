"""Names the cause of a failure from its log."""

from farm.explain.diagnosis import Diagnosis, Explanation, diagnose
from farm.explain.log import Log, passages
from farm.explain.scanner import scan
from farm.explain.signature import knowledge

__all__ = ["Diagnosis", "Explanation", "explain", "likeliest"]

SHOWN = 3


def explain(log: Log) -> Explanation:
    """Read a binary stream, a text or its lines, once and in constant memory."""
    return diagnose(scan(passages(log), knowledge()), knowledge())


def likeliest(log: Log) -> tuple[Diagnosis, ...]:
    """As many causes as the result of a board shows."""
    return explain(log).diagnoses[:SHOWN]
