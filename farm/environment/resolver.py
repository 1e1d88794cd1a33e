"""Resolves a Spec, a board's facts and the store to an Environment, or says why there is none."""

import threading
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from farm.catalog import Catalog
from farm.environment import application, bases, programs, sites
from farm.environment.advice import Advice
from farm.environment.bases import Board
from farm.environment.checks import checks_of
from farm.environment.parcel import destination_of, require_intact
from farm.errors import FarmError, InputError
from farm.model import validation_status as rule
from farm.model.board import BoardState
from farm.model.environment import Environment
from farm.model.evidence import Evidence, Tried
from farm.model.lock import Lock
from farm.model.manifest import Manifest
from farm.model.spec import Spec
from farm.model.validation_status import Demands, Status
from farm.onboard.releases import holds_application, id_of
from farm.requirements import files
from farm.requirements.files import Requirements
from farm.requirements.locking import Locker
from farm.requirements.solution import Site, Solution
from farm.selection.fitting import Need, fitting, need_of
from farm.selection.locations import request_for
from farm.store import Store, compiled, results, wheels

MAX_WARNINGS = 5
OR_A_WHEEL = ", or name a wheel with --wheel"
Purpose = Literal[
    "to validate",  # The newest build, whatever its status.
    "validated",  # The newest that has passed.
    "unvalidated",  # The newest that has not failed, or else the newest.
    "to compare",  # The newest that has passed, or else the newest that has not failed.
]
T = TypeVar("T")


class Assessed(NamedTuple):
    build: Manifest
    status: Status
    environment: Environment | None = None  # Only one that is validated.


