"""Images of a small build, through the real engine and a real registry."""

import json
import shutil

import pytest

from farm.clean import elsewhere, in_store
from farm.store import Store
from tests.audit.making import library, wheel
from tests.release.making import stored
from tests.release.tools import run
from tests.support.command import Farm
from tests.support.registry import board_with_docker, bytes_in, registry
from tests.support.sbom import Sbom
from tests.support.sshd import free_port

CHECK = """
import platform, socket, idna, torch
def test_where_it_runs():
    assert (platform.machine(), torch.BUILD) == ("aarch64", "small")
    assert torch.__file__.startswith("/opt/venv/")
    assert "eth0" not in dict(socket.if_nameindex()).values()
"""


def inside(image, script):
    return run("docker", "run", "--rm", "--network=none", image, "sh", "-ec", script)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("images"))
    stored(
        farm,
        "small",
        tag="py3-none-linux_aarch64",
        python="3.13",
        torch="2.6.0",
        version="2.6.0",
        libtorch=False,
    )
    (farm.folder / "requirements.txt").write_text("idna==3.10\n")
    (farm.folder / "test_it.py").write_text(CHECK)
    yield farm
    ours = ["docker", "images", "--quiet", "--filter=label=farm.build=small"]
    if made := set(run(*ours).split()):
        run("docker", "rmi", "--force", *made)


def image(farm, *options):
    return farm(
        "image", "--build=small", "-r", "requirements.txt", "--unvalidated", "--json", *options
    )


def validate(farm, tag):
    options = ["--all", f"--image={tag}", "--suite=user", "--tests=test_it.py", "--json"]
    outcome = farm("validate", *options)
    (board,) = outcome.json["devices"]
    assert (board["verdict"], board["build"]) == ("partial", "small"), board["reason"]
    assert "idna" in [each["name"] for each in board["requirements"]]
    return outcome.err


def test_it_is_pushed_pulled_by_the_board_and_validated(farm):
    with registry(farm.folder / "registry") as address, board_with_docker(farm.folder):
        tag = f"{address}/robot/torch:1"
        made = image(farm, "--push", f"--tag={tag}").json
        run("docker", "rmi", tag)
        assert "pulling the image" in validate(farm, tag)
        (pulled,) = json.loads(run("docker", "inspect", tag))
        assert pulled["RepoDigests"] == [f"{address}/robot/torch@{made['digest']}"]
        assert pulled["Config"]["Labels"]["org.opencontainers.image.revision"] == "small"
        assert inside(tag, "command -v g++ || command -v python") == "/opt/venv/bin/python"
        listed = Sbom(inside(tag, "cat /opt/release/sbom.cdx.json"))
        assert listed.root["version"] == made["environment"]
        assert listed.named("idna")["purl"] == "pkg:pypi/idna@3.10"

        first = bytes_in(farm.folder / "registry")
        assert image(farm, "--require=iniconfig", "--push", f"--tag={tag}").code == 0
        assert 0 < bytes_in(farm.folder / "registry") - first < first / 100


def test_a_refused_push_keeps_the_image(farm):
    tag = f"127.0.0.1:{free_port()}/torch:1"
    outcome = image(farm, "--push", f"--tag={tag}")
    assert (outcome.code, outcome.json["error"]["code"]) == (4, "push-refused")
    assert inside(tag, "python -c 'import torch; print(torch.BUILD)'") == "small"


@pytest.mark.parametrize("options", [["--push"], ["--tag=Torch"], ["--tag=me:secret@host/torch"]])
def test_bad_names_are_refused_before_anything_is_made(farm, options):
    outcome = image(farm, *options)
    assert (outcome.code, "--tag" in outcome.err, "secret" in outcome.err) == (2, True, False)


@pytest.mark.full
def test_a_requirement_that_needs_a_library_which_the_image_lacks_is_named(farm):
    files = {"lidar.so": library(needs=["liblidar.so.3"]), "lidar-1.0.dist-info/RECORD": ""}
    lidar = wheel(farm.folder, files, "lidar", "1.0", "py3-none-linux_aarch64")
    outcome = image(farm, f"--require={lidar}")
    (warning,) = (line for line in outcome.err.splitlines() if "liblidar.so.3" in line)
    assert (outcome.code, lidar.name in warning) == (0, True)


@pytest.mark.full
def test_an_image_is_validated_from_a_machine_that_never_had_its_build(farm, tmp_path):
    options = ["--all", f"--image={image(farm).json['tag']}", "--suite=user", "--json"]
    elsewhere = Farm(tmp_path)
    with board_with_docker(tmp_path):
        outcome = elsewhere("validate", *options, f"--tests={farm.folder / 'test_it.py'}")
    (board,) = outcome.json["devices"]
    assert (board["verdict"], board["build"]) == ("partial", "small"), board["reason"]
    assert "not audited" in outcome.err


@pytest.mark.full
def test_a_board_that_cannot_pull_is_sent_it_once(farm, second_engine):
    tag = image(farm).json["tag"]
    shutil.rmtree(farm.folder / "sshd", ignore_errors=True)
    with board_with_docker(farm.folder, second_engine):
        try:
            assert "sending the image" in validate(farm, tag)
            assert "sending the image" not in validate(farm, tag)
        finally:
            run("docker", "rmi", "--force", tag, env={"DOCKER_HOST": second_engine})


@pytest.mark.full
def test_clean_removes_the_image_of_a_build_that_is_gone_but_none_built_on_it(farm, monkeypatch):
    tag, own = image(farm).json["tag"], "farm-tests-own"
    run(
        "docker",
        "buildx",
        "build",
        "--platform=linux/arm64",
        "-qt",
        own,
        "-",
        input=f"FROM {tag}\nENV MINE=1",
    )
    assert farm("builds", "--remove", "small").code == 0
    found = farm("clean", "--no-boards", "--json", env={"FARM_CACHE": str(farm.folder / "cache")})
    assert {tag, f"{own}:latest"} <= {each["name"] for each in found.json["kept"]}
    monkeypatch.setattr(in_store, "KEPT_DAYS", 0)
    reasons = {item.name: item.reason for item in elsewhere.in_engine(Store(farm.store), ())}
    assert (reasons[tag], reasons[f"{own}:latest"]) == (None, "it was built on one of farm's")
