"""Asks the boards and the indexes what they need, and goes through all that takes room."""

import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from farm.catalog import Catalog
from farm.clean import elsewhere, in_store, needed
from farm.clean.items import Item, measured
from farm.environment.resolver import Resolver
from farm.errors import InputError, suggest
from farm.holds import unheld
from farm.model.board import Device
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.onboard.releases import DEFAULT_PREFIX
from farm.paths import cache_hold
from farm.release import index, publish
from farm.release.status import survey
from farm.selection.specs import prefix_of
from farm.store import Store, places


@dataclass(frozen=True)
class Scope:
    devices: Sequence[Device]
    prefixes: Sequence[str] = ()  # Besides the usual one, and those that `farm install` has used.
    indexes: Sequence[Path] = ()  # Those whose superseded files may go.
    compiler_caches: Sequence[str] = ()
    accept_new_keys: bool = False
    forgotten: Sequence[str] = ()  # Boards and indexes that are gone for good.


def sweep(store: Store, catalog: Catalog, scope: Scope, removes: bool) -> list[Item]:
    if not store.root.is_dir():  # Then nothing in the caches would seem to be needed.
        message = f"There is no store at {store.root}."
        raise InputError("bad-store", message, "Check --store and FARM_STORE.")
    for root in scope.indexes:
        if not index.files(root):
            raise InputError("usage", f"{root} is no index.", "Name a folder of `farm publish`.")
    names = {each.name for each in places.holders(store).values()}
    names.update(places.remembered(store, "indexes"))
    for name in set(scope.forgotten) - names:
        message = f"The store remembers no board or index {name}."
        raise InputError("usage", message, suggest(name, names) if names else "Leave out --forget.")
    resolver = Resolver(catalog, store, Spec(), "to compare")
    with ExitStack() as locks:

        @cache
        def is_free(name: str) -> bool:
            return locks.enter_context(unheld(store.hold_path(name)))

        # Taken before the boards are asked, or an install could begin and end in between.
        builds = resolver.builds()
        busy = {build.id: in_store.IN_USE for build in builds if not is_free(build.id)}
        answers = _ask(store, scope)
        reasons = needed.reasons(resolver, answers, _remembered(store, builds, scope), busy)
        kept = [build for build in builds if build.id in reasons]
        caches_are_free = locks.enter_context(unheld(cache_hold()))
        evidence = [resolver.evidence(build) for build in kept]
        for_all_wheels = None if caches_are_free else in_store.IN_USE
        if len(builds) < len(store.ids()) or any(each.unreadable for each in evidence):
            for_all_wheels = "a build or result that this farm cannot read may need it"
        items = [
            *in_store.items(store, builds, reasons, is_free),
            *in_store.compiled_wheels(store, kept, for_all_wheels),
            *in_store.locked_wheels(store, evidence, for_all_wheels),
            *elsewhere.in_caches(kept, caches_are_free, scope.compiler_caches),
            *elsewhere.in_engine(store, reasons),
            *(item for root in scope.indexes for item in elsewhere.in_index(root, kept)),
        ]
        items = measured(items)
        for item in items:
            if removes and not item.reason:
                item.remove()
        for name in scope.forgotten if removes else ():
            places.forget(store, name)
        return items


def _ask(store: Store, scope: Scope) -> needed.Answers:
    known = [DEFAULT_PREFIX, *scope.prefixes, *places.remembered(store, "prefixes")]

    def prefixes_of(device: Device) -> list[str]:
        return list(dict.fromkeys([prefix_of(device, None), *known]))

    answers = survey(store, scope.devices, prefixes_of, scope.accept_new_keys)
    return list(zip(scope.devices, answers, strict=True))


def _remembered(
    store: Store, builds: Sequence[Manifest], scope: Scope
) -> Iterator[tuple[str, str]]:
    """The builds that an index holds, or that a board had when it last answered, and why."""
    roots = {*map(Path, places.remembered(store, "indexes")), *scope.indexes}
    notes = {places.of_index(store, root): root for root in roots}
    holders = {
        note: each
        for note, each in places.holders(store).items()
        if each.name not in scope.forgotten
    }
    for note, root in notes.items():
        if str(root) in scope.forgotten:
            continue
        if files := index.files(root):
            publish.record(store, root, builds, files)
            # An index that is not being cleaned keeps all its files, and so serves them all.
            served = [file for file in files if file.is_served or root not in scope.indexes]
            yield from ((each, f"{root} serves it") for each in publish.builds_in(builds, served))
            continue
        fix = f"If it is gone for good, add --forget {shlex.quote(str(root))}."
        warnings.warn(f"The index {root} is not there, so its builds are kept. {fix}", stacklevel=1)
        noted = holders[note].builds if note in holders else [build.id for build in builds]
        yield from ((each, f"{root} may serve it") for each in noted)
    for holder in (each for note, each in holders.items() if note not in notes):
        yield from ((each, f"{holder.name} had it when it was last seen") for each in holder.builds)
