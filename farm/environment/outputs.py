"""Writes down the files that farm/onboard/outputs.py sends."""

import base64
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from farm.model.finding import printable
from farm.model.result import Output
from farm.onboard.outputs import MAX_FILES


class Inbox:
    """The board chooses the names, so none may lead out of `folder`."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._left = folder, 2 * max_bytes  # Hiding a value can lengthen a file.
        self._files: dict[str, Output] = {}

    @property
    def files(self) -> tuple[Output, ...]:
        return tuple(self._files[name] for name in sorted(self._files))

    def take(self, event: Mapping[str, str]) -> None:
        name, data = printable(event["name"]), base64.b64decode(event.get("data", ""))
        known, inside = self._files.get(name), PurePosixPath(name)
        self._left -= len(data)
        is_too_much = self._left < 0 or (not known and len(self._files) > MAX_FILES)
        if is_too_much or inside.is_absolute() or ".." in inside.parts:
            raise ValueError(name)
        if known and known.left_out:
            return
        if reason := event.get("left_out") or self._write(name, data, "ab" if known else "wb"):
            self._files[name] = Output(name=name, left_out=reason)
        else:
            size = len(data) + (known.bytes if known else 0)
            self._files[name] = Output(name=name, path=self._folder / name, bytes=size)

    def _write(self, name: str, data: bytes, mode: str) -> str | None:
        """Returns why it could not."""
        try:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self._folder / name).open(mode) as file:
                file.write(data)
        except OSError as error:
            return f"it cannot be written to {self._folder}: {error.strerror}"
        return None
