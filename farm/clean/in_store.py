"""The store's builds, package builds, results, logs and leftovers."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from farm.clean.items import Item, of_paths
from farm.model.evidence import Evidence
from farm.model.manifest import Manifest
from farm.store import Store, compiled, programs, results
from farm.store.results import KEPT_DAYS

IN_USE = "a running command holds it"
LEFTOVERS = {"logs": "log", "rejected": "rejected", "checks": "check", "partial": "partial"}
LEFTOVERS |= {"outputs": "output", "shares": "share"}


def items(
    store: Store,
    builds: Sequence[Manifest],
    needed: Mapping[str, str],
    is_free: Callable[[str], bool],
) -> Iterator[Item]:
    def reason_for(name: str, reasons: Mapping[str, str]) -> str | None:
        return reasons.get(name) or (None if is_free(name) else IN_USE)

    known = {build.id: reason_for(build.id, needed) for build in builds}
    parts: dict[str, str] = {}
    for build in builds:
        folder = store.folder(build.id)
        if known[build.id]:
            parts |= dict.fromkeys(build.package_builds.values(), f"{build.id} has it")
            yield from _old_results(store, build)
        rest = [path for path in folder.iterdir() if not known[build.id] or path.name != "results"]
        item = of_paths("build", build.id, known[build.id], *rest)
        yield replace(item, remove=partial(store.remove, build.id))
    for folder in _inside(store, "builds"):
        if folder.name not in known:
            known[folder.name] = "this farm cannot read it"
            yield of_paths("build", folder.name, known[folder.name], folder)
    for folder in _inside(store, "packages"):
        recent = None if parts.get(folder.name) else _if_unfinished(folder, builds)
        yield of_paths("package", folder.name, reason_for(folder.name, parts) or recent, folder)
    for place, kind in LEFTOVERS.items():
        for path in _inside(store, place):
            owner = path.name.partition("-")[0]
            reason = known[owner] and f"it is of {owner}" if owner in known else if_recent(path)
            reason = None if kind == "partial" else reason
            yield of_paths(kind, path.name, reason_for(owner, {}) or reason, path)


def _inside(store: Store, place: str) -> list[Path]:
    return sorted((store.root / place).glob("[!.]*"))


def if_recent(made: Path | datetime) -> str | None:
    seconds = made.stat().st_mtime if isinstance(made, Path) else made.timestamp()
    is_recent = time.time() - seconds < KEPT_DAYS * 24 * 3600
    return f"it is less than {KEPT_DAYS} days old" if is_recent else None


def _if_unfinished(package: Path, builds: Sequence[Manifest]) -> str | None:
    """A build that failed at a later package goes on from this one."""
    was_used = any(package.name in build.package_builds.values() for build in builds)
    return None if was_used else if_recent(package)


def compiled_wheels(store: Store, kept: Sequence[Manifest], for_all: str | None) -> Iterator[Item]:
    reasons = {compiled.folder(store, build): f"it is compiled for {build.id}" for build in kept}
    for torch in _inside(store, "compiled"):
        for wheel in sorted(torch.glob("[!.]*/*.whl")):
            yield of_paths("wheel", wheel.name, reasons.get(torch) or for_all, wheel.parent)
        for archive in sorted(torch.glob(f"[!.]*/{programs.ARCHIVES}")):
            yield of_paths("program", archive.name, reasons.get(torch) or for_all, archive.parent)


def locked_wheels(store: Store, kept: Sequence[Evidence], for_all: str | None) -> Iterator[Item]:
    needed = {w.sha256 for each in kept for tried in each.environments.values() for w in tried.lock}
    for folder in _inside(store, "wheels"):
        reason = "a kept build was validated with it" if folder.name in needed else None
        name = next((file.name for file in folder.glob("*")), folder.name)
        yield of_paths("wheel", name, reason or for_all or if_recent(folder), folder)


def _old_results(store: Store, build: Manifest) -> Iterator[Item]:
    old = results.spare(store, build)
    kept = sorted(set(results.files(store, build.id)) - set(old))
    if old:
        yield of_paths("results", f"the oldest {len(old)} of {build.id}", None, *old)
    if kept:
        yield of_paths("results", f"{len(kept)} of {build.id}", "they validate it", *kept)