class Resolver:
    """It answers each question once, so that boards of one kind get the very same files."""

    def __init__(
        self,
        catalog: Catalog,
        store: Store,
        flags: Spec,
        purpose: Purpose = "validated",
        refresh: bool = False,
    ) -> None:
        self.catalog, self.store, self.flags, self.purpose = catalog, store, flags, purpose
        if refresh and purpose == "validated":
            self._warn(
                "--refresh is ignored, since only what has passed is shipped. "
                "Run `farm validate --refresh` first, or add --unvalidated."
            )
        self.locker = Locker(refresh and purpose != "validated")
        self._answers: dict[Hashable, Any] = {}
        self._turn = threading.RLock()
        if flags.build is not None and flags.wheels:
            raise InputError("usage", "--build and --wheel exclude each other.", "Give only one.")
        self.named = None if flags.build is None else store.use(store.get(flags.build))
        bases.read_wheels(flags.wheels)

    def resolve(
        self,
        spec: Spec,
        found: BoardState | None = None,
        before_locking: Callable[[Environment], object] = lambda _: None,
    ) -> Environment:
        """Without `found`, the board is taken to be what its Spec says."""
        board = self.board(spec, found)
        if spec.wheels:
            python = spec.python and board.target.python
            base = self._once(("wheels", spec, board), bases.of_wheels, spec.wheels, python, board)
        elif self.purpose == "to validate":
            base = bases.of_build(self.store.use(self.fitting(spec, board)[0]), board)
        else:
            chosen = self.chosen(spec, board, found)
            base = bases.of_build(self.store.use(chosen.build), board)
            if chosen.environment and not self.locker.refresh:
                return chosen.environment
        base = self._with_application(base, spec, board)
        before_locking(base)
        key = "locked", base.build_id, base.built, spec, board
        return self._once(key, self._locked, base, spec, board)

    def bare(self, build: Manifest, locks: bool) -> Environment:
        """The build and, with `locks`, its own dependencies, for no board in particular."""
        spec = Spec(**build.plan.model_dump(include={"target", "jetpack", "python"}))
        board = Board.of(self.catalog, spec, None)
        base = bases.of_build(build, board)
        return self._locked(base, spec, board) if locks else base

    def board(self, spec: Spec, found: BoardState | None) -> Board:
        if self.named and not (spec.host or spec.target):
            plan = self.named.plan
            spec = replace(spec, target=plan.target, jetpack=plan.jetpack, python=plan.python)
        return Board.of(self.catalog, spec, found)

    def builds(self) -> list[Manifest]:
        return self._once("builds", self.store.builds)

    def evidence(self, build: Manifest) -> Evidence:
        return self._once(("evidence", build.id), results.evidence, self.store, build)

    def requirements(self, spec: Spec) -> Requirements:
        asked = spec.requirement_files, spec.requirements, spec.declared_files, spec.switches or ()
        return self._once(("requirements", asked), files.read, *asked)

    def site(self, base: Environment, board: Board) -> Site:
        build = base.build
        request = build and any(w.name == "torch" for w in build.wheels) and request_for(build)
        ready = compiled.wheels(self.store, build) if build else {}
        return sites.site_of(self.catalog, request or None, board, base.python, ready)

    def solve(
        self, base: Environment, spec: Spec, board: Board, record: Tried | None = None
    ) -> Solution:
        """It keeps to the versions of `record`, or else to those that passed last."""
        near: Lock = ()
        if base.build:
            record = record or next(
                (each for _, each in self._tried(base.build, spec, board)), None
            )
            near = record.lock if record else self.evidence(base.build).last_clean_lock
        wanted, site = self.requirements(spec), self.site(base, board)
        return self.locker.solve(base.built_wheels, destination_of(base), wanted, near, site)

    def require_validated(
        self, build: Manifest, bundle: dict[str, Any], spec: Spec, found: BoardState
    ) -> None:
        """`bundle` is a bundle's description. An early one does not say what was `asked`."""
        asked, has_application = bundle.get("asked"), holds_application(bundle)
        evidence, board = self.evidence(build), self.board(spec, found)
        demands = self._demands(spec, board)._replace(kept=self._kept_alone([build], found))
        status = rule.of_build(evidence, spec.host)
        if status.is_enough_for(build) and asked == "" and demands.has_requirements:
            status = Status("unvalidated", f"the bundle lacks the requirements of {spec.host}")
        elif status.is_enough_for(build) and demands.has_application and not has_application:
            status = Status("unvalidated", f"the bundle lacks the application of {spec.host}")
        elif status.is_enough_for(build):
            asks = bool(asked or demands.has_requirements)
            demands = demands._replace(has_requirements=asks, has_application=has_application)
            status = rule.of_environment(evidence, id_of(bundle), demands)
        if not status.is_enough_for(build):
            self._refuse_or_warn(Assessed(build, status), spec, board)

    def needed(self, spec: Spec, board: Board) -> Iterator[Manifest]:
        """The build that `validate` would take, and then those that `install` might."""
        builds, demands = self.fitting(spec, board), self._demands(spec, board)
        yield builds[0]
        for build in builds:
            evidence = self.evidence(build)
            if not rule.of_build(evidence).is_enough_for(build):
                continue
            is_plain = not (
                demands.is_beyond_the_build or evidence.standing_failures or evidence.turned_back
            )
            if is_plain or self._assess(build, spec, board, None).environment:
                yield build
                if not evidence.incompatible:  # Or some board of this Spec takes an older one.
                    return

    def may_be_validated(
        self, build: Manifest, evidence: Evidence, spec: Spec, board: Board
    ) -> bool:
        """As far as its results can tell, without its files."""
        demands, asked = self._demands(spec, board), self.requirements(spec).digest
        tried = [name for name, each in evidence.environments.items() if asked in each.asked]
        statuses = (rule.of_environment(evidence, each, demands) for each in tried or [""])
        is_sound = rule.of_build(evidence, spec.host).is_enough_for(build)
        return is_sound and any(status.state == "passed" for status in statuses)

    def fitting(self, spec: Spec, board: Board) -> list[Manifest]:
        if self.named:
            return [self.named]
        if spec.build:
            return [self._once(("declared", spec.build), self.store.get, spec.build)]

        def search() -> tuple[Need, list[Manifest]]:
            need = need_of(self.catalog, spec, board.target, board.machine or "aarch64")
            return need, fitting(self.builds(), need)

        need, builds = self._once(("fitting", spec, board), search)
        if not builds:
            raise need.unmet(spec.host, OR_A_WHEEL * (self.purpose == "to validate"))
        return builds

    def chosen(self, spec: Spec, board: Board, found: BoardState | None = None) -> Assessed:
        builds = self.fitting(spec, board)
        kept = self._kept_alone(builds, found)
        # Boards share the choice, unless one of them has found the chosen build incompatible.
        for host in (None, spec.host):
            key = "choice", spec, board, host, kept
            chosen, newer = self._once(key, self._choose, builds, spec, board, host, kept)
            if spec.host not in self.evidence(chosen.build).incompatible:
                break
        for build, status, _ in newer[:MAX_WARNINGS]:
            self._warn(f"Taking build {chosen.build.id}, and not {build.id}: {status.reason}.")
        if (more := len(newer) - MAX_WARNINGS) > 0:
            self._warn(f"{more} more newer builds are not validated either.")
        if not chosen.environment:
            self._refuse_or_warn(chosen, spec, board)
        return chosen

    def _kept_alone(self, builds: Sequence[Manifest], found: BoardState | None) -> str | None:
        """The environment that this board has kept, if another board has turned it back."""
        if not (kept := found and found.prefixes and found.prefixes[0].kept):
            return None
        failures = (f for b in builds if b.id == kept.build for f in self.evidence(b).turned_back)
        return next((f.environment for f in failures if f.environment == kept.environment), None)

    def _choose(
        self, builds: list[Manifest], spec: Spec, board: Board, host: str | None, kept: str | None
    ) -> tuple[Assessed, list[Assessed]]:
        """The build to take, or the newest if none will do; and those that were passed over."""
        seen: list[Assessed] = []
        for build in builds:
            try:
                each = self._assess(build, spec, board, host, kept)
            except InputError as error:
                if not seen:
                    raise
                each = Assessed(build, Status("failed", error.message))  # It is only a fallback.
            is_let_through = self.purpose == "unvalidated" and each.status.state != "failed"
            if each.environment or is_let_through:
                return each, seen
            seen.append(each)
        usable = [each for each in seen if each.status.state != "failed"]
        return (usable if usable and self.purpose == "to compare" else seen)[0], []

    def _assess(
        self, build: Manifest, spec: Spec, board: Board, host: str | None, kept: str | None = None
    ) -> Assessed:
        evidence, demands = self.evidence(build), self._demands(spec, board)._replace(kept=kept)
        status, tried = rule.of_build(evidence, host), self._tried(build, spec, board)
        last = rule.of_environment(evidence, tried[0][0] if tried else None, demands)
        if not status.is_enough_for(build):
            is_worse = last.state == "failed" and status.state != "failed"
            return Assessed(build, last if is_worse else status)
        # Requirements that are worded anew may still come to the very files that passed.
        others = (rule.of_environment(evidence, each, demands) for each in evidence.environments)
        if not tried and last.state != "passed" and all(s.state != "passed" for s in others):
            return Assessed(build, last)
        if unbuilt := [name.name for name, at in self._programs(build, spec).items() if not at]:
            return Assessed(build, Status("unvalidated", f"{unbuilt[0]} is not built for it"))
        statuses = []
        records: list[Tried | None] = [each for _, each in tried]
        # A board that was not asked may see the system's packages, as it did when it passed.
        is_open = board.machine is None and spec.system_site_packages is None
        may_see_system = is_open and demands.is_beyond_the_build
        boards = [board, *[replace(board, system_site_packages=True)] * may_see_system]
        for record, each in product(records or [None], boards):
            base = self._with_application(bases.of_build(build, each), spec, each)
            environment = self._kept(base, spec, record) or self._solved(base, spec, each, record)
            statuses.append(rule.of_environment(evidence, environment.id, demands))
            if statuses[-1].state == "passed":
                passed = record.lock if record else evidence.last_clean_lock
                self._warn_of_changes(environment.lock, passed, demands)
                return Assessed(build, statuses[-1], environment)
        return Assessed(build, statuses[0])

    def _with_application(self, base: Environment, spec: Spec, board: Board) -> Environment:
        if spec.programs and not base.build:
            message = "`programs` are built against a stored build, and --wheel names none."
            raise InputError("usage", message, "Declare the wheel as `torch_wheel`, and build.")
        archives = self._programs(base.build, spec) if base.build else {}
        if unbuilt := [folder.name for folder, archive in archives.items() if not archive]:
            raise self._advice(spec, board).to_build(unbuilt, str(base.build_id))
        built = tuple(filter(None, archives.values()))
        made = self._once(("application", spec, built), application.of_spec, spec, built)
        return replace(base, application=made)

    def _programs(self, build: Manifest, spec: Spec) -> dict[Path, Path | None]:
        return self._once(("programs", build.id, spec), programs.archives, self.store, build, spec)

    def _locked(self, base: Environment, spec: Spec, board: Board) -> Environment:
        """It gets the lock that last passed, or else was last tried, or else a new one."""
        tried = self._tried(base.build, spec, board) if base.build else []
        for name, record in tried:
            if not (kept := self._kept(base, spec, record)):
                return self._solved(base, spec, board, record)
            other = replace(kept, system_site_packages=not kept.system_site_packages)
            if name != other.id and not compiled.outdate(self.store, kept):
                return kept
        return self._solved(base, spec, board, tried[0][1] if tried else None)

    def _tried(self, build: Manifest, spec: Spec, board: Board) -> list[tuple[str, Tried]]:
        """Those that passed with these requirements, the latest first; else the last one tried."""
        asked = self.requirements(spec).digest
        known = [
            (environment, tried)
            for environment, tried in self.evidence(build).environments.items()
            if asked in tried.asked and board.machine in (None, tried.machine)
        ]
        known.sort(key=lambda item: item[1].recency, reverse=True)
        return [item for item in known if any(item[1].passed.values())] or known[:1]

    def _kept(self, base: Environment, spec: Spec, record: Tried | None) -> Environment | None:
        """With the very wheels of `record`, if the store still has them."""
        if record and not self.locker.refresh and (lock := wheels.find(self.store, record.lock)):
            asked = self.requirements(spec).digest
            return replace(base, asked=asked, machine=record.machine, lock=lock)
        return None

    def _solved(
        self, base: Environment, spec: Spec, board: Board, record: Tried | None
    ) -> Environment:
        machine = record.machine if record else base.machine
        base = replace(base, asked=self.requirements(spec).digest, machine=machine)
        require_intact(base)
        solution = self.solve(base, spec, board, record)
        if solution.refusal:
            raise solution.refusal
        if solution.to_compile:
            raise self._advice(spec, board).to_compile(solution.to_compile, base.build_id)
        for text in solution.warnings:
            self._warn(text)
        return replace(base, lock=solution.lock)

    def _demands(self, spec: Spec, board: Board) -> Demands:
        checks = self._once(("checks", spec), checks_of, spec)
        return Demands(
            board.kind, checks, bool(self.requirements(spec).digest), spec.has_application
        )

    def _refuse_or_warn(self, refused: Assessed, spec: Spec, board: Board) -> None:
        message = f"Build {refused.build.id} is not validated: {refused.status.reason}."
        is_usable = self.purpose == "to compare" and refused.status.state != "failed"
        if is_usable or self.purpose == "unvalidated":
            return self._warn(message)
        fix = self._advice(spec, board).to_validate(refused.build.id, refused.status.failure)
        raise InputError("not-validated", message, fix)

    def _advice(self, spec: Spec, board: Board) -> Advice:
        spec = replace(spec, system_site_packages=board.system_site_packages)
        return Advice(spec, self.store, self.catalog, self.locker.refresh)

    def _warn_of_changes(self, lock: Lock, passed: Lock, demands: Demands) -> None:
        """A board with nothing beyond its build may get dependencies that no run has had."""
        proven = {each.sha256 for each in passed}
        changed = [str(each) for each in lock if each.sha256 not in proven and each.name != "pip"]
        if passed and changed and not demands.is_beyond_the_build:
            self._warn(f"These are not what was validated: {', '.join(changed)}.")

    def _warn(self, message: str) -> None:
        if self.purpose != "to compare":
            warnings.warn(message, stacklevel=1)

    def _once(self, key: Hashable, work: Callable[..., T], *arguments: object) -> T:
        """A refusal is remembered too."""
        with self._turn:
            if key not in self._answers:
                try:
                    self._answers[key] = work(*arguments)
                except FarmError as error:
                    self._answers[key] = error
        answer: T | FarmError = self._answers[key]
        if isinstance(answer, FarmError):
            raise answer.with_traceback(None)
        return answer
