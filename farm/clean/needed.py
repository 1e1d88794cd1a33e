"""Why each stored build is still needed, if it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from farm.clean.in_store import if_recent
from farm.devices.identity import actual_target, declared_target
from farm.environment.resolver import Resolver
from farm.errors import FarmError, LabError
from farm.model.board import BoardState, Device
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.model.validation_status import for_publishing, of_build
from farm.selection.fitting import Need, fitting
from farm.selection.specs import spec_of

Answers = Sequence[tuple[Device, BoardState | LabError]]
Reasons = Iterable[tuple[str, str]]  # A build's id, and why it is needed.


def reasons(
    resolver: Resolver, answers: Answers, remembered: Reasons, held: Mapping[str, str]
) -> dict[str, str]:
    """By id. Each build gets the first reason that applies to it."""
    found, builds = dict(held), resolver.builds()
    recent = ((build.id, reason) for build in builds if (reason := if_recent(build.created)))
    every = chain(_had(answers), _wanted(resolver, answers), remembered, _newest(resolver), recent)
    for build_id, reason in every:
        found.setdefault(build_id, reason)
    for build in builds:
        if build.id in found and build.torch_build:
            found.setdefault(build.torch_build, f"it is the torch of {build.id}")
    return found


def _had(answers: Answers) -> Reasons:
    for device, answer in answers:
        for prefix in () if isinstance(answer, LabError) else answer.prefixes:
            if prefix.current:
                yield prefix.current.build, f"{device.name} has it"
            if prefix.previous:
                yield prefix.previous.build, f"{device.name} can roll back to it"


def _wanted(resolver: Resolver, answers: Answers) -> Reasons:
    """Boards of one kind want the same builds, so only the first of each kind is worked out."""
    seen: set[object] = set()
    for device, answer in answers:
        spec, found = spec_of(device, Spec()), None if isinstance(answer, LabError) else answer
        # What a board has may be older than what is declared for it now.
        bare = Spec(target=spec.target, jetpack=spec.jetpack)
        if not found:
            if bare not in seen:
                seen.add(bare)
                possible = _possible(resolver, bare)
                yield from ((each.id, f"{device.name} did not answer") for each in possible)
            continue
        try:
            if (key := (spec, resolver.board(spec, found))) not in seen:
                seen.add(key)
                newest, *validated = resolver.needed(*key)
                yield from ((each.id, f"{device.name} should have it") for each in validated)
                yield newest.id, f"it is the newest for {device.name}"
        except FarmError as error:  # As when a folder of its `with` is not on this machine.
            if error.code != "no-build":
                need = Need(actual_target(resolver.catalog, bare, found), found.machine)
                fit = fitting(resolver.builds(), need)
                yield from ((each.id, f"{device.name} may want it") for each in fit)


def _possible(resolver: Resolver, spec: Spec) -> Iterator[Manifest]:
    """A board's entry may leave out its JetPack, or be from before it was flashed."""
    target = declared_target(resolver.catalog, spec)
    yield from (build for build in resolver.builds() if build.plan.target == target.name)
    yield from fitting(resolver.builds(), Need(target, machine=""))


def _newest(resolver: Resolver) -> Reasons:
    kinds: dict[object, list[Manifest]] = {}
    for build in resolver.builds():
        plan = build.plan
        kinds.setdefault((plan.platform, plan.cuda_archs, plan.python), []).append(build)
    for kind in kinds.values():
        yield kind[0].id, "it is the newest of its kind"
        for rule in (of_build, for_publishing):
            passed = (each for each in kind if rule(resolver.evidence(each)).is_enough_for(each))
            if newest := next(passed, None):
                yield newest.id, "it is the newest validated one of its kind"
