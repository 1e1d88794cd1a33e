"""Moves several files at once, and tries each again if the connection is lost."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from multiprocessing.pool import ThreadPool

from farm.errors import LabError
from farm.registry.client import Advance, Blob
from farm.registry.connection import UNREACHABLE

AT_ONCE = 6
PAUSES_SECONDS = (1, 4)

Meter = Callable[[str, int], AbstractContextManager[Advance]]  # From a label and a size.


def transfer(
    blobs: Collection[Blob], move: Callable[[Blob, Advance], object], meter: Meter, label: str
) -> None:
    if not blobs:
        return
    stopped = threading.Event()

    def move_one(blob: Blob) -> object:
        moved = 0

        def count(size: int) -> None:
            nonlocal moved
            if stopped.is_set():
                raise CancelledError
            moved += size
            advance(size)

        for pause in PAUSES_SECONDS:
            try:
                return move(blob, count)
            except LabError as error:
                if error.code != UNREACHABLE or stopped.wait(pause):
                    raise
                count(-moved)
        return move(blob, count)

    with meter(label, sum(blob.size for blob in blobs)) as advance, threads() as pool:
        try:
            list(pool.imap_unordered(move_one, blobs))
        finally:
            stopped.set()


def threads() -> ThreadPool:
    """Unlike an executor, it lets Ctrl-C end the command while a connection is stalled."""
    return ThreadPool(AT_ONCE)
