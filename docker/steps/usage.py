"""Samples the container's processes to measure a build, so that even a killed one is counted."""

import json
import os
import threading
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from cache_log import CacheLog

INTERVAL_SECONDS = 0.5
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Process(NamedTuple):
    running: bool
    emulated: bool
    cpu_seconds: float  # With that of its finished children.
    resident_bytes: int


def processes() -> Iterator[Process]:
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            running = fields[0] == b"R" and int(folder.name) != os.getpid()
            emulated = running and "qemu" in os.readlink(str(folder / "exe"))
        except (FileNotFoundError, ProcessLookupError):
            continue
        ticks = sum(map(int, fields[11:15]))
        yield Process(running, emulated, ticks / TICKS_PER_SECOND, int(fields[21]) * PAGE_BYTES)


class Meter(threading.Thread):
    """Keeps `path` up to date with the figures so far, in the shape of farm.model.Usage."""

    def __init__(self, path: Path) -> None:
        super().__init__(daemon=True)
        self.path = path
        self.finished = threading.Event()

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self.finished.set()
        self.join()

    def run(self) -> None:
        started = time.monotonic()
        samples = serial_samples = seen_running = seen_emulated = peak_bytes = 0
        cpu_seconds = 0.0
        cache = CacheLog()
        last = False
        while not last:
            last = self.finished.wait(INTERVAL_SECONDS)
            now = list(processes())
            running = sum(process.running for process in now)
            cache.catch_up()
            samples += 1
            serial_samples += running <= 1
            seen_running += running
            seen_emulated += sum(process.emulated for process in now)
            peak_bytes = max(peak_bytes, sum(process.resident_bytes for process in now))
            cpu_seconds = max(cpu_seconds, sum(process.cpu_seconds for process in now))
            wall_seconds = time.monotonic() - started
            figures = {
                "wall_seconds": wall_seconds,
                "cpu_seconds": cpu_seconds,
                "serial_seconds": wall_seconds * serial_samples / samples,
                "emulated_cpu_seconds": cpu_seconds * seen_emulated / max(seen_running, 1),
                "peak_memory_bytes": peak_bytes,
                "cache_hits": cache.hits,
                "cache_misses": cache.misses,
            }
            partial = self.path.with_suffix(".tmp")
            partial.write_text(json.dumps(figures))
            partial.replace(self.path)
