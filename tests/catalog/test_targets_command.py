import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "targets.md"


def words(text):
    return [line.split() for line in text.splitlines()]


def test_the_manual_shows_what_the_command_prints(farm):
    (shown,) = re.findall(r"\$ farm targets\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    printed = farm("targets").out
    assert words(printed)[: len(words(shown))] == words(shown)
    assert "Nothing here has run on a Jetson" in printed


def test_one_board(farm):
    printed = farm("targets", "Orin-Nano").out
    assert "orin-nano on JetPack 5.1.1 to 5.1.7" in printed
    assert "Defaults: --jetpack 6.2.3 --torch 2.10.0 --python 3.10" in printed
    assert "possible on paper only" in printed


def test_json_with_a_folder_from_the_environment(farm, tmp_path):
    (tmp_path / "jetpack-7.0.yaml").write_text("evidence: rehearsed")
    offer = farm("targets", "thor", "--json", env={"FARM_CATALOG": "."}).json["targets"][0]
    assert offer["platform"] == "jetpack-7.0"
    assert {each["evidence"] for each in offer["combinations"]} == {"rehearsed"}


def test_an_unknown_board(farm):
    outcome = farm("targets", "orrin", "--json")
    assert (outcome.code, outcome.json["error"]["fix"]) == (2, "Did you mean orin?")
