from typing import Annotated, Literal

from pydantic import AfterValidator

from farm.model.value import Value

Severity = Literal["error", "warning"]


def printable(text: str) -> str:
    """Names come out of files that anyone may have made, and must not steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


Text = Annotated[str, AfterValidator(printable)]


class Finding(Value):
    """One thing wrong with an artifact. After an error it will not work on the board."""

    code: str  # "glibc-too-new"
    severity: Severity
    message: Text
    fix: Text
    evidence: tuple[Text, ...] = ()  # What in the artifact shows it, one line each.
