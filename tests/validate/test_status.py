"""The rule of what is validated, and the order and soundness of the results that it is given."""

import json
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farm.model.evidence import Evidence
from farm.model.result import SUITES, CaseResult, DeviceResult, SuiteResult, Validation
from farm.model.validation_status import for_publishing
from farm.store import Store, results
from farm.validate.verdict import of_suites
from tests.validate.samples import facts_of, store_build


def run(host="a", gpu=True, facts=None, **suites):
    """`link={"t": "failed"}` is a suite with that one test."""
    made = {
        name: SuiteResult(tests=[CaseResult(test=t, outcome=o) for t, o in tests.items()])
        for name, tests in suites.items()
    }
    judged = of_suites(made, gpu, None)
    return DeviceResult(
        host=host,
        gpu=gpu,
        facts=facts,
        suites=made,
        verdict=judged.verdict,
        code=judged.code,
        reason="",
    )


def status_of(runs, unreadable=()):
    evidence = Evidence(unreadable=list(unreadable))
    for each in runs:
        evidence.add(each)
    return for_publishing(evidence)


GOOD, BAD, SKIPPED = ({"t": outcome} for outcome in ("passed", "failed", "skipped"))
WHOLE = run(cuda=GOOD, link=GOOD, nan=GOOD)
NOT_INSTALLED = DeviceResult(host="a", verdict="failed", reason="")
ABORTED = run(user={"a.py::t": "passed", "(exit)": "failed"})
XAVIER, ORIN = facts_of(capability="7.2"), facts_of(capability="8.7")


@pytest.mark.parametrize(
    ("runs", "state"),
    [
        ([], "unvalidated"),
        ([WHOLE], "passed"),
        ([run(nan=GOOD)], "unvalidated"),
        ([run(gpu=False, cuda=SKIPPED, link=GOOD, nan=GOOD)], "partial"),
        ([run(gpu=False, link=GOOD, nan=GOOD), run(cuda=GOOD)], "partial"),
        ([run(cuda=GOOD), run(link=GOOD, nan=GOOD)], "passed"),
        ([run(cuda=GOOD), run("b", link=GOOD, nan=GOOD)], "partial"),
        ([run(cuda=GOOD, link=GOOD, nan={"t": "passed", "u": "error"})], "unvalidated"),
        ([WHOLE, DeviceResult(host="b", verdict="incompatible", reason="")], "passed"),
        ([WHOLE, NOT_INSTALLED], "failed"),
        ([NOT_INSTALLED, WHOLE], "passed"),
        ([WHOLE, run("b", link=GOOD, nan=SKIPPED)], "failed"),
        ([run(nan=SKIPPED), WHOLE], "passed"),
        ([run(link=BAD), WHOLE], "passed"),
        ([WHOLE, run(link=BAD), run("b", link=GOOD)], "failed"),
        ([WHOLE, run(link=BAD), run(link={"t": "skipped", "u": "passed"})], "failed"),
        ([WHOLE, run(user=BAD), run(gpu=False, user=GOOD)], "failed"),
        ([WHOLE, run(gpu=False, user=BAD), run(user=GOOD)], "failed"),
        ([run(gpu=False, nan=BAD), WHOLE], "passed"),
        ([WHOLE, run(facts=XAVIER, nan=BAD), run(facts=ORIN, nan=GOOD)], "failed"),
        ([WHOLE, run(user={"a.py::t": "failed"}), run(user={"b.py::t": "passed"})], "failed"),
        ([WHOLE, run(user={"a.py": "failed"}), run(user={"b.py::t": "passed"})], "failed"),
        ([WHOLE, run(user={"a.py": "failed"}), run(user={"a.py::t": "passed"})], "passed"),
        ([WHOLE, ABORTED, run(user={"b.py::t": "passed"})], "failed"),
        ([WHOLE, ABORTED, run(user={"a.py::t": "passed"})], "passed"),
    ],
)
def test_examples(runs, state):
    assert status_of(runs).state == state


def runs_with(*outcomes):
    tests = st.dictionaries(st.sampled_from("tu"), st.sampled_from(outcomes), min_size=1)
    suites = st.dictionaries(st.sampled_from([*SUITES, "user"]), tests, min_size=1)
    return st.builds(
        lambda host, gpu, suites: run(host, gpu, **suites),
        st.sampled_from("ab"),
        st.booleans(),
        suites,
    )


RUNS = runs_with("passed", "passed", "failed", "skipped", "error")
PASSES = st.lists(runs_with("passed"), max_size=6)
HISTORIES = st.lists(RUNS, max_size=6)


def having(result, outcome):
    return {(name, t.test) for name, suite in result.suites.items() for t in suite.having(outcome)}


# Any other failure would keep the status failed, whatever became of this one.
@given(PASSES, st.sampled_from([*SUITES, "user"]), st.booleans(), PASSES)
def test_a_failure_stands_until_that_test_passes_on_that_board_and_device(
    before, suite, gpu, after
):
    failed, test = run(gpu=gpu, **{suite: BAD}), (suite, "t")

    def could_answer(later):
        same_device = later.gpu == failed.gpu or (later.gpu and test[0] != "user")
        return later.host == failed.host and same_device and test in having(later, "passed")

    others = [later for later in after if not could_answer(later)]
    assert status_of([*before, failed, *others]).state == "failed"


@given(HISTORIES, runs_with("passed", "error").filter(lambda r: r.verdict == "error"), HISTORIES)
def test_the_labs_faults_change_nothing(before, error, after):
    assert status_of([*before, error, *after]) == status_of([*before, *after])


@given(HISTORIES)
def test_passing_everything_again_clears_every_failure(history):
    everything = {name: {"t": "passed", "u": "passed"} for name in (*SUITES, "user")}
    again = [run(host, gpu, **everything) for host in "ab" for gpu in (True, False)]
    assert status_of([*history, *again]).state == "passed"
    assert status_of([*history, *again], ["one is empty"]).state == "failed"


@pytest.fixture
def stored(tmp_path):
    store = Store(tmp_path)
    build = store_build(store, "abc")
    about = {"build": "abc", "files": {each.path.name: each.sha256 for each in build.wheels}}

    def save(result, days_ahead=0):
        started = datetime.now(timezone.utc) + timedelta(days=days_ahead)
        validation = Validation(started=started, devices=[result.model_copy(update=about)])
        return results.save(store, validation)[0]

    return save, lambda: for_publishing(results.evidence(store, build))


def test_a_result_dated_tomorrow_does_not_hide_todays_failure(stored):
    save, assess = stored
    save(WHOLE, days_ahead=1)
    save(run(link=BAD))
    assert assess()[:2] == ("failed", "it failed validation (link t on a)")
    save(WHOLE, days_ahead=-400)  # A Jetson without a battery.
    assert assess().state == "passed"


@pytest.mark.parametrize(
    ("text", "words"), [("", "cannot be read"), (json.dumps({"schema": 2}), "a later farm")]
)
def test_a_result_that_cannot_be_read_blocks_by_name(stored, text, words):
    save, assess = stored
    spoilt = save(WHOLE)
    save(WHOLE).with_name("._copied-by-macos.json").write_bytes(b"\0")
    assert assess().state == "passed"
    spoilt.write_text(text)
    assert assess().state == "failed"
    assert spoilt.name in assess().reason and words in assess().reason
