"""A board's lock with all its problems, for a build that is stored or is still to be made."""

from dataclasses import dataclass, replace

from farm.catalog import Request
from farm.environment import bases, sites
from farm.environment.resolver import Resolver
from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.requirements.files import Requirements
from farm.requirements.solution import Solution, problem_of
from farm.selection.locations import request_for
from farm.selection.specs import request_of
from farm.sources import cmake


@dataclass(frozen=True)
class Preview:
    build: Manifest | None
    request: Request  # For its torch.
    solution: Solution


def of_spec(resolver: Resolver, spec: Spec) -> Preview:
    """With the build that `validate` would take or, if there is none, that `build` would make."""
    try:
        build = resolver.fitting(spec, resolver.board(spec, None))[0]
    except InputError as error:
        if error.code != "no-build":
            raise
        return of_request(resolver, spec, request_of(resolver.catalog, spec, offline=False))
    return of_build(resolver, spec, build)


def of_build(resolver: Resolver, spec: Spec, build: Manifest) -> Preview:
    board = resolver.board(spec, None)
    solution = resolver.solve(bases.of_build(resolver.store.use(build), board), spec, board)
    return _judged(resolver, spec, Preview(build, request_for(build), solution))


def of_request(resolver: Resolver, spec: Spec, request: Request) -> Preview:
    recipe, wanted = resolver.catalog.resolve(request), resolver.requirements(spec)
    built, target = sites.stand_ins(recipe), recipe.target
    board = bases.Board(target, target.gpu if spec.gpu else None, bool(spec.system_site_packages))
    site = sites.site_of(resolver.catalog, request, board, target.python, {})
    solution = resolver.locker.solve(built, target.destination, wanted, site=site)
    if request.own and not solution.errors:
        try:  # The build imports its packages before any requirement is compiled.
            resolver.locker.lock(built, target.destination, Requirements())
        except InputError as error:
            solution = solution.with_problems([problem_of(error)])
    return _judged(resolver, spec, Preview(None, request, solution))


def _judged(resolver: Resolver, spec: Spec, found: Preview) -> Preview:
    wanted, programs = resolver.requirements(spec), cmake.switch_prefixes(spec.programs)
    names = tuple(f"{entry.name}:" for entry in found.solution.entries)
    ours = (s for s in wanted.switches if s[0].startswith(names) or not s[0].startswith(programs))
    wanted = replace(wanted, switches=tuple(ours))
    more = sites.obstacles(resolver.catalog, found.request, found.solution, wanted)
    return Preview(found.build, found.request, found.solution.with_problems(more))
