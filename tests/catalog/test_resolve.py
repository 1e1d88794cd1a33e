import pytest

from farm.catalog import Request, Wanted, parse_switches
from farm.errors import InputError
from farm.model.recipe import PinnedFile, Source

WHEEL = {"torch": Source(kind="wheel", files=(PinnedFile(location="/t.whl", sha256="0"),))}


def refusal(catalog, **request):
    with pytest.raises(InputError) as caught:
        catalog.resolve(Request(**request))
    return f"{caught.value.message} {caught.value.fix}"


@pytest.mark.parametrize(
    ("target", "jetpack", "torch", "python", "version", "l4t", "cuda", "cxx"),
    [
        ("xavier", "4.6.3", "1.10.2", "3.8", "1.10.2+jp4.6.sm72", "32.7.3", "10.2", "g++-8"),
        ("agx-xavier", "5.1.1", "2.0.0", "3.10", "2.0.0+jp5.1.sm72", "35.3.1", "11.4", "g++-9"),
        ("xavier-nx", "4.4.1", "1.7.0", None, "1.7.0+jp4.4.sm72", "32.4.4", "10.2", "g++-8"),
        ("orin-nx", "5.1.2", "2.1.0", None, "2.1.0+jp5.1.sm87", "35.4.1", "11.4", "g++-9"),
    ],
)
def test_the_founding_reports(catalog, target, jetpack, torch, python, version, l4t, cuda, cxx):
    recipe = catalog.resolve(Request(target=target, jetpack=jetpack, torch=torch, python=python))
    assert recipe.packages[0].version == version
    assert (recipe.target.l4t, recipe.target.cuda, recipe.image.cxx) == (l4t, cuda, cxx)
    assert recipe.image.standalone_python == (python == "3.10")
    assert recipe.warnings == ()


@pytest.mark.parametrize("jetpack", ["5.1.2", "35.4.1", "R35.4.1", "r35.4", "JetPack 5.1.2"])
@pytest.mark.parametrize("name", ["orin-nx", "Orin_NX", "Jetson Orin NX"])
def test_spellings(catalog, name, jetpack):
    target = catalog.target(name, jetpack, "python3.10.4")
    assert (target.name, target.jetpack, target.python) == ("orin-nx", "5.1.2", "3.10")


def test_a_short_version_is_itself_if_that_exists_and_else_the_newest(catalog):
    assert [catalog.target("orin", v).jetpack for v in ("5.1", "5.1.0", "5")] == [
        "5.1",
        "5.1",
        "5.1.7",
    ]
    assert catalog.resolve(Request(target="orin", torch="v2.4")).torch == "2.4.1"


def test_an_unknown_patch_release_takes_its_series(catalog):
    assert catalog.target("thor", "7.2.2") == catalog.target("thor", "7.2.1")
    assert catalog.target("orin", "R36.4.5").jetpack == "6.2.1"
    assert "The nearest is --jetpack 7.2.1" in refusal(catalog, target="thor", jetpack="7.3")


def test_only_nano_and_tx2_get_fewer_threads(catalog):
    def halves(target):
        (torch,) = catalog.resolve(Request(target=target, jetpack="4.6", torch="1.9")).packages
        return sum(patch.name.startswith("threads-") for patch in torch.patches)

    assert [halves(target) for target in ("nano", "tx2", "xavier")] == [3, 3, 0]


def test_a_feature_is_on_or_has_its_reason(catalog):
    switches = {"USE_KINETO": "0", "USE_NCCL": "1"}
    (torch,) = catalog.resolve(Request(target="xavier", switches=switches)).packages
    assert {"USE_PYTORCH_QNNPACK", "USE_MKLDNN", "USE_XNNPACK", "USE_NCCL"} <= set(torch.features)
    assert torch.left_out["USE_KINETO"] == "--set says so"
    assert torch.left_out["USE_CUPTI_SO"] == "it needs USE_KINETO"
    assert (torch.env["USE_MPI"], "gloo" in torch.left_out["USE_MPI"]) == ("0", True)


