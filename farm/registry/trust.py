"""Decides what may be taken from a listing: only what a trusted key has signed."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from farm.errors import ArtifactError
from farm.model.manifest import Manifest
from farm.registry.client import Blob
from farm.registry.remote import Remote, Signed
from farm.registry.signing import PublicKey
from farm.registry.statement import ID, Statement
from farm.store.builds import MANIFEST


class Offer(NamedTuple):
    build: Manifest
    text: bytes  # Its manifest, with any keys that a later farm has added.
    digest: str  # Of the OCI manifest.
    signer: str
    statements: tuple[Statement, ...]  # The latest push's comes first.

    @property
    def artifacts(self) -> list[Blob]:
        return [blob for blob in self.statements[0].built if blob.name != MANIFEST]

    def beside(self, folder: str) -> list[Blob]:
        every = (blob for statement in self.statements for blob in statement.beside)
        return [blob for blob in dict.fromkeys(every) if blob.name.startswith(f"{folder}/")]


def offer_of(remote: Remote, build_id: str, keys: Mapping[str, PublicKey]) -> Offer:
    listing = remote.listing(build_id)
    signers = {
        each.blob: next((name for name in keys if each.envelope.is_signed_by(keys[name])), None)
        for each in listing.statements
    }
    trusted = [each for each in listing.statements if signers[each.blob]]
    vouched = {blob.sha256 for each in trusted for blob in each.statement.files}
    for each in listing.statements:
        # To pass over a result would be no safer, since it may be a failure.
        if not (trusted and vouched.issuperset(blob.sha256 for blob in each.statement.beside)):
            raise _unknown_key(remote, each, keys, is_about_results=bool(trusted))
    first = trusted[0].statement
    build, text = remote.manifest(build_id, first.built)
    if {str(each.path): each.sha256 for each in build.artifacts} != first.artifacts:
        raise remote.refusal(build_id, f"its {MANIFEST} names other files than its statement")
    for name in filter(None, (build.torch_build, *build.package_builds.values())):
        if not re.fullmatch(ID, name):
            raise remote.refusal(build_id, f"the name {name!r} has no place in the store")
    statements = tuple(each.statement for each in trusted)
    return Offer(build, text, f"sha256:{listing.sha256}", str(signers[trusted[0].blob]), statements)


def _unknown_key(
    remote: Remote, signed: Signed, keys: Mapping[str, PublicKey], is_about_results: bool
) -> ArtifactError:
    build_id, hints = signed.statement.build, [each.keyid for each in signed.envelope.signatures]
    if not hints or keys.keys() & hints:
        return remote.refusal(build_id, "its statement is not the one that was signed")
    what = "has results or files that are" if is_about_results else "is"
    return ArtifactError(
        "untrusted",
        f"{remote.reference(build_id)} {what} signed by the key {hints[0][:16]!r}, "
        "which you do not trust.",
        "If that key is your team's, add its public key to --trust, or to the inventory's `trust`.",
    )
