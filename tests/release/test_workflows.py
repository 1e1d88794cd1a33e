import re
import shutil

import pytest
import yaml

from farm.catalog import Catalog
from tests.release.making import ORIN, stored
from tests.release.runner import LOCK, NIGHTLY, Runner
from tests.release.tools import ROOT, actionlint, run

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))
ACTIONS = sorted((ROOT / ".github/actions").glob("*/action.yml"))
CACHE = "redis://:$(secret)@cache.invalid"
# Only `farm matrix` is real. The other commands are written down, and one share fails.
STAND_IN = """
farm() {
    if [ "$1" = matrix ]; then command farm "$@"; return; fi
    echo "$* cache=${FARM_REMOTE_CACHE:-}" >>commands
    [[ $* != *"--shard 2/3" ]]
}
"""
WITHOUT_SHARES = [("matrix", 0), ("build", 0), ("validate", 0), ("publish", 0)]


def test_actionlint(tmp_path):
    """In a copy with local paths, where it can also check what each caller passes."""
    assert len(WORKFLOWS) == 4
    shutil.copytree(ROOT / ".github/actions", tmp_path / ".github/actions")
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / ".github/workflows").mkdir()
    examples = {f"example-{path.name}": path for path in (ROOT / "examples/workflows").iterdir()}
    for name, path in ({path.name: path for path in WORKFLOWS} | examples).items():
        text = path.read_text().replace("uses: $/", "uses: ./")
        (folder / name).write_text(re.sub(r"OWNER/farm/(\S+)@COMMIT", r"./\1", text))
    run(actionlint(), cwd=tmp_path)


@pytest.mark.parametrize(("example", "called"), [("nightly", NIGHTLY), ("pull-request", LOCK)])
def test_the_examples_grant_and_pass_what_the_called_workflow_needs(example, called):
    """GitHub refuses to start a workflow that asks for more than its caller has."""
    text = (ROOT / f"examples/workflows/{example}.yml").read_text()
    (caller,) = yaml.safe_load(text)["jobs"].values()
    asked = [each.get("permissions", {}) for each in (called, *called["jobs"].values())]
    # Sorted, so that `write` replaces `read`.
    assert caller["permissions"] == dict(sorted(pair for each in asked for pair in each.items()))
    assert caller["secrets"].keys() == called[True]["workflow_call"]["secrets"].keys()


def test_no_value_is_pasted_into_a_shell_line():
    for path in WORKFLOWS:
        jobs = yaml.safe_load(path.read_text())["jobs"].values()
        assert not [s for job in jobs for s in job["steps"] if "${{" in s.get("run", "")]
        assert all("timeout-minutes" in job for job in jobs)
    steps = [step for path in ACTIONS for step in yaml.safe_load(path.read_text())["runs"]["steps"]]
    assert steps and not [step for step in steps if "${{" in step["run"]]


def test_the_labs_runners_never_see_a_pull_request(tmp_path):
    # YAML reads `on` as True.
    assert set(NIGHTLY[True]) == {"schedule", "workflow_dispatch", "workflow_call"}
    for event in ("pull_request", "pull_request_target", "merge_group", "workflow_run"):
        assert Runner(tmp_path, {"FARM_STORE": "store"}, {}, event=event, called=True).run() == []
    for name in ("tests", "lock"):
        text = (ROOT / f".github/workflows/{name}.yml").read_text()
        assert "self-hosted" not in text and "FARM_SIGNING_KEY" not in text


def test_only_pushes_receive_the_signing_key():
    steps = [step for job in NIGHTLY["jobs"].values() for step in job["steps"]]
    signing = [step for step in steps if "secrets.FARM_SIGNING_KEY" in str(step)]
    assert len(signing) == str(NIGHTLY).count("secrets.FARM_SIGNING_KEY") == 3
    assert all(re.findall(r"farm (\w+)", step["run"]) == ["push"] for step in signing)


def test_a_fork_with_no_lab_skips_its_schedule(tmp_path):
    assert Runner(tmp_path, {}, {}).run() == []


def test_the_weekly_check_has_every_jetpack_and_every_boards_default():
    (job,) = yaml.safe_load((ROOT / ".github/workflows/weekly.yml").read_text())["jobs"].values()
    catalog, rows = Catalog.load(), job["strategy"]["matrix"]["include"]
    checked = {(row["target"], catalog.target(*row.values()).platform) for row in rows}
    offers = [offer for offer in catalog.targets() if offer.jetpacks]
    assert {platform for _, platform in checked} == {offer.platform for offer in offers}
    assert checked >= {(offer.target, offer.platform) for offer in offers if offer.default}
    assert "self-hosted" not in job["runs-on"]


def test_jobs_are_independent_and_plain():
    jobs = NIGHTLY["jobs"]
    assert not any(jobs[name]["strategy"]["fail-fast"] for name in ("compile", "build", "validate"))
    assert all("!cancelled()" in jobs[name]["if"] for name in ("build", "validate", "publish"))
    assert "matrix.host" in jobs["validate"]["concurrency"]["group"]
    for name, job in jobs.items():
        assert "vars.FARM_" in job["runs-on"]
        (command,) = (step["run"] for step in job["steps"] if "run" in step and "if" not in step)
        assert command.startswith("farm build " if name == "compile" else f"farm {name} ")


def night(farm, shards, cache="", board="{target: debian}"):
    (farm.folder / "inventory.yaml").write_text(f"devices: {{rover: {board}}}")
    (farm.folder / "stand-in").write_text(STAND_IN)
    env = farm.env | {"BASH_ENV": str(farm.folder / "stand-in"), "FARM_REMOTE_CACHE": ""}
    variables = {"FARM_STORE": str(farm.store), "FARM_SHARDS": shards}
    runner = Runner(farm.folder, variables, env, {"FARM_REMOTE_CACHE": cache})
    runner.run()
    return runner.ran


def test_the_build_follows_its_shares_even_if_one_fails(farm):
    matrix, *rest = WITHOUT_SHARES
    assert night(farm, "3", CACHE) == [matrix, *(("compile", code) for code in (0, 1, 0)), *rest]
    *shares, build, validate, publish = (farm.folder / "commands").read_text().splitlines()
    assert build.endswith(f" cache={CACHE}")
    assert shares == [build.replace(" cache=", f" --shard {n}/3 cache=") for n in (1, 2, 3)]
    assert CACHE not in validate + publish


@pytest.mark.parametrize("shards", ["", "1"])
def test_a_night_without_shares_needs_no_cache(farm, shards):
    assert night(farm, shards) == WITHOUT_SHARES


def test_an_empty_compile_matrix_skips_only_its_own_job(farm):
    stored(farm, "abcdef", verdict=None, **ORIN)
    assert night(farm, "3", CACHE, "{target: orin, build: abcdef}") == WITHOUT_SHARES


def test_shares_without_a_remote_cache_stop_the_night(farm, capfd):
    assert night(farm, "2") == [("matrix", 1)]
    (message,) = capfd.readouterr().out.splitlines()
    assert message.startswith("::error::") and "Set the secret FARM_REMOTE_CACHE" in message
