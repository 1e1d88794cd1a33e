"""Logging in with keys, in OpenSSH's order. farm never asks for or holds a password."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.pkey import UnknownKeyType

from farm.devices.route import Route
from farm.errors import LabError


class _Agent(AgentSSH):
    """paramiko's own Agent knows only $SSH_AUTH_SOCK, and not IdentityAgent."""

    def __init__(self, connection: socket.socket, path: str | None) -> None:
        super().__init__()
        with suppress(OSError, paramiko.SSHException):
            connection.connect(path or "")
            self._connect(connection)  # type: ignore[attr-defined]


class KeyLogin:
    """paramiko's `auth_strategy`."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._unusable: list[Path] = []

    def authenticate(self, transport: paramiko.Transport) -> None:
        refused = 0
        with socket.socket(socket.AF_UNIX) as connection:
            for key in self._keys(_Agent(connection, self._route.agent)):
                try:
                    transport.auth_publickey(self._route.user, key)
                except paramiko.SSHException:
                    if not (transport.is_active() or refused):
                        raise
                    refused += 1
                if transport.is_authenticated():
                    return
        fix = "Run `ssh-copy-id`, or set `user` and `identity_file` in the inventory."
        if self._unusable:
            fix = f"{self._unusable[0]} has a passphrase or cannot be read: `ssh-add` it. Or: {fix}"
        problem = "accepts none of your keys" if refused else "needs a key, and none was found"
        raise LabError("login-refused", f"{self._route} {problem}.", fix)

    def _keys(self, agent: _Agent) -> Iterator[paramiko.PKey]:
        """The named keys first: a server hangs up after a few wrong ones."""
        held = {key.get_base64(): key for key in agent.get_keys()}
        for path in dict.fromkeys(path for path in self._route.identities if path.exists()):
            if twin := next((word for word in _public_words(path) if word in held), None):
                yield held.pop(twin)
                continue
            try:
                yield paramiko.PKey.from_path(path)
            except (OSError, TypeError, ValueError, UnsupportedAlgorithm, UnknownKeyType):
                self._unusable.append(path)
        if not self._route.identities_only:
            yield from held.values()


def _public_words(identity: Path) -> list[str]:
    public = identity if identity.suffix == ".pub" else Path(f"{identity}.pub")
    return public.read_text(errors="replace").split() if public.is_file() else []
