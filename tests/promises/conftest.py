import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The quick tests take only the latest release, which had to keep the promises of the earlier ones.
RELEASES = [pytest.param("4c350c6", marks=pytest.mark.full), "13e7671"]


@pytest.fixture(scope="session", params=RELEASES)
def released(request, tmp_path_factory):
    """A release's whole tree, from git's history. A shallow clone must be deepened first."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "archive", request.param], cwd=ROOT)
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    return folder
