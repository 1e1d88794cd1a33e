"""A torch that a release really built serves today's packages, and today's other commands."""

import pytest

from tests.build.conftest import Workshop
from tests.release.tools import run
from tests.support.projects import make_project


@pytest.mark.full
def test_a_package_is_built_against_it_with_no_torch_compiled(released, tmp_path):
    workshop = Workshop(tmp_path)
    then = {"PYTHONPATH": str(released)}
    then["FARM_CATALOG"] = str(released / "tests/build/miniature/catalog")
    old = workshop.build(env=then).json
    assert not old.get("torch_build")

    ops = make_project(tmp_path / "ops", "ops", compiled=True, before="import torch")
    new = workshop("build", "--torch-from", old["id"], "--with", ops, "--json").json
    assert (new["torch_build"], new["artifacts"][0]["sha256"]) == (
        old["id"],
        old["artifacts"][0]["sha256"],
    )
    assert "compiling ops" in workshop.last_log()
    assert "compiling torch" not in workshop.last_log()

    tag = workshop("image", "--build", old["id"], "--unvalidated", "--json").json["tag"]
    try:
        script = "from importlib.metadata import version; print(version('torch'))"
        assert run("docker", "run", "--rm", tag, "python", "-c", script) == "2.6.0+debian13"
    finally:
        run("docker", "rmi", tag)