def test_the_default_torch_follows_the_python(catalog):
    assert catalog.resolve(Request(target="nano")).torch == "1.10.2"
    assert catalog.resolve(Request(target="nano", python="3.10")).torch == "1.11.0"


@pytest.mark.parametrize(
    "boards",
    [
        [("nano", "4.6"), ("tx1", "4.6.6")],
        [("xavier", "5.1"), ("agx-xavier", "5.1.1"), ("xavier-nx", "35.6.5")],
        [("orin", "6.1"), ("orin-nano", "6.2.3"), ("agx-orin", "6.2")],
    ],
)
def test_boards_that_run_the_same_binary_share_a_recipe(catalog, boards):
    first, *others = (catalog.resolve(Request(target=t, jetpack=j)) for t, j in boards)
    for other in others:
        assert (other.image, other.packages) == (first.image, first.packages)
        assert other.target.cuda_archs == first.target.cuda_archs


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"target": "xavir"}, "Did you mean xavier?"),
        ({"target": "nano", "jetpack": "5.1"}, "--jetpack 4.6.6"),
        ({"target": "orin-nano", "jetpack": "5.0.2"}, "--jetpack 5.1.1"),
        ({"target": "debian", "jetpack": "5"}, "has no JetPack"),
        ({"target": "nano", "torch": "2.1"}, "needs CUDA 11.0, and the board has 10.2"),
        ({"target": "nano", "torch": "1.13.1"}, "--torch 1.13.1 --python 3.7"),
        ({"target": "xavier", "jetpack": "4.6", "torch": "2.1.0"}, "--jetpack 5.0.2 --torch 2.1.0"),
        ({"target": "thor", "torch": "2.8"}, "--torch 2.9.0"),
        ({"target": "orin", "torch": "2.4.9"}, "--torch 2.4.1"),
        ({"target": "orin", "python": "3.1"}, "--python 3.10"),
        ({"target": "debian", "python": "3.12"}, "only Python 3.13"),
        ({"target": "orin", "packages": [Wanted(name="vision")]}, "Did you mean torchvision?"),
        ({"target": "orin", "sources": {"torchaudio": Source(kind="git")}}, "--with torchaudio"),
    ],
)
def test_refusals(catalog, asked, words):
    assert words in refusal(catalog, **asked)


def test_a_build_that_nobody_has_reported_gets_a_warning(catalog):
    (warning,) = catalog.resolve(Request(target="xavier", torch="2.4.1")).warnings
    assert "on paper only" in warning


def test_both_build_systems(catalog):
    old, new = (catalog.resolve(Request(target="thor", torch=v)) for v in ("2.13", "2.14"))
    assert "setup.py" in old.packages[0].build
    assert "-m build" in new.packages[0].build
    assert any(name.startswith("scikit-build-core") for name in new.image.pip_packages)


def test_companions_are_pinned_to_the_torch_that_is_built(catalog):
    request = Request(
        target="orin",
        torch="2.4.1",
        packages=[Wanted(name="torchaudio"), Wanted(name="torchvision")],
    )
    torch, vision, audio = catalog.resolve(request).packages
    assert (vision.source.tag, audio.source.tag) == ("v0.19.1", "v2.4.1")
    assert vision.env["PYTORCH_VERSION"] == audio.env["PYTORCH_VERSION"] == torch.version
    assert vision.env["FORCE_CUDA"] == audio.env["USE_CUDA"] == "1"


@pytest.mark.parametrize(
    ("jetpack", "torch", "is_edited"),
    [("6.1", "2.3", True), ("6.1", "2.5", True), ("6.1", "2.6", False), ("6.0", "2.4", False)],
)
def test_torchaudio_gets_the_header_that_cuda_12_5_dropped(catalog, jetpack, torch, is_edited):
    request = Request(
        target="orin", jetpack=jetpack, torch=torch, packages=[Wanted(name="torchaudio")]
    )
    assert ("flt-max" in catalog.resolve(request).packages[1].edits) == is_edited


