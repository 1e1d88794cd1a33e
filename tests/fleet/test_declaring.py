"""What the inventory declares, and the builds that follow from it."""

import pytest

from farm.build.identity import identify
from farm.catalog import Catalog
from farm.devices import inventory
from farm.devices.identity import declared_target
from farm.errors import InputError
from farm.model.board import Model
from farm.model.manifest import Artifact
from farm.model.spec import Spec
from farm.selection.fitting import fitting, need_of
from farm.selection.specs import request_of, spec_of
from farm.validate import Job
from tests.support.projects import make_project
from tests.support.sshd import free_port
from tests.validate.samples import manifest_of, tiny_wheel

FLEET = """
defaults: {target: orin, jetpack: 6.2, torch: 2.8.0, set: {USE_KINETO: 0}}
groups:
  Rovers:
    torch: 2.10
    with: [torchvision, My Ops]
    set: {USE_FLASH_ATTENTION: 0}
    requirements: rover/requirements.txt
    tests: [rover/checks]
    models: [policy.pt2, {path: gait.pt, inputs: [1x28, 1x64], steps: 500, half: yes}]
  outdoor: {user: field, with: [My Ops, torchvision], set: {USE_MPI: 0}}
devices:
  one: {groups: [ROVERS, outdoor]}
  two: {groups: rovers}
  own: {groups: rovers, torch: 2.9.1, with: [], set: {USE_KINETO: 1}}
  plain:
"""


@pytest.fixture
def lab(tmp_path):
    make_project(tmp_path / "lab/My Ops", "ops")
    (tmp_path / "lab/inventory.yaml").write_text(FLEET)
    return tmp_path / "lab"


def load(folder, text=None):
    if text:
        (folder / "inventory.yaml").write_text(text)
    return {device.name: device for device in inventory.load(folder / "inventory.yaml")}


def test_a_devices_own_win_then_its_groups_then_defaults(lab):
    one, _, own, plain = load(lab).values()
    assert (one.torch, own.torch, plain.torch) == ("2.10", "2.9.1", "2.8.0")
    assert one.switches == {"USE_KINETO": "0", "USE_FLASH_ATTENTION": "0", "USE_MPI": "0"}
    assert own.switches == {"USE_KINETO": "1", "USE_FLASH_ATTENTION": "0"}
    assert (own.packages, plain.packages, one.user) == ((), None, "field")
    assert one.requirements == (lab / "rover/requirements.txt",)
    assert one.models[1] == Model(lab / "gait.pt", "1x28,1x64", steps=500, half=True)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: {torch: 2.1}, b: {torch: 2.10}", "groups a and b, which disagree on `torch`"),
        ("a: {set: {X: 1}}, b: {set: {'torch:X': 0}}", "groups a and b, which disagree on `set X`"),
        ("a: {torch: 2.1}, A: {}", "duplicate key 'A'"),
        ("a: {set: {USE_X=0}}", "the switch USE_X has its value inside its name"),
        ("a: {torch: newest}", "'newest' is not a release"),
        ("a: {wiht: x}", "unknown key 'wiht' in the group a"),
        ("a: {models: [{path: m, steps: many}]}", "not a number of steps"),
    ],
)
def test_mistakes_are_named_with_their_line(tmp_path, text, said):
    with pytest.raises(InputError, match=r"line \d") as caught:
        load(tmp_path, f"groups: {{{text}}}\ndevices:\n  x: {{target: orin, groups: [a, b]}}")
    assert said in caught.value.message


def test_a_near_miss_of_a_groups_name_is_told_of(tmp_path):
    text = "defaults: {target: orin}\ngroups: {rovers: {torch: 2.8}}\n"
    with pytest.warns(UserWarning, match="group rover has no entry.*Did you mean rovers") as said:
        load(tmp_path, text + "devices: {a: {groups: [rover, lab]}, b: {groups: rovers}}")
    assert len(said) == 1


def test_an_unreachable_source_leaves_the_matrix_whole(farm):
    ops = make_project(farm.folder / "ops", "ops")
    dead = f"git+http://127.0.0.1:{free_port()}/x.git@main"
    text = f"devices: {{a: {{target: debian, with: '{dead}'}}, b: {{target: debian, with: {ops}}}}}"
    (farm.folder / "inventory.yaml").write_text(text)
    outcome = farm("matrix", "--exact", "--json")
    assert sorted(job["host"] for job in outcome.json["build"]["include"]) == ["a", "b"]
    assert "warning: a: " in outcome.err


def test_an_early_inventory_that_keeps_anchors_under_groups_means_what_it_did(tmp_path):
    text = "groups: &all [lab, ros]\ndevices:\n  x: {target: orin, groups: *all}"
    assert load(tmp_path, text)["x"].groups == ("lab", "ros")


