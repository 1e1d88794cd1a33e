import re
from functools import cache
from pathlib import Path

import pytest
import yaml

from farm.explain import explain
from farm.explain.signature import knowledge

HERE = Path(__file__).parent
FAILURES = yaml.safe_load((HERE / "failures.yaml").read_bytes())
CASES = [
    pytest.param(code, log, id=f"{code}-{number}")
    for code, logs in FAILURES.items()
    for number, log in enumerate(logs)
]
HEALTHY = (HERE / "healthy.log").read_text()
SIGNATURES = knowledge().signatures


def each_line(template):
    return lambda log: "".join(template.format(line) for line in log.splitlines())


PASTED = {
    "crlf": each_line("{}\r\n"),
    "cr": each_line("{}\r"),
    "quoted": each_line("> > {}\n"),
    "indented": each_line("    {}  \n"),
    "coloured": each_line("\x1b[01;31m\x1b[K{}\x1b[m\x1b[K\n"),
    "colours without escapes": each_line("[91m{}[0m\n"),
    "colours spelled out": each_line("^[[01m^[[K{}^[[m^[[K\n"),
    "buildkit": each_line("#14 3021.7 {}\n"),
    "actions": each_line("2026-03-02T10:15:42.1234567Z #9 0.412 {}\n"),
    "gh": each_line("build (orin)\tRun make\t2026-03-02T10:15:42.1234567Z {}\n"),
    "jenkins": each_line("[2026-03-02T10:15:42.123Z] {}\n"),
    "compose": each_line("detector-1  | {}\n"),
    "ros": each_line("[policy_node-2] {}\n"),
    "journal": each_line("Mar  2 10:15:42 orin python3[812]: {}\n"),
    "ros in the journal": each_line("Mar 02 10:15:42 orin run[812]: [policy_node-2] {}\n"),
    "pytest": each_line("E   {}\n"),
    "web page": lambda log: "\ufeff" + log.replace(" ", "\N{NO-BREAK SPACE}"),
}


@cache
def findings(log):
    found = explain(log)
    return found.first_error, [(each.code, each.cause, each.line) for each in found.diagnoses]


@pytest.mark.parametrize(("code", "log"), CASES)
def test_names_the_cause_and_quotes_the_line_that_shows_it(code, log):
    likeliest = explain(log).diagnoses[0]
    assert likeliest.code == code
    assert likeliest.line.startswith(log.splitlines()[likeliest.line_number - 1].strip("> "))


@pytest.mark.parametrize("how", PASTED)
def test_a_pasted_log_reads_as_the_clean_one(how):
    for logs in FAILURES.values():
        for log in logs:
            assert findings(PASTED[how](log)) == findings(log)


@pytest.mark.parametrize("paste", [str, *PASTED.values()], ids=["clean", *PASTED])
def test_a_healthy_log_has_no_cause_and_no_error(paste):
    explanation = explain(paste(HEALTHY))
    assert (explanation.diagnoses, explanation.first_error) == ((), None)


def test_every_signature_has_a_log():
    given = [each for logs in FAILURES.values() for log in logs for each in explain(log).diagnoses]
    for signature in SIGNATURES:
        cause = ".+".join(map(re.escape, re.split(r"\{\w+\}", signature.cause)))
        assert any(
            each.code == signature.code and re.fullmatch(cause, each.cause) for each in given
        ), signature


def test_every_pattern_captures_what_its_texts_name():
    for signature in SIGNATURES:
        names = set(re.findall(r"\{(\w*)\}", signature.cause + signature.fix))
        if signature.about == "other":
            names -= {"runtime", "remedy"}
        for name in names | set(re.findall(r"\{(\w*)\}", signature.other_fix)) - {"remedy"}:
            assert all(f"(?P<{name}>" in pattern for pattern in signature.match), signature.code


def test_the_manual_lists_every_code():
    manual = (HERE.parents[1] / "docs/explain.md").read_text()
    assert [each.code for each in SIGNATURES if f"`{each.code}`" not in manual] == []


def test_an_nvcc_too_old_for_the_board_is_not_blamed_on_the_architecture_list():
    log = "nvcc fatal   : Value 'sm_87' is not defined for option 'gpu-architecture'"
    likeliest = explain(log).diagnoses[0]
    assert "sm_87, which this nvcc does not know" in likeliest.cause
    assert "nvcc --version" in likeliest.fix
