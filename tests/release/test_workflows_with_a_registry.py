"""The first job and the pull-request check, against a real registry. None needs a board."""

import pytest

from tests.release.making import ORIN, stored
from tests.release.runner import LOCK
from tests.release.team import team_with_a_registry
from tests.support.registry import make_keys

NAMED = {"target": "orin", "jetpack": "5.1.2", "build": "abcdef123456"}
OTHER = {"target": "orin", "jetpack": "6.2"}


@pytest.fixture
def team(farm):
    with team_with_a_registry(farm) as team:
        team.declare(named=NAMED, other=OTHER)
        yield team


@pytest.fixture
def pushed(farm, team):
    stored(farm, NAMED["build"], tag="py3-none-linux_aarch64", **ORIN)
    assert team.member("push", "--key", team.key).code == 0


def check(team):
    ((_, code),) = team.runner(event="pull_request").run(LOCK)
    return code


def test_a_missing_key_stops_the_first_job(team, capfd):
    del team.secrets["FARM_SIGNING_KEY"]
    assert team.runner().run() == [("matrix", 1)]
    assert "Set the secret FARM_SIGNING_KEY" in capfd.readouterr().out


def test_a_key_that_is_not_trusted_stops_the_first_job(team, tmp_path, capfd):
    key = team.secrets["FARM_SIGNING_KEY"] = make_keys(tmp_path / "other")[0].read_text()
    assert team.runner().run() == [("matrix", 2)]
    said = "".join(capfd.readouterr())
    assert "does not trust" in said and key.splitlines()[1] not in said


@pytest.mark.full
def test_the_check_locks_with_the_build_that_a_board_declares(team, pushed, capfd):
    assert check(team) == 0
    said = capfd.readouterr().out
    assert "six" in said and "sympy" in said  # What each board's torch needs.
    assert "::warning::" not in said


@pytest.mark.full
def test_the_check_fails_if_requirements_cannot_be_met(team, pushed, tmp_path, capfd):
    (tmp_path / "needs.txt").write_text("torch>=2")
    team.declare(named=NAMED | {"requirements": "needs.txt"})
    assert check(team) == 2
    assert "torch>=2" in capfd.readouterr().err


@pytest.mark.full
def test_the_check_fails_if_the_registry_lacks_a_declared_build(team, capfd):
    assert check(team) == 2
    assert f"has no build {NAMED['build']}" in capfd.readouterr().err


@pytest.mark.full
def test_a_fork_has_no_login_and_checks_only_the_other_boards(team, pushed, capfd):
    team.secrets.clear()
    assert check(team) == 0
    said = capfd.readouterr().out
    assert "::warning::Not checked: named." in said and "cannot read 127.0.0.1" in said
    assert "sympy" in said


def test_without_a_registry_the_check_says_which_boards_it_leaves_out(team, tmp_path, capfd):
    (tmp_path / "inventory.yaml").write_text(f"devices: {{named: {NAMED}}}")
    assert check(team) == 0
    said = capfd.readouterr().out
    assert "::warning::Not checked: named." in said and "has no registry" in said
