"""Installs environments on boards, or turns boards back to their previous release."""

import secrets
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from farm.devices.parallel import on_each
from farm.devices.probe import glance
from farm.devices.shell import Shell
from farm.devices.ssh import Network
from farm.devices.workspace import Workspace, locked
from farm.environment import application, installing
from farm.environment.checks import require_loadable_models
from farm.environment.parcel import Parcel, parcel_of
from farm.environment.resolver import Resolver
from farm.errors import FarmError, InputError, LabError, worst
from farm.model.board import BoardState, Device, Install, Prefix
from farm.model.lock import Lock, Locked
from farm.onboard.releases import DEFAULT_PREFIX
from farm.release import bundle
from farm.selection.specs import prefix_of, spec_of
from farm.store import Store, places

NOT_ATTEMPTED = "not-attempted"
ASK_AGAIN_SECONDS = 600  # An installer that has lost its link may still be at work.


@dataclass(frozen=True)
class Rollout:
    prefix: str | None = None  # In place of the one that each board declares.
    dry_run: bool = False
    accept_new_keys: bool = False
    batch: int | None = None
    wait: float = 0
    on_stage: Callable[[str, str], None] = lambda *_: None


@dataclass(frozen=True)
class Outcome:
    host: str
    now: Install | None = None
    had: Install | None = None
    path: str | None = None
    changed: bool | None = False  # None if the board could not be asked afterwards.
    error: FarmError | None = None
    requirements: Lock = ()


def install(
    devices: Sequence[Device], resolver: Resolver, rollout: Rollout, file: Path | None = None
) -> list[Outcome]:
    """`file` is a bundle. A failure stops every later batch, but no other board of its own."""
    flags = resolver.flags
    if file and (flags.build or flags.requirements or flags.requirement_files):
        message = "A --bundle already holds its build and its packages."
        raise InputError("usage", message, "Leave out --build, --require and -r.")
    for device in devices:  # A faulty file shows before any board is changed.
        resolver.requirements(spec := spec_of(device, flags))
        if not file:
            application.of_spec(spec)
    for prefix in {prefix_of(device, rollout.prefix) for device in devices} - {DEFAULT_PREFIX}:
        if not rollout.dry_run:
            places.remember(resolver.store, "prefixes", prefix)

    def parcel_for(device: Device, found: BoardState) -> Parcel:
        spec = spec_of(device, flags)
        if given:
            return bundle.for_board(given, resolver, spec, found)
        environment = resolver.resolve(spec, found)
        require_loadable_models(spec, environment)
        return parcel_of(environment, resolver.catalog, found.pythons)

    size = len(devices) if rollout.dry_run else rollout.batch or len(devices)
    outcomes: list[Outcome] = []
    with tempfile.TemporaryDirectory(prefix="farm-") as folder:
        given = file and bundle.unpack(file, Path(folder), resolver.catalog)
        for batch in (devices[start : start + size] for start in range(0, len(devices), size)):
            if failed := [outcome.host for outcome in outcomes if outcome.error][:1]:
                message = f"It was left as it is, since {failed[0]} failed."
                error = FarmError(NOT_ATTEMPTED, message, "Mend that, and run the same command.")
                outcomes += [Outcome(device.name, error=error) for device in batch]
            else:
                outcomes += _on_each(
                    batch, rollout, lambda v: v.install(parcel_for, resolver.store)
                )
    return outcomes


def roll_back(devices: Sequence[Device], rollout: Rollout, only_from: str = "") -> list[Outcome]:
    """It needs no store and no upload, so it works on a board whose disk is full."""
    return _on_each(devices, rollout, lambda visit: visit.roll_back(only_from.strip()))


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return worst(outcome.error.exit_code for outcome in outcomes if outcome.error)


def _on_each(
    devices: Sequence[Device], rollout: Rollout, work: Callable[["_Visit"], Outcome]
) -> list[Outcome]:
    network = Network(rollout.accept_new_keys)

    def on_board(device: Device) -> Outcome:
        try:
            with closing(network.open(device)) as shell:
                return work(_Visit(network, shell, rollout))
        except FarmError as error:
            return Outcome(device.name, error=error)

    return on_each(network, devices, on_board)


