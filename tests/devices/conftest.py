import pytest

from tests.support.sshd import Sshd


@pytest.fixture
def dot_ssh(tmp_path, monkeypatch):
    """An empty ~/.ssh, and no agent."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh"


@pytest.fixture
def sshd(tmp_path, dot_ssh):
    with Sshd(tmp_path / "board") as server:
        yield server
