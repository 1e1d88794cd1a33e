"""Validations and roll-outs, kept with their build as `builds/<id>/results/<time>.json`.

Their names give their order. A new one is named after the last, whatever the clock says.
`summary.json` beside them saves reading them all, and is made again whenever one has changed.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

from filelock import FileLock

from farm.files import sha256_once, write_whole
from farm.model.evidence import RULE, Evidence
from farm.model.manifest import Manifest
from farm.model.result import SCHEMA, DeviceResult, Validation, Verdict
from farm.model.validation_status import for_publishing
from farm.model.value import Value
from farm.store.builds import Store
from farm.store.documents import Newer, Unreadable, read_document

KEPT_RESULTS = 50
KEPT_DAYS = 7
NAME = "%Y%m%dT%H%M%S.%fZ.json"
_IS_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z\.json").fullmatch


class Run(Value):
    host: str
    build: str
    environment: str | None
    started: datetime
    verdict: Verdict | Literal["healthy", "unhealthy"]  # The last two are a roll-out's.
    trial: bool
    file: str  # In results/.

    @property
    def is_a_whole_validation(self) -> bool:
        return not self.trial and self.verdict not in ("healthy", "unhealthy")


class Summary(Value):
    of: str = ""  # A hash of the files' names, sizes and times.
    evidence: Evidence
    runs: tuple[Run, ...]  # Oldest first.


def save(store: Store, validation: Validation) -> list[Path]:
    """Give each stored build the results of the boards that it was tried on."""
    paths = []
    for build_id in dict.fromkeys(device.build for device in validation.devices):
        if build_id and store.find(build_id):
            devices = tuple(device for device in validation.devices if device.build == build_id)
            paths.append(add(store, build_id, validation.model_copy(update={"devices": devices})))
    return paths


def lock(store: Store, build_id: str) -> FileLock:
    """Held by whoever adds results, or must see all of those that are being added."""
    return store.lock(f"{build_id}.results")


def add(store: Store, build_id: str, result: Validation) -> Path:
    with lock(store, build_id):
        name = result.started.astimezone(timezone.utc).strftime(NAME)
        for last in files(store, build_id)[-1:]:
            name = max(name, name_after(last.name), key=place_of)
        path = store.folder(build_id) / "results" / name
        write_whole(path, result.model_dump_json(indent=2) + "\n")
    return path


def name_after(name: str) -> str:
    try:
        return (datetime.strptime(name, NAME) + timedelta(microseconds=1)).strftime(NAME)
    except (ValueError, OverflowError):  # A person has named it.
        return f"{name.removesuffix('.json')}_.json"


def outputs_folder(store: Store, build_id: str | None, host: str) -> Path:
    """For the files that one run's tests leave. It is not made here, since most leave none."""
    now = datetime.now(timezone.utc)
    return store.root / "outputs" / f"{build_id or 'wheels'}-{now:%Y%m%dT%H%M%S.%f}-{host}"


def evidence(store: Store, manifest: Manifest) -> Evidence:
    return summary(store, manifest).evidence


def remember_failure(store: Store, manifest: Manifest) -> None:
    """For a build that is about to be removed, so that `farm publish` can still yank its files."""
    if for_publishing(evidence(store, manifest)).failure:
        for artifact in manifest.artifacts:
            note_failed_file(store, artifact.sha256, manifest.id)


def note_failed_file(store: Store, digest: str, build_id: str) -> None:
    write_whole(store.root / "failed" / digest, build_id)


def failed_files(store: Store) -> dict[str, str]:
    """The build of each such file, by its sha256."""
    return {note.name: note.read_text(encoding="utf-8") for note in store.root.glob("failed/[!.]*")}


def summary(store: Store, manifest: Manifest) -> Summary:
    path, signature = store.folder(manifest.id) / "summary.json", _signature(store, manifest)
    with suppress(OSError, ValueError):
        if (kept := Summary.model_validate_json(path.read_bytes())).of == signature:
            return kept
    made = summary_of(files(store, manifest.id), manifest).model_copy(update={"of": signature})
    if made.runs and not made.evidence.unreadable:  # Another farm or user may read the others.
        with suppress(OSError):
            write_whole(path, made.model_dump_json())
    return made


def summary_of(paths: Iterable[Path], manifest: Manifest) -> Summary:
    """It holds one result in memory at a time."""
    found, runs = Evidence(), []
    for path, validation in _read(paths, found.unreadable):
        about = {"build": manifest.id, "file": path.name}
        about |= {"started": validation.started, "trial": validation.trial}  # type: ignore[dict-item]
        for each in validation.devices:
            said = {"host": each.host, "verdict": each.verdict, "environment": each.environment}
            runs.append(Run.model_validate(about | said))
        for each in _counting(validation, manifest):
            found.add(each)
        if rollout := validation.rollout:
            watch = rollout.watch
            said = {"host": rollout.host, "verdict": watch.state, "environment": watch.environment}
            runs.append(Run.model_validate(about | said))
            found.add_rollout(rollout)
    return Summary(evidence=found, runs=tuple(runs))


def spare(store: Store, build: Manifest) -> list[Path]:
    """Old results that change nothing. A board keeps its last of each verdict and environment."""
    if len(paths := files(store, build.id)) <= KEPT_RESULTS:
        return []
    whole, since = summary(store, build), time.time() - KEPT_DAYS * 24 * 3600
    last = {(run.host, run.environment, run.verdict, run.trial): run.file for run in whole.runs}
    lasting = {*last.values(), *(run.file for run in whole.runs if run.started.timestamp() > since)}
    lasting |= {path.name for path in paths[-KEPT_RESULTS:]}
    rest = summary_of((path for path in paths if path.name in lasting), build)
    is_the_same = rest.evidence.conclusions == whole.evidence.conclusions
    return [path for path in paths if is_the_same and path.name not in lasting]


def files(store: Store, build_id: str) -> list[Path]:
    """Oldest first."""
    paths = store.folder(build_id).glob("results/[!.]*.json")  # macOS adds the ._ files.
    return sorted(paths, key=lambda path: place_of(path.name))


def by_sha256(store: Store, build_id: str) -> dict[str, Path]:
    """A pull can change their names."""
    return {sha256_once(path): path for path in files(store, build_id)}


def place_of(name: str) -> tuple[bool, str]:
    """A file that a person has named counts as older than all others."""
    return bool(_IS_NAME(name)), name


def _signature(store: Store, manifest: Manifest) -> str:
    facts: list[object] = [RULE, *(artifact.sha256 for artifact in manifest.artifacts)]
    with suppress(OSError), os.scandir(store.folder(manifest.id) / "results") as entries:
        facts += sorted((e.name, e.stat().st_size, e.stat().st_ctime_ns) for e in entries)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _counting(validation: Validation, manifest: Manifest) -> list[DeviceResult]:
    present = manifest.files
    return [each for each in validation.devices if each.files == present and not validation.trial]


def _read(paths: Iterable[Path], unreadable: list[str]) -> Iterator[tuple[Path, Validation]]:
    for path in paths:
        try:
            yield path, read_document(path, Validation, SCHEMA)
        except Newer:
            unreadable.append(f"its result {path} is from a later farm: upgrade farm")
        except Unreadable:
            unreadable.append(f"its result {path} cannot be read: restore it, or remove it")
