"""Which build goes to a board, the verdict that its results earn, and what the store keeps."""

import json
import os
import zipfile
from datetime import datetime, timezone

import pytest

from farm.catalog import Catalog
from farm.errors import InputError, LabError
from farm.model.result import DeviceResult, Validation
from farm.store import Store, results
from farm.validate import Job, Subjects, exit_code
from farm.validate.subjects import newest_fit
from farm.validate.verdict import of_suites
from tests.validate.samples import manifest_of, store_build, suite_of, tiny_wheel

LOST = LabError("link-lost", "Lost.", "Run again.")
GOOD, BAD, SKIPPED = suite_of("passed"), suite_of("passed", "failed"), suite_of("skipped")


@pytest.mark.parametrize(
    ("suites", "gpu", "cut", "verdict"),
    [
        ({"cuda": GOOD, "nan": suite_of("passed", "skipped")}, True, None, "passed"),
        ({"cuda": SKIPPED, "nan": GOOD}, False, None, "partial"),
        ({"nan": GOOD}, False, None, "partial"),
        ({"cuda": SKIPPED, "nan": GOOD}, True, None, "failed"),
        ({"nan": SKIPPED}, False, None, "failed"),
        ({"link": suite_of(), "nan": GOOD}, True, None, "failed"),
        ({"link": suite_of("error"), "nan": GOOD}, True, None, "error"),
        ({"link": suite_of("error"), "nan": BAD}, True, None, "failed"),
        ({"link": GOOD, "nan": suite_of()}, True, LOST, "error"),
        ({"link": BAD, "nan": suite_of()}, True, LOST, "failed"),
    ],
)
def test_verdicts(suites, gpu, cut, verdict):
    assert of_suites(suites, gpu, cut).verdict == verdict


@pytest.mark.parametrize(
    ("verdicts", "code"),
    [
        ("passed partial", 0),
        ("passed error", 4),
        ("unreachable failed", 1),
        ("error incompatible", 1),
        ("passed error:no-build", 2),
        ("unreachable error:no-build", 4),
    ],
)
def test_exit_codes(verdicts, code):
    parts = (each.partition(":") for each in verdicts.split())
    assert (
        exit_code(DeviceResult(host="b", verdict=v, reason="", code=c) for v, _, c in parts) == code
    )


def test_the_newest_build_that_fits_is_chosen(tmp_path):
    catalog, wheel = Catalog.load(), tiny_wheel(tmp_path, tag="cp38-cp38-linux_aarch64")
    orin = {"platform": "jetpack-5.1", "cuda_archs": ("8.7",), "python": "3.8"}
    builds = [
        manifest_of("jetpack-6", wheel, **{**orin, "platform": "jetpack-6.0"}),
        manifest_of("xavier", wheel, **{**orin, "cuda_archs": ("7.2",)}),
        manifest_of("python-3.11", wheel, **{**orin, "python": "3.11"}),
        manifest_of("both-gpus", wheel, **{**orin, "cuda_archs": ("7.2", "8.7")}),
        manifest_of("older", wheel, **orin),
    ]

    def chosen(python=None, machine="aarch64", among=builds):
        found = newest_fit(among, catalog.target("orin-nx", "5.1.2", python), machine, python)
        return found and found.id

    assert chosen() == "both-gpus"
    assert chosen("3.11") == chosen(among=builds[:3]) == "python-3.11"
    assert chosen("3.10") is chosen(machine="x86_64") is None


def test_a_stored_file_that_has_changed_is_refused(tmp_path):
    store = Store(tmp_path)
    store_build(store, "abc").wheels[0].path.write_bytes(b"other")
    with pytest.raises(InputError, match="not the file that was built"):
        Subjects(store, "abc")


def test_the_users_tests_pack_alike_each_time_and_without_hidden_files(tmp_path):
    (tests := tmp_path / "tests").mkdir()
    (tests / ".env").write_text("secret")
    packed = []
    for name in ("a.zip", "b.zip"):
        (tests / "test_mine.py").write_text("def test(): assert True")
        os.utime(tests / "test_mine.py", (len(packed) * 1e9,) * 2)
        Job(tests=(tests,)).pack(tmp_path / name)
        packed.append((tmp_path / name).read_bytes())
    names = zipfile.ZipFile(tmp_path / "a.zip").namelist()
    assert packed[0] == packed[1]
    assert [name for name in names if name.startswith("user")] == ["user/tests/test_mine.py"]


ALL_GOOD = ("a", "passed", {"cuda": GOOD, "link": GOOD, "nan": GOOD})
LINK_FAILS = ("a", "failed", {"cuda": GOOD, "link": BAD, "nan": GOOD})


@pytest.mark.parametrize(
    ("runs", "standing"),
    [
        ([], "unvalidated"),
        ([ALL_GOOD], "passed"),
        ([("a", "partial", {"cuda": SKIPPED, "link": GOOD, "nan": GOOD})], "partial"),
        ([("a", "passed", {"nan": GOOD})], "unvalidated"),
        ([("a", "error", ALL_GOOD[2])], "unvalidated"),
        ([ALL_GOOD, ("a", "error", {}), ("b", "incompatible", {})], "passed"),
        ([ALL_GOOD, ("b", "failed", {})], "failed"),
        ([ALL_GOOD, ("b", "failed", {"link": GOOD, "nan": SKIPPED})], "failed"),
        ([LINK_FAILS, ("a", "passed", {"nan": GOOD})], "failed"),
        ([LINK_FAILS, ALL_GOOD], "passed"),
    ],
)
def test_a_builds_standing(tmp_path, runs, standing):
    store = Store(tmp_path)
    build = store_build(store, "abc")
    files = {wheel.path.name: wheel.sha256 for wheel in build.wheels}
    for host, verdict, suites in runs:
        code = of_suites(suites, verdict != "partial", None).code
        result = DeviceResult(
            host=host,
            verdict=verdict,
            reason="",
            code=code,
            suites=suites,
            build="abc",
            files=files,
        )
        validation = Validation(started=datetime.now(timezone.utc), devices=(result,))
        (path,) = results.save(store, validation)
        assert json.loads(path.read_text())["schema"] == 1
    assert results.standing(store, build) == standing