class _Visit:
    """One board, from the first look at it to the last."""

    def __init__(self, network: Network, shell: Shell, rollout: Rollout) -> None:
        self._network, self._shell, self._rollout = network, shell, rollout
        self._device, self._token = shell.device, secrets.token_hex(8)
        self._say = partial(rollout.on_stage, shell.device.name)
        self._found = glance(shell, prefix_of(shell.device, rollout.prefix))
        (self._before,) = self._found.prefixes

    def install(self, parcel_for: Callable[[Device, BoardState], Parcel], store: Store) -> Outcome:
        parcel = parcel_for(self._device, self._found)
        lock = tuple(map(Locked.model_validate, parcel.facts.get("requirements", ())))
        ask = partial(self._call, action="install", description=parcel.description)
        if self._rollout.dry_run:
            return replace(self._outcome(ask(self._shell, files=None, home="")), requirements=lock)
        places.record_board(store, self._device, self._before, parcel.facts["build"])
        with locked(self._shell, self._rollout.wait) as workspace:
            is_one_disk = workspace.disk == self._before.disk  # Hard links stay on their disk.
            cache = workspace.shelf if is_one_disk else None
            ask = partial(ask, workspace, home=workspace.home, cache=cache)
            if (outcome := self._outcome(answer := ask(files=None))).changed:
                needs, wanted = answer["needs"], outcome.now
                files = self._upload(workspace, parcel, needs, is_one_disk)
                try:
                    outcome = self._outcome(answer := ask(files=files, needs=needs))
                except FarmError as error:
                    outcome = self._after_all(error, wanted)
        with suppress(LabError):  # Then the note names one build too many, which is safe.
            places.record_board(store, self._device, self._prefix_after(answer))
        return outcome if outcome.error else replace(outcome, requirements=lock)

    def roll_back(self, only_from: str) -> Outcome:
        try:
            return self._outcome(self._call(self._shell, action="rollback", only_from=only_from))
        except FarmError as error:
            if self._rollout.dry_run:
                raise
            return self._after_all(error, self._before.previous)

    def _prefix_after(self, answer: Any) -> Prefix:
        if "previous" not in answer:
            return glance(self._shell, self._before.path).prefixes[0]
        links = {"current": answer["now"], "previous": answer["previous"]}
        return Prefix.model_validate(self._before.model_dump() | links)

    def _upload(
        self, workspace: Workspace, parcel: Parcel, needs: Any, is_one_disk: bool
    ) -> dict[str, Any]:
        uploads = [parcel.files[name] for name in needs["lacking"]]
        self._say(f"uploading {decimal(sum(file.size for file in uploads))}")
        room, free = (needs["needs_bytes"], needs["free_bytes"]) if is_one_disk else (0, None)
        return dict(zip(needs["lacking"], workspace.upload(uploads, room, free=free), strict=True))

    def _call(self, where: Shell | Workspace, **request: object) -> Any:
        request |= {"prefix": self._before.path, "dry_run": self._rollout.dry_run}
        return installing.call(where, self._say, self._token, **request)

    def _outcome(self, answer: Any) -> Outcome:
        now, had = (answer[key] and Install.model_validate(answer[key]) for key in ("now", "had"))
        path = None if self._rollout.dry_run or not now else f"{self._before.path}/current"
        return Outcome(self._device.name, now, had, path, answer["changed"])

    def _after_all(self, error: FarmError, wanted: Install | None) -> Outcome:
        """The installer may have switched before its answer was lost, so the board is asked."""
        had, name = self._before.current, self._device.name
        try:
            now = self._look_again().current
        except LabError:
            has_answered = "output" in error.details
            return Outcome(name, wanted, had, changed=False if has_answered else None, error=error)
        is_new = now and now.release != (had and had.release)
        if now and wanted and is_new and now.environment == wanted.environment:
            return Outcome(name, now, had, f"{self._before.path}/current", changed=True)
        return Outcome(name, error=error)

    def _look_again(self) -> Prefix:
        with closing(self._network.open(self._device)) as shell:
            found = glance(shell, self._before.path, after=self._token, timeout=ASK_AGAIN_SECONDS)
        return found.prefixes[0]
