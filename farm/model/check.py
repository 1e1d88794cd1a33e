from farm.model.value import Value


class Check(Value):
    """One thing looked at on a builder or a board."""

    name: str
    ok: bool
    found: str
    fix: str = ""  # What to do if it is not ok.
