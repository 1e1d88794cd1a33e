"""One torch build over several builders. Each has a thread, and the compiler cache joins them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from farm.build import compilation, compiling
from farm.build.agreement import Fingerprint
from farm.build.cache import CompilerCache
from farm.build.compilation import Compilation
from farm.build.failure import is_the_builders_fault
from farm.build.planning import Options, Place
from farm.build.schedule import Schedule
from farm.build.session import Session, start
from farm.engine.builder import engine_faults
from farm.engine.buildx import Stopped
from farm.engine.log import Display
from farm.errors import FarmError, InputError, LabError
from farm.model.manifest import BuilderUsage
from farm.model.recipe import Recipe
from farm.store import Store

WIND_DOWN_SECONDS = 15
STEPS = 10_000
RESUME = "Bring one back and run the same command, which goes on from the compiler cache."


class Linked(NamedTuple):
    linker: Compilation
    artifacts: Path
    builders: tuple[BuilderUsage, ...]


class _Member:
    """One builder. It is also the Display of that builder's log."""

    def __init__(self, number: int, place: Place, team: "Team") -> None:
        self.number, self.place, self._team = number, place, team
        self.compilation: Compilation | None = None
        self.shares = self.objects = 0
        self.agrees = False
        self.conflict: str | None = None  # Why it does not agree.
        self.left_out: str | None = None  # Why it is gone for good.
        self.is_idle = threading.Event()

    def begin(self, part: str) -> None:
        """The team is one part, whatever its members do."""

    def phase(self, name: str) -> None:
        self._team.show_phase(self, name)

    def step(self, done: int, total: int) -> None:
        self._team.show_step(self, done / max(total, 1))

    def note(self, text: str) -> None:
        self._team.display.note(f"{self.place.name}: {text}")


