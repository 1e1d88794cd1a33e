"""Which build goes to a board, the verdict that its results earn, and what the store keeps."""

import os
import zipfile

import pytest

from farm.catalog import Catalog, Request
from farm.errors import InputError, LabError
from farm.model.result import DeviceResult
from farm.model.spec import Spec
from farm.selection.fitting import Need, fitting
from farm.store import Store
from farm.validate import Job, exit_code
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
    found = (DeviceResult(host="b", verdict=v, reason="", bad_input=bool(c)) for v, _, c in parts)
    assert exit_code(found) == code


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
        found = fitting(among, Need(catalog.target("orin-nx", "5.1.2", python), machine, python))
        return found[0].id if found else None

    assert chosen() == "both-gpus"
    assert chosen("3.11") == chosen(among=builds[:3]) == "python-3.11"
    assert chosen("3.10") is chosen(machine="x86_64") is None


def test_the_choice_of_a_build_and_the_switches_go_by_the_audits_rule(tmp_path):
    catalog, wheel = Catalog.load(), tiny_wheel(tmp_path)
    first_name = manifest_of("sm101", wheel, platform="jetpack-7.0", cuda_archs=("10.1",))
    assert fitting([first_name], Need(catalog.target("thor", "7.0"))) == [first_name]

    def resolve(jetpack):
        switches = {"TORCH_CUDA_ARCH_LIST": "8.0;11.0"}
        return catalog.resolve(Request(target="orin", jetpack=jetpack, switches=switches))

    assert resolve("7.2").target.cuda == "13.2"
    with pytest.raises(InputError, match="leaves out the GPU"):
        resolve("6.2")


def test_a_stored_file_that_has_changed_is_refused(farm):
    store_build(Store(farm.store), "abc").wheels[0].path.write_bytes(b"other")
    outcome = farm("validate", "--host=local", "--build=abc")
    assert (outcome.code, "not the file that was built" in outcome.err) == (2, True)


def test_the_users_tests_pack_alike_each_time_and_without_hidden_files(tmp_path):
    (tests := tmp_path / "tests").mkdir()
    (tests / ".env").write_text("secret")
    packed = []
    for name in ("a.zip", "b.zip"):
        (tests / "test_mine.py").write_text("def test(): assert True")
        os.utime(tests / "test_mine.py", (len(packed) * 1e9,) * 2)
        Job(spec=Spec(tests=(tests,))).pack(tmp_path / name)
        packed.append((tmp_path / name).read_bytes())
    names = zipfile.ZipFile(tmp_path / "a.zip").namelist()
    assert packed[0] == packed[1]
    assert [name for name in names if name.startswith("user")] == ["user/tests/test_mine.py"]
