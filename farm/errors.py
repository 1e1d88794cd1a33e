"""One family of errors. Each names its cause and its fix, and has an exit code."""

import re
import shutil
from collections.abc import Iterable
from difflib import get_close_matches


class FarmError(Exception):
    """Something that the user can act on. `code` is a stable name for programs."""

    exit_code = 70

    def __init__(self, code: str, message: str, fix: str) -> None:
        message, fix = without_secrets(message), without_secrets(fix)
        super().__init__(code, message, fix)
        self.code = code
        self.message = message
        self.fix = fix
        self.details: dict[str, object] = {}  # What the JSON has beside `error`.

    def __str__(self) -> str:
        return self.message

    @property
    def document(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "fix": self.fix}


class ArtifactError(FarmError):
    """The wheel or archive is wrong."""

    exit_code = 1


class InputError(FarmError):
    """Bad flags, a bad file, or a request that nothing can satisfy."""

    exit_code = 2


class BuildError(FarmError):
    """The build started and failed."""

    exit_code = 3


class LabError(FarmError):
    """The engine, the network or a board is at fault, not the artifact."""

    exit_code = 4


def worst(exit_codes: Iterable[int]) -> int:
    """Of several boards: a wrong artifact outranks a faulty lab, which outranks bad input."""
    found, ranked = set(exit_codes), (ArtifactError, LabError, InputError)
    return next((kind.exit_code for kind in ranked if kind.exit_code in found), 0)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a name that is not one of `choices`."""
    known = sorted(choices)
    if close := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(known)}."


def require_program(name: str, package: str) -> None:
    if not shutil.which(name):
        raise LabError(f"no-{name}", f"This needs {name}.", f"Install the package {package}.")


def without_secrets(text: str) -> str:
    """The text with no user, password or query in its URLs, for errors, plans and logs."""
    return re.sub(r"\?[\w.-]+=[^\s#'\"]*", "", re.sub(r"(?<=://)[^/\s]+@", "", text))
