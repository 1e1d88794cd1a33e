import json
import subprocess
import zipfile

import pytest

from farm.environment import model_versions
from farm.environment.model_versions import require_loadable
from farm.errors import InputError
from tests.onboard.board import recent_torch

NVIDIA = "2.5.0a0+872d972e41.nv24.08"
SAVE = """
import torch
model, x = torch.nn.Linear(4, 2), torch.ones(1, 4)
torch.export.save(torch.export.export(model, (x,)), "exported.pt2")
torch.jit.save(torch.jit.script(model), "plain.pt", {"version": "99"})
torch.jit.save(torch.jit.trace(torch.nn.GELU(), x), "gelu.pt")
"""


def flat(schema, **keys):
    """The members that matter, as torch 2.1 to 2.7 write them."""
    return {"serialized_exported_program.json": json.dumps(keys), "version": schema}


def in_a_folder(**keys):
    """As from torch 2.8."""
    return {"m/models/model.json": json.dumps(keys), "m/.data/version": "6\n"}


def scripted(member, number):
    return {"m/constants.pkl": "", f"m/{member}": f"{number}\n"}


@pytest.fixture
def archive(tmp_path):
    def archive(members):
        with zipfile.ZipFile(tmp_path / "model", "w") as file:
            for name, text in members.items():
                file.writestr(name, text)
        return tmp_path / "model"

    return archive


def refusal(model, torch):
    try:
        require_loadable(model, torch, "orin")
    except InputError as error:
        assert error.code == "model-too-new"
        assert f"torch {torch} that orin gets" in error.message
        assert "`farm shell --host orin -- python - < export.py`" in error.fix
        return error.message
    return ""


@pytest.mark.parametrize(
    ("members", "saver", "too_old", "new_enough"),
    [
        (flat("1"), "2.1 or later", "2.0.1", "2.1.0a0+41361538.nv23.06"),
        (flat("2"), "2.2 or later", "2.1.2", "2.2.0"),
        (flat("5.1"), "2.3 or later", "2.2.2", "2.3.0"),
        (flat("5.3"), "2.4 or later", "2.3.1", "2.4.0"),
        (flat("7.3", torch_version="2.5.1"), "2.5.1", "2.4.1+jp6.0.sm87", NVIDIA),
        (flat("7.1", torch_version=NVIDIA), NVIDIA, "2.4.1", "2.5.0"),
        (flat("8.7", torch_version="2.7.1+cu126"), "2.7.1+cu126", NVIDIA, "2.10.0"),
        (in_a_folder(torch_version="2.10.0"), "2.10.0", "2.9.1", "2.10.0"),
        (in_a_folder(meta={"torch_version": "9.9"}, torch_version="2.8.0"), "2.8.0", "2.7", "2.8"),
        (scripted(".data/version", 7), "1.11 or later", "1.10.2", "1.11.0"),
        (scripted(".data/version", 10), "1.12 or later", "1.11.0", "1.12.0a0+2c916ef.nv22.3"),
    ],
)
def test_only_a_model_from_a_newer_release_is_refused(archive, members, saver, too_old, new_enough):
    model = archive(members)
    assert f"saved by torch {saver}," in refusal(model, too_old)
    assert not refusal(model, new_enough)


def test_a_large_graph_is_not_read(archive, monkeypatch):
    monkeypatch.setattr(model_versions, "MAX_GRAPH_BYTES", 10)
    assert "2.8 or later" in refusal(archive(in_a_folder(torch_version="2.13.0")), "2.7.1")
    assert "2.7 or later" in refusal(archive(flat("8.7", torch_version="2.7.1")), "2.6.0")


@pytest.mark.parametrize(
    "members",
    [{}, scripted("version", 3), scripted("version", "x"), flat(b"\xff"), {"app/version": "12"}],
)
def test_an_archive_that_does_not_tell_is_let_through(archive, members):
    assert not refusal(archive(members), "1.7.0")


def test_what_cannot_be_read_is_let_through(archive, tmp_path):
    model = archive(in_a_folder(torch_version="2.13.0"))
    whole = model.read_bytes()
    assert refusal(model, "2.1.0")
    assert not refusal(model, "unknown")
    for damaged in (b"", whole[:-30], whole.replace(b"2.13.0", b"2.14.0")):
        model.write_bytes(damaged)
        assert not refusal(model, "2.1.0")
    assert not refusal(tmp_path, "2.1.0")
    assert not refusal(tmp_path / "absent", "2.1.0")


@pytest.mark.full
def test_the_files_of_a_real_torch(tmp_path):
    subprocess.run([recent_torch(), "-W", "ignore", "-c", SAVE], cwd=tmp_path, check=True)
    assert "saved by torch 2.13.0" in refusal(tmp_path / "exported.pt2", "2.12.1")
    assert not refusal(tmp_path / "exported.pt2", "2.13.0")
    assert "1.12 or later" in refusal(tmp_path / "gelu.pt", "1.10.2")
    assert not refusal(tmp_path / "gelu.pt", "1.12.1")
    assert not refusal(tmp_path / "plain.pt", "1.7.0")
