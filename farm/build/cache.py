"""The compiler cache's copy outside BuildKit, which erases cache mounts when it collects garbage.

`ccache/` in it is ccache's folder, and `runs/<build id>/` has each run's log and figures.
"""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from farm.build import costs
from farm.engine import buildx
from farm.engine.builder import Builder
from farm.files import write_whole
from farm.model.manifest import Usage
from farm.paths import cache_dir

MAX_BYTES = 20 * 10**9  # For each platform. The Dockerfile gives ccache the same limit.
COSTS = "costs.json"
ABANDONED_SECONDS = 24 * 3600
CHECKSUM_BYTES = 16
SHARE_PREFIX = "_"  # It starts the name of a share's record, and of no package's.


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
        index = self._index()
        mounted = self._exchange(builder, image, log, index)
        cached = (path for path in index if path.parts[0] == "ccache")
        if lacking := [path for path in cached if index[path] not in mounted]:
            self._exchange(builder, image, log, index, *lacking)

    def save(self, builder: Builder, image: buildx.Inputs, log: buildx.Listener) -> None:
        self._exchange(builder, image, log, self._index())
        with self._lock:
            self._trim()

    def measured_costs(self) -> costs.Costs:
        return costs.read_if_sound(self.folder / COSTS)

    def outputs(self, build_id: str) -> list[Path]:
        """What each package printed in each run, named `<run>.<package>.log`, oldest first."""
        logs = self.folder.glob(f"runs/{build_id}/*.log")
        return sorted(logs, key=lambda path: path.stat().st_mtime)

    def usage(self, build_id: str, runs: str = "*", steps: str = "*") -> Usage:
        """The sum over a build's runs, each of which has a record for every package and share."""
        records = list(self.folder.glob(f"runs/{build_id}/{runs}.{steps}.json"))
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
        self,
        builder: Builder,
        image: buildx.Inputs,
        log: buildx.Listener,
        index: dict[Path, str],
        *restored: Path,
    ) -> set[str]:
        """Run docker/scripts/exchange-cache, add what it brings to `index`, and return the mount's.

        The lock is free while files travel, so that a slow builder holds up no other.
        """
        with tempfile.TemporaryDirectory(prefix=".exchange-", dir=self.folder) as temporary:
            sent, received = Path(temporary, "sent"), Path(temporary, "received")
            (sent / "files").mkdir(parents=True)
            for path in restored:
                (sent / "files" / path).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # Another run has trimmed it.
                    os.link(self.folder / path, sent / "files" / path)
            lines = "".join(f"{line}\n" for line in index.values())
            (sent / "index").write_text(lines, encoding="utf-8")

            this_time = buildx.Inputs({"ATTEMPT": secrets.token_hex(4)}, {"saved-cache": sent})
            buildx.export(builder, "cache", image | self.inputs | this_time, received, log)
            for path, line in _index_of(received / "files").items():
                index[path] = line
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (received / "files" / path).replace(self.folder / path)
                if path.suffix == ".costs":
                    with self._lock:
                        costs.add(self.folder / COSTS, self.folder / path)
            return set((received / "index").read_text(encoding="utf-8").splitlines())

    def _index(self) -> dict[Path, str]:
        with self._lock:
            return _index_of(self.folder)

    def _trim(self) -> None:
        for exchange in self.folder.glob(".exchange-*"):
            with suppress(FileNotFoundError):
                if time.time() - exchange.stat().st_mtime > ABANDONED_SECONDS:
                    shutil.rmtree(exchange)
        files = {path: path.stat() for path in _files_in(self.folder / "ccache")}
        size = 0
        for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
            size += files[path].st_size
            if size > MAX_BYTES:
                path.unlink()


def is_manifest(name: str) -> bool:
    """ccache rewrites these files, which list the objects that one source has had."""
    return name.endswith("M")


def _index_of(root: Path) -> dict[Path, str]:
    files = (*_files_in(root / "ccache"), *_files_in(root / "runs"))
    names = (path.relative_to(root) for path in files)
    return {name: f"{name}\t{_mark(root / name)}" for name in names}


def _mark(path: Path) -> str:
    """What tells two versions of a file apart, as docker/scripts/exchange-cache finds it."""
    if not is_manifest(path.name):
        return str(path.stat().st_size)
    with path.open("rb") as manifest:
        manifest.seek(max(0, path.stat().st_size - CHECKSUM_BYTES))
        return manifest.read().hex()


def _files_in(root: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(root):
        yield from (Path(folder, name) for name in names)
