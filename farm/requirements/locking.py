"""Resolves requirements for a board, with the build's wheels pinned."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm.errors import InputError, LabError
from farm.files import sha256, write_whole
from farm.kit import Destination
from farm.kit.tools import kit_path
from farm.kit.wheels import NoDependencies, Question, answer
from farm.model.lock import Lock, Locked
from farm.model.recipe import Source
from farm.requirements import direct, pure
from farm.requirements.files import Requirements
from farm.sources import trees
from farm.wheel_files import applies, read_metadata

BUILT_AGAINST_TORCH = ("torchvision", "torchaudio")
_CUDA_PACKAGE = re.compile(r"(nvidia-(cu|nccl|nvjitlink|nvshmem|nvtx)|cuda-toolkit).*")
_WITHOUT_WHEELS = re.compile(r"Wheels are required for `([\w.-]+)`")


class Locker:
    """Answers each question once, so that boards of one kind get the very same files."""

    def __init__(self, refresh: bool = False) -> None:
        self.refresh = refresh
        self._locks: dict[object, Lock] = {}
        self._turn = threading.Lock()

    def lock(
        self,
        built: Sequence[Path],
        destination: Destination,
        wanted: Requirements,
        validated: Lock = (),
    ) -> Lock:
        """It keeps to the versions that were `validated`, as far as `wanted` lets it."""
        key = (tuple(built), destination, wanted, validated)
        with self._turn:
            if key not in self._locks:
                resolution = _Resolution(built, destination, wanted, self.refresh)
                self._locks[key] = resolution.near(validated)
            return self._locks[key]


def lock_of(wheels: Sequence[Path]) -> Lock:
    return tuple(
        Locked(name=each.project, version=str(each.version), sha256=sha256(wheel), path=wheel)
        for wheel, each in zip(wheels, map(read_metadata, wheels), strict=True)
    )


def require_agreement(packages: Sequence[Path], destination: Destination) -> None:
    """The resolver is told only what a build needs from outside itself."""
    ours = {each.project: each for each in map(read_metadata, packages)}
    for wheel in ours.values():
        for need in wheel.requirements:
            other = ours.get(canonicalize_name(need.name))
            if not other or not applies(need, destination.python, destination.machine):
                continue
            if not need.specifier.contains(other.version, prereleases=True):
                raise InputError(
                    "unsolvable-requirements",
                    f"{wheel.project} {wheel.version} needs {need.name}{need.specifier}, "
                    f"and the build has {other.version}.",
                    "Give --with releases that go together.",
                )


class _Resolution:
    def __init__(
        self, built: Sequence[Path], destination: Destination, wanted: Requirements, refresh: bool
    ) -> None:
        self._built, self._destination = built, destination
        self._wanted, self._refresh = wanted, refresh
        self._ours = {each.project: each for each in map(read_metadata, built)}
        self._local = dict(self._direct_wheels())
        self._sdists: dict[str, str] = {}  # The sha256 of each that was made into a wheel.
        self._note = self._place_of_note()
        if self._note.exists() and not refresh:
            self._recall_sdists()

    def near(self, validated: Lock) -> Lock:
        lock = self._lock(())
        if validated and not self._refresh and not _is_within(lock, validated):
            with suppress(LabError):  # Offline, only the first answer is cached.
                lock = self._lock(tuple(map(str, validated)))
        return lock

    def _lock(self, preferred: tuple[str, ...]) -> Lock:
        wanted = self._wanted
        # With pip, because a JetPack's own is too old for the tags of some wheels.
        question = Question((*wanted.named, "pip"), wanted.constraints, preferred, wanted.indexes)
        question = replace(question, links=wanted.local_wheels)
        lock = lock_of(self._answer(question))
        self._require_hashes(lock)
        self._refuse_what_is_for_another_torch(lock)
        return lock

    def _answer(self, question: Question) -> list[Path]:
        while True:
            try:
                asked = replace(question, wheels=self._local)
                return answer(asked, self._built, self._destination, self._refresh)
            except NoDependencies as error:
                if not error.failure.is_unsolvable:
                    raise
                lacking = _WITHOUT_WHEELS.search(str(error.failure))
                if not lacking or lacking[1] in self._local:
                    ours = ", ".join(f"{m.project}=={m.version}" for m in self._ours.values())
                    raise InputError(
                        "unsolvable-requirements",
                        f"The requirements cannot be met on {self._destination}. {error.failure}",
                        f"Correct or loosen the one that it names. The build has {ours}.",
                    ) from error
                self._local[lacking[1]] = self._from_sdist(lacking[1], str(error.failure))
                self._note_sdists()

    def _place_of_note(self) -> Path:
        """Only an index can tell which packages have no wheel, so that is kept for next time."""
        wanted, given = self._wanted, sorted(map(sha256, self._local.values()))
        asked = (sorted(wanted.named), sorted(wanted.constraints), wanted.indexes, given)
        built = [
            (m.project, str(m.version), *map(str, m.requirements)) for m in self._ours.values()
        ]
        key = repr((asked, sorted(built), str(self._destination)))
        return kit_path(f"sdists/{hashlib.sha256(key.encode()).hexdigest()[:16]}.json")

    def _note_sdists(self) -> None:
        made = {name: str(self._local[name].relative_to(kit_path(""))) for name in self._sdists}
        write_whole(self._note, json.dumps({"sha256": self._sdists, "wheels": made}))

    def _recall_sdists(self) -> None:
        noted = json.loads(self._note.read_bytes())
        self._sdists = noted["sha256"]
        self._local |= {name: kit_path(place) for name, place in noted["wheels"].items()}

    def _from_sdist(self, name: str, complaint: str) -> Path:
        asked = map(Requirement, (*self._wanted.named, *self._wanted.constraints))
        asked_of_it = (each for each in asked if canonicalize_name(each.name) == name)
        ranges = [str(each.specifier) for each in asked_of_it if self._applies(each)]
        ranges += re.findall(rf"(?:require|depends on) {re.escape(name)}([<>=!~]\S*\w)", complaint)
        source = Source(kind="sdist", location=name + ",".join(dict.fromkeys(filter(None, ranges))))
        source = trees.settle(source, self._destination.python, False, self._wanted.indexes)
        self._sdists[name] = source.files[0].sha256
        version = re.search(r"-(\d[^-]*?)\.(tar\.\w+|zip)$", source.files[0].location)
        return pure.wheel_of(source, f"{name}=={version[1]}" if version else name)

    def _direct_wheels(self) -> Iterator[tuple[str, Path]]:
        for each in self._wanted.direct:
            if not each.marker or self._applies(Requirement(f"it; {each.marker}")):
                wheel = direct.wheel_of(each, self._refresh)
                yield f"{read_metadata(wheel).project}[{','.join(each.extras)}]", wheel

    def _applies(self, requirement: Requirement) -> bool:
        try:
            return applies(requirement, self._destination.python, self._destination.machine)
        except ValueError as error:
            message = f"The marker `{requirement.marker}` compares what cannot be compared."
            raise InputError("bad-requirements", message, "Correct it.") from error

    def _require_hashes(self, lock: Lock) -> None:
        pins = [(Requirement(pin), digest) for pin, digest in self._wanted.hashes]
        for locked in lock:
            allowed = {
                digest
                for pin, digest in pins
                if pin.name == locked.name and pin.specifier.contains(locked.version, True)
            }
            if allowed and (found := self._sdists.get(locked.name, locked.sha256)) not in allowed:
                raise InputError(
                    "hash-mismatch",
                    f"The board's file of {locked} has sha256 {found}, which no --hash allows.",
                    "If your hashes are those of another machine's files, add this one.",
                )

    def _refuse_what_is_for_another_torch(self, lock: Lock) -> None:
        if not (torch := self._ours.get("torch")):
            return
        for locked in lock:
            is_from_an_index = locked.path not in self._local.values()
            if locked.name in BUILT_AGAINST_TORCH and torch.version.local and is_from_an_index:
                message = f"The requirements need {locked.name}, and PyPI's is for another torch."
                fix = f"Add `--with {locked.name}` to your `farm build`."
                raise InputError("needs-compiling", message, fix)
        cuda = [locked.name for locked in lock if _CUDA_PACKAGE.fullmatch(locked.name)]
        its_own = (need for need in torch.requirements if _CUDA_PACKAGE.fullmatch(need.name))
        if cuda and not any(map(self._applies, its_own)):
            raise InputError(
                "foreign-cuda",
                f"The requirements bring {', '.join(cuda)}, and a Jetson's CUDA is JetPack's own.",
                "Leave them out. `pip freeze` lists them because a workstation's torch needs them.",
            )


def _is_within(lock: Lock, validated: Lock) -> bool:
    return {each.sha256 for each in lock} <= {each.sha256 for each in validated}
