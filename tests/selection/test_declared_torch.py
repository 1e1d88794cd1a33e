"""The inventory's `torch_wheel`, `source` and `build`, for `build`, `matrix` and `lock`."""

import json

import pytest

from farm.build.identity import identify
from farm.catalog import Catalog
from farm.errors import InputError
from farm.model.spec import Spec
from farm.selection.fitting import fitting, need_of
from farm.selection.specs import request_of
from tests.audit.making import wheel
from tests.release.making import ORIN, stored
from tests.support.miniature import make_checkout
from tests.validate.samples import manifest_of, tiny_wheel

NO_ENGINE = {"DOCKER_HOST": "unix:///nowhere"}
CATALOG = Catalog.load()


def torch_wheel(folder, version="2.7.1", python="313", text=""):
    folder.mkdir(exist_ok=True)
    tag = f"cp{python}-cp{python}-linux_aarch64"
    return wheel(folder, {"torch/__init__.py": text}, version=version, tag=tag)


def declare(farm, **devices):
    """In a folder of its own, where its paths start."""
    (farm.folder / "lab").mkdir(exist_ok=True)
    (farm.folder / "lab/inventory.yaml").write_text(json.dumps({"devices": devices}))
    return "--inventory=lab/inventory.yaml"


def test_each_jobs_command_plans_the_build_that_the_job_names(farm):
    lab = farm.folder / "lab"
    newer, unlisted = torch_wheel(lab), torch_wheel(lab, "2.99.0", "310")
    make_checkout(lab)
    stored(farm, "abcdef", verdict=None, **ORIN)
    where = declare(
        farm,
        one={"target": "debian", "torch_wheel": newer.name, "torch": "2.7", "python": "3.13"},
        two={"target": "debian", "torch_wheel": newer.name},
        old={"target": "xavier", "torch_wheel": unlisted.name},
        own={"target": "debian", "source": "project"},
        done={"target": "orin", "jetpack": "5.1.2", "build": "abc", "with": "torchvision"},
    )
    jobs = farm("matrix", where, "--json").json["build"]["include"]
    assert [(job["hosts"], job["torch"], job["python"]) for job in jobs[:3]] == [
        (["one", "two"], "2.7.1", "3.13"),
        (["old"], "2.99.0", "3.10"),
        (["own"], "2.6.0", "3.13"),
    ]
    assert jobs[3]["id"] == "abcdef"
    for job in jobs:
        (plan,) = farm(*job["command"][1:], "--dry-run", "--json").json["plans"]
        assert (plan["id"], plan["hosts"]) == (job["id"], job["hosts"])
    (made,) = farm(*jobs[3]["command"][1:], "--json", env=NO_ENGINE).json["builds"]
    assert made["id"] == "abcdef"


def test_a_declared_build_must_be_for_the_board(farm):
    stored(farm, "abcdef", verdict=None, **ORIN)
    where = declare(farm, rover={"target": "debian", "build": "abcdef"})
    error = farm("build", "--all", where, "--json").json["error"]
    assert error["message"].startswith("rover: Build abcdef is for orin")


@pytest.mark.full
def test_lock_takes_the_declared_wheel_and_says_when_it_is_missing(farm):
    given = torch_wheel(farm.folder / "lab")
    where = declare(farm, rover={"target": "debian", "torch_wheel": given.name})
    packages = farm("lock", "--host=rover", where, "--json").json["packages"]
    assert [each["version"] for each in packages if each["name"] == "torch"] == ["2.7.1"]
    given.unlink()
    for command in ("lock", "build", "matrix"):
        error = farm(command, "--host=rover", where, "--json").json["error"]
        assert error["message"].endswith(f"There is no torch wheel {given}.")


@pytest.mark.parametrize("declared", [{"torch": "2.6"}, {"torch": "2.7.0"}, {"python": "3.12"}])
def test_a_wheel_must_agree_with_what_is_declared_beside_it(tmp_path, declared):
    spec = Spec(target="debian", torch_wheel=torch_wheel(tmp_path), **declared)
    with pytest.raises(InputError, match=f"and not {next(iter(declared.values()))}"):
        request_of(CATALOG, spec, offline=True)


def test_only_a_build_of_that_very_wheel_or_source_fits(tmp_path):
    specs = {
        "wheel": Spec(target="debian", torch_wheel=torch_wheel(tmp_path / "a", "2.6.0")),
        "twin": Spec(target="debian", torch_wheel=torch_wheel(tmp_path / "b", "2.6.0", text="1")),
        "source": Spec(target="debian", sources=(str(make_checkout(tmp_path)),)),
        "catalog": Spec(target="debian"),
    }

    def build(name):
        recipe = CATALOG.resolve(request_of(CATALOG, specs[name], offline=True))
        pins = tuple(identify(recipe, offline=True).pins.values())
        made = manifest_of(name, tiny_wheel(tmp_path), platform="debian-13", cuda_archs=())
        return made.model_copy(update={"sources": pins})

    def fit(spec):
        need = need_of(CATALOG, spec, CATALOG.target("debian"))
        return [each.id for each in fitting(builds, need)]

    builds = list(map(build, specs))
    assert list(map(fit, specs.values())) == [["wheel"], ["twin"], ["source"], list(specs)]
    assert fit(Spec(target="debian", torch_wheel=specs["twin"].torch_wheel, packages=())) == [
        "twin"
    ]
