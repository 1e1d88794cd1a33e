"""The calls of the OCI distribution API that farm needs. Every digest is checked on arrival."""

import hashlib
import re
from collections.abc import Callable, Iterator
from http.client import HTTPResponse
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from farm.errors import ArtifactError, LabError
from farm.files import CHUNK_BYTES
from farm.model.repository import Repository
from farm.model.value import Value
from farm.registry.connection import BUSY, Body, Connection

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
# A registry answers with an error if a tag has none of the types that are asked for.
OTHER_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
MAX_DOCUMENT_BYTES = 16 << 20
MAX_PAGES = 10_000

Advance = Callable[[int], object]  # It is told the size of each piece.


class Blob(NamedTuple):
    name: str
    sha256: str
    size: int

    @classmethod
    def of(cls, name: str, content: bytes) -> "Blob":
        return cls(name, hashlib.sha256(content).hexdigest(), len(content))


class _Tags(Value):
    tags: list[str] | None = None


class Client:
    def __init__(self, repository: Repository, writes: bool = False) -> None:
        self.repository, self._connection = repository, Connection(repository, writes)

    def tags(self) -> list[str]:
        tags: list[str] = []
        page = "tags/list?n=1000"  # Amazon's registry allows no more.
        for _ in range(MAX_PAGES):
            with self._connection.ask("GET", page, allowed=[404]) as response:
                if response.status == 404:  # Nothing has been pushed yet.
                    return tags
                try:
                    tags += _Tags.model_validate_json(self._document(response)).tags or ()
                except ValidationError:
                    break
                if not (more := re.match(r"<(.+?)>", response.headers.get("Link", ""))):
                    return tags
                page = more[1]
        message = f"{self.repository} does not list its tags as a registry does."
        raise LabError("registry-error", message, "Check its address, and any proxy on the way.")

    def manifest(self, tag: str) -> bytes | None:
        accept = {"Accept": ", ".join((MANIFEST_TYPE, *OTHER_TYPES))}
        with self._connection.ask("GET", f"manifests/{tag}", accept, allowed=[404]) as response:
            if response.status == 404:
                return None
            content = self._document(response)
        found = Blob.of(f"The manifest of {tag}", content)
        said = response.headers.get("Docker-Content-Digest", "")
        if said.startswith("sha256:") and "+prettyjws" not in response.headers.get_content_type():
            self._require(found._replace(sha256=said.removeprefix("sha256:")), found.sha256)
        return content

    def put_manifest(self, tag: str, content: bytes) -> None:
        headers = {"Content-Type": MANIFEST_TYPE, "Content-Length": str(len(content))}
        passing = 400, *BUSY  # A file that another push is sending again may seem to be missing.
        path = f"manifests/{tag}"
        with self._connection.ask("PUT", path, headers, lambda: [content], passing=passing):
            pass

    def read(self, blob: Blob) -> bytes:
        if blob.size > MAX_DOCUMENT_BYTES:
            raise self._too_large(blob.name)
        return b"".join(self.pieces(blob))

    def pieces(self, blob: Blob) -> Iterator[bytes]:
        """What it has yielded is of use only if it ends without an error."""
        digest, size = hashlib.sha256(), 0
        with self._connection.ask("GET", f"blobs/sha256:{blob.sha256}") as response:
            while size <= blob.size and (piece := self._connection.read(response, CHUNK_BYTES)):
                digest.update(piece)
                size += len(piece)
                yield piece
        self._require(blob, digest.hexdigest())

    def has(self, blob: Blob) -> bool:
        with self._connection.ask("HEAD", f"blobs/sha256:{blob.sha256}", allowed=[404]) as response:
            return response.status != 404

    def begin_upload(self) -> str:
        """Its address. A registry drops an upload that is never finished."""
        with self._connection.ask("POST", "blobs/uploads/", {"Content-Length": "0"}) as response:
            return response.headers.get("Location", "")

    def upload(self, blob: Blob, body: Body) -> None:
        place = self.begin_upload()
        place += f"{'&' if '?' in place else '?'}digest=sha256:{blob.sha256}"
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}
        with self._connection.ask("PUT", place, headers, body, passing=()):
            pass

    def _document(self, response: HTTPResponse) -> bytes:
        content = self._connection.read(response, MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            raise self._too_large("An answer")
        return content

    def _too_large(self, what: str) -> LabError:
        message = f"{what} of {self.repository} is larger than {MAX_DOCUMENT_BYTES >> 20} MB."
        return LabError("registry-error", message, "Check that farm has pushed it.")

    def _require(self, blob: Blob, found: str) -> None:
        if found != blob.sha256:
            raise ArtifactError(
                "hash-mismatch",
                f"{blob.name} arrived from {self.repository} with sha256 {found}, "
                f"and not {blob.sha256}.",
                "Run it again. If that fails too, delete the damaged file from the registry's "
                "storage, and push the build again.",
            )


def pieces_of(path: Path, advance: Advance) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(CHUNK_BYTES):
            advance(len(piece))
            yield piece
