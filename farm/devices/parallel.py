"""Doing one thing on many boards at once."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from farm.devices.shell import Cancelled
from farm.devices.ssh import Network
from farm.model.board import Device

AT_ONCE = 32
WIND_DOWN_SECONDS = 15

T = TypeVar("T")
_waited_for: set[threading.Thread] = set()


@contextmanager
def waited_for() -> Iterator[None]:
    """After Ctrl-C, `on_each` waits for the end of this block however long it takes."""
    _waited_for.add(threading.current_thread())
    try:
        yield
    finally:
        _waited_for.discard(threading.current_thread())


def on_each(
    network: Network, devices: Sequence[Device], work: Callable[[Device], T], at_once: int = AT_ONCE
) -> list[T]:
    """The results in the devices' order. On Ctrl-C, the boards get a moment to clean up."""
    futures: list[Future[T]] = [Future() for _ in devices]
    slots = threading.Semaphore(at_once)

    def run(device: Device, future: Future[T]) -> None:
        try:
            with slots:
                if network.cancelled.is_set():
                    raise Cancelled
                future.set_result(work(device))
        except BaseException as error:
            future.set_exception(error)

    # Not a pool: the interpreter would wait at exit for a thread that is stuck on a dead host.
    threads = [
        threading.Thread(target=run, args=pair, daemon=True)
        for pair in zip(devices, futures, strict=True)
    ]
    try:
        for thread in threads:
            thread.start()
        return [future.result() for future in futures]
    finally:
        network.cancelled.set()
        deadline = time.monotonic() + WIND_DOWN_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(None if thread in _waited_for else max(0, deadline - time.monotonic()))
        network.close()
