"""One board during an install or a rollback, from the first look at it to the last."""

import secrets
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rich.filesize import decimal

from farm.devices.probe import glance
from farm.devices.shell import Shell
from farm.devices.ssh import Network
from farm.devices.workspace import Workspace, locked
from farm.environment import installing
from farm.environment.parcel import Parcel
from farm.errors import FarmError, LabError
from farm.model.board import Install, Prefix
from farm.model.lock import Locked
from farm.model.rollout import Service, Watch
from farm.onboard.processes import SWITCHING
from farm.onboard.rollouts import has_undone_an_install
from farm.release.outcome import Outcome
from farm.release.record import record_watch
from farm.selection.specs import prefix_of
from farm.store import Store, places

ASK_AGAIN_SECONDS = 600  # An installer that has lost its link may still be at work.
UNSURE = ("interrupted", "installer-died")  # After these answers, a guard may have switched.


@dataclass(frozen=True)
class Rollout:
    store: Store
    prefix: str | None = None  # In place of the one that each board declares.
    dry_run: bool = False
    accept_new_keys: bool = False
    batch: int | None = None
    wait: float = 0
    on_stage: Callable[[str, str], None] = lambda *_: None
    service: Service | None = None  # For the boards that declare none.
    revives: bool = True  # Whether an unhealthy service is restarted even if nothing is switched.


class Visit:
    def __init__(self, network: Network, shell: Shell, rollout: Rollout) -> None:
        self.device, self._token = shell.device, secrets.token_hex(8)
        self._network, self._shell, self._rollout = network, shell, rollout
        self._service = self.device.service or rollout.service
        self._watch_seconds = self._service.longest_seconds if self._service else 0
        self._may_have_switched = False
        self.found = glance(shell, prefix_of(self.device, rollout.prefix))
        self._first = self._before = self.found.prefixes[0]
        if self._first.rollout and not (self._first.rollout.is_over or rollout.dry_run):
            self._call(shell, action="settle")
            self.found = glance(shell, self._first.path)
            (self._before,) = self.found.prefixes
        record_watch(rollout.store, self.device, self._before.rollout)

    def install(self, parcel: Parcel) -> Outcome:
        store = self._rollout.store
        lock = tuple(map(Locked.model_validate, parcel.facts.get("requirements", ())))
        ask = partial(self._call, action="install", description=parcel.description)
        if self._rollout.dry_run:
            return replace(self._outcome(ask(self._shell, files=None, home="")), requirements=lock)
        places.record_board(store, self.device, self._before, parcel.facts["build"])
        with locked(self._shell, self._rollout.wait) as workspace:
            is_one_disk = workspace.disk == self._before.disk  # Hard links stay on their disk.
            cache = workspace.shelf if is_one_disk else None
            ask = partial(ask, workspace, workspace.keeper_pid, home=workspace.home, cache=cache)
            if (outcome := self._outcome(answer := ask(files=None))).changed:
                needs, wanted = answer["needs"], outcome.now
                files = self._upload(workspace, parcel, needs, is_one_disk)
                try:
                    outcome = self._outcome(answer := ask(files=files, needs=needs))
                except FarmError as error:
                    outcome = self._after_all(error, wanted)
        with suppress(LabError):  # Then the note names one build too many, which is safe.
            places.record_board(store, self.device, self._prefix_after(answer))
        return outcome if outcome.error else replace(outcome, requirements=lock)

    def roll_back(self, only_from: str) -> Outcome:
        now, had = self._before.current, self._first.current
        watch = self._first.rollout
        unconfirmed = dict(watch) if watch and not watch.is_over else {}
        if now and has_undone_an_install(unconfirmed, now.release):
            return Outcome(self.device.name, now, had, f"{self._before.path}/current", now != had)
        try:
            return self._outcome(self._call(self._shell, action="rollback", only_from=only_from))
        except FarmError as error:
            if self._rollout.dry_run:
                raise
            return self._after_all(error, self._before.previous)

    def _say(self, stage: str) -> None:
        self._may_have_switched |= stage == SWITCHING
        self._rollout.on_stage(self.device.name, stage)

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

    def _call(self, where: Shell | Workspace, login: object = "self", **request: object) -> Any:
        service = self._service.model_dump() if self._service else None
        request |= {"prefix": self._before.path, "dry_run": self._rollout.dry_run}
        guard = {"service": service, "token": self._token, "login": str(login)}
        request["guard"] = guard | {"revives": self._rollout.revives}
        return installing.call(where, self._say, self._token, self._watch_seconds, **request)

    def _outcome(self, answer: Any) -> Outcome:
        now, had = (answer[key] and Install.model_validate(answer[key]) for key in ("now", "had"))
        path = None if self._rollout.dry_run or not now else f"{self._before.path}/current"
        watch = answer["rollout"] and Watch.model_validate(answer["rollout"])
        return self._guarded(Outcome(self.device.name, now, had, path, answer["changed"]), watch)

    def _guarded(self, outcome: Outcome, watch: Watch | None) -> Outcome:
        record_watch(self._rollout.store, self.device, watch)
        for warning in watch.warnings if watch else ():
            warnings.warn(f"{self.device.name}: {warning}", stacklevel=1)
        return outcome.after(watch)

    def _after_all(self, error: FarmError, wanted: Install | None) -> Outcome:
        """The installer may have switched before its answer was lost, so the board is asked."""
        had, name = self._before.current, self.device.name
        seconds = ASK_AGAIN_SECONDS + self._watch_seconds
        try:
            with closing(self._network.open(self.device)) as shell:
                found = glance(shell, self._before.path, after=self._token, timeout=seconds)
        except LabError:
            has_answered = "output" in error.details and error.code not in UNSURE
            return Outcome(name, wanted, had, changed=False if has_answered else None, error=error)
        (after,) = found.prefixes
        now, path = after.current, f"{self._before.path}/current"
        is_new = bool(now and now.release != (had and had.release))
        if after.rollout and after.rollout.id == self._token:
            return self._guarded(Outcome(name, wanted, had, path, is_new), after.rollout)
        if now and wanted and is_new and now.environment == wanted.environment:
            return Outcome(name, now, had, path, changed=True)
        return Outcome(name, changed=None if self._may_have_switched else False, error=error)
