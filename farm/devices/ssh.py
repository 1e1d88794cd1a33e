"""Connections to boards through fabric, with one shared connection to each jump host."""

import logging
import shlex
import socket
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import fabric
import paramiko
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from farm.devices.host_keys import HostKeyCheck
from farm.devices.login import KeyLogin
from farm.devices.route import SILENCE_SECONDS, Route, route_to
from farm.devices.shell import (
    Cancelled,
    LocalShell,
    Process,
    Shell,
    Stream,
    TransportError,
    link_lost,
    spawn,
)
from farm.errors import LabError
from farm.model.board import Device

ATTEMPTS = 3
RUNS_ON_A_BOARD = "farm.ssh"  # An audit event, for `farm -v`.
_FAULTS = (OSError, EOFError, paramiko.SSHException)

# Each fault is reported once, as a verdict; paramiko would print its traceback too.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class SshShell(Shell):
    def __init__(
        self, device: Device, cancelled: threading.Event, route: Route, connection: Any
    ) -> None:
        super().__init__(device, cancelled, route.silence_seconds)
        self._connection = connection
        self._transport: paramiko.Transport = connection.transport

    def start(self, arguments: Sequence[str]) -> Process:
        channel = self.open(arguments, as_one_stream=True)
        return Process(self, channel, lambda: self._status(channel))

    def open(
        self,
        arguments: Sequence[str],
        terminal: tuple[int, int] | None = None,
        as_one_stream: bool = False,
    ) -> paramiko.Channel:
        """`terminal` is the width and the height of one to give the command."""
        sys.audit(RUNS_ON_A_BOARD, self.device.name, arguments)
        try:
            channel = self._transport.open_session(timeout=self.silence_seconds)
            channel.set_combine_stderr(as_one_stream)
            if terminal:
                channel.get_pty("xterm", *terminal)
            channel.exec_command(f"exec {shlex.join(arguments)}")
        except _FAULTS as error:
            raise link_lost(self.device) from error
        return channel

    def _status(self, channel: paramiko.Channel) -> int | None:
        if not channel.exit_status_ready():
            return None
        if channel.exit_status < 0:
            time.sleep(0.2)  # A dying transport closes its channels before it says that it is dead.
        return channel.exit_status

    def is_lost(self, stream: Stream) -> bool:
        unread = isinstance(stream, paramiko.Channel) and stream.recv_ready()
        return not (self._transport.is_active() or unread)

    def close(self) -> None:
        _close(self._connection)


class Tunnel:
    """A channel through a jump host, which does not close while a write is on its way.

    paramiko's own can send data after its close. sshd answers that by ending the connection, and
    with it every other board's tunnel.
    """

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._writing = threading.Lock()

    def send(self, data: bytes) -> int:
        with self._writing:
            return self._channel.send(data)

    def close(self) -> None:
        with self._writing:
            self._channel.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)


class Network:
    """Opens shells, from any number of threads. Setting `cancelled` stops their commands."""

    def __init__(self, accept_new_keys: bool = False, attempts: int = ATTEMPTS) -> None:
        self.cancelled = threading.Event()
        self._attempts = attempts
        self._accept_new_keys = accept_new_keys
        self._jumps: dict[Route, Any] = {}
        self._failures: dict[Route, tuple[float, LabError]] = {}
        self._locks: dict[Route, threading.Lock] = defaultdict(threading.Lock)

    def open(self, device: Device) -> Shell:
        """Raises LabError if the board cannot be reached, trusted or logged in to."""
        if device.is_local:
            return LocalShell(device, self.cancelled, SILENCE_SECONDS)
        route = route_to(device, self._accept_new_keys)
        return SshShell(device, self.cancelled, route, self.retrying()(self._connect, route))

    def retrying(self, *codes: str) -> Retrying:
        """Tries again after a transport fault (with `codes`, only those) and after nothing else."""
        retry = retry_if_exception(
            lambda error: isinstance(error, TransportError) and (not codes or error.code in codes)
        )
        stop, wait = stop_after_attempt(self._attempts), wait_exponential(0.5)
        return Retrying(sleep=self.sleep, retry=retry, stop=stop, wait=wait, reraise=True)

    def sleep(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled

    def close(self) -> None:
        for connection in reversed(list(self._jumps.values())):
            _close(connection)

    def _connect(self, route: Route) -> Any:
        try:
            return _log_in(route, self._socket(route))
        except _FAULTS as error:
            reason = getattr(error, "strerror", None) or getattr(error, "text", None) or str(error)
            via = f" through {route.jump.host}" if route.jump else ""
            raise TransportError(
                "unreachable",
                f"Cannot reach {route}{via}: {reason.rstrip('.') or 'it hung up'}.",
                "Check that it is on and that `ssh` reaches it.",
            ) from error

    def _socket(self, route: Route) -> Any:
        if route.jump:
            transport = self._jump(route.jump).transport
            ends = (route.host, route.port), ("", 0)
            channel = transport.open_channel("direct-tcpip", *ends, timeout=route.connect_seconds)
            return Tunnel(channel)
        if route.proxy_command:
            return spawn(["sh", "-c", route.proxy_command])[1]
        link = socket.create_connection((route.host, route.port), route.connect_seconds)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Else a write to a dead link waits 15 minutes.
            limit = route.silence_seconds * 1000
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limit)
        return link

    def _jump(self, route: Route) -> Any:
        asked = time.monotonic()
        with self._locks[route]:
            if route in self._failures and self._failures[route][0] > asked:
                raise self._failures[route][1]  # Those who waited share the failure too.
            if not (route in self._jumps and self._jumps[route].is_connected):
                try:
                    self._jumps[route] = self._connect(route)
                except LabError as error:
                    self._failures[route] = time.monotonic(), error
                    raise
            return self._jumps[route]


@contextmanager
def connect(device: Device, accept_new_keys: bool = False) -> Iterator[Shell]:
    """A shell on one board."""
    with closing(Network(accept_new_keys)) as network, closing(network.open(device)) as shell:
        yield shell


def _log_in(route: Route, link: Any) -> Any:
    host_keys = HostKeyCheck(route)
    connection = fabric.Connection(
        route.host,
        route.user,
        route.port,
        config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()),  # Read by `ssh -G`.
        connect_timeout=route.connect_seconds,
        connect_kwargs={
            "sock": link,
            "transport_factory": host_keys.transport,
            "auth_strategy": KeyLogin(route),
            "banner_timeout": route.connect_seconds,
        },
    )
    connection.client.set_missing_host_key_policy(host_keys)
    try:
        connection.open()
    except BaseException:
        _close(connection)
        raise
    return connection


def _close(connection: Any) -> None:
    with suppress(*_FAULTS):
        connection.client.close()
