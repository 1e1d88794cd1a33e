"""Samples the container's processes to measure a build, so that even a killed one is counted."""

import json
import os
import re
import threading
import time
from pathlib import Path
from typing import Dict, Iterator, NamedTuple

INTERVAL_SECONDS = 0.5
SAMPLES_PER_COUNT = 20  # Of ccache's log, which is too long to read at every sample.
CMAKE_PROBE = re.compile(r"/CMake(?:Scratch|Tmp)/|/Modules/")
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


def cache_counts() -> Dict[str, int]:
    """Of this run alone. ccache's own counters are shared with every other build."""
    log = Path(os.environ["CCACHE_STATSLOG"])
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    entries = re.split(r"^# ", text, flags=re.M)
    compiles = [entry.splitlines()[1:] for entry in entries if not CMAKE_PROBE.search(entry)]
    hits = sum("direct_cache_hit" in each or "preprocessed_cache_hit" in each for each in compiles)
    return {"cache_hits": hits, "cache_misses": sum("cache_miss" in each for each in compiles)}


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
        last = False
        while not last:
            last = self.finished.wait(INTERVAL_SECONDS)
            now = list(processes())
            running = sum(process.running for process in now)
            if last or samples % SAMPLES_PER_COUNT == 0:
                counts = cache_counts()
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
                **counts,
            }
            partial = self.path.with_suffix(".tmp")
            partial.write_text(json.dumps(figures))
            partial.replace(self.path)
