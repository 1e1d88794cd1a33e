"""Where a team keeps its builds."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

EXAMPLE = "ghcr.io/TEAM/builds"
_HOST = re.compile(r"(?:[a-z0-9-]+(?:\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(?::\d{1,5})?")
_WORD = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"


class Repository(NamedTuple):
    host: str  # With its port, if it has one.
    path: str

    @classmethod
    def parse(cls, text: str) -> "Repository":
        """Raises ValueError, with what to write."""
        scheme, _, rest = text.strip().lower().rpartition("://")
        host, _, path = rest.rstrip("/").partition("/")
        if "@" in host:
            raise ValueError("it without a user or password, and log in with `docker login`")
        if re.search("[:@]", path):
            raise ValueError("it without a tag or digest, since each build has a tag of its own")
        # Docker would take a name without a host to Docker Hub, which may show it to everybody.
        is_a_host = _HOST.fullmatch(host) and re.search("[.:]|^localhost$", host)
        is_a_path = len(path) < 256 and re.fullmatch(f"{_WORD}(?:/{_WORD})*", path)
        if not (is_a_host and is_a_path):
            raise ValueError(f"a registry's host and a path, such as {EXAMPLE}")
        if scheme == "http" and not is_loopback(f"//{host}"):
            raise ValueError("a registry that has HTTPS, since plain HTTP is for loopback only")
        return cls(host, path)

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


class Sharing(NamedTuple):
    """The inventory's `registry` and `trust`."""

    repository: Repository
    trust: tuple[Path, ...]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
