"""One testsuite for each board and suite, with the board's facts as its properties."""

import io

from junitparser import Error, Failure, JUnitXml, Properties, Property, Skipped, TestCase, TestSuite

from farm.model.result import CaseResult, DeviceResult, Outcome, Validation, Verdict

_ELEMENTS = {"failed": Failure, "error": Error, "skipped": Skipped}
_OUTCOMES: dict[Verdict, Outcome] = {
    "passed": "passed",
    "partial": "skipped",
    "failed": "failed",
    "incompatible": "failed",
    "unreachable": "error",
    "error": "error",
}


def junit(validation: Validation) -> str:
    document = JUnitXml("farm validate")
    for device in validation.devices:
        suites = {name: suite.tests for name, suite in device.suites.items() if suite.tests}
        # A board that never got to its tests must show in CI too, but no failure counts twice.
        outcome = _OUTCOMES[device.verdict]
        if not any(test.outcome == outcome for tests in suites.values() for test in tests):
            suites["board"] = (_verdict_as_test(device, outcome),)
        for name, tests in suites.items():
            suite = TestSuite(f"{device.host}.{name}")
            suite.hostname = device.host
            suite.timestamp = f"{validation.started:%Y-%m-%dT%H:%M:%S}"
            for key, value in _properties(device).items():
                suite.add_property(key, value)
            suite.add_testcases([_case(f"{device.host}.{name}", test) for test in tests])
            for output in device.outputs if name == "user" else ():
                suite.add_property(f"output {output.name}", str(output.path or output.left_out))
            document.add_testsuite(suite)
    document.update_statistics()  # type: ignore[no-untyped-call]
    document.write(text := io.BytesIO())
    return text.getvalue().decode()


def _verdict_as_test(device: DeviceResult, outcome: Outcome) -> CaseResult:
    detail = "\n".join(filter(None, (device.fix, device.detail)))
    return CaseResult(
        test="verdict", outcome=outcome, code=device.code, message=device.reason, detail=detail
    )


def _case(owner: str, test: CaseResult) -> TestCase:
    case = TestCase(test.test, owner, test.seconds)
    if element := _ELEMENTS.get(test.outcome):
        result = element(test.message, test.code)
        result.text = test.detail
        case.result = [result]
    elif test.detail:
        case.system_out = test.detail
    if test.properties:
        case.append(properties := Properties())  # type: ignore[no-untyped-call]
        for key, value in test.properties.items():
            properties.add_property(Property(key, str(value)))
    return case


def _properties(device: DeviceResult) -> dict[str, str]:
    facts = device.facts.model_dump(exclude_none=True) if device.facts else {}
    known = device.model_dump(include={"verdict", "build", "environment", "python"}) | facts
    return {
        name: " ".join(value) if isinstance(value, dict | tuple) else str(value)
        for name, value in {**known, **device.files}.items()
        if value not in (None, ())
    }
