"""What a run says of each of the user's tests and models, and whose old failures it may clear."""

import re
from collections.abc import Iterator, Mapping, Sequence

from farm.devices.renaming import gone_hosts
from farm.environment.checks import checks_of, is_gone
from farm.model.board import Device
from farm.model.evidence import Failure
from farm.model.result import CaseResult, Check, SuiteResult
from farm.model.spec import Spec


def judged_checks(
    spec: Spec, device: Device, suites: Mapping[str, SuiteResult], was_cut_short: bool
) -> Iterator[Check]:
    """The checks of the suites that ran, each with its outcome."""
    patterns = {"user": _test_patterns(spec), "model": _model_patterns(spec)}
    are_declared = {
        "user": [path in (device.tests or ()) for path in spec.tests],
        "model": [model in (device.models or ()) for model in spec.models],
    }
    for name in (name for name in patterns if name in suites):
        checks = (check for check in checks_of(spec) if check.suite == name)
        shares = _shared_out(suites[name].tests, patterns[name])
        pairs = list(zip(shares, are_declared[name], strict=True))
        for check, (own, is_declared) in zip(checks, pairs, strict=True):
            outcome, failed = own.outcome, [test.test for test in own.having("failed")]
            if not failed and was_cut_short:
                outcome = "error"
            elif not suites[name].having("passed", "failed", "error"):
                outcome, failed = "failed", ["(no tests)"]
            elif outcome == "skipped" and name == "user":
                # One of several folders may hold only data, or tests for another kind of board.
                beside = (other for other, too in pairs if too or not is_declared)
                outcome = "passed" if any(other.passed for other in beside) else outcome
            found = {"outcome": outcome, "failed_test": next(iter(failed), "")}
            yield check.model_copy(update={**found, "declared": is_declared})


def _test_patterns(spec: Spec) -> list[str]:
    """With several paths, the name of each test starts with that of its path."""
    return [rf"^{re.escape(path.name)}(/|::|$)" for path in spec.tests]


def _model_patterns(spec: Spec) -> list[str]:
    """These follow the ids in farm/onboard/suites/model/entry.py, as pytest escapes them."""
    names = [model.path.name.encode("unicode_escape").decode() for model in spec.models]
    numbers = (names[: index + 1].count(name) for index, name in enumerate(names))
    ids = (name + f"#{n}" * (n > 1) for name, n in zip(names, numbers, strict=True))
    return [rf"[\[-]{re.escape(each)}[\]-]" for each in ids]


def _shared_out(tests: Sequence[CaseResult], patterns: Sequence[str]) -> list[SuiteResult]:
    """A test belongs to its longest match. One with no match, such as a crash, belongs to all."""

    def owner(test: CaseResult) -> str | None:
        return max((each for each in patterns if re.search(each, test.test)), key=len, default=None)

    owned = [(test, owner(test)) for test in tests]
    return [
        SuiteResult(tests=tuple(test for test, its in owned if its in (None, pattern)))
        for pattern in patterns
    ]


def gone(failures: Sequence[Failure], spec: Spec, device: Device, hostname: str) -> tuple[str, ...]:
    """The boards and checks of these failures that have since been renamed or removed."""
    checks = {each.check.name for each in failures if each.check and is_gone(each.check, spec)}
    return tuple(sorted(gone_hosts(failures, device, hostname) | checks))
