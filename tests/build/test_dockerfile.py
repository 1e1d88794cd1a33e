import secrets
import shutil

from farm.paths import data_dir
from tests.release.tools import run


def test_a_stage_with_no_context_does_not_get_an_earlier_builds(tmp_path):
    docker = shutil.copytree(data_dir("docker"), tmp_path / "docker")
    (docker / "scripts/apt-install").write_text(secrets.token_hex())  # So the cache starts empty.
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/other.gpg").touch()

    def keys_in_the_stage(out, *options):
        stage = ("--target=apt-scripts", "--build-arg=BASE_IMAGE=scratch", f"--output={out}")
        run("docker", "buildx", "build", *stage, *options, docker, cwd=tmp_path)
        return [path.name for path in (tmp_path / out / "keys").iterdir()]

    assert keys_in_the_stage("first", "--build-context=keys=./keys") == ["other.gpg"]
    assert keys_in_the_stage("second") == []