def test_build_and_matrix_agree_on_the_distinct_builds(farm, lab):
    where = f"--inventory={lab}/inventory.yaml"
    plans = farm("build", "--all", "--dry-run", "--json", where).json["plans"]
    assert [(plan["hosts"], plan["torch"], plan["packages"]) for plan in plans] == [
        (["one", "two"], "2.10.0", ["torch", "torchvision", "ops"]),
        (["own"], "2.9.1", ["torch"]),
        (["plain"], "2.8.0", ["torch"]),
    ]
    jobs = farm("matrix", "--json", where).json["build"]["include"]
    assert [job["id"] for job in jobs] == [plan["id"] for plan in plans]
    assert farm(*jobs[0]["command"][1:], "--dry-run", "--json").json["id"] == plans[0]["id"]


def test_only_what_is_declared_constrains_a_build(lab):
    catalog, devices = Catalog.load(), load(lab)
    recipe = catalog.resolve(request_of(catalog, spec_of(devices["two"], Spec()), offline=True))
    pins = tuple(identify(recipe, offline=True).pins.values())

    def build(name, *packages, **plan):
        usual = {"platform": "jetpack-6.1", "cuda_archs": ("8.7",), "torch": "2.10.0"}
        usual |= {"env": recipe.packages[0].env, "switches": recipe.switches}
        made = manifest_of(name, tiny_wheel(lab), **usual | plan)
        more = [Artifact(**made.wheels[0].model_dump() | {"name": each}) for each in packages]
        return made.model_copy(update={"artifacts": (*made.artifacts, *more), "sources": pins})

    builds = [
        build("right", "torchvision", "ops"),
        build("early", "torchvision", "ops", switches=None),
        build("2.1", "torchvision", "ops", torch="2.1.0"),
        build("fewer", "ops"),
        build("more", "torchvision", "ops", "torchaudio"),
        build("unset", "torchvision", "ops", env={}, switches={}),
        build("also set", "torchvision", "ops", switches=recipe.switches | {"USE_GLOO": "0"}),
    ]

    def fit(device):
        need = need_of(catalog, spec_of(device, Spec()), declared_target(catalog, device))
        return [each.id for each in fitting(builds, need)]

    assert fit(devices["two"]) == ["right", "early"]
    silent = devices["two"].model_copy(update=dict.fromkeys(("torch", "packages", "switches")))
    assert len(fit(silent)) == len(builds)
    (lab / "My Ops/ops/__init__.py").write_text("VALUE = 8")
    assert fit(devices["two"]) == []


def test_named_suites_leave_out_a_boards_other_checks(lab):
    (lab / "rover/checks").mkdir(parents=True)
    for name in ("rover/requirements.txt", "policy.pt2", "gait.pt"):
        (lab / name).write_text("six")

    def job(*named):
        return Job(named).for_board(spec_of(load(lab)["one"], Spec()), Spec())

    assert job().suites == ("cuda", "link", "nan", "model", "user")
    assert job("nan").suites == ("nan",)
    timed = job("perf")
    assert (timed.suites, len(timed.spec.models), timed.is_trial) == (("perf",), 2, True)
    assert job("link", "perf").suites == ("link", "perf")


@pytest.mark.full
def test_each_board_is_validated_with_its_own(fleet):
    for name, torch, needs in (("old", "1.0", "idna"), ("new", "2.0", "iniconfig")):
        manifest = fleet.store(name, name="torch", torch=torch, verdict=None, libtorch=False)
        (fleet.farm.folder / f"{name}.txt").write_text(needs)
        check = f"import torch, {needs}\ndef test(): assert torch.BUILD == {manifest.id!r}"
        (fleet.farm.folder / f"test_{name}.py").write_text(check)
        fleet.add(name, torch=torch, requirements=f"{name}.txt", tests=f"test_{name}.py")
    outcome = fleet.farm("-v", "validate", "--all", "--suite=user", "--json")
    old, new = outcome.json["devices"]
    assert [(each["verdict"], each["build"]) for each in (old, new)] == [
        ("partial", "old"),
        ("partial", "new"),
    ]
    assert "idna" in [each["name"] for each in old["requirements"]]
    assert "idna" not in [each["name"] for each in new["requirements"]]
    assert "here$ ssh -G" in outcome.err
    assert "\nnew$ env -i " in outcome.err
    assert "\nnew$ [as before] " in outcome.err

    (bundled,) = fleet.farm("install", "--host=old", "--dry-run", "--unvalidated", "--json").json[
        "devices"
    ]
    assert (bundled["requirements"], bundled["environment"]) == (
        old["requirements"],
        old["environment"],
    )
    (run,) = fleet.farm("history", "--host=NEW", "--json").json["runs"]
    assert (run["build"], run["verdict"]) == ("new", "partial")


def test_verbose_hides_passwords(farm):
    address = f"127.0.0.1:{free_port()}"
    url = f"git+http://me:hunter2@{address}/ops.git"
    said = farm("-v", "build", "--target=debian", "--with", url).err
    assert f"here$ git ls-remote -- http://{address}/ops.git" in said
    assert "hunter2" not in said
