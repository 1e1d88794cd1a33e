"""What validation found: a verdict for each board, and the tests behind it."""

from collections.abc import Collection
from datetime import datetime
from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import Field, computed_field

from farm.model.board import BoardFacts
from farm.model.finding import Finding, Line, Lines
from farm.model.lock import Lock
from farm.model.rollout import RolloutResult
from farm.model.value import Value

SCHEMA = 1
SUITES = ("cuda", "link", "nan")  # Those that a build must pass, and that run by default.
PASSES = 20  # How often the model suite runs a model that has no `steps`.
PERF = "perf"  # It has no part in the validation status.

Verdict = Literal["passed", "partial", "failed", "incompatible", "unreachable", "error"]
Outcome = Literal["passed", "failed", "skipped", "error"]  # An error is the lab's fault.


class CaseResult(Value):
    test: Line
    outcome: Outcome
    code: Line | None = None  # The kind of failure: "crash", "faulty-library".
    message: Line = ""
    detail: Lines = ""  # Its traceback and its output.
    seconds: float = 0
    properties: dict[Line, bool | int | float | Line] = Field(default={}, exclude_if=not_)


class Output(Value):
    """A file that the tests left in $FARM_OUTPUT."""

    name: Line
    path: Path | None = None  # On this machine. None if it was left out.
    bytes: int = 0
    left_out: Line = ""  # Why.


class SuiteResult(Value):
    tests: tuple[CaseResult, ...] = ()

    def having(self, *outcomes: Outcome) -> list[CaseResult]:
        return [test for test in self.tests if test.outcome in outcomes]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> int:
        return len(self.having("passed"))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failed(self) -> int:
        return len(self.having("failed"))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def skipped(self) -> int:
        return len(self.having("skipped"))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def errors(self) -> int:
        return len(self.having("error"))

    @property
    def outcome(self) -> Outcome:
        """That of its worst test, a skip aside."""
        order: tuple[Outcome, ...] = ("failed", "error", "passed")
        return next((outcome for outcome in order if self.having(outcome)), "skipped")

    @property
    def tally(self) -> str:
        counts = {"failed": self.failed, "in error": self.errors, "passed": self.passed}
        counts["skipped"] = self.skipped
        return ", ".join(f"{n} {word}" for word, n in counts.items() if n) or "not run"


class Cause(Value):
    """A known failure that `farm explain` saw in the board's output."""

    code: str
    cause: Line
    fix: Line


class Timing(Value):
    name: Line
    device: Line
    median_ms: float
    p99_ms: float
    rounds_ms: tuple[float, ...] = ()  # The median of each round, which shows the noise.
    reference_ms: tuple[float, ...] = ()  # Of fixed work without torch, beside each round.
    power_mode: Line | None = None
    clocks_mhz: dict[Line, float] = Field(default_factory=dict)
    temperature_c: float | None = None
    model_digest: Line | None = None  # Of a user's model and its inputs.
    in_image: bool = False


class Check(Value):
    """One of the user's test folders, test files or models, as it was in one run."""

    suite: Literal["user", "model"]
    name: Line  # Its path, from the inventory's folder.
    home: str = ""  # A hash of that folder's path.
    digest: str  # Of all that could change its outcome.
    declared: bool = False  # Whether the inventory has it, and not only a flag.
    outcome: Outcome = "skipped"
    failed_test: Line = ""
    # Of a model only.
    file: str = ""  # Its sha256.
    inputs: str = ""  # A hash of its inputs and state.
    steps: int | None = None
    half: bool = False
    recorded: bool = False

    def covers(self, failed: "Check", gone: Collection[str]) -> bool:
        """Whether a pass of this clears that failure. `gone` has the paths that no longer exist."""
        if self.suite != failed.suite:
            return False
        start = "" if self.name == "." else f"{self.name}/"
        rest = f"{failed.name}/".removeprefix(start)
        is_inside = f"{failed.name}/".startswith(start) and not rest.startswith("../")
        is_in_its_place = is_inside or failed.name in gone
        if self.suite == "user":
            return is_in_its_place or self.digest == failed.digest
        is_the_model = self.inputs == failed.inputs if self.file == failed.file else is_in_its_place
        is_as_long = self.steps == failed.steps or (self.steps or 0) >= (failed.steps or PASSES)
        is_as_strict = self.half >= failed.half and self.recorded >= failed.recorded
        is_its_new_entry = is_in_its_place and self.declared and failed.declared
        return is_as_long and (is_its_new_entry or (is_the_model and is_as_strict))


class DeviceResult(Value):
    host: str
    verdict: Verdict
    reason: Line
    code: Line | None = None  # The reason's name, for programs.
    fix: Line | None = None
    detail: Lines = ""  # The output of a step that failed outside the suites.
    suites: dict[str, SuiteResult] = Field(default_factory=dict)
    build: str | None = None  # None for a wheel from elsewhere.
    files: dict[str, str] = Field(default_factory=dict)  # The sha256 of each, by its name.
    environment: Line | None = None  # None if the run ended before the requirements were locked.
    asked: str = ""  # A hash of the user's requirements, if there are any.
    has_application: bool = False
    kind: Line = ""  # The board's platform and GPU.
    checks: tuple[Check, ...] = ()
    whereabouts: tuple[str, ...] = ()  # Hashes of its inventory's path and of its address.
    # The boards and checks that failed with this build, and have since been renamed or removed.
    gone: tuple[Line, ...] = ()
    bad_input: bool = Field(default=False, exclude=True)
    python: str | None = None
    requirements: Lock = ()  # Every other wheel that was installed, but the tests' own tools.
    image: Line | None = None
    timings: tuple[Timing, ...] = ()
    outputs: tuple[Output, ...] = ()
    gpu: bool = True
    facts: BoardFacts | None = None
    differences: tuple[Line, ...] = ()  # From its entry in the inventory.
    findings: tuple[Finding, ...] = ()  # The audit's.
    diagnoses: tuple[Cause, ...] = ()
    uploaded_bytes: int = 0
    seconds: float = 0


class Validation(Value):
    schema_version: int = Field(default=SCHEMA, alias="schema")
    started: datetime
    devices: tuple[DeviceResult, ...]
    trial: bool = False  # On record, but no part of any validation status.
    rollout: RolloutResult | None = Field(default=None, exclude_if=not_)  # In place of `devices`.

    @property
    def suite_names(self) -> list[str]:
        return list(dict.fromkeys(name for device in self.devices for name in device.suites))

    @property
    def tally(self) -> str:
        verdicts = [device.verdict for device in self.devices]
        return ", ".join(f"{verdicts.count(name)} {name}" for name in dict.fromkeys(verdicts))
