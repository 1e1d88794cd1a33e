"""The compiler cache's copy outside BuildKit, which erases cache mounts when it collects garbage.

`ccache/` in it is ccache's folder, and `runs/<build id>/` has each run's log and figures.
"""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from farm.engine import buildx
from farm.engine.builder import Builder
from farm.files import write_whole
from farm.model.manifest import Usage
from farm.paths import cache_dir

MAX_BYTES = 20 * 10**9  # For each platform. The Dockerfile gives ccache the same limit.


def cache_root() -> Path:
    return cache_dir() / "compiler"


class CompilerCache:
    def __init__(self, platform: str) -> None:
        self.folder = cache_root() / platform
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.folder / "lock")
        # A new copy gets a new mount, so that deleting the folder really empties the cache.
        with self._lock:
            token = self.folder / "mount"
            if not token.exists():
                write_whole(token, f"farm-{platform}-{secrets.token_hex(4)}")
            self.inputs = buildx.Inputs({"CACHE_ID": token.read_text(encoding="utf-8")})

    def restore(self, builder: Builder, image: buildx.Inputs, log: buildx.Listener) -> None:
        """Give the mount what it lacks, after saving whatever a killed run left in it."""
        with self._lock:
            mounted = self._exchange(builder, image, log)
            if lacking := [path for path in self._files("ccache") if path not in mounted]:
                self._exchange(builder, image, log, *lacking)

    def save(self, builder: Builder, image: buildx.Inputs, log: buildx.Listener) -> None:
        with self._lock:
            self._exchange(builder, image, log)
            self._trim()

    def outputs(self, build_id: str) -> list[Path]:
        """What each package printed in each run, named `<run>.<package>.log`, oldest first."""
        logs = self.folder.glob(f"runs/{build_id}/*.log")
        return sorted(logs, key=lambda path: path.stat().st_mtime)

    def usage(self, build_id: str, runs: str = "*") -> Usage:
        """The sum over a build's runs, each of which has a record for every package."""
        records = list(self.folder.glob(f"runs/{build_id}/{runs}.*.json"))
        parts = [Usage.model_validate_json(record.read_bytes()) for record in records]
        return Usage(
            runs=len({record.name.partition(".")[0] for record in records}),
            wall_seconds=sum(part.wall_seconds for part in parts),
            cpu_seconds=sum(part.cpu_seconds for part in parts),
            serial_seconds=sum(part.serial_seconds for part in parts),
            emulated_cpu_seconds=sum(part.emulated_cpu_seconds for part in parts),
            peak_memory_bytes=max((part.peak_memory_bytes for part in parts), default=0),
            cache_hits=sum(part.cache_hits for part in parts),
            cache_misses=sum(part.cache_misses for part in parts),
        )

    def _exchange(
        self, builder: Builder, image: buildx.Inputs, log: buildx.Listener, *restored: Path
    ) -> set[Path]:
        """Run docker/scripts/exchange-cache, and return the files that the mount then has."""
        with tempfile.TemporaryDirectory(prefix=".exchange-", dir=self.folder) as temporary:
            sent, received = Path(temporary, "sent"), Path(temporary, "received")
            (sent / "files").mkdir(parents=True)
            for path in restored:
                (sent / "files" / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(self.folder / path, sent / "files" / path)
            index = sorted(
                f"{path}\t{(self.folder / path).stat().st_size}\n"
                for path in (*self._files("ccache"), *self._files("runs"))
            )
            (sent / "index").write_text("".join(index), encoding="utf-8")

            this_time = buildx.Inputs({"ATTEMPT": secrets.token_hex(4)}, {"saved-cache": sent})
            buildx.export(builder, "cache", image | self.inputs | this_time, received, log)
            for part in ("ccache", "runs"):
                for path in _files_in(received / "files", part):
                    (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (received / "files" / path).replace(self.folder / path)
            listed = (received / "index").read_text(encoding="utf-8").splitlines()
            return {Path(line.partition("\t")[0]) for line in listed}

    def _files(self, part: str) -> list[Path]:
        return list(_files_in(self.folder, part))

    def _trim(self) -> None:
        for abandoned in self.folder.glob(".exchange-*"):
            shutil.rmtree(abandoned)
        files = {self.folder / path: (self.folder / path).stat() for path in self._files("ccache")}
        size = 0
        for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
            size += files[path].st_size
            if size > MAX_BYTES:
                path.unlink()


def _files_in(root: Path, part: str) -> Iterator[Path]:
    for folder, _, names in os.walk(root / part):
        yield from (Path(folder, name).relative_to(root) for name in names)
