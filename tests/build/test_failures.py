"""Each failure gives one message and its exit code, and leaves the store as it was."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from farm.build.failure import describe
from farm.engine.buildx import StageFailed
from farm.engine.log import run_log
from tests.audit import making
from tests.support.miniature import CATALOG, Gate, commit, git


@pytest.fixture
def workshop(workshop, built):
    """With a build in its store already, which must come through unharmed."""
    shutil.copytree(built.store / "builds", workshop.store / "builds")
    (workshop.checkout / "NOTES").write_text("A change, so that this is another build.")
    yield workshop
    assert workshop("builds", built.manifest["id"], "--json").json["id"] == built.manifest["id"]
    for artifact in built.manifest["artifacts"]:
        kept = workshop.store / Path(artifact["path"]).relative_to(built.store)
        assert kept.read_bytes() == Path(artifact["path"]).read_bytes()


def refusal(workshop, outcome, exit_code, code):
    assert (outcome.code, outcome.json["error"]["code"]) == (exit_code, code)
    assert outcome.err.count("\nfix: ") == 1
    assert "Traceback" not in outcome.err
    assert len(workshop.stored()) == 1
    return outcome.json["error"]


def overlay(workshop, text):
    (workshop.folder / "lab").mkdir(exist_ok=True)
    (workshop.folder / "lab/debian-13.yaml").write_text(text)
    return f"--catalog={CATALOG}", f"--catalog={workshop.folder / 'lab'}"


def test_a_stale_submodule_is_refused_by_name(workshop):
    submodule = workshop.checkout / "third_party/library"
    (submodule / "answer.c").write_text("int answer(void) { return 41; }\n")
    commit(submodule)
    error = refusal(workshop, workshop.build(), 2, "stale-submodule")
    assert "third_party/library is not at its pinned commit" in error["message"]
    assert not list(workshop.store.glob("logs/*"))


def test_an_absent_submodule_is_refused_by_name(workshop):
    git(workshop.checkout, "submodule", "deinit", "--all")
    error = refusal(workshop, workshop.build(), 2, "stale-submodule")
    assert "third_party/library is absent" in error["message"]


def test_a_missing_tag_does_not_fall_back_to_a_branch(workshop):
    git(workshop.checkout, "branch", "v2.6.0-rc")
    outcome = workshop.build(f"--source={workshop.checkout}#tag=v2.6.0-rc")
    assert refusal(workshop, outcome, 2, "missing-tag")["fix"] == "Did you mean v2.6.0?"


def test_an_absent_engine(workshop):
    outcome = workshop.build(env={"DOCKER_HOST": f"unix://{workshop.folder}/none.sock"})
    assert "scripts/engine" in refusal(workshop, outcome, 4, "no-engine")["fix"]


def test_an_unknown_target(workshop):
    error = refusal(workshop, workshop.build("--target=xaver"), 2, "unknown-target")
    assert "xavier" in error["fix"]


def test_an_unknown_builder(workshop):
    refusal(workshop, workshop.build("--builder=nobody"), 2, "unknown-builder")


def test_a_given_wheel_for_another_board_is_refused_before_the_engine_is_asked(farm):
    wheel = making.wheel(farm.folder, making.torch_files(code=["sm_87"]))
    options = ("--target=xavier", f"--torch-wheel={wheel}", "--json")
    outcome = farm("build", *options, env={"DOCKER_HOST": f"unix://{farm.folder}/none.sock"})
    assert (outcome.code, outcome.json["error"]["code"]) == (1, "audit-failed")
    assert "sm_72" in outcome.json["error"]["message"]


@pytest.mark.full
def test_a_build_that_fails_its_audit_is_set_aside(workshop):
    lab = workshop.folder / "lab"
    lab.mkdir()
    (lab / "debian-13.yaml").write_text("system: {glibc: '2.16'}")
    with (workshop.checkout / "src/torch.cpp").open("a") as source:
        source.write("#include <unistd.h>\nint needs_glibc_2_17() { return getpid(); }\n")
    outcome = workshop.build(f"--catalog={CATALOG}", f"--catalog={lab}")
    assert "GLIBC" in refusal(workshop, outcome, 1, "audit-failed")["message"].upper()
    assert len(list(workshop.store.glob("rejected/*/torch-*.whl"))) == 1


def test_a_qemu_without_the_boards_cpu_is_found_before_the_image_is_made(workshop):
    lab = workshop.folder / "lab"
    lab.mkdir()
    (lab / "boards.yaml").write_text("debian: {qemu_cpu: cortex-a999}")
    outcome = workshop.build(f"--catalog={CATALOG}", f"--catalog={lab}")
    assert "Replace QEMU" in refusal(workshop, outcome, 3, "build-failed")["fix"]
    assert "toolchain" not in outcome.err


def test_a_compile_error_is_shown_and_what_compiled_is_kept(workshop):
    source = workshop.checkout / "src/torch.cpp"
    sound = source.read_text()
    source.write_text(sound + "int broken = undeclared_name;\n")
    error = refusal(workshop, workshop.build("--jobs=2"), 3, "build-failed")
    line = sound.count("\n") + 1
    expected = rf"src/torch.cpp:{line}:\d+: error: .undeclared_name. was not"
    assert re.search(expected, error["message"])
    assert "undeclared_name" in Path(error["fix"].rpartition(" ")[2]).read_text()

    # Under a new name the mount is as empty as after `docker builder prune -af`.
    (workshop.cache / "compiler/debian-13/mount").unlink()
    source.write_text(sound)
    assert workshop.build().code == 0
    assert workshop.cache_results() == {"hits": 1, "misses": 1}


@pytest.mark.full
def test_a_missing_feature_stops_the_build_after_configuration(workshop):
    error = refusal(workshop, workshop.build("--set=LAPACK_LIBRARY=nothing"), 3, "build-failed")
    assert "USE_LAPACK" in error["message"]
    assert "Linking" not in workshop.last_log()


@pytest.mark.full
def test_a_feature_that_the_built_torch_denies_rejects_the_build(workshop):
    with (workshop.checkout / "torch/__init__.py").open("a") as module:
        module.write("backends.quantized = SimpleNamespace(supported_engines=['none'])\n")
    error = refusal(workshop, workshop.build("--set=USE_PYTORCH_QNNPACK=1"), 1, "feature-missing")
    assert "lacks USE_PYTORCH_QNNPACK" in error["message"]
    assert len(list(workshop.store.glob("rejected/*/torch-*.whl"))) == 1


@pytest.mark.full
def test_check_finds_a_feature_that_the_summary_turns_off(workshop):
    with (workshop.checkout / "CMakeLists.txt").open("a") as project:
        project.write('message(STATUS "  USE_XNNPACK : OFF")\n')
    error = refusal(workshop, workshop.build("--check", "--set=USE_XNNPACK=1"), 3, "build-failed")
    assert "turned USE_XNNPACK off" in error["message"]


@pytest.mark.full
def test_check_finds_a_source_that_tunes_for_the_builder_and_a_preset_cures_it(workshop):
    error = refusal(workshop, workshop.build("--check", "--set=TUNED=1"), 3, "build-failed")
    assert "answer.c.o would be compiled with -mcpu=native" in error["message"]
    catalogs = overlay(workshop, "packages: {torch: {cmake: {TUNING: ''}}}")
    assert workshop.build("--check", "--set=TUNED=1", *catalogs).code == 0

    over_the_preset = '--set=TUNING=-fno-such-"flag"]=]'
    failed = workshop.build("--check", "--set=TUNED=1", over_the_preset, *catalogs)
    assert '-fno-such-"flag"]=]' in refusal(workshop, failed, 3, "build-failed")["message"]


@pytest.mark.full
def test_an_edit_that_matches_nothing_fails_only_where_it_is_needed(workshop):
    def check(edits):
        return workshop.build(
            "--check", *overlay(workshop, f"packages: {{torch: {{edits: {edits}}}}}")
        )

    passed = check("{gone: {file: absent.c, sed: d}, fits: {file: NOTES, sed: d, needed: true}}")
    assert passed.code == 0
    assert "the edit gone matches nothing in absent.c" in passed.err
    failed = check("{stale: {file: NOTES, sed: /no such words/d, needed: true}}")
    assert (
        "the edit stale matches nothing" in refusal(workshop, failed, 3, "build-failed")["message"]
    )


def test_a_missing_base_image_fails_before_the_source_is_fetched_and_names_its_key(workshop):
    outcome = workshop.build(*overlay(workshop, "image: {base: {reference: no-such-image}}"))
    assert (
        "`image.base.reference`" in refusal(workshop, outcome, 4, "base-image-unavailable")["fix"]
    )
    assert "getting the source" not in outcome.err


def test_a_killed_build_says_so_and_the_next_run_goes_on(workshop):
    gate = Gate()
    run = workshop.start_build(*gate.switches)
    gate.wait_for(run)
    (docker,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    plugins = subprocess.check_output(["pgrep", "--parent", docker], text=True).split()
    for process in (*plugins, docker):
        os.kill(int(process), signal.SIGKILL)
    out, _ = run.communicate()
    assert (run.returncode, json.loads(out)["error"]["code"]) == (3, "build-killed")
    assert len(workshop.stored()) == 1

    resumed = workshop.build(*gate.switches).json
    assert workshop.cache_results() == {"hits": 2, "misses": 0}
    assert resumed["usage"]["runs"] == 2
    assert (resumed["last_run"]["cache_hits"], resumed["last_run"]["cache_misses"]) == (2, 0)
    assert "0 compiled, 2 from the cache, in the last run" in workshop("builds", resumed["id"]).out


@pytest.mark.full
@pytest.mark.parametrize(
    ("sent", "exit_code"),
    [(signal.SIGKILL, -9), (signal.SIGINT, 130)],
)
def test_work_survives_the_end_of_farm_itself(workshop, sent, exit_code):
    gate = Gate()
    run = workshop.start_build(*gate.switches, start_new_session=True)
    gate.wait_for(run)
    os.killpg(run.pid, sent)
    run.communicate()
    assert (run.returncode, len(workshop.stored())) == (exit_code, 1)

    if sent == signal.SIGINT:  # Ctrl-C saves the cache, so it survives a prune as well.
        (workshop.cache / "compiler/debian-13/mount").unlink()
    assert workshop.build(*gate.switches).code == 0
    assert workshop.cache_results() == {"hits": 2, "misses": 0}
    assert not list(workshop.store.glob("partial/*"))
    assert workshop.logs()[0].count("Building CXX object") == 1


@pytest.mark.full
@pytest.mark.parametrize(
    ("removed", "added", "reason"),
    [
        ("#pragma twice", "#pragma never", "does not apply"),
        ("#pragma once", "#pragma once", "changes nothing"),
    ],
)
def test_a_useless_patch_fails_the_build(workshop, removed, added, reason):
    lab = workshop.folder / "lab"
    lab.mkdir()
    (lab / "debian-13.yaml").write_text("packages: {torch: {patches: [mine.patch]}}")
    name = "third_party/library/answer.h"
    (lab / "mine.patch").write_text(
        f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{removed}\n+{added}\n"
    )
    outcome = workshop.build(f"--catalog={CATALOG}", f"--catalog={lab}")
    assert f"mine.patch {reason}" in refusal(workshop, outcome, 3, "build-failed")["message"]


@pytest.mark.full
def test_without_x86_tools_cross_fails_and_auto_falls_back(workshop):
    catalogs = overlay(workshop, "image: {host_base: {reference: no-such-image}}")
    refusal(workshop, workshop.build(*catalogs, "--mode=cross"), 4, "base-image-unavailable")

    fallen_back = workshop.build(*catalogs)
    assert "Falling back to --mode emulated" in fallen_back.err
    assert fallen_back.json["plan"]["mode"] == "emulated"


def test_the_builders_lack_of_a_gpu_is_not_blamed(tmp_path):
    with run_log(tmp_path / "log", display=None) as log:
        log.line("cuda/__init__.py:129: UserWarning: CUDA initialization: Found no NVIDIA driver")
        log.line("nms.cpp:5:10: fatal error: torch/types.h: No such file or directory")
        error = describe(StageFailed(killed=False), log)
    assert error.message.endswith("torch/types.h: No such file or directory")