@dataclass
class Team:
    build_id: str
    recipe: Recipe
    source: Path
    options: Options
    store: Store
    scratch: Path
    display: Display

    def __post_init__(self) -> None:
        self._members = [_Member(*each, self) for each in enumerate(self.options.places)]
        self._schedule = Schedule(len(self._members))
        self._costs = CompilerCache(self.recipe.target.platform).measured_costs()
        self._lock = threading.RLock()
        self._stop, self._is_over = threading.Event(), threading.Event()
        self._first: tuple[Fingerprint, str] | None = None  # The others must agree with it.
        self._error: BaseException | None = None

    @contextmanager
    def build(self) -> Iterator[Linked]:
        """The builders stay open until the block ends."""
        threads = {
            member: threading.Thread(target=self._serve, args=(member,), daemon=True)
            for member in self._members
        }
        try:
            for thread in threads.values():
                thread.start()
            self._stop.wait()
            if self._error:
                raise self._error
            self.display.step(STEPS, STEPS)
            yield self._link()
        finally:
            self._stop.set()
            self._is_over.set()
            if not self._schedule.is_done:
                self.display.phase("saving the compiler cache")
            for member, thread in threads.items():
                is_saving = member.compilation and not self._schedule.is_done
                thread.join(None if is_saving or member.place.power_modes else WIND_DOWN_SECONDS)

    def show_phase(self, member: _Member, name: str) -> None:
        if not (self._first or self._stop.is_set()):
            with self._lock:
                self.display.phase(f"{member.place.name}: {name}")

    def show_step(self, member: _Member, fraction: float) -> None:
        with self._lock:
            if not self._stop.is_set():
                self._schedule.advance(member.number, fraction)
                busy = sum(each.agrees and not each.left_out for each in self._members)
                self.display.phase(f"compiling torch on {busy} of {len(self._members)} builders")
                self.display.step(int(self._schedule.fraction_done * STEPS), STEPS)

    def _link(self) -> Linked:
        """On the builder that did the most, since it is the fastest and lacks the least."""
        for member in sorted(self._members, key=lambda member: (not member.agrees, -member.shares)):
            linker = member.compilation
            if not (linker and member.is_idle.wait()) or member.left_out:
                continue
            if not linker.session.builder.answers():
                self._leave_out(member, "Its engine does not answer.")
                continue
            linker.session.log.display = self.display
            try:
                with engine_faults():
                    out = linker.artifacts()
                return Linked(linker, out, tuple(_usage(m, m is member) for m in self._members))
            except FarmError as error:
                if not is_the_builders_fault(error, linker.session.log):
                    raise
                self._error = error
                self._leave_out(member, f"{error} {error.fix}")
        raise self._error or LabError("engine-lost", "Every builder was lost.", RESUME)

    def _serve(self, member: _Member) -> None:
        try:
            self._take_part(member)
        except BaseException as error:
            with self._lock:
                member.left_out = str(error) or repr(error)
                if not self._stop.is_set():
                    self._error = error
                    self._stop.set()
        finally:
            member.is_idle.set()

    def _take_part(self, member: _Member) -> None:
        """A fault of the builder's costs only its work. Any other stops the whole build."""
        options = replace(self.options, places=(member.place,))
        scratch = self.scratch / f"builder-{member.number}"
        try:
            with start(self.build_id, self.recipe, options, self.store, scratch, member) as session:
                self._work(member, session)
                member.is_idle.set()
                self._is_over.wait()  # It may be asked to link.
        except FarmError as error:
            with self._lock:
                is_last = all(each is member or each.left_out for each in self._members)
                if is_last or self._stop.is_set() or not _is_its_own(error, member):
                    raise
                self._leave_out(member, f"{error} {error.fix}")

    def _work(self, member: _Member, session: Session) -> None:
        stoppable = replace(session, builder=replace(session.builder, stop=self._stop))
        try:
            own = compilation.prepare(stoppable, self.recipe, self.source)
            member.compilation = replace(own, session=session)
            if self._comes_to_agree(member, own.fingerprint()):
                self._compile_shares(member, own)
        except Stopped:
            if member.compilation and not self._schedule.is_done and session.builder.answers():
                compiling.save(session, member.compilation.tools)

    def _comes_to_agree(self, member: _Member, own: Fingerprint) -> bool:
        """One that differs waits, and takes over if all the builders that agree are lost."""
        while True:
            with self._lock:
                if not any(each.agrees and not each.left_out for each in self._members):
                    if self._first and own.conflict_with(*self._first):
                        self._schedule.start_again()
                    self._first = own, member.place.name
                assert self._first
                conflict = own.conflict_with(*self._first)
                if not conflict:
                    member.agrees, member.conflict = True, None
                    if remark := own.remark_on(*self._first):
                        member.note(remark)
                    return True
                if not member.conflict:
                    member.conflict = conflict
                    self._schedule.lose(member.number)
                    self.display.note(f"{member.place.name} is left out. {conflict}")
            if self._stop.wait(1):
                return False

    def _compile_shares(self, member: _Member, own: Compilation) -> None:
        while True:
            with self._lock:
                shares = self._schedule.take(member.number)
            if not shares:
                self._stop.set()
                return
            started = time.monotonic()
            objects = own.compile(shares.model_copy(update={"costs": self._costs}))
            with self._lock:
                member.shares += self._schedule.finish(member.number, time.monotonic() - started)
                member.objects += objects

    def _leave_out(self, member: _Member, reason: str) -> None:
        with self._lock:
            member.left_out = reason
            self._schedule.lose(member.number)
            self.display.note(f"{member.place.name} is left out. {reason}")


def _is_its_own(error: FarmError, member: _Member) -> bool:
    if not member.compilation:  # It could not be reached, or could not make its image.
        return not isinstance(error, InputError)
    return is_the_builders_fault(error, member.compilation.session.log)


def _usage(member: _Member, has_linked: bool) -> BuilderUsage:
    own = member.compilation
    return BuilderUsage(
        name=member.place.name,
        mode=own.tools.mode if own else None,
        shares=member.shares,
        objects=member.objects,
        cpu_seconds=own.usage().cpu_seconds if own else 0,
        linked=has_linked,
        left_out=member.left_out or member.conflict,
    )
