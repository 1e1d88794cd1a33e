"""Files wait in the cache until all of a pull is there, so a pull that fails changes no store."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from farm.files import sha256
from farm.paths import cache_dir
from farm.registry.client import Advance, Blob, Client
from farm.registry.transfers import Meter, transfer

PULLS = "pulls"
UNFINISHED = ".partial"


class Arrivals:
    """Only one at a time may have a name."""

    def __init__(self, client: Client, name: str, meter: Meter) -> None:
        self.folder = cache_dir() / PULLS / name
        self.paths: dict[str, Path] = {}  # By sha256, as is the next. These have been checked.
        self.nearby: dict[str, Path] = {}  # Files on this machine that may save a download.
        self._client, self._meter = client, meter

    def fetch(self, blobs: Iterable[Blob], label: str) -> None:
        missing = [blob for blob in {b.sha256: b for b in blobs}.values() if not self._has(blob)]
        transfer(missing, self._download, self._meter, label)

    def link(self, blob: Blob, folder: Path, name: str | None = None) -> Path:
        path = folder / (name or Path(blob.name).name)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            path.hardlink_to(self.paths[blob.sha256])
        except OSError:
            shutil.copyfile(self.paths[blob.sha256], path)
        return path

    def clear(self) -> None:
        """What another pull has left is kept for it."""
        for digest in self.paths:
            (self.folder / digest).unlink(missing_ok=True)
        self.paths.clear()

    def _has(self, blob: Blob) -> bool:
        for path in filter(None, (self.nearby.get(blob.sha256), self.folder / blob.sha256)):
            if blob.sha256 not in self.paths and path.is_file() and sha256(path) == blob.sha256:
                self.paths[blob.sha256] = path
        return blob.sha256 in self.paths

    def _download(self, blob: Blob, advance: Advance) -> None:
        path = self.folder / blob.sha256
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with (partial := path.with_suffix(UNFINISHED)).open("wb") as file:
                for piece in self._client.pieces(blob):
                    advance(file.write(piece))
            self.paths[blob.sha256] = partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
