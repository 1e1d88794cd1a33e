import random

import pytest

from farm.compare.speed import judge
from farm.model.board import Model
from farm.model.result import DeviceResult, Timing
from farm.model.spec import Spec
from farm.store import Store, timings
from farm.validate import Job
from farm.validate.verdict import of_suites
from tests.release.making import stored
from tests.validate.samples import suite_of
from tests.validate.test_status import status_of


def timing(seed, slower=1, board=1, power_mode="MAXN", jitter=0.02):
    """Each round has some jitter, and one in four meets other work on the board."""
    chance = random.Random(seed)

    def rounds(ms):
        return [
            ms * board * chance.gauss(1, jitter) * chance.choice([1, 1, 1, 1.8]) for _ in range(10)
        ]

    times = sorted(rounds(5 * slower))
    facts = {"rounds_ms": times, "reference_ms": rounds(1), "power_mode": power_mode}
    return Timing(name="<matmul>", device="cuda", median_ms=times[4], p99_ms=times[-1], **facts)


def test_noise_is_quiet_and_a_slowdown_is_found():
    quiet = [judge("b", timing(seed), timing(-seed)).regression for seed in range(1, 21)]
    found = [judge("b", timing(seed), timing(-seed, 1.3)).regression for seed in range(1, 21)]
    assert (quiet.count(True), found.count(True) >= 18) == (0, True)


@pytest.mark.parametrize(
    ("new", "note"),
    [
        (timing(2, 2, power_mode="15W"), "the power modes differ: MAXN, then 15W"),
        (timing(2, board=2), "the board itself was"),
        (timing(2, 2).model_copy(update={"model_digest": "1"}), "the model or its inputs"),
        (timing(2, 2).model_copy(update={"in_image": True}), "only one was timed in an image"),
        (timing(3, 1.5, jitter=0.4), ""),
    ],
)
def test_what_is_not_the_builds_doing_is_no_regression(new, note):
    speed = judge("b", timing(1), new)
    assert (speed.ratio > 1.3, speed.regression, speed.note.startswith(note)) == (True, False, True)


def test_the_command_and_its_page(farm):
    stored(farm, "old", env={"USE_KINETO": "1"})
    stored(farm, "slow", env={"USE_KINETO": "0"})
    stored(farm, "wrong", verdict="failed")
    for build, each in (("old", timing(1)), ("slow", timing(2, 1.5))):
        result = DeviceResult(
            host="board", verdict="passed", reason="", build=build, timings=[each]
        )
        timings.save(Store(farm.store), result)

    outcome = farm("compare", "old", "slow", "--json", "--html=page.html")
    assert outcome.json["differences"] == [{"name": "USE_KINETO", "old": "1", "new": "0"}]
    (speed,) = outcome.json["timings"]
    assert (outcome.code, speed["regression"], round(speed["ratio"], 1)) == (1, True, 1.5)
    page = (farm.folder / "page.html").read_text()
    assert ("<svg" in page, "&lt;matmul&gt;" in page, "<matmul>" in page) == (True, True, False)
    assert [farm("compare", *pair).code for pair in (("slow", "old"), ("old", "wrong"))] == [0, 1]
    stored(farm, "untried", verdict=None)
    untried = farm("compare", "old", "untried")
    assert (untried.code, "No board has run untried" in untried.out) == (2, True)
    assert "No board has run both" in farm("compare", "untried", "old").out
    stored(farm, "cut", verdict="error")
    assert farm("compare", "old", "cut").code == 4
    assert farm("compare", "old", "old", "--json").json["timings"] == []


def test_a_retrained_model_is_another(tmp_path):
    def digest(weights, name="policy.pt-fp16"):
        (path := tmp_path / "policy.pt").write_text(weights)
        timed = timing(1).model_copy(update={"name": name})
        return Job(spec=Spec(models=(Model(path, "1x28"),))).described(timed).model_digest

    assert digest("a") == digest("a") != digest("b")
    assert digest("a", "matmul") is None


def test_speed_has_no_part_in_a_verdict_or_a_status():
    suites = dict.fromkeys(("cuda", "link", "nan"), suite_of("passed")) | {
        "perf": suite_of("failed")
    }
    verdict = of_suites(suites, True, None).verdict
    result = DeviceResult(host="b", verdict=verdict, reason="", suites=suites)
    assert (verdict, status_of([result]).state) == ("passed", "passed")
