"""A TCP relay on loopback that stands for the cable to a board."""

import socket
import threading
from contextlib import suppress


class Relay:
    """`cut_after` breaks the link once that many bytes have gone to the board, `cuts` times.

    A connection stalls once `stall_after` bytes have gone through it in either direction.
    """

    def __init__(self, port, cut_after=None, cuts=1, stall_after=None):
        self.stall_after = stall_after
        self.stalled = threading.Event()
        self._to = ("127.0.0.1", port)
        self._cut_after = cut_after
        self._cuts = cuts
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._frozen = False
        self.port = self._listener.getsockname()[1]
        self.sent = 0
        self.connections = 0

    def cut(self):
        """Both ends see the connection close."""
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def freeze(self):
        """As a pulled cable: nothing arrives any more, and neither end is told."""
        self._frozen = True

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()
        for end in self._sockets:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._to)
                self._sockets += [near, far]
                self.connections += 1
                for way in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, sink, to_board):
        passed = 0
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not self._frozen:
                sink.sendall(data)
                passed += len(data)
                self.sent += len(data) * to_board
                if self.stall_after and passed > self.stall_after:
                    self.stalled.set()
                    return
                if to_board and self._cut_after and self._cuts and passed > self._cut_after:
                    self._cuts -= 1
                    self.cut()
            if not self._frozen:
                sink.shutdown(socket.SHUT_WR)
