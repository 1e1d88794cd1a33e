"""One board's validation, from connecting to its verdict."""

import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from typing import Any

from farm.audit import Contents, audit, sonames_to_probe
from farm.destination import Destination
from farm.devices import identity
from farm.devices.probe import exported_symbols, glance, probe
from farm.devices.renaming import whereabouts_of
from farm.devices.shell import Shell, link_lost
from farm.devices.ssh import Network
from farm.devices.workspace import Workspace, locked
from farm.environment import bases, installing
from farm.environment.checks import require_loadable_models
from farm.environment.outputs import Inbox
from farm.environment.parcel import Parcel, require_intact, upload_of
from farm.environment.resolver import Resolver
from farm.errors import FarmError, InputError, LabError
from farm.model.board import BoardFacts, Device
from farm.model.container import LIBTORCH, PYTHON
from farm.model.environment import Environment
from farm.model.finding import Finding, printable
from farm.model.result import DeviceResult
from farm.model.target import Target
from farm.onboard import outputs
from farm.onboard.releases import members
from farm.onboard.staging import trial_of
from farm.selection.specs import prefix_of
from farm.store import wheels
from farm.store.results import outputs_folder
from farm.validate import attribution, container, verdict
from farm.validate.job import Job
from farm.validate.packing import Packer
from farm.validate.suites import Collector, run_suites
from farm.validate.verdict import Judgement

COMPILING_BYTES = 200_000_000

# A board's name, its stage, and a detail that changes often.
OnProgress = Callable[[str, str, str], None]


@dataclass(frozen=True)
class SharedSettings:
    """What every board's run shares."""

    network: Network
    resolver: Resolver
    packer: Packer
    on_progress: OnProgress


class Incompatible(Exception):
    """With the audit's first error."""


