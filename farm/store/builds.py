"""The store: `builds/<id>/` holds a manifest, its files and its results; `logs/` every log."""

import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from farm.errors import InputError
from farm.files import sha256
from farm.holds import hold
from farm.model.manifest import SCHEMA, Manifest
from farm.paths import expand_home, store_dir
from farm.store.documents import Newer, Unreadable, read_document

MANIFEST = "manifest.json"


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self.root = expand_home(root).absolute() if root else store_dir()

    @property
    def name(self) -> str:
        """Tells it from other stores without giving its path away."""
        return hashlib.sha256(os.fsencode(self.root.resolve())).hexdigest()[:12]

    def folder(self, build_id: str) -> Path:
        return self.root / "builds" / build_id

    def builds(self) -> list[Manifest]:
        """Every build that can be read, newest first."""
        manifests = []
        for build_id in self.ids():
            try:
                manifests.append(self._read(build_id))
            except InputError as error:
                warnings.warn(f"{error.message} {error.fix}", stacklevel=2)
        return sorted(manifests, key=lambda manifest: manifest.created, reverse=True)

    def find(self, build_id: str) -> Manifest | None:
        return self._read(build_id) if (self.folder(build_id) / MANIFEST).exists() else None

    def find_whole(self, build_id: str) -> Manifest | None:
        stored = self.find(build_id)
        return stored if stored and all(each.path.exists() for each in stored.artifacts) else None

    def having_torch(self, torch_id: str) -> list[Manifest]:
        return [build for build in self.builds() if torch_id in (build.id, build.torch_build)]

    def is_intact(self, build_id: str) -> bool:
        stored = self.find_whole(build_id)
        return bool(stored and all(sha256(each.path) == each.sha256 for each in stored.artifacts))

    def get(self, prefix: str) -> Manifest:
        """The one build whose id starts with `prefix`."""
        return self._read(self._complete(prefix))

    def remove(self, prefix: str) -> str:
        build_id = self._complete(prefix)
        with self.lock(build_id), self.scratch(build_id) as scratch:
            self._set_out(build_id, scratch / "removed")
        return build_id

    def lock(self, build_id: str) -> FileLock:
        """Held by whoever makes or removes a build. The system frees it if its holder dies."""
        return FileLock(self.subfolder("locks") / f"{build_id}.lock")

    @contextmanager
    def turn(self, build_id: str, tell: Callable[[str], object]) -> Iterator[Path]:
        """Waits for any other run of the same build, and yields a scratch folder."""
        lock = self.lock(build_id)
        hold(self.hold_path(build_id))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            tell(f"waiting for another run of build {build_id}")
            lock.acquire()
        try:
            with self.scratch(build_id) as scratch:
                yield scratch
        finally:
            lock.release()

    def hold_path(self, name: str) -> Path:
        return self.root / "locks" / f"{name}.hold"

    def use(self, manifest: Manifest) -> Manifest:
        """`farm clean` then leaves it for as long as this process runs."""
        hold(self.hold_path(manifest.id))
        return manifest

    def log_path(self, name: str) -> Path:
        return self.subfolder("logs") / f"{name}.log"

    @contextmanager
    def scratch(self, build_id: str) -> Iterator[Path]:
        """An empty folder on the store's disk, for the holder of the build's lock."""
        partial = self.subfolder("partial")
        for abandoned in partial.glob(f"{build_id}-*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=f"{build_id}-", dir=partial) as folder:
            yield Path(folder)

    def add(self, manifest: Manifest, scratch: Path) -> Manifest:
        """Move the manifest's files, which lie under `scratch`, into the store, all at once."""
        whole = scratch / "whole"
        whole.mkdir()
        for artifact in manifest.artifacts:
            artifact.path.rename(whole / artifact.path.name)
        text = _with_files_in(Path(), manifest).model_dump_json(indent=2)
        (whole / MANIFEST).write_text(text + "\n", encoding="utf-8")
        return self.put(manifest.id, whole)

    def put(self, build_id: str, whole: Path) -> Manifest:
        """A folder in the build's scratch folder becomes the build."""
        for path in filter(Path.is_file, whole.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file.fileno())

        destination = self.subfolder("builds") / build_id
        if destination.exists():  # Rebuilt: the old results are not about these files.
            self._set_out(build_id, whole.with_name("replaced"))
        whole.rename(destination)
        return self._read(build_id)

    def set_aside(self, kind: str, build_id: str, files: Iterable[Path]) -> list[Path]:
        """Keep files that are no build, such as those the audit rejected, for a person to see."""
        folder = self.subfolder(kind) / build_id
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return [path.rename(folder / path.name) for path in files]

    def subfolder(self, name: str) -> Path:
        try:
            (self.root / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                "bad-store",
                f"Cannot write to the store at {self.root}: {error.strerror}.",
                "Give --store or FARM_STORE a folder that you can write to.",
            ) from error
        return self.root / name

    def _set_out(self, build_id: str, to: Path) -> None:
        from farm.store.results import remember_failure  # That module needs this one.

        with suppress(InputError, OSError):  # Neither a bad manifest nor a full disk may stop it.
            remember_failure(self, self._read(build_id))
        self.folder(build_id).rename(to)

    def ids(self, prefix: str = "") -> list[str]:
        known = (path.parent.name for path in self.root.glob(f"builds/*/{MANIFEST}"))
        return sorted(each for each in known if each.startswith(prefix.lower()))

    def _complete(self, prefix: str) -> str:
        matches = self.ids(prefix) if prefix else []
        if len(matches) == 1:
            return matches[0]
        if matches:
            message = f"{prefix!r} starts several build ids: {', '.join(matches)}."
            raise InputError("ambiguous-build", message, "Give more of the id.")
        message = f"There is no build {prefix!r} in {self.root}."
        raise InputError("unknown-build", message, "`farm builds` lists the stored builds.")

    def _read(self, build_id: str) -> Manifest:
        path = self.folder(build_id) / MANIFEST
        try:
            manifest = read_document(path, Manifest, SCHEMA)
        except Newer as error:
            message = f"{path} has schema {error}, from a later farm."
            raise InputError("newer-manifest", message, "Upgrade farm.") from error
        except Unreadable as error:
            raise InputError(
                "bad-manifest",
                f"{path} is damaged: {error}.",
                f"Restore it, or run `farm builds --remove {build_id}` and build again.",
            ) from error
        return _with_files_in(path.parent, manifest)


def _with_files_in(folder: Path, manifest: Manifest) -> Manifest:
    artifacts = tuple(
        artifact.model_copy(update={"path": folder / artifact.path.name})
        for artifact in manifest.artifacts
    )
    return manifest.model_copy(update={"artifacts": artifacts})
