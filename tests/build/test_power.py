"""Power modes, with stand-ins for NVIDIA's two programs behind a real sshd."""

import pytest

from farm.build.power import fastest
from farm.catalog import Catalog
from farm.devices.ssh import connect
from farm.errors import LabError
from tests.support.sshd import Sshd

SUDO = """#!/bin/sh
shift
echo "$*" >>"$HOME/calls"
case "$*" in
    'nvpmodel -q') printf 'NVPM WARN: no fan mode\\nNV Power Mode: MODE_15W_2CORE\\n0\\n' ;;
    'nvpmodel -p --verbose')
        echo 'NVPM VERB: POWER_MODEL: ID=0 NAME=MODE_15W_2CORE'
        echo 'NVPM VERB: POWER_MODEL: ID=8 NAME=MODE_20W_6CORE' ;;
    'nvpmodel -m 8')
        [ -e "$HOME/stubborn" ] || exit 0
        echo 'NVPM WARN: Reboot required for changing to this power mode: 8'
        exit 234 ;;
esac
"""
XAVIER_NX = Catalog.load().power_modes("xavier-nx")


@pytest.fixture
def board(tmp_path):
    with Sshd(tmp_path / "sshd") as board:
        (board.bin / "sudo").write_text(SUDO)
        (board.bin / "sudo").chmod(0o755)
        yield board


def changes(board):
    calls = (board.home / "calls").read_text().splitlines()
    return [call.partition(" /tmp/")[0] for call in calls[2:]]


def test_the_fastest_mode_is_set_and_undone_even_if_the_build_fails(board):
    with pytest.raises(KeyError), connect(board.device()) as shell, fastest(shell, XAVIER_NX):
        assert changes(board) == ["nvpmodel -m 8", "jetson_clocks --store", "jetson_clocks"]
        raise KeyError
    assert changes(board)[3:] == ["jetson_clocks --restore", "nvpmodel -m 0"]


def test_a_board_is_never_rebooted(board):
    (board.home / "stubborn").touch()
    refused = pytest.raises(LabError, match="would have to reboot")
    with refused, connect(board.device()) as shell, fastest(shell, XAVIER_NX):
        pass
    assert changes(board) == ["nvpmodel -m 8"]
