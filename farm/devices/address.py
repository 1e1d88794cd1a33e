"""`user@host:port`, in the forms that people and `ssh -J` write it."""

import ipaddress
import re
from typing import NamedTuple

# Nothing here can be taken for an option by ssh, or for syntax by a ProxyCommand's shell.
USER = re.compile(r"\w[\w.@\\-]*", re.ASCII)
_ADDRESS = re.compile(
    rf"(?:ssh://)?(?:(?P<user>{USER.pattern})@)?"
    r"(?:(?P<name>\w[\w.-]*)|\[(?P<bracketed>[\w:][\w:.%-]*)\])(?::(?P<port>[0-9]+))?",
    re.IGNORECASE | re.ASCII,
)


class Address(NamedTuple):
    host: str
    user: str | None = None
    port: int | None = None


def parse_port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or not 0 < int(text) < 65536:
        raise ValueError("a number from 1 to 65535")
    return int(text)


def parse_address(text: str) -> Address:
    """Raises ValueError with what was expected."""
    user, at, host = text.rpartition("@")
    if _is_ipv6(host):
        text = f"{user}{at}[{host}]"
    if not (match := _ADDRESS.fullmatch(text)):
        raise ValueError("a host, or user@host:port, with no password")
    try:
        port = parse_port(match["port"]) if match["port"] else None
    except ValueError as error:
        raise ValueError(f"user@host:port, where the port is {error}") from None
    return Address(match["name"] or match["bracketed"], match["user"], port)


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
