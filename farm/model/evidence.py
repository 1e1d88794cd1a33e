"""What the results of one build add up to: what has passed, and which failures still stand.

Each result is taken once, oldest first. validation_status.py draws the conclusions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from farm.model.lock import Lock
from farm.model.result import PERF, SUITES, Check, DeviceResult
from farm.model.rollout import RolloutResult

RULE = 5  # Stores cache the evidence, so count this up with any change to this file.
INSTALL = "(install)"
ROLLOUT = "(roll-out)"
CLEAN_RUN = ""  # It stands among the digests of the checks that have passed.


@dataclass(frozen=True)
class Failure:
    host: str
    whereabouts: tuple[str, ...]
    gpu: bool
    capability: str | None
    suite: str
    test: str  # A test, a file that could not be collected, or a step in brackets.
    environment: str | None = None  # The one that it counts against. None means all of them.
    check: Check | None = None
    # An earlier farm recorded no checks. These say what it takes to clear one of its failures.
    test_files: tuple[str, ...] = ()
    step: int = 0

    @property
    def is_the_builds(self) -> bool:
        return not self.environment and self.suite not in ("user", "model")

    def is_cleared_by(self, later: DeviceResult) -> bool:
        """`later` is a run on the same board."""
        if not self._is_on_the_same_gpu(later) or self.environment not in (None, later.environment):
            return False
        if self.check:
            passed = (each for each in later.checks if each.outcome == "passed")
            return any(each.covers(self.check, later.gone) for each in passed)
        if later.verdict == "error":
            return False
        if self.test == INSTALL:
            return bool(later.suites) and later.code != "install-failed"
        tests = _passed(later, self.suite)
        own = [each for each in later.checks if each.suite == self.suite]
        if self.step and own and all((each.steps or 0) < self.step for each in own):
            return False
        if any(_is_inside(test, self.test) for test in tests):
            return True
        if not (_is_clean(later) and tests):
            return False
        if self.suite in SUITES:
            return self.test.startswith("(")
        # The test may have been renamed, so its whole file counts, or all that the board declares.
        has_files = (any(_is_inside(test, file) for test in tests) for file in self.test_files)
        return any(each.declared for each in own) or all(has_files)

    def _is_on_the_same_gpu(self, later: DeviceResult) -> bool:
        if self.gpu:
            return later.gpu and _capability(later) == self.capability
        # The built-in suites run their CPU half on every board. The user's tests choose.
        return not later.gpu or self.suite != "user"

    def __str__(self) -> str:
        return f"{self.suite} {self.test} on {self.host}".strip()


@dataclass
class Tried:
    """What is known of one environment."""

    lock: Lock
    machine: str
    asked: set[str] = field(default_factory=set)  # The requirements that gave this lock.
    last_run: int = 0  # Runs are counted from 1.
    last_clean_run: int = 0
    # By the kind of board: the name of each check that passed, under its digest.
    passed: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def recency(self) -> tuple[int, int]:
        return self.last_clean_run, self.last_run


@dataclass
class Evidence:
    runs: int = 0
    unreadable: list[str] = field(default_factory=list)  # Any of them may be a failure.
    failures: dict[str, list[Failure]] = field(default_factory=dict)  # By board, as are the next.
    incompatible: dict[str, str] = field(default_factory=dict)
    suites: dict[str, set[str]] = field(default_factory=dict)
    suites_with_gpu: dict[str, set[str]] = field(default_factory=dict)
    environments: dict[str, Tried] = field(default_factory=dict)
    last_clean_lock: Lock = ()
    turned_back: list[Failure] = field(default_factory=list)  # No validation clears these.
    watches: set[str] = field(default_factory=set)  # The ids of the roll-outs on record.

    @property
    def standing_failures(self) -> list[Failure]:
        return [failure for failures in self.failures.values() for failure in failures]

    @property
    def conclusions(self) -> object:
        """Two sets of results with equal conclusions validate the same environments."""
        in_order = sorted(self.environments.items(), key=lambda item: item[1].recency)
        tried = [(name, each.asked, each.passed) for name, each in in_order]
        boards = set(self.standing_failures), self.incompatible, self.suites, self.suites_with_gpu
        return boards, tried, self.last_clean_lock, self.unreadable, set(self.turned_back)

    def add(self, result: DeviceResult) -> None:
        self.runs += 1
        host = result.host
        for board in {host, *result.gone} & self.failures.keys():
            self.failures[board] = [f for f in self.failures[board] if not f.is_cleared_by(result)]
        if new := list(_failures(result)):
            self.failures[host] = list(dict.fromkeys([*self.failures.get(host, ()), *new]))
        if result.verdict == "incompatible":
            self.incompatible[host] = result.reason
        elif result.suites:
            self.incompatible.pop(host, None)
        if _is_clean(result):
            self.last_clean_lock = result.requirements or self.last_clean_lock
            passed = {name for name, suite in result.suites.items() if suite.passed}
            for boards in (self.suites, self.suites_with_gpu)[: 1 + result.gpu]:
                boards.setdefault(host, set()).update(passed)
        if result.environment:
            self._add_to_environment(result.environment, result)

    def add_rollout(self, result: RolloutResult) -> None:
        self.watches.add(result.watch.id)
        self.turned_back = self.turned_back_after(result)

    def turned_back_after(self, result: RolloutResult) -> list[Failure]:
        """An environment that a board has turned back must be healthy on that board."""
        environment, hosts = result.watch.environment, {result.host, *result.gone}
        others = [
            f for f in self.turned_back if f.environment != environment or f.host not in hosts
        ]
        if result.watch.state == "healthy":
            return others
        failure = Failure(result.host, result.whereabouts, False, None, "", ROLLOUT, environment)
        return [*others, failure] if result.watch.counts else self.turned_back

    def _add_to_environment(self, environment: str, result: DeviceResult) -> None:
        machine = result.facts.machine if result.facts else "aarch64"
        tried = self.environments.setdefault(environment, Tried(result.requirements, machine))
        tried.asked.add(result.asked)
        tried.last_run = self.runs
        if any(suite.failed for name, suite in result.suites.items() if name in SUITES):
            # A requirement may be the cause, so a pass with other requirements proves nothing here.
            tried.passed.clear()
            return
        passed = tried.passed.setdefault(result.kind, {})
        passed |= {each.digest: each.name for each in result.checks if each.outcome == "passed"}
        if _is_clean(result):
            tried.last_clean_run = self.runs
            passed[CLEAN_RUN] = ""


def _failures(result: DeviceResult) -> Iterator[Failure]:
    whereabouts = result.whereabouts or ((result.facts.hostname,) if result.facts else ())
    board = result.host, whereabouts, result.gpu, _capability(result)
    if result.verdict == "failed" and (not result.suites or result.code == "install-failed"):
        if result.environment:
            yield Failure(*board, "", INSTALL, result.environment)
        if not (result.asked or result.has_application):  # Then the fault can only be the build's.
            yield Failure(*board, "", INSTALL)
    for check in (each for each in result.checks if each.outcome == "failed"):
        yield Failure(*board, check.suite, check.failed_test, result.environment, check)
    for name, suite in result.suites.items():
        if name == PERF or (result.environment and name not in SUITES):
            continue
        failed = {test.test: test.message for test in suite.having("failed")}
        is_idle = not suite.having("passed", "failed") and (result.gpu or name != "cuda")
        if is_idle and result.code == "no-tests":
            failed["(no tests)"] = ""
        for test, message in failed.items():
            # When a process aborts, another file's clean exit says nothing about it.
            involved = _passed(result, name) if test.startswith("(") else [test]
            files = sorted(
                {each.partition("::")[0] if name == "user" else each for each in involved}
            )
            step = re.search(r"\bstep (\d+)", message) if name == "model" else None
            how = () if name in SUITES else tuple(files)
            yield Failure(*board, name, test, test_files=how, step=int(step[1]) if step else 0)


def _is_inside(test: str, place: str) -> bool:
    return test == place or test.startswith((f"{place}::", f"{place}/"))


def _is_clean(result: DeviceResult) -> bool:
    """Any other run may have been cut short in the middle of a suite that looks clean."""
    return result.verdict in ("passed", "partial")


def _passed(result: DeviceResult, suite: str) -> list[str]:
    tests = result.suites[suite].having("passed") if suite in result.suites else ()
    return [test.test for test in tests]


def _capability(result: DeviceResult) -> str | None:
    return result.facts.capability if result.facts else None
