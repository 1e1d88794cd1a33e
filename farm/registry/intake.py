"""Puts a build that has arrived into the store, so that a kill at any step leaves no false pass."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from farm.model.evidence import Evidence
from farm.registry import ordering
from farm.registry.arrivals import Arrivals
from farm.registry.client import Blob
from farm.registry.trust import Offer
from farm.store import Store, compiled, packages, results, wheels
from farm.store.builds import MANIFEST


@dataclass
class Intake:
    offer: Offer
    arrivals: Arrivals
    into: Store

    def evidence(self, own: Mapping[str, Path]) -> Evidence:
        names, paths = self._names(own), self.arrivals.paths | dict(own)
        ordered = map(paths.__getitem__, sorted(names, key=lambda d: results.place_of(names[d])))
        return results.summary_of(ordered, self.offer.build).evidence

    def store(self, blobs: Iterable[Blob], scratch: Path, is_new: bool) -> None:
        for number, blob in enumerate(blobs):
            match blob.name.split("/"):
                case ["wheels", _, _]:
                    wheel = self.arrivals.link(blob, scratch / str(number))
                    wheels.add(self.into, wheel, blob.sha256)
                case ["compiled", key, recipe, _]:
                    file = self.arrivals.link(blob, scratch / str(number))
                    compiled.add(self.into, self.offer.build, key, file, recipe)
                case ["failed", digest]:
                    results.note_failed_file(self.into, digest, self.offer.build.id)
        if is_new:
            self._add_build(scratch / "whole")
        else:
            self._mend_build(scratch)
            with results.lock(self.into, self.offer.build.id):
                self._add_results(scratch)
        self._add_packages()

    @property
    def _folder(self) -> Path:
        return self.into.folder(self.offer.build.id)

    def _add_build(self, whole: Path) -> None:
        names = self._names({})
        for blob in self.offer.artifacts:
            self.arrivals.link(blob, whole)
        for blob in {each.sha256: each for each in self.offer.beside("results")}.values():
            self.arrivals.link(blob, whole / "results", names[blob.sha256])
        (whole / MANIFEST).write_bytes(self.offer.text)
        self.into.put(self.offer.build.id, whole)

    def _mend_build(self, scratch: Path) -> None:
        for blob in self.offer.artifacts:
            path = self._folder / blob.name
            if not (path.exists() and path.samefile(self.arrivals.paths[blob.sha256])):
                self.arrivals.link(blob, scratch).replace(path)

    def _add_results(self, scratch: Path) -> None:
        (folder := self._folder / "results").mkdir(exist_ok=True)
        own = results.by_sha256(self.into, self.offer.build.id)
        names = self._names(own)
        theirs = {b.sha256: b for b in self.offer.beside("results") if b.sha256 not in own}
        new = {digest: self.arrivals.link(blob, scratch, digest) for digest, blob in theirs.items()}
        for digest in sorted(own, key=lambda each: results.place_of(names[each]), reverse=True):
            if own[digest].name != names[digest]:
                own[digest].rename(folder / names[digest])
        failures = [digest for digest in new if ordering.has_failed(self._runs(new[digest]))]
        for digest in dict.fromkeys([*failures, *new]):
            new[digest].rename(folder / names[digest])

    def _add_packages(self) -> None:
        """So a build with one more package compiles only that one."""
        for wheel in self.offer.build.wheels:
            package_id = self.offer.build.package_builds.get(wheel.name)
            if package_id and not packages.find(self.into, package_id):
                packages.add(self.into, package_id, self._folder / wheel.path)

    def _names(self, own: Mapping[str, Path]) -> ordering.Names:
        """Of the store's results and the registry's, in one order."""
        stores = [{digest: path.name for digest, path in own.items()}] if own else []
        for statement in self.offer.statements:
            theirs = (blob for blob in statement.beside if blob.name.startswith("results/"))
            stores.append({blob.sha256: Path(blob.name).name for blob in theirs})
        if all(each == stores[0] for each in stores):
            return stores[0]
        paths = self.arrivals.paths | dict(own)
        runs = {digest: self._runs(paths[digest]) for digest in set().union(*stores)}
        return ordering.merged(stores, runs, time.time())

    def _runs(self, path: Path) -> tuple[results.Run, ...]:
        return results.summary_of([path], self.offer.build).runs
