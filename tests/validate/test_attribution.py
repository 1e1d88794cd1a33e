"""Which of the user's folders and models each test of a run belongs to."""

import pytest

from farm.model.board import Device, Model
from farm.model.result import CaseResult, Check, SuiteResult
from farm.model.spec import Spec
from farm.validate.attribution import judged_checks


def outcomes(spec, suite, tests, declared=(), was_cut_short=False):
    results = SuiteResult(tests=[CaseResult(test=t, outcome=o) for t, o in tests.items()])
    device = Device(name="a", address="a", tests=declared)
    return [each.outcome for each in judged_checks(spec, device, {suite: results}, was_cut_short)]


@pytest.mark.parametrize(
    ("tests", "declared", "expected"),
    [
        ({"a/t.py::t": "failed", "ab/t.py::t": "passed"}, 2, ["failed", "passed"]),
        ({"a/t.py::t": "passed", "(exit)": "failed"}, 2, ["failed", "failed"]),
        ({"a/t.py::t": "error", "ab/t.py::t": "passed"}, 2, ["error", "passed"]),
        ({"a/t.py::t": "skipped", "ab/t.py::t": "passed"}, 2, ["passed", "passed"]),
        ({"a/t.py::t": "skipped", "ab/t.py::t": "passed"}, 1, ["skipped", "passed"]),
        ({"a/t.py::t": "skipped"}, 2, ["failed", "failed"]),
    ],
)
def test_folders(tmp_path, tests, declared, expected):
    folders = (tmp_path / "a", tmp_path / "ab")
    for folder in folders:
        folder.mkdir()
    spec = Spec(tests=folders)
    assert outcomes(spec, "user", tests, folders[:declared]) == expected
    assert "passed" not in outcomes(spec, "user", tests, folders, was_cut_short=True)


def test_models_with_like_names(tmp_path):
    names = ("é.pt", "x-é.pt", "other/é.pt")
    (tmp_path / "other").mkdir()
    for name in names:
        (tmp_path / name).touch()
    spec = Spec(models=tuple(Model(tmp_path / name, None) for name in names))
    tests = {r"test_model[\xe9.pt-cpu]": "passed", r"test_model[x-\xe9.pt-fp16-cuda]": "failed"}
    tests[r"test_model[\xe9.pt#2-cpu]"] = "error"
    assert outcomes(spec, "model", tests) == ["passed", "failed", "error"]


@pytest.mark.parametrize(
    ("passed", "failed", "covers"),
    [("a", "a/t.py", True), (".", "a", True), ("a", "ab", False), (".", "../a", False)],
)
def test_a_folder_covers_only_what_is_inside_it(passed, failed, covers):
    later, earlier = (Check(suite="user", name=name, digest=name) for name in (passed, failed))
    assert later.covers(earlier, ()) == covers
