"""The rule that says what is validated. docs/validate.md states it for users."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from farm.model.evidence import CLEAN_RUN, ROLLOUT, Evidence, Failure
from farm.model.manifest import Manifest
from farm.model.result import SUITES, Check

State = Literal["passed", "partial", "failed", "unvalidated"]


class Status(NamedTuple):
    state: State
    reason: str = ""  # Why it is not "passed".
    failure: Failure | None = None  # The first of those that count against it.

    @property
    def was_turned_back(self) -> bool:
        return bool(self.failure and self.failure.test == ROLLOUT)

    def is_enough_for(self, build: Manifest) -> bool:
        """A board without a GPU proves a build only if the build has no CUDA."""
        return self.state == "passed" or (self.state == "partial" and not build.plan.cuda_archs)


class Demands(NamedTuple):
    """What must have passed with an environment, before it may go to one board."""

    kind: str  # The board's platform and GPU.
    checks: tuple[Check, ...]
    has_requirements: bool
    has_application: bool = False
    kept: str | None = None  # The board may stay with this environment, whatever other boards say.

    @property
    def is_beyond_the_build(self) -> bool:
        return bool(self.checks or self.has_requirements or self.has_application)


def of_build(evidence: Evidence, host: str | None = None) -> Status:
    """By the built-in suites alone, and by what the audit found on `host`."""
    if evidence.unreadable:
        return Status("failed", evidence.unreadable[0])
    if failures := [each for each in evidence.standing_failures if each.is_the_builds]:
        return _failed(failures)
    if host in evidence.incompatible:
        return Status("failed", f"{host} found it incompatible ({evidence.incompatible[host]})")
    if any(passed.issuperset(SUITES) for passed in evidence.suites_with_gpu.values()):
        return Status("passed")
    if any(passed >= set(SUITES) - {"cuda"} for passed in evidence.suites.values()):
        return Status("partial", "it has passed only on boards without a GPU")
    return Status("unvalidated", "no board has passed every suite with it")


def of_environment(evidence: Evidence, environment: str | None, demands: Demands) -> Status:
    """For an environment whose build has passed. None stands for one that was never tried."""
    standing = evidence.standing_failures
    if failures := [each for each in standing if each.environment in (None, environment)]:
        return _failed(failures)
    for each in evidence.turned_back:
        if each.environment == environment != demands.kept:
            return _turned_back(each)
    tried = evidence.environments.get(environment or "")
    passed = tried.passed.get(demands.kind, {}) if tried else {}
    extras = ["these requirements"] * demands.has_requirements
    extras += ["this application"] * demands.has_application
    with_them = f"with {' and '.join(extras)}"
    if extras and not passed:
        return Status("unvalidated", f"it has not passed {with_them} on {demands.kind}")
    if missing := [check.name for check in demands.checks if check.digest not in passed]:
        what = f"{', '.join(missing)} as {'it is' if len(missing) == 1 else 'they are'} now"
        return Status("unvalidated", f"it has not passed {what} on {demands.kind}")
    if extras and not demands.checks and CLEAN_RUN not in passed:
        return Status("unvalidated", f"no run {with_them} passed on {demands.kind}")
    return Status("passed")


def _turned_back(failure: Failure) -> Status:
    """It is not "failed", since --unvalidated passes over those and is the way to try it again."""
    reason = f"environment {failure.environment} was not healthy on {failure.host}"
    return Status("unvalidated", reason, failure)


def for_publishing(evidence: Evidence) -> Status:
    """An index has no board. Tests count against the build if they pass in no environment."""
    status, standing = of_build(evidence), evidence.standing_failures
    failing = {(each.environment, each.check.name) for each in standing if each.check}
    passing = {
        name
        for environment, tried in evidence.environments.items()
        for passed in tried.passed.values()
        for name in passed.values()
        if (environment, name) not in failing
    }
    failures = [
        each
        for each in standing
        if each.suite in ("user", "model") and not (each.check and each.check.name in passing)
    ]
    return _failed(failures) if failures and status.state != "failed" else status


def _failed(failures: Sequence[Failure]) -> Status:
    others = len(set(map(str, failures))) - 1
    more = f", and {others} more" if others else ""
    return Status("failed", f"it failed validation ({failures[0]}{more})", failures[0])
