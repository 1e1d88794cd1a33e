import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASES = ["4c350c6", "13e7671"]


@pytest.fixture(scope="session", params=RELEASES)
def released(request, tmp_path_factory):
    """A release's whole tree, from git's history. A shallow clone must be deepened first."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "archive", request.param], cwd=ROOT)
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    return folder
