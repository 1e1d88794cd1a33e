"""Files wait in the cache until all of a pull is there, so a pull that fails changes no store."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from farm.files import link, sha256, staged
from farm.paths import cache_dir
from farm.registry.client import Advance, Blob, Client
from farm.registry.transfers import Meter, transfer

PULLS = "pulls"


class Arrivals:
    def __init__(self, client: Client, name: str, meter: Meter) -> None:
        self.folder = cache_dir() / PULLS / name
        self.paths: dict[str, Path] = {}  # By sha256, as is the next. These have been checked.
        self.nearby: dict[str, Path] = {}  # Files on this machine that may save a download.
        self._client, self._meter = client, meter

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits for any other pull into the same store."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            for unfinished in self.folder.glob(".*"):
                shutil.rmtree(unfinished, ignore_errors=True)
            yield

    def fetch(self, blobs: Iterable[Blob], label: str) -> None:
        missing = [blob for blob in {b.sha256: b for b in blobs}.values() if not self._has(blob)]
        transfer(missing, self._download, self._meter, label)

    def link(self, blob: Blob, folder: Path, name: str | None = None) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        return link(self.paths[blob.sha256], folder, name or Path(blob.name).name)

    def clear(self) -> None:
        """What another pull has left is kept for it."""
        for digest in self.paths:
            (self.folder / digest).unlink(missing_ok=True)
        self.paths.clear()

    def _has(self, blob: Blob) -> bool:
        digest = blob.sha256
        if digest in self.paths and self.paths[digest].exists():
            return True
        for path in filter(None, (self.nearby.get(digest), self.folder / digest)):
            if path.is_file() and sha256(path) == digest:
                self.paths[digest] = self._kept(path, digest)
                return True
        return False

    def _kept(self, path: Path, digest: str) -> Path:
        """With a link of its own, it is still there if its build is removed meanwhile."""
        with suppress(OSError):
            (self.folder / digest).hardlink_to(path)
            return self.folder / digest
        return path

    def _download(self, blob: Blob, advance: Advance) -> None:
        with staged(self.folder / blob.sha256) as partial, partial.open("wb") as file:
            for piece in self._client.pieces(blob):
                advance(file.write(piece))
        self.paths[blob.sha256] = self.folder / blob.sha256
