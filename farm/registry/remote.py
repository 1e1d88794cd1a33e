"""How builds lie in a repository. Nothing that is read here is trusted yet.

The tag ID has a build with all its results. A registry cannot change a tag only if nobody else has,
so two pushes at once would lose results. Each push therefore also gets a tag of its own, ID.HASH,
and lists the tags that it has merged. A reader adds those that the tag ID does not list.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pydantic import Field, ValidationError

from farm.errors import ArtifactError, FarmError, InputError
from farm.model.manifest import SCHEMA, Manifest
from farm.model.value import Value
from farm.registry.client import MANIFEST_TYPE, Blob, Client
from farm.registry.signing import Envelope
from farm.registry.statement import ID, Statement
from farm.registry.transfers import threads
from farm.store.builds import MANIFEST
from farm.store.documents import Newer, Unreadable, parse_document

BUILD_TYPE = "application/vnd.jetson-farm.build.v1+json"
ENVELOPE_TYPE = "application/vnd.dsse.envelope.v1+json"
FILE_TYPE = "application/octet-stream"
TITLE = "org.opencontainers.image.title"
MERGED = "jetson-farm.merged"
CONFIG = b"{}"


class _Layer(Value):
    media_type: str = Field(alias="mediaType")
    digest: str = Field(pattern="^sha256:[0-9a-f]{64}$")
    size: int = Field(ge=0)
    annotations: dict[str, str] = {}

    @property
    def blob(self) -> Blob:
        return Blob(self.annotations.get(TITLE, ""), self.digest.partition(":")[2], self.size)


class _Artifact(Value):
    config: _Layer
    layers: tuple[_Layer, ...]
    annotations: dict[str, str] = {}
    sha256: str = ""  # Of the document itself.


class Signed(NamedTuple):
    blob: Blob
    envelope: Envelope
    statement: Statement


@dataclass(frozen=True)
class Listing:
    """All that the repository has of one build."""

    id: str
    sha256: str | None  # Of the manifest under the tag ID.
    statements: tuple[Signed, ...]  # Those under the tag ID come first.
    pushes: frozenset[str]  # The HASH of each tag ID.HASH.
    is_merged: bool


class Remote:
    """It reads each tag once."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._artifacts: dict[str, _Artifact | None] = {}
        self._signed: dict[Blob, Signed] = {}

    @cached_property
    def _tags(self) -> list[str]:
        return self.client.tags()

    def ids(self, prefix: str = "") -> list[str]:
        """Some may be images, or other things that are no builds."""
        return [tag for tag in self._tags if re.fullmatch(ID, tag) and tag.startswith(prefix)]

    def find(self, prefix: str) -> str | None:
        """The id of the one build that starts so."""
        prefix = prefix.strip().lower()
        tags = [prefix] if prefix in self.ids() else self.ids(prefix)
        if len(matches := [tag for tag in tags if self._artifact(tag)]) > 1:
            message = f"{prefix!r} starts several build ids: {', '.join(matches)}."
            raise InputError("ambiguous-build", message, "Give more of the id.")
        return next(iter(matches), None)

    def names(self, build_id: str) -> set[str]:
        artifact = self._artifact(build_id)
        return {layer.blob.name for layer in artifact.layers} if artifact else set()

    def reference(self, build_id: str) -> str:
        return f"{self.client.repository}:{build_id}"

    @cached_property
    def survey(self) -> tuple[list[Manifest], list[FarmError]]:
        """What each build says of itself, newest first; and why the others cannot be read."""

        def read(build_id: str) -> Manifest | FarmError | None:
            try:
                if not (artifact := self._artifact(build_id)):
                    return None
                return self.manifest(build_id, (layer.blob for layer in artifact.layers))[0]
            except (ArtifactError, InputError) as error:
                return error

        with threads() as pool:
            found = pool.map(read, self.ids())
        builds = [each for each in found if isinstance(each, Manifest)]
        builds.sort(key=lambda build: build.created.timestamp(), reverse=True)
        return builds, [each for each in found if isinstance(each, FarmError)]

    def manifest(self, build_id: str, blobs: Iterable[Blob]) -> tuple[Manifest, bytes]:
        blob = next((each for each in blobs if each.name == MANIFEST), None)
        content = self.client.read(blob) if blob else b""
        try:
            manifest = parse_document(content, Manifest, SCHEMA)
        except Newer as error:
            message = f"{self.reference(build_id)} has schema {error}, from a later farm."
            raise InputError("newer-manifest", message, "Upgrade farm.") from error
        except Unreadable as error:
            raise self.refusal(build_id, f"its {MANIFEST} cannot be read ({error})") from error
        if manifest.id != build_id:
            raise self.refusal(build_id, f"it holds another build, {manifest.id!r}")
        return manifest, content

    def listing(self, build_id: str, files: Mapping[str, str] | None = None) -> Listing:
        """If the tag ID is missing, it has the pushes of a build with these `files`."""
        main = self._artifact(build_id)
        statements = self._statements(build_id, main) if main else []
        files = statements[0].statement.artifacts if main else files
        pushes, merged = self.pushes(build_id), _merged_into(main)
        is_merged = pushes <= merged
        while unread := sorted(pushes - merged):
            other = self._artifact(f"{build_id}.{unread[0]}")
            merged |= {unread[0], *_merged_into(other)}
            statements += self._statements(build_id, other) if other else []
        # A push that lost a race, or was replaced since, may be about other files.
        same = (each for each in statements if each.statement.artifacts == files)
        unique = tuple({each.blob: each for each in same}.values())
        return Listing(build_id, main.sha256 if main else None, unique, pushes, is_merged)

    def pushes(self, build_id: str) -> frozenset[str]:
        matches = map(re.compile(rf"{re.escape(build_id)}\.([0-9a-f]{{16}})").fullmatch, self._tags)
        return frozenset(match[1] for match in matches if match)

    def refusal(self, build_id: str, reason: str, code: str = "untrusted") -> ArtifactError:
        fix = "Find out who changed it, and push a sound build in its place with --replace."
        return ArtifactError(code, f"{self.reference(build_id)} is refused: {reason}.", fix)

    def _artifact(self, tag: str) -> _Artifact | None:
        if tag not in self._artifacts:
            content = self.client.manifest(tag) or b""
            artifact = None
            if BUILD_TYPE.encode() in content:
                try:
                    artifact = _Artifact.model_validate_json(content)
                except ValidationError as error:
                    raise self.refusal(tag, "its list of files cannot be read") from error
                artifact = artifact.model_copy(update={"sha256": Blob.of(tag, content).sha256})
            self._artifacts[tag] = artifact
        return self._artifacts[tag]

    def _statements(self, build_id: str, artifact: _Artifact) -> list[Signed]:
        envelopes = [each.blob for each in artifact.layers if each.media_type == ENVELOPE_TYPE]
        if not (found := [self._open(build_id, blob) for blob in envelopes]):
            raise self.refusal(build_id, "it has no signed statement")
        for _, _, statement in found:
            if statement.build != build_id:
                reason = f"its statement is for another build, {statement.build!r}"
                raise self.refusal(build_id, reason)
            for name in statement.misplaced:
                raise self.refusal(build_id, f"the name {name!r} has no place in the store")
        named = {blob for each in found for blob in each.statement.files}
        for blob in sorted({each.blob for each in artifact.layers} - named - {*envelopes}):
            if any(each.name == blob.name for each in named):
                reason = f"{blob.name} is not the file that its statement names"
                raise self.refusal(build_id, reason, "hash-mismatch")
            raise self.refusal(build_id, f"no statement names its file {blob.name!r}")
        return found

    def _open(self, build_id: str, blob: Blob) -> Signed:
        if blob not in self._signed:
            content = self.client.read(blob._replace(name=f"The statement of {build_id}"))
            try:
                envelope = Envelope.model_validate_json(content)
                self._signed[blob] = Signed(blob, envelope, Statement.parse(envelope.statement))
            except ValueError as error:
                raise self.refusal(build_id, "its statement cannot be read") from error
        return self._signed[blob]


def artifact_of(statements: Iterable[Signed], pushes: Iterable[str]) -> bytes:
    """The OCI manifest. Its config has a type of farm's, which every registry accepts."""

    def layer(blob: Blob, media_type: str) -> dict[str, object]:
        described = {"mediaType": media_type, "digest": f"sha256:{blob.sha256}", "size": blob.size}
        return described | ({"annotations": {TITLE: blob.name}} if blob.name else {})

    types: dict[Blob, str] = {}
    for each in statements:
        types |= dict.fromkeys(each.statement.files, FILE_TYPE) | {each.blob: ENVELOPE_TYPE}
    document = {
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": layer(Blob.of("", CONFIG), BUILD_TYPE),
        "layers": [layer(*each) for each in types.items()],
        "annotations": {MERGED: " ".join(sorted(pushes))},
    }
    return json.dumps(document, separators=(",", ":")).encode()


def push_name(sha256: str) -> str:
    return sha256[:16]


def _merged_into(artifact: _Artifact | None) -> set[str]:
    if not artifact:
        return set()
    return {push_name(artifact.sha256), *artifact.annotations.get(MERGED, "").split()}
