"""Host keys checked as OpenSSH checks them. fabric, left alone, accepts any key."""

import shlex
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import paramiko

from farm.devices.route import Route
from farm.errors import LabError

_appending = threading.Lock()


@dataclass(frozen=True)
class _Known:
    file: Path
    marker: str  # "", "@revoked" or "@cert-authority"
    kind: str
    key: str


class HostKeyCheck(paramiko.MissingHostKeyPolicy):
    """paramiko is given no keys, so it asks this policy about every one."""

    def __init__(self, route: Route) -> None:
        self._route = route
        self._known = [key for file in route.known_hosts for key in _look_up(route.known_as, file)]

    def prefer_known_kinds(self, transport: paramiko.Transport) -> None:
        """A server has several keys, and offers the first kind that the client asks for."""
        known = {entry.kind for entry in self._known if not entry.marker}
        known |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in known else set()
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in known)

    def missing_host_key(
        self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey
    ) -> None:
        name = self._route.known_as
        markers = {entry.marker for entry in self._known if entry.key == key.get_base64()}
        if "@revoked" in markers:
            message = f"The host key of {name} ({key.fingerprint}) is revoked."
            raise LabError("host-key-revoked", message, "Give the host a new key.")
        if "" in markers:
            return
        if other := next((entry for entry in self._known if not entry.marker), None):
            forget = shlex.join(["ssh-keygen", "-R", name, "-f", str(other.file)])
            raise LabError(
                "host-key-changed",
                f"The host key of {name} has changed, to {key.fingerprint}.",
                f"If it was flashed again, run `{forget}` and then use --accept-new-keys. "
                "If not, another machine is answering for it.",
            )
        if not self._route.accept_new_key:
            raise LabError(
                "host-key-unknown",
                f"The host key of {name} ({key.fingerprint}) is unknown.",
                "If that fingerprint is right, run again with --accept-new-keys.",
            )
        self._remember(key)

    def _remember(self, key: paramiko.PKey) -> None:
        name, file = self._route.known_as, self._route.known_hosts[0]
        listed = paramiko.HostKeys.hash_host(name) if self._route.hash_known_hosts else name
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _appending, file.open("a+b") as lines:
                lines.seek(0)
                unended = lines.read()[-1:] not in (b"", b"\n")
                lines.write(b"\n" * unended)
                lines.write(f"{listed} {key.get_name()} {key.get_base64()}\n".encode())
        except OSError as error:
            message = f"Cannot add the host key of {name} to {file}: {error.strerror}."
            raise LabError("host-key-unknown", message, "Make that file writable.") from error


def _look_up(name: str, file: Path) -> list[_Known]:
    """ssh-keygen knows hashed names, wildcards and markers; paramiko's parser does not."""
    if not file.is_file():
        return []
    command = ["ssh-keygen", "-F", name, "-f", str(file)]
    found = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    entries = []
    for words in (line.split() for line in found.splitlines() if not line.startswith("#")):
        marker = words.pop(0) if words and words[0].startswith("@") else ""
        if len(words) >= 3:
            entries.append(_Known(file, marker, words[1], words[2]))
    return entries
