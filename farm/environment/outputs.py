"""Writes down the files that farm/onboard/outputs.py sends."""

import base64
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from farm.model.finding import printable
from farm.model.result import Output
from farm.onboard.outputs import MAX_FILES

CUT_SHORT = "it did not arrive whole"


class Inbox:
    """The board chooses the names, so none may lead out of `folder`.

    A file takes its name only once it is whole. Unless it `replaces`, it leaves an older one alone.
    """

    def __init__(self, folder: Path, max_bytes: int, replaces: bool = True) -> None:
        self._folder, self._replaces = folder, replaces
        self._left = 2 * max_bytes  # Hiding a value can lengthen a file.
        self._files: dict[str, Output] = {}

    @property
    def files(self) -> tuple[Output, ...]:
        return tuple(self._files[name] for name in sorted(self._files))

    def take(self, event: Mapping[str, str]) -> None:
        name, data = printable(event["name"]), base64.b64decode(event.get("data", ""))
        known, inside = self._files.get(name), PurePosixPath(name)
        self._left -= len(data)
        is_too_much = self._left < 0 or (not known and len(self._files) > MAX_FILES)
        if is_too_much or inside.is_absolute() or ".." in inside.parts or not inside.name:
            raise ValueError(name)
        if known and known.left_out != CUT_SHORT:
            return
        self._files[name] = Output(name=name, left_out=event.get("left_out", CUT_SHORT))
        path = self._folder / name
        partial = path.with_name(f".{path.name}.partial")
        try:
            if "data" in event:
                path.parent.mkdir(parents=True, exist_ok=True)
                with partial.open("ab" if known else "wb") as file:
                    file.write(data)
            elif "left_out" not in event:
                is_kept = path.exists() and not self._replaces
                path = partial.replace(f"{path}.failed" if is_kept else path)
                self._files[name] = Output(name=name, path=path, bytes=path.stat().st_size)
        except OSError as error:
            reason = f"it cannot be written to {self._folder}: {error.strerror}"
            self._files[name] = Output(name=name, left_out=reason)