class BoardRun:
    def __init__(self, shared: SharedSettings, device: Device, job: Job) -> None:
        self._shared = shared
        self._device = device
        self._job = job
        self._learnt: dict[str, Any] = {}  # Fields of the result.
        self._uploaded = 0
        self._reached = False
        self.had_the_board: datetime | None = None  # When it got the lock.
        self.bad_input: InputError | None = None

    def result(self) -> DeviceResult:
        started = time.monotonic()
        threading.Thread(target=self._read_ahead, daemon=True).start()
        judgement = self._judge()
        result = DeviceResult(
            host=self._device.name,
            gpu=self._device.gpu,
            whereabouts=whereabouts_of(self._device),
            uploaded_bytes=self._uploaded,
            seconds=round(time.monotonic() - started, 1),
            diagnoses=verdict.diagnoses(
                self._learnt.get("suites", {}), self._learnt.get("detail", "")
            ),
            **self._learnt,
            **asdict(judgement),
        )
        self._say(result.verdict)
        return result

    def _read_ahead(self) -> None:
        """While the board is probed, read the build that its audit will most likely need."""
        resolver, spec = self._shared.resolver, self._job.spec
        with suppress(FarmError, OSError):
            board = resolver.board(spec, None)
            if not (spec.wheels or self._job.image):
                bases.contents_of(bases.of_build(resolver.fitting(spec, board)[0], board))

    def _judge(self) -> Judgement:
        try:
            # Only until the tests start: one of them may be what took the board down.
            return self._shared.network.retrying("link-lost")(self._attempt)
        except Incompatible as refusal:
            (finding,) = refusal.args
            return Judgement("incompatible", finding.message, finding.code, finding.fix)
        except InputError as error:
            self.bad_input = error
            return verdict.of_error(error)
        except FarmError as error:
            self._learnt["detail"] = error.details.get("output", "")
            if not self._reached:
                return verdict.of_error(error, "unreachable")
            gone = error.code == "unreachable"
            return verdict.of_error(link_lost(self._device) if gone else error)

    def _attempt(self) -> Judgement:
        job = self._job
        if not job.suites:
            message = f"The inventory gives {self._device.name} nothing of the suites named."
            raise InputError(
                "no-suites", message, "Declare its `tests` or `models`, or leave it out."
            )
        self._say("reconnecting" if self._reached else "connecting")
        with closing(self._shared.network.open(self._device)) as shell:
            self._reached = True
            facts = self._probe(shell)
            self._say("taking the lock")
            with locked(shell, job.wait, job.clean) as workspace:
                self.had_the_board = datetime.now(timezone.utc)
                if job.image:
                    judgement = self._validate_image(workspace, facts, job.image)
                else:
                    judgement = self._validate(workspace, facts)
                self._say("cleaning up")
                return judgement

    def _probe(self, shell: Shell) -> BoardFacts:
        self._say("probing")
        facts = probe(shell)
        differences = identity.differences(self._shared.resolver.catalog, self._device, facts)
        self._learnt.update(facts=facts, differences=differences)
        return facts

    def _validate(self, workspace: Workspace, facts: BoardFacts) -> Judgement:
        resolver, spec, shell = self._shared.resolver, self._job.spec, workspace.shell
        found = glance(shell, prefix_of(self._device, spec.prefix))
        board = resolver.board(spec, found)
        self._learnt.update(kind=board.kind, asked=resolver.requirements(spec).digest)
        self._learnt["has_application"] = spec.has_application

        def before_locking(base: Environment) -> None:
            self._audit(shell, base, facts, board.target.python if spec.python else base.python)
            if "torch" not in (each.name for each in bases.contents_of(base)):
                message = "The suites need torch, and none of the wheels is torch."
                raise InputError("usage", message, "Give its wheel too, with another --wheel.")
            require_loadable_models(spec, base)
            self._say("resolving dependencies")

        environment = resolver.resolve(spec, found, before_locking)
        parcel = self._shared.packer.for_environment(environment, self._job, facts.pythons)
        self._learnt.update(environment=environment.id, requirements=environment.lock)
        if environment.build and not self._job.is_trial:
            failures = resolver.evidence(environment.build).standing_failures
            self._learnt["gone"] = attribution.gone(failures, spec, self._device, facts.hostname)
            with suppress(OSError):  # Then the result cannot be kept either, which is reported.
                wheels.keep(resolver.store, environment.lock)
        return self._try(workspace, parcel, facts.pythons.get(environment.python))

    def _validate_image(self, workspace: Workspace, board: BoardFacts, name: str) -> Judgement:
        resolver = self._shared.resolver
        image, labels = container.bring(workspace.shell, name, self._say)
        self._learnt.update(labels.model_dump(include={"build", "environment", "python"}))
        self._learnt.update(image=name, requirements=labels.requirements)
        self._say("starting the container")
        with container.running(workspace, image, labels.setup) as inside:
            facts = self._learnt["facts"] = container.seen_from_inside(board, probe(inside.shell))
            job = self._job = replace(self._job, has_compiler=bool(facts.compiler))
            if not job.suites:
                message = f"{name} has no compiler, which the link suite needs."
                raise InputError("no-suites", message, "Make it with `farm image --dev`.")
            built = []
            if build := next((each for each in resolver.builds() if each.id == labels.build), None):
                base = bases.of_build(resolver.store.use(build), resolver.board(job.spec, None))
                self._audit(inside.shell, base, facts, labels.python)
                built = base.built_wheels
            else:
                message = f"Build {labels.build} is not in this store, so is not audited."
                warnings.warn(message, stacklevel=1)
            self._say("resolving dependencies")
            destination = Destination(labels.python, facts.machine, facts.glibc or "2.17")
            parcel = self._shared.packer.for_image(labels, built, job, destination)
            return self._try(inside, parcel, PYTHON, LIBTORCH if labels.libtorch else None)

    def _audit(self, shell: Shell, base: Environment, facts: BoardFacts, python: str) -> None:
        self._say("auditing")
        require_intact(base)
        files = {file.name: file.sha256 for file in base.built}
        self._learnt.update(build=base.build_id, files=files, python=python)
        target = identity.actual_target(self._shared.resolver.catalog, self._job.spec, facts)
        target = target.model_copy(update={"python": python})
        self._learnt["findings"] = _findings(shell, bases.contents_of(base), target, facts)
        for error in (each for each in self._learnt["findings"] if each.severity == "error"):
            raise Incompatible(error)

    def _try(
        self, workspace: Workspace, parcel: Parcel, python: str | None, libtorch: str | None = None
    ) -> Judgement:
        """The installer stages the environment in the run's folder, and the suites run in it."""

        job, description = self._job, parcel.description
        room = COMPILING_BYTES * bool({"link", "nan"} & set(job.built_in_suites))
        models = list(map(upload_of, job.model_files))
        try:
            release, there = installing.stage(workspace, parcel, python, self._say, models, room)
        finally:
            self._uploaded += workspace.sent_bytes
        if members(description, "libtorch"):
            libtorch = f"{release}/libtorch"
        for_runner = job.for_runner(workspace.folder, release, libtorch, there)
        for_runner["trial"] = trial_of(description, self._device.gpu)
        return self._test(workspace, release, for_runner)

    def _test(self, workspace: Workspace, release: str, for_runner: dict[str, Any]) -> Judgement:
        job = self._job
        self._say("testing")
        folder = outputs_folder(
            self._shared.resolver.store, self._learnt["build"], self._device.name
        )
        inbox = Inbox(folder, outputs.MAX_BYTES)
        collector = Collector(job.suites, lambda test: self._say("testing", test), inbox)
        cut = None
        try:
            run_suites(workspace, release, for_runner, collector)
        except LabError as error:
            during = f" It was running {collector.running}." if collector.running else ""
            cut = LabError(error.code, error.message + during, error.fix)
            self._learnt["detail"] = "\n".join([cut.message, *collector.noise])
        suites = {name: s for name, s in collector.suites.items() if s.tests or not job.keyword}
        if not (suites or cut):
            message = f"No test matches -k {job.keyword!r}."
            raise InputError("no-tests", message, "Give a part of a test's name, or of its file's.")
        self._learnt["outputs"] = inbox.files
        checks = attribution.judged_checks(job.spec, self._device, suites, bool(cut))
        timings = map(job.described, collector.timings)
        self._learnt.update(suites=suites, checks=tuple(checks), timings=tuple(timings))
        judgement = verdict.of_suites(suites, self._device.gpu, cut)
        # The suites tell better than a failed import whose fault it is.
        if collector.failed_trial and judgement.verdict in ("passed", "partial"):
            raise installing.error_in(collector.failed_trial)
        return judgement

    def _say(self, stage: str, detail: str = "") -> None:
        self._shared.on_progress(self._device.name, stage, printable(detail))


def _findings(
    shell: Shell, contents: Sequence[Contents], target: Target, facts: BoardFacts
) -> tuple[Finding, ...]:
    exports = exported_symbols(shell, sonames_to_probe(*contents))
    if not shell.device.gpu:  # Then it matters not which GPU the build is for, if any.
        target = target.model_copy(update={"cuda_archs": ()})
        facts = facts.model_copy(update={"capability": None})
    audits = (audit(each, target, facts, siblings=contents, exports=exports) for each in contents)
    # The wheel and libtorch hold the same libraries, and would say everything twice.
    return tuple({each.message: each for done in audits for each in done.findings}.values())
