"""`farm build --dry-run`, which needs no engine."""

from pathlib import Path

import pytest

from farm.build.planning import choose_mode
from farm.errors import InputError

KEYS = (
    "id target jetpack l4t cuda torch python cuda_archs mode base_image dockerfile compiler jobs "
    "env apt_packages pip_packages patches command"
)


def plan(farm, *options):
    outcome = farm("build", "--dry-run", "--json", *options, env={"DOCKER_HOST": "unix:///nowhere"})
    assert outcome.code == 0
    return outcome.json


def test_a_plan_has_the_promised_keys(farm):
    shown = plan(farm, "--target=XAVIER", "--jetpack=4.6.3", "--torch=1.10.2", "--python=3.8")
    assert set(KEYS.split()) <= set(shown)
    assert (shown["l4t"], shown["cuda"], shown["cuda_archs"]) == ("32.7.3", "10.2", ["7.2"])
    assert Path(shown["dockerfile"]).is_file()
    assert f"--build-arg=BASE_IMAGE={shown['base_image']}" in shown["command"]


def test_a_plan_shows_presets_and_edits_and_a_switch_wins_over_a_preset(farm):
    assert plan(farm, "--target=xavier")["cmake"]["DNNL_BLAS_VENDOR"] == "OPENBLAS"
    options = ("--target=xavier", "--set=DNNL_BLAS_VENDOR=NONE")
    shown = plan(farm, *options)
    assert shown["cmake"] == {"DNNL_ARCH_OPT_FLAGS": "", "DNNL_BLAS_VENDOR": "NONE"}
    file = "third_party/XNNPACK/CMakeLists.txt"
    assert {"package": "torch", "name": "xnnpack-test-kernels", "file": file} in shown["edits"]
    text = farm("build", "--dry-run", *options).out
    assert "DNNL_ARCH_OPT_FLAGS= DNNL_BLAS_VENDOR=NONE" in text
    assert f"torch: xnnpack-test-kernels, {file}" in text


def test_the_id_follows_the_binary_and_nothing_else(farm):
    usual = plan(farm, "--target=orin-nx", "--jetpack=5.1.2")["id"]
    assert plan(farm, "--target=agx-orin", "--jetpack=5.1.2", "--jobs=1")["id"] == usual
    assert plan(farm, "--target=xavier", "--jetpack=5.1.2")["id"] != usual
    assert plan(farm, "--target=orin-nx", "--jetpack=5.1.2", "--set=USE_KINETO=0")["id"] != usual


@pytest.mark.parametrize(
    ("architecture", "mode"), [("amd64", "cross"), ("arm64", "native"), ("ppc64le", "emulated")]
)
def test_auto_follows_the_builder(architecture, mode):
    assert choose_mode("auto", architecture) == mode


def test_a_mode_that_the_builder_cannot_do_is_refused():
    with pytest.raises(InputError, match="native is not possible on an amd64 builder"):
        choose_mode("native", "amd64")


def test_a_bad_flag_is_one_json_error(farm):
    outcome = farm("build", "--target=debian", "--jobs=0", "--json")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "usage")
