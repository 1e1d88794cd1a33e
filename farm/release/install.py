"""Installs environments on boards, or turns boards back to their previous release."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from farm.devices.parallel import on_each
from farm.devices.ssh import Network
from farm.environment import application
from farm.environment.advice import to_try_again
from farm.environment.checks import require_loadable_models
from farm.environment.parcel import Parcel, parcel_of
from farm.environment.resolver import Resolver
from farm.errors import FarmError, InputError
from farm.model.board import BoardState, Device, Install
from farm.onboard.releases import DEFAULT_PREFIX, id_of
from farm.release import batches, bundle
from farm.release.board import Rollout, Visit
from farm.release.outcome import NOT_ATTEMPTED, Outcome
from farm.selection.specs import prefix_of, spec_of
from farm.store import places

T = TypeVar("T")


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
    with tempfile.TemporaryDirectory(prefix="farm-") as folder:
        given = bundle.unpack(file, Path(folder), resolver.catalog) if file else None
        rollout = replace(rollout, service=bundle.service_in(given) if given else None)
        return _Installation(devices, resolver, rollout, given).run()


def roll_back(devices: Sequence[Device], rollout: Rollout, only_from: str = "") -> list[Outcome]:
    """It needs no store and no upload, so it works on a board whose disk is full."""
    return _on_each(devices, rollout, lambda visit: visit.roll_back(only_from.strip()))


class _Installation:
    def __init__(
        self, devices: Sequence[Device], resolver: Resolver, rollout: Rollout, given: Parcel | None
    ) -> None:
        self._devices, self._resolver = devices, resolver
        self._rollout, self._given = rollout, given
        self._outcomes: dict[str, Outcome] = {}
        self._has: dict[str, Install | None] = {}  # Of the boards that have been looked at.
        self._unhealthy: dict[str | None, str] = {}  # The board that says so, by environment.

    def run(self) -> list[Outcome]:
        rollout = self._rollout
        services = [each.service or rollout.service for each in self._devices]
        is_guarded = any(service and service.health for service in services)
        if rollout.dry_run or len(self._devices) == 1 or not (rollout.batch or is_guarded):
            self._install(self._devices)
        elif rollout.batch:
            while self._waiting() and not self._failed(lambda outcome: bool(outcome.error)):
                self._install(self._waiting()[: rollout.batch])
        else:
            self._settle_unchanged()
            while self._waiting() and not self._failed(batches.casts_doubt):
                self._install(batches.next_batch(self._waiting(), self._proven()))
        return [self._outcomes[device.name] for device in self._devices]

    def _waiting(self) -> list[Device]:
        return [device for device in self._devices if device.name not in self._outcomes]

    def _proven(self) -> list[Device]:
        kept = {name for name, each in self._outcomes.items() if each.changed or each.watch}
        return [device for device in self._devices if device.name in kept]

    def _failed(self, counts: Callable[[Outcome], bool]) -> bool:
        """If a board has, those that are waiting are given up."""
        for failed in filter(counts, list(self._outcomes.values())):
            message = f"It was left as it is, since {failed.host} failed."
            error = FarmError(NOT_ATTEMPTED, message, "Mend that, and run the same command.")
            for device in self._waiting():
                self._give_up(device, error)
            return True
        return False

    def _give_up(self, device: Device, error: FarmError) -> None:
        had = self._has.get(device.name)
        self._outcomes[device.name] = Outcome(device.name, had=had, error=error)

    def _settle_unchanged(self) -> None:
        """They are asked all at once. An unhealthy one is restarted only in its turn."""
        self._install(self._up_to_date(), revives=False)
        for name, outcome in list(self._outcomes.items()):
            if outcome.watch and outcome.watch.state == "waiting":
                del self._outcomes[name]

    def _up_to_date(self) -> list[Device]:
        """Looks at every board before any is changed. One that cannot be served has its outcome."""
        answers, devices = _on_each(self._devices, self._rollout, self._heed), []
        for device, found in zip(self._devices, answers, strict=True):
            if isinstance(found, Outcome):
                self._outcomes[device.name] = found
                continue
            try:
                wanted = id_of(self._parcel_for(device, found).description)
            except FarmError as error:
                self._give_up(device, error)
                continue
            if (current := found.prefixes[0].current) and current.environment == wanted:
                devices.append(device)
        return devices

    def _install(self, devices: Sequence[Device], revives: bool = True) -> None:
        def install(visit: Visit) -> Outcome:
            return visit.install(self._parcel_for(visit.device, self._heed(visit)))

        outcomes = _on_each(devices, replace(self._rollout, revives=revives), install)
        self._outcomes |= {each.host: each for each in outcomes}

    def _heed(self, visit: Visit) -> BoardState:
        """The store may lack a bundle's build, or be read-only, so a board's own word counts."""
        name, (prefix,) = visit.device.name, visit.found.prefixes
        self._has[name] = prefix.current
        if prefix.rollout and prefix.rollout.counts:
            self._unhealthy[prefix.rollout.environment] = name
        return visit.found

    def _parcel_for(self, device: Device, found: BoardState) -> Parcel:
        resolver, spec = self._resolver, spec_of(device, self._resolver.flags)
        if self._given:
            parcel = bundle.for_board(self._given, resolver, spec, found)
        else:
            environment = resolver.resolve(spec, found)
            require_loadable_models(spec, environment)
            parcel = parcel_of(environment, resolver.catalog, found.pythons)
        name, kept = id_of(parcel.description), found.prefixes[0].kept
        is_new = not (kept and kept.environment == name)
        if is_new and name in self._unhealthy and resolver.purpose == "validated":
            message = f"Environment {name} was not healthy on {self._unhealthy[name]}."
            fix = to_try_again(None if self._given else parcel.facts["build"])
            raise InputError("not-validated", message, fix)
        return parcel


def _on_each(
    devices: Sequence[Device], rollout: Rollout, work: Callable[[Visit], T]
) -> list[T | Outcome]:
    network = Network(rollout.accept_new_keys)

    def on_board(device: Device) -> T | Outcome:
        try:
            with closing(network.open(device)) as shell:
                return work(Visit(network, shell, rollout))
        except FarmError as error:
            return Outcome(device.name, error=error)

    return on_each(network, devices, on_board)
