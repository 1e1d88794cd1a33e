"""Counts this run's compiles from ccache's log. Its own counters are shared with other builds."""

import os
import re
from pathlib import Path
from typing import Set

CMAKE_PROBE = re.compile(rb"/CMake(?:Scratch|Tmp)/|/Modules/")
HITS = (b"direct_cache_hit\n", b"preprocessed_cache_hit\n")


class CacheLog:
    def __init__(self) -> None:
        self.path = Path(os.environ["CCACHE_STATSLOG"])
        self.path.touch()
        self.hits = self.misses = self.bytes_read = 0
        self.in_probe, self.source = False, ""
        self.missed: Set[str] = set()  # Source files.

    def add_hits(self, count: int) -> None:
        """For objects that the kept tree had, so that ccache was not even asked."""
        with self.path.open("ab") as file:
            file.write(b"# kept\n" + HITS[0] * count)

    def catch_up(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self.bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self.bytes_read += sum(map(len, lines))
        for line in lines:
            if line.startswith(b"# "):
                self.in_probe = bool(CMAKE_PROBE.search(line))
                self.source = os.fsdecode(line[2:-1])
            elif not self.in_probe:
                self.hits += line in HITS
                if line == b"cache_miss\n":
                    self.misses += 1
                    self.missed.add(self.source)
