"""Whole builds of the miniature project, through the real engine."""

import base64
import csv
import hashlib
import io
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from backports import tarfile
from elftools.elf.elffile import ELFFile

from farm.files import sha256
from tests.support.miniature import git
from tests.support.sbom import sbom_of


def artifact(manifest, name):
    return next(Path(each["path"]) for each in manifest["artifacts"] if each["name"] == name)


def library(manifest):
    with zipfile.ZipFile(artifact(manifest, "torch")) as wheel:
        return wheel.read("torch/lib/libtorch.so")


def test_the_manifest_says_what_was_built_and_how(built):
    manifest = built.manifest
    assert manifest["schema"] == 1
    assert manifest["plan"]["mode"] == "cross"
    assert manifest["sources"][0]["pin"] == git(built.checkout, "rev-parse", "HEAD")
    assert manifest["base_image_digest"].startswith("sha256:")
    assert manifest["toolchain"]["compiler"].startswith("g++-14")
    assert manifest["usage"]["cpu_seconds"] >= manifest["usage"]["emulated_cpu_seconds"] > 0
    assert manifest["toolchain"]["ccache"] == "4.11.2"
    assert manifest["features"] == {"USE_CUDA": False}  # All that the miniature tells.
    assert manifest["usage"]["peak_memory_bytes"] > 10**7
    assert (manifest["usage"]["cache_hits"], manifest["usage"]["cache_misses"]) == (0, 2)
    assert "2 compiled, 0 from the cache" in built("builds", manifest["id"]).out
    assert [(each["kind"], each["name"], each["version"]) for each in manifest["artifacts"]] == [
        ("wheel", "torch", "2.6.0+debian13"),
        ("libtorch", "libtorch", "2.6.0+debian13"),
    ]
    assert all(sha256(Path(each["path"])) == each["sha256"] for each in manifest["artifacts"])
    assert built.cache_results() == {"hits": 0, "misses": 2}
    assert "imported torch 2.6.0+debian13" in built.last_log()


def test_the_sbom_has_the_submodule_at_its_commit(built):
    listed = sbom_of(built, "--build", built.manifest["id"])
    assert listed.named("library")["version"] == git(built.folder / "library", "rev-parse", "HEAD")
    assert listed.incomplete == set()


def test_the_wheel_is_for_arm64_and_its_record_is_true(built):
    wheel = artifact(built.manifest, "torch")
    assert wheel.name == "torch-2.6.0+debian13-cp313-cp313-linux_aarch64.whl"
    with zipfile.ZipFile(wheel) as archive:
        record = archive.read("torch-2.6.0+debian13.dist-info/RECORD").decode()
        rows = list(csv.reader(record.splitlines()))
        assert sorted(row[0] for row in rows) == sorted(archive.namelist())
        for name, recorded, _ in rows[:-1]:
            digest = base64.urlsafe_b64encode(hashlib.sha256(archive.read(name)).digest())
            assert recorded == "sha256=" + digest.decode().rstrip("=")
    assert ELFFile(io.BytesIO(library(built.manifest))).get_machine_arch() == "AArch64"


def test_libtorch_names_no_build_path(built, tmp_path):
    with tarfile.open(artifact(built.manifest, "libtorch")) as archive:
        archive.extractall(tmp_path, filter="data")
    root = tmp_path / "libtorch"
    config = (root / "share/cmake/Torch/TorchConfig.cmake").read_text()
    assert "/build/src" not in config
    assert '"c10;torch"' in config
    assert "-D_GLIBCXX_USE_CXX11_ABI=1" in config
    assert (root / "include/answer.h").exists()
    with (root / "lib/libtorch.so").open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_RUNPATH")
        assert [tag.runpath for tag in tags] == ["$ORIGIN"]


def test_a_stored_build_returns_without_an_engine(built):
    again = built.build("--jobs=1", "--mode=emulated", env={"DOCKER_HOST": "unix:///nowhere"})
    assert again.json == built.manifest


def test_a_tag_with_the_same_content_is_the_same_build(built):
    tagged = built.build(f"--source={built.checkout}#tag=v2.6.0")
    assert tagged.json == built.manifest


def test_a_store_can_move(built, tmp_path):
    moved = shutil.copytree(built.store, tmp_path / "a moved store")
    shown = built("builds", built.manifest["id"][:4], "--store", moved, "--json").json
    assert artifact(shown, "torch").is_relative_to(moved)
    on_disk = json.loads(next(moved.glob("builds/*/manifest.json")).read_text())
    assert on_disk["artifacts"][0]["path"] == artifact(shown, "torch").name


@pytest.mark.full
def test_emulated_mode_gives_the_same_library(built, workshop):
    outcome = workshop.build("--mode=emulated", f"--source={workshop.checkout}#tag=v2.6.0")
    assert outcome.json["plan"]["mode"] == "emulated"
    assert workshop.cache_results() == {"hits": 0, "misses": 2}
    assert library(outcome.json) == library(built.manifest)


def test_two_runs_of_one_build_compile_it_once_and_keep_its_whole_log(workshop):
    lines = 200_000  # 3.6 MB, where BuildKit keeps 2 MiB.
    proxy = {"HTTPS_PROXY": "http://user:hunter2@127.0.0.1:9"}
    runs = [workshop.start_build(f"--set=CHATTER={lines}", env=proxy) for _ in range(2)]
    (first, first_said), (second, second_said) = (run.communicate() for run in runs)
    assert json.loads(first) == json.loads(second)
    assert "waiting for another run" in first_said + second_said
    assert len(list(workshop.store.glob("logs/*"))) == 1
    assert workshop.last_log().count("a line of chatter\n") == lines
    assert subprocess.run(["grep", "-r", "hunter2", workshop.store, workshop.cache]).returncode == 1


@pytest.mark.full
def test_rebuild_compiles_again_from_the_cache(workshop):
    first = workshop.build().json
    second = workshop.build("--rebuild").json
    assert (second["id"], second["created"] > first["created"]) == (first["id"], True)
    assert workshop.cache_results() == {"hits": 2, "misses": 0}
    assert workshop.stored() == [first["id"]]
