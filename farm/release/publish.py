"""Puts the validated builds in an index, and yanks those that have since failed."""

from collections.abc import Sequence
from pathlib import Path

from farm.environment.parcel import require_intact
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.lock import Lock
from farm.model.manifest import Manifest
from farm.model.validation_status import Status, for_publishing
from farm.model.value import Value
from farm.release import index
from farm.store import Store, places, results
from farm.wheel_files import read_metadata


class Skipped(Value):
    build: str
    reason: str


class Release(Value):
    build: str
    line: str
    files: tuple[index.Published, ...]
    dependencies: tuple[index.Published, ...]


class Publication(Value):
    path: Path
    published: list[Release]
    skipped: list[Skipped]
    yanked: list[Path]


def publish(
    root: Path, resolver: Resolver, named: Sequence[str], unvalidated: bool, with_dependencies: bool
) -> Publication:
    """A failed build is published only if it is named, and with `unvalidated`."""
    store = resolver.store
    asked = {each.id: each for each in [*map(store.get, named)] or resolver.builds()}
    builds = sorted(resolver.builds(), key=lambda build: build.created)
    statuses = {build.id: for_publishing(resolver.evidence(build)) for build in builds}
    chosen, skipped = [], []
    for build in (each for each in builds if each.id in asked):
        status = statuses[build.id]
        if status.is_enough_for(build) or (unvalidated and (named or status.state != "failed")):
            chosen.append(store.use(build))
        else:
            skipped.append(Skipped(build=build.id, reason=status.reason))
    is_refused = not chosen or bool(skipped and named)
    chosen = [] if is_refused else chosen
    locks = [_dependencies(resolver, build, with_dependencies) for build in chosen]
    releases, yanked = [], []
    if chosen or (root / index.PAGE).exists():
        with index.opened(root) as opened:
            places.remember(store, "indexes", str(root))
            yanked = opened.yank(_reasons_to_yank(store, builds, statuses, chosen))
            for build, lock in zip(chosen, locks, strict=True):
                _add(opened, build, lock)
            opened.put_on_top({a.sha256: b.created for b in builds for a in b.artifacts})
            releases = [_release(opened, *pair) for pair in zip(chosen, locks, strict=True)]
            record(store, root, builds, index.files(root))
    if is_refused:
        raise _refusal(store, skipped, yanked)
    return Publication(path=root, published=releases, skipped=skipped, yanked=yanked)


def record(
    store: Store, root: Path, builds: Sequence[Manifest], files: Sequence[index.File]
) -> None:
    """So `farm clean` knows what the index holds, even while its disk is not mounted."""
    places.record(places.of_index(store, root), str(root), builds_in(builds, files))


def builds_in(builds: Sequence[Manifest], files: Sequence[index.File]) -> list[str]:
    hashes = {file.sha256 for file in files}
    return [b.id for b in builds if b.wheels and hashes.issuperset(w.sha256 for w in b.wheels)]


def _dependencies(resolver: Resolver, build: Manifest, are_wanted: bool) -> Lock:
    """Whatever can fail for a build is tried here, before anything is written."""
    base = resolver.bare(build, locks=are_wanted)
    require_intact(base)
    for wheel in base.built_wheels:
        read_metadata(wheel)
    return base.lock


def _reasons_to_yank(
    store: Store,
    builds: Sequence[Manifest],
    statuses: dict[str, Status],
    chosen: Sequence[Manifest],
) -> dict[str, str | None]:
    """By sha256. None lets a file be served again, as when a build that passed shares it."""
    failed = results.failed_files(store)
    failed |= {
        a.sha256: b.id for b in builds if statuses[b.id].state == "failed" for a in b.artifacts
    }
    # The reason is public, so it names none of the user's boards or tests.
    reasons: dict[str, str | None] = {k: f"build {v} failed validation" for k, v in failed.items()}
    for build in (*chosen, *(each for each in builds if statuses[each.id].is_enough_for(each))):
        reasons |= {each.sha256: None for each in build.artifacts}
    return reasons


def _add(opened: index.Index, build: Manifest, lock: Lock) -> None:
    files = [(each.path, each.sha256) for each in lock]
    for path, digest in files + [(each.path, each.sha256) for each in build.artifacts]:
        opened.add(index.line_of(build.plan), path, digest)


def _release(opened: index.Index, build: Manifest, lock: Lock) -> Release:
    line = index.line_of(build.plan)
    return Release(
        build=build.id,
        line=line,
        dependencies=tuple(opened.added[line, each.sha256] for each in lock),
        files=tuple(opened.added[line, each.sha256] for each in build.artifacts),
    )


def _refusal(store: Store, skipped: Sequence[Skipped], yanked: Sequence[Path]) -> InputError:
    withdrawn = f" Yanked: {', '.join(path.name for path in yanked)}." if yanked else ""
    message = f"There are no builds in {store.root}.{withdrawn}"
    error = InputError("no-build", message, "Run `farm build`.")
    for last in skipped[-1:]:
        error = InputError(
            "not-validated",
            f"Nothing was published. Build {last.build} is not validated: {last.reason}."
            + withdrawn,
            f"Run `farm validate --build {last.build} --host NAME`, "
            f"or publish it as it is with --build {last.build} --unvalidated.",
        )
    error.details["yanked"] = yanked
    return error
