"""The caches, the engine's images, and the indexes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from farm.build.cache import cache_root
from farm.clean.in_store import IN_USE, if_recent
from farm.clean.items import Item, of_paths
from farm.engine.builder import engine_faults, find_builder
from farm.errors import InputError, LabError, suggest
from farm.model.container import PREFIX
from farm.model.manifest import Manifest
from farm.paths import cache_dir
from farm.registry.arrivals import PULLS
from farm.release import index
from farm.sources import trees
from farm.store import Store

LAST_STEP = 'CMD ["python"]'  # Of every image of docker/Dockerfile's.
_TIME = TypeAdapter(datetime)


def in_caches(
    kept: Sequence[Manifest], is_free: bool, compilers: Collection[str]
) -> Iterator[Item]:
    busy = None if is_free else IN_USE
    pins = [(pin, f"{build.id} is built from it") for build in kept for pin in build.sources]
    of_trees = {trees.tree_of(pin).name: reason for pin, reason in pins}
    of_files = {digest: reason for pin, reason in pins for digest in pin.pin.split("+")}
    for folder in sorted(cache_dir().glob("sources/trees/[!.]*/")):
        if folder.is_dir():
            reason = of_trees.get(folder.name) or busy or if_recent(folder)
            yield of_paths("source", folder.name, reason, folder)
    for folder in sorted(cache_dir().glob("downloads/[!.]*")):
        name = next((file.name for file in folder.glob("*")), folder.name)
        reason = of_files.get(folder.name) or busy or if_recent(folder)
        yield of_paths("download", name, reason, folder)
    for file in sorted(cache_dir().glob(f"{PULLS}/*/*")):
        yield of_paths("download", file.name, busy or if_recent(file), file)
    for name in ("kit", "bases"):
        if (folder := cache_dir() / name).exists():
            yield of_paths(name, str(folder), "it is needed to work offline", folder)
    platforms = {folder.name: folder for folder in sorted(cache_root().glob("[!.]*"))}
    for name in set(compilers) - platforms.keys():
        fix = suggest(name, platforms) if platforms else "`farm cache` lists them."
        raise InputError("usage", f"There is no compiler cache for {name}.", fix)
    for name, folder in platforms.items():
        reason = busy if name in compilers else "--compiler-cache does not name it"
        yield of_paths("compiler cache", name, reason, folder)


def in_engine(store: Store, kept: Collection[str]) -> Iterator[Item]:
    """Only those that `farm image` made of this store."""
    try:
        client = find_builder().client
    except LabError:
        return

    def remove(image_id: str) -> None:
        with engine_faults():
            client.images.remove(image_id, force=True)

    with engine_faults():
        running = {each.attrs["ImageID"] for each in client.containers.list(all=True, sparse=True)}
        for image in client.images.list(filters={"label": f"{PREFIX}store={store.name}"}):
            build = image.labels[f"{PREFIX}build"]
            reason = f"it is of {build}" if build in kept and image.tags else None
            reason = reason or if_recent(_TIME.validate_python(image.attrs["Created"]))
            if image.id in running:
                reason = "a container has it"
            elif image.history()[0]["CreatedBy"].strip() != LAST_STEP:  # Labels are inherited.
                reason = "it was built on one of farm's"
            name = next(iter(image.tags), image.short_id)
            yield Item("image", name, image.attrs["Size"], reason, partial(remove, str(image.id)))


def in_index(root: Path, kept: Sequence[Manifest]) -> Iterator[Item]:
    """A revision that a later one has taken over from. Its name stays taken."""
    ours = {each.sha256: build.id for build in kept for each in build.artifacts}

    def remove(path: Path) -> None:
        with index.opened(root):
            path.unlink()

    for file in index.files(root):
        reason = "the index serves it" if file.is_served else None
        reason = reason or (f"it is of {ours[file.sha256]}" if file.sha256 in ours else None)
        item = of_paths("index file", str(file.path.relative_to(root)), reason, file.path)
        yield replace(item, remove=partial(remove, file.path))
