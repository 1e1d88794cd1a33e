"""Results of validation, kept with their build as `builds/<id>/results/<time>.json`."""

import warnings
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from farm.files import write_whole
from farm.model.manifest import Manifest
from farm.model.result import SUITES, DeviceResult, Validation
from farm.store.builds import Store

Standing = Literal["passed", "partial", "failed", "unvalidated"]
_INSTALL = "(install)"


def save(store: Store, validation: Validation) -> list[Path]:
    """Give each stored build the results of the boards that it was tried on."""
    paths = []
    for build_id in dict.fromkeys(device.build for device in validation.devices):
        if build_id and store.find(build_id):
            devices = tuple(device for device in validation.devices if device.build == build_id)
            part = validation.model_copy(update={"devices": devices})
            path = store.folder(build_id) / "results" / f"{part.started:%Y%m%dT%H%M%S.%f}Z.json"
            write_whole(path, part.model_dump_json(indent=2) + "\n")
            paths.append(path)
    return paths


def history(store: Store, manifest: Manifest) -> list[DeviceResult]:
    """The results that are about the build's present files, oldest first."""
    files = {artifact.path.name: artifact.sha256 for artifact in manifest.artifacts}
    results: list[DeviceResult] = []
    for path in sorted(store.folder(manifest.id).glob("results/*.json")):
        try:
            results += Validation.model_validate_json(path.read_bytes()).devices
        except ValidationError:
            warnings.warn(f"{path} is damaged, and is left out.", stacklevel=2)
    return [result for result in results if result.files == files]


def standing(store: Store, manifest: Manifest) -> Standing:
    """Whether a build has been validated, by each board's latest word on each suite.

    `failed` if any of those is a failure, `passed` if one board passed every built-in suite, and
    `partial` if a board without a GPU passed all that it can run. The lab's faults do not count.
    """
    boards: dict[str, dict[str, bool]] = {}
    for result in history(store, manifest):
        boards.setdefault(result.host, {}).update(_conclusions(result))
    if not all(good for suites in boards.values() for good in suites.values()):
        return "failed"
    if any(suites.keys() >= set(SUITES) for suites in boards.values()):
        return "passed"
    if any(suites.keys() >= set(SUITES) - {"cuda"} for suites in boards.values()):
        return "partial"
    return "unvalidated"


def _conclusions(result: DeviceResult) -> dict[str, bool]:
    if not result.suites:
        return {_INSTALL: False} if result.verdict == "failed" else {}
    # A run that was cut short may have stopped in the middle of a suite that looks clean.
    whole = result.verdict in ("passed", "partial")
    conclusions = {_INSTALL: True}
    for name, suite in result.suites.items():
        idle = result.code == "no-tests" and not suite.passed and (result.gpu or name != "cuda")
        if suite.failed or idle:
            conclusions[name] = False
        elif whole and suite.passed:
            conclusions[name] = True
    return conclusions
