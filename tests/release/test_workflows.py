import yaml

from farm.catalog import Catalog
from tests.release.runner import NIGHTLY
from tests.release.tools import ROOT, actionlint, run

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))


def test_actionlint():
    assert len(WORKFLOWS) == 3
    run(actionlint(), *WORKFLOWS, cwd=ROOT)


def test_no_value_is_pasted_into_a_shell_line():
    for path in WORKFLOWS:
        jobs = yaml.safe_load(path.read_text())["jobs"].values()
        assert not [s for job in jobs for s in job["steps"] if "${{" in s.get("run", "")]
        assert all("timeout-minutes" in job for job in jobs)


def test_the_labs_runners_never_see_a_pull_request():
    assert set(NIGHTLY[True]) == {"schedule", "workflow_dispatch"}  # YAML reads `on` as True.
    assert "self-hosted" not in (ROOT / ".github/workflows/tests.yml").read_text()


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
    assert not any(jobs[name]["strategy"]["fail-fast"] for name in ("build", "validate"))
    assert all("!cancelled()" in jobs[name]["if"] for name in ("validate", "publish"))
    assert "matrix.host" in jobs["validate"]["concurrency"]["group"]
    for name, job in jobs.items():
        assert "vars.FARM_" in job["runs-on"]
        (command,) = (step["run"] for step in job["steps"] if "run" in step)
        assert command.startswith(f"farm {name} ")
