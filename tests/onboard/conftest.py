import pytest

from tests.onboard.board import Board, recent_torch


@pytest.fixture
def board(tmp_path):
    return Board(recent_torch(), tmp_path)
