"""Names the cause of a failure from its log."""

from farm.explain.diagnosis import Diagnosis, Explanation, diagnose
from farm.explain.log import Log, passages
from farm.explain.scanner import scan
from farm.explain.signature import knowledge

__all__ = ["Diagnosis", "Explanation", "explain"]


def explain(log: Log) -> Explanation:
    """Read a binary stream, a text or its lines, once and in constant memory."""
    return diagnose(scan(passages(log), knowledge()), knowledge())
