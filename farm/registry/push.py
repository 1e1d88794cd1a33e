"""Sends a stored build, and adds its results to those that the repository has."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from farm.errors import InputError, without_secrets
from farm.files import sha256
from farm.model.manifest import Manifest
from farm.model.repository import Repository
from farm.model.value import Value
from farm.registry.client import Advance, Blob, Client, pieces_of
from farm.registry.remote import CONFIG, Listing, Remote, Signed, artifact_of, push_name
from farm.registry.signing import Envelope, PrivateKey, fingerprint
from farm.registry.statement import Statement
from farm.registry.transfers import Meter, threads, transfer
from farm.store import Store, compiled, results, wheels
from farm.store.builds import MANIFEST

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
        self._digests: dict[object, str] = {}

    def push(self, build: Manifest) -> Pushed:
        _require_no_secret(self._store.use(build))
        listing = self._listing(self._at_the_start, build)  # It refuses before anything is sent.
        with self._store.lock(f"{build.id}.results"):  # A pull may be adding some.
            built, beside = dict(self._built(build)), dict(self._beside(build))
            held = {sha256(path) for path in results.files(self._store, build.id)}
        for blob in _compiled_again(beside, listing):
            del beside[blob]
        statement = Statement(build.id, tuple(built), tuple(beside))
        for name in statement.misplaced:
            message = f"Build {build.id} has the file {name!r}, whose name cannot be sent."
            raise InputError("bad-store", message, "Rename or remove that file.")
        text = statement.text(build, fingerprint(self._key.public_key()))
        envelope = Envelope.signed(text, self._key)
        content = envelope.model_dump_json().encode()
        blob = Blob.of("", content)
        own = Signed(blob._replace(name=f"{blob.sha256[:12]}.dsse.json"), envelope, statement)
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
                "in its place with `farm push --replace`. Results go with their files.",
            )
        return listing

    def _adds(self, other: Signed, held: set[str]) -> bool:
        """The new statement replaces this key's earlier ones, if it leaves nothing out."""
        is_held = all(_slot(each) in held for each in other.statement.beside)
        return not (is_held and other.envelope.is_signed_by(self._key.public_key()))

    def _built(self, build: Manifest) -> Iterator[tuple[Blob, Path]]:
        for artifact in build.artifacts:
            path = artifact.path
            if (
                not path.is_file()
                or (blob := self._blob(path.name, path)).sha256 != artifact.sha256
            ):
                message = f"{path} is missing, or is not the file that was built."
                raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")
            yield blob, path
        path = self._store.folder(build.id) / MANIFEST
        yield self._blob(MANIFEST, path), path

    def _beside(self, build: Manifest) -> Iterator[tuple[Blob, Path]]:
        store = self._store
        evidence = results.evidence(store, build)
        for reason in evidence.unreadable:
            message = f"Build {build.id} is not pushed, since nobody could tell whether it passed."
            raise InputError("bad-store", message, f"{reason[0].upper()}{reason[1:]}.")
        spare = set(results.spare(store, build))
        named = {f"results/{p.name}": p for p in results.files(store, build.id) if p not in spare}
        locks = (evidence.last_clean_lock, *(each.lock for each in evidence.environments.values()))
        for digest in sorted({locked.sha256 for lock in locks for locked in lock}):
            if path := wheels.intact(store, digest):
                named[f"wheels/{digest}/{path.name}"] = path
        for key, path in compiled.files(store, build).items():
            named[f"compiled/{key}/{compiled.recipe_of(path)}/{path.name}"] = path
        for digest, build_id in results.failed_files(store).items():
            if build_id == build.id:  # So an empty store can yank the files that it had before.
                named[f"failed/{digest}"] = store.root / "failed" / digest
        return ((self._blob(name, path), path) for name, path in named.items())

    def _blob(self, name: str, path: Path) -> Blob:
        """Builds share their torch as hard links, so it is hashed once."""
        facts = path.stat()
        if (file := (facts.st_dev, facts.st_ino, facts.st_mtime_ns)) not in self._digests:
            self._digests[file] = sha256(path)
        return Blob(name, self._digests[file], facts.st_size)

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
            fix = "Run `farm pull` and `farm clean` for it, and then `farm push --replace`."
            raise InputError("too-many-files", message, fix)
        digest = Blob.of("", content).sha256
        for tag in (f"{build.id}.{push_name(digest)}", build.id):
            self._client.put_manifest(tag, content)
        return digest


def _require_no_secret(build: Manifest) -> None:
    """The first release left the passwords of URLs in its manifests."""
    texts = (*build.plan.env.values(), *build.plan.pip_packages)
    if any(without_secrets(text) != text for text in texts):
        message = f"The manifest of build {build.id} has a URL with a login or a query."
        raise InputError(
            "bad-store", message, f"Remove that part from builds/{build.id}/{MANIFEST}."
        )


def _compiled_again(own: Iterable[Blob], listing: Listing) -> list[Blob]:
    """The registry keeps its own, since the team's results are about those."""
    theirs = {blob for each in listing.statements for blob in each.statement.beside}
    names = {blob.name for blob in theirs if blob.name.startswith("compiled/")}
    others = [blob for blob in own if blob.name in names and blob not in theirs]
    for blob in others:
        message = f"The registry keeps its own {Path(blob.name).name}, which is not this store's."
        warnings.warn(f"{message} `farm push --replace` sends this one.", stacklevel=1)
    return others


def _slot(blob: Blob) -> str:
    """A store has one file for each key of `compiled`, and a later one replaces it."""
    kind, key, *_ = blob.name.split("/")
    return blob.sha256 if kind in ("results", "wheels") else key