def test_companions_for_a_vendors_wheel(catalog):
    version = "1.11.0a0+17540c5.nv22.01"  # For Python 3.6, which 1.11 had dropped.
    request = Request(
        target="nano",
        torch="1.11.0",
        python="3.6",
        torch_version=version,
        sources=WHEEL,
        packages=[Wanted(name="torchvision")],
    )
    recipe = catalog.resolve(request)
    torch, vision = recipe.packages
    assert torch.version == vision.env["PYTORCH_VERSION"] == version
    assert (torch.patches, vision.version) == ((), "0.12.0+jp4.6.sm53")
    assert "libopenblas-dev" not in recipe.image.build_packages


def test_a_wheel_need_not_be_buildable_but_its_python_must_exist(catalog):
    wheel = {"target": "debian", "torch_version": "2.9.1", "sources": WHEEL}
    recipe = catalog.resolve(Request(**wheel))
    assert recipe.torch == "2.9.1"
    assert "libonnx-dev" not in recipe.image.build_packages
    assert "cannot have" in refusal(catalog, python="3.6", **wheel)
    assert "finished wheel" in refusal(catalog, switches={"USE_MPI": "0"}, **wheel)


@pytest.mark.parametrize(
    ("switches", "features"),
    [
        ({}, "USE_LAPACK USE_CUDA USE_CUDNN USE_DISTRIBUTED"),
        ({"USE_DISTRIBUTED": "OFF"}, "USE_LAPACK USE_CUDA USE_CUDNN"),
        ({"USE_CUDA": "0"}, "USE_LAPACK USE_DISTRIBUTED"),
        ({"USE_NCCL": "1"}, "USE_LAPACK USE_CUDA USE_CUDNN USE_DISTRIBUTED USE_NCCL"),
    ],
)
def test_required_features_follow_the_switches(catalog, switches, features):
    (torch,) = catalog.resolve(Request(target="orin", switches=switches)).packages
    assert torch.requires_features == tuple(features.split())
    assert switches.items() <= torch.env.items()


def test_flash_attention_costs_memory_until_it_is_switched_off(catalog):
    lean = Request(target="orin", switches={"USE_FLASH_ATTENTION": "0"})
    assert catalog.resolve(lean).needs.memory < catalog.resolve(Request(target="orin")).needs.memory


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("USE_NATIVE_ARCH=ON", "builder's CPU"),
        ("CXXFLAGS=-O2 -march=native", "builder's CPU"),
        ("CFLAGS=-mcpu=native", "builder's CPU"),
        ("TORCH_CUDA_ARCH_LIST=10.2", "Add 8.7"),
        ("MAX_JOBS=2", "--jobs"),
        ("USE CUDA=1", "not the name"),
    ],
)
def test_refused_switches(catalog, assignment, words):
    assert words in refusal(catalog, target="orin", switches=parse_switches([assignment]))


def test_a_switch_needs_a_value():
    with pytest.raises(InputError, match="has no value"):
        parse_switches(["USE_NCCL"])


@pytest.mark.parametrize(
    ("compatible", "l4t", "expected"),
    [
        ("p3449-0000-b00+p3448-0000-b00 jetson-nano tegra210", "32.7.1", ("nano", "4.6.1", True)),
        ("p2371-2180 tegra210", "32.5.2", ("tx1", "4.5.1", True)),
        ("galen jetson-xavier tegra194", "35.3.1", ("agx-xavier", "5.1.1", True)),
        ("p3768-0000+p3767-0005-super tegra234", "36.4.3", ("orin-nano", "6.2", True)),
        ("acme-carrier p3767-0001 tegra234", "36.6.0", ("orin-nx", "6.2.3", False)),
        ("acme-carrier tegra234", "41.0.0", ("orin", None, False)),
        ("p3834-0008 tegra264", None, ("thor", None, False)),
        ("bcm2712", None, (None, None, False)),
    ],
)
def test_identifying_a_board(catalog, compatible, l4t, expected):
    found = catalog.identify([f"nvidia,{entry}" for entry in compatible.split()], l4t)
    assert (found.target, found.jetpack, found.exact) == expected


def test_power_modes_are_the_modules_own(catalog):
    assert catalog.power_modes("xavier-nx")[0] == "MODE_20W_6CORE"
    assert catalog.power_modes("tx1") == ("MAXN",)
