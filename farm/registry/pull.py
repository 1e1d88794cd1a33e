"""Takes signed builds into the store. All are checked and fetched before the first is stored."""

import warnings
from collections.abc import Iterable, Iterator

from farm.errors import InputError
from farm.files import sha256_once
from farm.model.evidence import Evidence
from farm.model.repository import Sharing
from farm.model.value import Value
from farm.registry.arrivals import Arrivals
from farm.registry.client import Blob, Client
from farm.registry.intake import Intake
from farm.registry.remote import Remote
from farm.registry.signing import trusted_keys
from farm.registry.transfers import Meter
from farm.registry.trust import Offer, offer_of
from farm.store import Store, compiled, results, wheels


class Pulled(Value):
    build: str
    reference: str
    digest: str
    key: str  # The fingerprint of the key that signed it.
    new: bool  # False if the store had these files already.


class Puller:
    def __init__(self, sharing: Sharing, store: Store, meter: Meter, replace: bool = False) -> None:
        self._keys, self._store, self._replace = trusted_keys(sharing.trust), store, replace
        self.remote = Remote(Client(sharing.repository))
        self.arrivals = Arrivals(self.remote.client, store.name, meter)
        self._offers: dict[str, Offer] = {}

    def offer(self, build_id: str) -> Offer:
        if build_id not in self._offers:
            self._offers[build_id] = offer_of(self.remote, build_id, self._keys)
        return self._offers[build_id]

    def evidence(self, build_id: str) -> Evidence:
        """As it would be after a pull. Only the results are fetched for it."""
        offer = self.offer(build_id)
        with self.arrivals.turn():
            stored = self._store.find(build_id)
            is_same = stored and stored.files == offer.build.files
            own = results.by_sha256(self._store, build_id) if is_same else {}
            unknown = (each for each in offer.beside("results") if each.sha256 not in own)
            self.arrivals.fetch(unknown, f"Reading the results of {build_id}")
            return Intake(offer, self.arrivals, self._store).evidence(own)

    def pull(self, build_ids: Iterable[str]) -> list[Pulled]:
        offers = [self.offer(each) for each in dict.fromkeys(build_ids)]
        with self.arrivals.turn():
            going = {offer.build.id for offer in offers if not self._has(offer)}
            for build in (each for each in self._store.builds() if each.id not in going):
                self.arrivals.nearby |= {each.sha256: each.path for each in build.artifacts}
            wanted = [(offer, self._wanted(offer)) for offer in offers]
            for offer, blobs in wanted:
                self.arrivals.fetch(blobs, f"Pulling {offer.build.id}")
            pulled = [self._take(offer, blobs) for offer, blobs in wanted]
            self.arrivals.clear()
        return pulled

    def _has(self, offer: Offer) -> bool:
        """Whether the store has this build with the same files."""
        try:
            stored = self._store.find(offer.build.id)
        except InputError:
            if not self._replace:
                raise
            stored = None
        if stored and stored.files != offer.build.files and not self._replace:
            raise InputError(
                "other-files",
                f"The store's build {stored.id} has other files than "
                f"{self.remote.reference(stored.id)}, as when two machines have each compiled it.",
                "Add --replace to take the registry's. Yours is then removed, with its results.",
            )
        return bool(stored and stored.files == offer.build.files)

    def _wanted(self, offer: Offer) -> list[Blob]:
        own = results.by_sha256(self._store, offer.build.id) if self._has(offer) else {}
        unknown = (each for each in offer.beside("results") if each.sha256 not in own)
        locked = (b for b in offer.beside("wheels") if not wheels.intact(self._store, b.sha256))
        made = self._wanted_of_the_compiled(offer)
        return [*offer.artifacts, *unknown, *locked, *made, *offer.beside("failed")]

    def _wanted_of_the_compiled(self, offer: Offer) -> Iterator[Blob]:
        """A store has one file for each key. The latest push decides which."""
        own = compiled.files(self._store, offer.build)
        theirs = {blob.name.split("/")[1]: blob for blob in reversed(offer.beside("compiled"))}
        for key, blob in theirs.items():
            is_other = key in own and sha256_once(own[key]) != blob.sha256
            if key not in own or (is_other and self._replace):
                yield blob
            elif is_other:
                message = f"The store keeps its own {own[key].name}, which is not the registry's."
                fix = f"`farm pull --build {offer.build.id} --replace` takes that one."
                warnings.warn(f"{message} {fix}", stacklevel=1)

    def _take(self, offer: Offer, blobs: Iterable[Blob]) -> Pulled:
        build = offer.build
        with self._store.turn(build.id, lambda text: warnings.warn(text, stacklevel=1)) as scratch:
            is_new = not self._has(offer)  # Another command may have built it meanwhile.
            Intake(offer, self.arrivals, self._store).store(blobs, scratch, is_new)
        reference = self.remote.reference(build.id)
        return Pulled(
            build=build.id, reference=reference, digest=offer.digest, key=offer.signer, new=is_new
        )
