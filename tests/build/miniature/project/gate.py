"""A build step that waits for as long as a test holds its connection, if one is listening."""

import os
import socket

with socket.socket(socket.AF_UNIX) as gate:
    if gate.connect_ex("\0" + os.environ.get("GATE", "no-gate")) == 0:
        gate.recv(1)
