from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator

from farm.model.value import Value

Severity = Literal["error", "warning"]


def printable(text: str) -> str:
    """Names come out of files that anyone may have made, and must not steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


# Results repeat the same test names, and cleaning those anew would be most of reading a store.
@lru_cache(maxsize=1024)
def _printable_line(text: str) -> str:
    return printable(" ".join(text.split()))


@lru_cache(maxsize=16)
def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().replace("\r\n", "\n").split("\n")))


# What a board says must not steer a terminal or break an XML file.
Text = Annotated[str, AfterValidator(printable)]
Line = Annotated[str, AfterValidator(_printable_line)]
Lines = Annotated[str, AfterValidator(_printable_lines)]


class Finding(Value):
    """One thing wrong with an artifact. After an error it will not work on the board."""

    code: str  # "glibc-too-new"
    severity: Severity
    message: Text
    fix: Text
    evidence: tuple[Text, ...] = ()  # What in the artifact shows it, one line each.
