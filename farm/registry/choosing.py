"""Which of a repository's builds to pull."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from farm.catalog import Catalog
from farm.environment.resolver import Resolver
from farm.errors import ArtifactError, InputError
from farm.model.board import Device
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.registry.pull import Puller
from farm.release import index
from farm.release.publish import builds_in
from farm.selection.fitting import fitting, need_of
from farm.selection.specs import spec_of
from farm.store import Store


def for_boards(
    puller: Puller, catalog: Catalog, store: Store, devices: Sequence[Device]
) -> dict[str, list[str]]:
    """The ids for each kind of board, under words that say what it needs."""
    resolver = Resolver(catalog, store, Spec())
    hosts: dict[Spec, list[str]] = {}
    for device in devices:
        hosts.setdefault(spec_of(device, Spec()), []).append(device.name)
    return {
        f"build for {', '.join(names)}": _for_board(puller, resolver, spec)
        for spec, names in hosts.items()
    }


def _for_board(puller: Puller, resolver: Resolver, spec: Spec) -> list[str]:
    """The build that `validate` would take, the one that `install` would, and the stored ones."""
    if spec.build:
        return [*filter(None, [puller.remote.find(spec.build)])]
    board, (builds, unreadable) = resolver.board(spec, None), puller.remote.survey
    fit = fitting(builds, need_of(resolver.catalog, spec, board.target, machine=""))
    for error in unreadable:
        if not fit:
            raise error
        warnings.warn(error.message, stacklevel=1)
    if len(fit) < 2:
        return [build.id for build in fit]
    puller.offer(fit[0].id)  # Only the older ones may be passed over.
    passed = (
        build.id
        for build in _sound(puller, fit)
        if resolver.may_be_validated(build, puller.evidence(build.id), spec, board)
    )
    # Or the store would go on installing a build that has failed since.
    stored = {build.id: build.files for build in resolver.builds()}
    here = _sound(puller, [build for build in fit if stored.get(build.id) == build.files])
    return [fit[0].id, next(passed, fit[0].id), *(build.id for build in here)]


def for_index(puller: Puller, root: Path) -> list[str]:
    """Those that it holds, or held before they failed. Their files are taken from there."""
    files = index.files(root)
    puller.arrivals.nearby |= {file.sha256: file.path for file in files}
    builds, unreadable = puller.remote.survey
    for error in unreadable:
        warnings.warn(error.message, stacklevel=1)
    served = {f"failed/{file.sha256}" for file in files}
    rebuilt = (build.id for build in builds if served & puller.remote.names(build.id))
    return [*builds_in(builds, files), *rebuilt]


def _sound(puller: Puller, builds: Sequence[Manifest]) -> Iterator[Manifest]:
    for build in builds:
        try:
            yield puller.offer(build.id).build
        except (ArtifactError, InputError) as error:
            warnings.warn(error.message, stacklevel=1)
