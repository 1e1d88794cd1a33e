"""From results to a verdict, and from verdicts to an exit code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from farm.errors import ArtifactError, FarmError, InputError, LabError, worst
from farm.explain import likeliest
from farm.model.result import PERF, CaseResult, Cause, DeviceResult, Outcome, SuiteResult, Verdict
from farm.onboard.blame import LAB_FAULTS


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    code: str | None = None
    fix: str | None = None
    bad_input: bool = False


def of_error(error: FarmError, verdict: Verdict | None = None) -> Judgement:
    verdict = verdict or ("failed" if isinstance(error, ArtifactError) else "error")
    return Judgement(verdict, error.message, error.code, error.fix, isinstance(error, InputError))


def of_suites(suites: Mapping[str, SuiteResult], gpu: bool, cut: FarmError | None) -> Judgement:
    """`suites` has every suite that was asked for. `cut` is what ended the run early."""
    suites = {name: suite for name, suite in suites.items() if name != PERF} or suites
    if failures := _having(suites, "failed"):
        return _of_tests("failed", failures)
    if cut:
        return of_error(cut)
    if errors := _having(suites, "error"):
        return _of_tests("error", errors)
    for name, suite in suites.items():
        if not suite.passed and (gpu or name != "cuda"):
            why = f": {suite.tests[0].message}" if suite.tests else "."
            return Judgement("failed", f"The {name} suite ran no test{why}", "no-tests")
    passed, skipped = len(_having(suites, "passed")), len(_having(suites, "skipped"))
    tally = f"{_count(passed)} passed" + (f", {skipped} skipped." if skipped else ".")
    if gpu:
        return Judgement("passed", tally)
    left_out = "the cuda suite and other GPU tests" if "cuda" in suites else "GPU tests"
    return Judgement("partial", f"{tally} It is `gpu: false`, so {left_out} did not run.", "no-gpu")


def diagnoses(suites: Mapping[str, SuiteResult], output: str) -> tuple[Cause, ...]:
    texts = [f"{test.message}\n{test.detail}" for _, test in _having(suites, "failed", "error")]
    if not (log := "\n".join([output, *texts]).strip()):
        return ()
    found = likeliest(log)
    return tuple(Cause(code=each.code, cause=each.cause, fix=each.fix) for each in found)


def exit_code(results: Iterable[DeviceResult]) -> int:
    return worst(map(_exit_code, results))


def _exit_code(result: DeviceResult) -> int:
    if result.verdict in ("passed", "partial"):
        return 0
    if result.verdict in ("failed", "incompatible"):
        return ArtifactError.exit_code
    return (InputError if result.bad_input else LabError).exit_code


def _having(suites: Mapping[str, SuiteResult], *outcomes: Outcome) -> list[tuple[str, CaseResult]]:
    return [(name, test) for name, suite in suites.items() for test in suite.having(*outcomes)]


def _of_tests(verdict: Verdict, tests: list[tuple[str, CaseResult]]) -> Judgement:
    suite, first = tests[0]
    what = "failed" if verdict == "failed" else "could not run"
    lead = f"{_count(len(tests))} {what}{', first' if len(tests) > 1 else ':'}"
    reason = f"{lead} {suite} {first.test}: {first.message}"
    return Judgement(verdict, reason, first.code or verdict, LAB_FAULTS.get(first.code or ""))


def _count(tests: int) -> str:
    return f"{tests} test{'' if tests == 1 else 's'}"
