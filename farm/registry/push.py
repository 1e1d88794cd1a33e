"""Sends a stored build, and adds its results to those that the repository has."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.repository import Repository
from farm.model.value import Value
from farm.registry import outgoing
from farm.registry.client import Advance, Blob, Client, pieces_of
from farm.registry.remote import CONFIG, Listing, Remote, Signed, artifact_of, push_name
from farm.registry.signing import Envelope, PrivateKey, fingerprint
from farm.registry.statement import Statement
from farm.registry.transfers import Meter, threads, transfer
from farm.store import Store, results

MAX_MANIFEST_BYTES = 4 << 20  # Registries need not take more.


class Pushed(Value):
    build: str
    reference: str
    digest: str
    bytes: int  # Of the files that the registry lacked.
    changed: bool


class Pusher:
    def __init__(
        self, repository: Repository, key: PrivateKey, store: Store, meter: Meter, replace: bool
    ) -> None:
        self._client = Client(repository, writes=True)
        self._key, self._store, self._meter, self._replace = key, store, meter, replace
        self._at_the_start = Remote(self._client)

    def push(self, build: Manifest) -> Pushed:
        built = outgoing.built(self._store, self._store.use(build))
        listing = self._listing(self._at_the_start, build)  # It refuses before anything is sent.
        with results.lock(self._store, build.id):  # A pull may be adding some.
            beside = outgoing.beside(self._store, build)
            held = set(results.by_sha256(self._store, build.id))
        for blob in _compiled_again(beside, listing):
            del beside[blob]
        own, content = self._signed(Statement(build.id, tuple(built), tuple(beside)), build)
        sent = self._send(build, built | beside | {own.blob: content, Blob.of("", CONFIG): CONFIG})

        listing = self._listing(Remote(self._client), build)  # The files may have taken an hour.
        held |= {_slot(each) for each in beside}
        statements = [own, *(each for each in listing.statements if self._adds(each, held))]
        is_there = {each.blob for each in statements} == {each.blob for each in listing.statements}
        digest = listing.sha256 if is_there and listing.is_merged and not self._replace else None
        return Pushed(
            build=build.id,
            reference=f"{self._client.repository}:{build.id}",
            digest=f"sha256:{digest or self._tag(build, statements, listing.pushes)}",
            bytes=sent,
            changed=not digest,
        )

    def _signed(self, statement: Statement, build: Manifest) -> tuple[Signed, bytes]:
        for name in statement.misplaced:
            message = f"Build {build.id} has the file {name!r}, whose name cannot be sent."
            raise InputError("bad-store", message, "Rename or remove that file.")
        text = statement.text(build, fingerprint(self._key.public_key()))
        envelope = Envelope.signed(text, self._key)
        blob = Blob.of("", content := envelope.model_dump_json().encode())
        named = blob._replace(name=f"{blob.sha256[:12]}.dsse.json")
        return Signed(named, envelope, statement), content

    def _listing(self, remote: Remote, build: Manifest) -> Listing:
        if self._replace:
            return Listing(build.id, None, (), remote.pushes(build.id), False)
        listing = remote.listing(build.id, build.files)
        if listing.statements and listing.statements[0].statement.artifacts != build.files:
            raise InputError(
                "other-files",
                f"{remote.reference(build.id)} has other files than build {build.id} here, "
                "as when two machines have each compiled it.",
                f"Take the registry's with `farm pull --build {build.id} --replace`, or put yours "
                f"in its place with `farm push --build {build.id} --replace`. "
                "Results go with their files.",
            )
        return listing

    def _adds(self, other: Signed, held: set[str]) -> bool:
        """The new statement replaces this key's earlier ones, if it leaves nothing out."""
        is_held = all(_slot(each) in held for each in other.statement.beside)
        return not (is_held and other.envelope.is_signed_by(self._key.public_key()))

    def _send(self, build: Manifest, sources: dict[Blob, Path | bytes]) -> int:
        def upload(blob: Blob, advance: Advance) -> None:
            source = sources[blob]
            self._client.upload(
                blob, lambda: pieces_of(source, advance) if isinstance(source, Path) else [source]
            )

        distinct = list({blob.sha256: blob for blob in sources}.values())
        with threads() as pool:
            are_there = pool.map(self._client.has, distinct)
        missing = [blob for blob, is_there in zip(distinct, are_there, strict=True) if not is_there]
        transfer(missing, upload, self._meter, f"Pushing {build.id}")
        return sum(blob.size for blob in missing)

    def _tag(self, build: Manifest, statements: Iterable[Signed], pushes: Iterable[str]) -> str:
        content = artifact_of(statements, pushes)
        if len(content) > MAX_MANIFEST_BYTES:
            message = f"Build {build.id} has more files and results than one manifest can list."
            fix = "Pull it, run `farm clean`, and then push it with --replace."
            raise InputError("too-many-files", message, fix)
        digest = Blob.of("", content).sha256
        for tag in (f"{build.id}.{push_name(digest)}", build.id):
            self._client.put_manifest(tag, content)
        return digest


def _compiled_again(own: Iterable[Blob], listing: Listing) -> list[Blob]:
    """The registry keeps its own, since the team's results are about those."""
    theirs = {blob for each in listing.statements for blob in each.statement.beside}
    names = {blob.name for blob in theirs if blob.name.startswith("compiled/")}
    others = [blob for blob in own if blob.name in names and blob not in theirs]
    for blob in others:
        message = f"The registry keeps its own {Path(blob.name).name}, which is not this store's."
        warnings.warn(f"{message} With --replace, this one takes its place.", stacklevel=1)
    return others


def _slot(blob: Blob) -> str:
    """A store has one file for each key of `compiled`, and a later one replaces it."""
    kind, key, *_ = blob.name.split("/")
    return blob.sha256 if kind in ("results", "wheels") else key
