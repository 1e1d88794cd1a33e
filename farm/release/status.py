"""What each board should have, and what it has."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Literal

from farm.devices.parallel import on_each
from farm.devices.probe import glance
from farm.devices.ssh import Network
from farm.environment.resolver import Resolver
from farm.errors import FarmError, LabError
from farm.model.board import BoardState, Device, Install
from farm.model.environment import Environment
from farm.model.rollout import Watch
from farm.model.value import Value
from farm.release.record import record_watch
from farm.selection.specs import prefix_of, spec_of
from farm.store import Store, places

AT_ONCE = 256  # Boards that are off must all be waited for together.
MAX_CHANGES = 20
State = Literal[
    "current", "differs", "broken", "missing", "unconfirmed", "unhealthy", "unreachable"
]


class Status(Value):
    host: str
    wanted: str | None  # The build that `farm install` would take, once it is validated.
    wanted_environment: str | None
    installed: str | None
    installed_environment: str | None
    previous: str | None
    packages: dict[str, str]  # The installed version of torch, and of each of the user's own.
    state: State
    reason: str
    rollout: Watch | None  # The latest that the board has guarded.


def survey(
    store: Store,
    devices: Sequence[Device],
    prefixes_of: Callable[[Device], Sequence[str]],
    accept_new_keys: bool,
    thorough: bool = False,
) -> list[BoardState | LabError]:
    """One try for each, and no lock, so that neither a dead board nor a busy one is waited for.

    The store remembers which builds each board has, and what it has turned back.
    """
    network = Network(accept_new_keys, attempts=1)

    def ask(device: Device) -> BoardState | LabError:
        try:
            with closing(network.open(device)) as shell:
                found = glance(shell, *prefixes_of(device), thorough=thorough)
        except LabError as error:
            return error
        for prefix in found.prefixes:
            places.record_board(store, device, prefix)
            record_watch(store, device, prefix.rollout)
        return found

    return on_each(network, devices, ask, AT_ONCE)


def status(devices: Sequence[Device], resolver: Resolver, accept_new_keys: bool) -> list[Status]:
    def prefixes_of(device: Device) -> list[str]:
        return [prefix_of(device, resolver.flags.prefix)]

    answers = survey(resolver.store, devices, prefixes_of, accept_new_keys, thorough=True)
    return [_of_board(resolver, *pair) for pair in zip(devices, answers, strict=True)]


def _of_board(resolver: Resolver, device: Device, answer: BoardState | LabError) -> Status:
    spec, found = spec_of(device, resolver.flags), None if isinstance(answer, LabError) else answer
    current = found.prefixes[0].current if found else None
    previous = found.prefixes[0].previous if found else None
    build = wanted = None
    try:
        chosen = resolver.chosen(spec, resolver.board(spec, found), found)
        build, reason = chosen.build.id, chosen.status.reason
        obstacle = reason and f"Build {build} is not validated: {reason}."
        obstacle += " Run `farm validate`." * bool(reason and not chosen.status.was_turned_back)
        wanted = resolver.resolve(spec, found)
    except FarmError as error:  # As when a path of its entry is not on this machine.
        obstacle = error.message
    state, reason = _compare(current, wanted, obstacle)
    watch = found.prefixes[0].rollout if found else None
    if watch and not watch.is_over:
        state, reason = "unconfirmed", _unconfirmed(watch)
    elif found:
        (prefix,) = found.prefixes
        state = "unhealthy" if prefix.was_left_unhealthy and state != "broken" else state
        reason = (
            f"{prefix.last_failure.message} {reason}".strip() if prefix.last_failure else reason
        )
    if isinstance(answer, LabError):
        state, reason = "unreachable", answer.message
    return Status(
        host=device.name,
        wanted=build,
        wanted_environment=wanted.id if wanted else None,
        installed=current.build if current else None,
        installed_environment=current.environment if current else None,
        previous=previous.build if previous else None,
        packages=current.own if current else {},
        state=state,
        reason=reason,
        rollout=watch,
    )


def _unconfirmed(watch: Watch) -> str:
    if watch.state == "watching" and watch.returns:
        return f"The board is turning environment {watch.environment} back."
    if watch.state == "watching":
        return f"The board is watching environment {watch.environment}, and decides by itself."
    when = "install, rollback or boot" if watch.returns_at_boot else "install or rollback"
    return (
        f"The roll-out of environment {watch.environment} was cut short. The next {when} ends it."
    )


def _compare(
    current: Install | None, wanted: Environment | None, obstacle: str
) -> tuple[State, str]:
    """`obstacle` is why `farm install` would refuse, if it would."""
    todo = obstacle or "Run `farm install`."
    if not current:
        return "missing", todo
    if current.damage:
        return "broken", f"In its release, {current.damage}. {todo}"
    if not wanted:
        return "differs", todo
    if current.environment == wanted.id:
        return "current", obstacle
    if current.build != wanted.build_id:
        return "differs", todo
    changes = current.changes_to(current.model_copy(update=wanted.description))
    if len(changes) > MAX_CHANGES:
        changes[MAX_CHANGES:] = [f"and {len(changes) - MAX_CHANGES} more"]
    return "differs", f"{'; '.join(changes)}. {todo}"
