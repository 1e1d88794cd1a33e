from farm.errors import FarmError
from farm.model.check import Check


class Advice(Check):
    """Worth knowing, but farm works as it is."""

    ok: bool = True


def fine(name: str, found: str) -> Check:
    return Check(name=name, ok=True, found=found)


def fault(name: str, error: FarmError) -> Check:
    return Check(name=name, ok=False, found=error.message, fix=error.fix)
