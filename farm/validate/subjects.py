"""What is validated: the wheels or the build that was named, or the build that fits a board."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from farm import audit
from farm.devices.workspace import Parcel
from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.target import Target
from farm.store import Store


@dataclass(frozen=True)
class Subject:
    build: str | None
    contents: tuple[audit.Contents, ...]
    wheels: tuple[Parcel, ...]
    libtorch: Parcel | None = None

    @property
    def python(self) -> str | None:
        return next(filter(None, (each.python for each in self.contents)), None)

    @property
    def files(self) -> dict[str, str]:
        parcels = filter(None, (*self.wheels, self.libtorch))
        return {parcel.path.name: parcel.sha256 for parcel in parcels}


class Subjects:
    """Each file is read and hashed once, however many boards it goes to."""

    def __init__(self, store: Store, build: str | None = None, wheels: Sequence[Path] = ()) -> None:
        if build is not None and wheels:
            raise InputError("usage", "--build and --wheel exclude each other.", "Give only one.")
        self._named = _of_wheels(wheels) if wheels else None
        if build is not None:
            self._named = _of_build(store.get(build))
        self._stored = [] if self._named else store.builds()
        self._opened: dict[str, Subject] = {}
        self._lock = threading.Lock()

    @property
    def is_empty(self) -> bool:
        return not (self._named or self._stored)

    def for_board(self, target: Target, machine: str, python: str | None) -> Subject:
        if self._named:
            return self._named
        if not (manifest := newest_fit(self._stored, target, machine, python)):
            raise no_build(target, machine)
        with self._lock:
            if manifest.id not in self._opened:
                self._opened[manifest.id] = _of_build(manifest)
            return self._opened[manifest.id]


def newest_fit(
    builds: Sequence[Manifest], target: Target, machine: str, python: str | None
) -> Manifest | None:
    """`builds` are newest first. Unless a Python is asked for, the board's own is preferred."""
    fitting = [
        build
        for build in builds
        if build.plan.platform == target.platform
        and set(target.cuda_archs) <= set(build.plan.cuda_archs)
        and python in (None, build.plan.python)
        and all(wheel.path.stem.endswith((machine, "-any")) for wheel in build.wheels)
    ]
    return min(fitting, key=lambda build: build.plan.python != target.python, default=None)


def no_build(target: Target, machine: str = "aarch64") -> InputError:
    command = f"farm build --target {target.name}"
    command += f" --jetpack {target.jetpack}" if target.jetpack else ""
    command += f" --python {target.python}" if target.python != target.system_python else ""
    system = f" on JetPack {target.jetpack}" if target.jetpack else ""
    system += f" with Python {target.python}" + (f" on {machine}" if machine != "aarch64" else "")
    message = f"No stored build fits {target.name}{system}."
    return InputError("no-build", message, f"Run `{command}`, or name a wheel with --wheel.")


def _of_wheels(paths: Sequence[Path]) -> Subject:
    contents = tuple(audit.read(path) for path in dict.fromkeys(paths))
    names = [each.name for each in contents]
    for each in contents:
        if each.kind != "wheel":
            raise InputError("usage", f"{each.path} is not a wheel.", "Give --wheel a .whl file.")
        if names.count(each.name) > 1:
            message = f"More than one of the wheels is {each.name}."
            raise InputError("usage", message, "Validate them one at a time.")
        try:
            parse_wheel_filename(each.path.name)
        except InvalidWheelFilename as error:
            tag = min(map(str, each.tags), default="TAG")
            name = f"{each.name.replace('-', '_')}-{each.version}-{tag}.whl"
            message = f"pip will refuse a wheel called {each.path.name}."
            raise InputError("bad-file-name", message, f"Rename it to {name}.") from error
    return Subject(None, contents, tuple(Parcel.of(each.path) for each in contents))


def _of_build(manifest: Manifest) -> Subject:
    parcels = {}
    for artifact in manifest.artifacts:
        parcel = Parcel.of(artifact.path) if artifact.path.is_file() else None
        if not parcel or parcel.sha256 != artifact.sha256:
            message = (
                f"{artifact.path} is {'not the file that was built' if parcel else 'missing'}."
            )
            raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")
        parcels[artifact] = parcel
    return Subject(
        manifest.id,
        tuple(audit.read(artifact.path) for artifact in manifest.artifacts),
        tuple(parcels[wheel] for wheel in manifest.wheels),
        parcels[manifest.libtorch] if manifest.libtorch else None,
    )
