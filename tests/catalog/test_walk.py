"""Every combination gives a consistent recipe or a refusal whose advice works."""

import random
import re

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from farm.catalog import Request, Wanted
from farm.errors import InputError

BUILT_WHOLE = ("7.2", "jetpack-5.1", "2.0.0", "3.9")
CHECKED = {
    ("5.3", "jetpack-4.6", "1.10.0"),
    ("7.2", "jetpack-4.6", "1.10.0"),
    ("7.2", "jetpack-5.1", "2.1.0"),
    ("8.7", "jetpack-6.1", "2.7.0"),
}

# These restate NVIDIA's and PyTorch's tables, apart from the catalog's own data.
GPUS = {"nano": "5.3", "tx2": "6.2", "xavier": "7.2", "orin": "8.7", "thor": "11.0"}
CUDA_MAJOR = {"4": "10", "5": "11", "6": "12", "7": "13"}
NEWEST_GCC = {"10.2": 8, "11.4": 10, "12.2": 12, "12.4": 13, "12.6": 13, "13.0": 15, "13.2": 15}
OLDEST_CUDA = {"2.0": "11.0", "2.9": "12.0", "2.12": "12.1", "2.14": "12.6"}
OLDEST_PYTHON = {"1.11": "3.7", "2.0": "3.8", "2.5": "3.9", "2.9": "3.10", "2.15": "3.11"}
NONSENSE = ["", "0", "99.9", "latest", "5.1.2.3.4", "-1", "1" * 5000, "$(id)", "3.1"]


def assert_consistent(recipe):
    target, image, torch = recipe.target, recipe.image, recipe.packages[0]
    release = Version(recipe.torch)
    assert Version(torch.version).public == recipe.torch
    assert torch.env["PYTORCH_BUILD_VERSION"] == torch.version
    assert not re.search(r"<\w+>", recipe.model_dump_json())
    assert torch.check
    assert all(torch.env.get(feature, "1") == "1" for feature in torch.requires_features)
    for since, python in OLDEST_PYTHON.items():
        assert release < Version(since) or Version(target.python) >= Version(python)
    pins = [Requirement(line) for line in image.pip_tools + image.pip_packages]
    pinned = [pin.name for pin in pins if pin.specifier]
    assert len(pinned) == len(set(pinned))
    for companion in recipe.packages[1:]:
        assert companion.env["PYTORCH_VERSION"] == torch.version
        assert companion.env["BUILD_VERSION"] == companion.version
    if target.cuda:
        assert (torch.env["TORCH_CUDA_ARCH_LIST"],) == target.cuda_archs
        assert int(image.cxx.removeprefix("g++-")) <= NEWEST_GCC[target.cuda]
        assert f"{image.cxx}-aarch64-linux-gnu" in image.host_packages
        for since, cuda in OLDEST_CUDA.items():
            assert release < Version(since) or Version(target.cuda) >= Version(cuda)
    if target.jetpack:
        assert_fit_for_a_jetson(recipe, pinned)


def assert_fit_for_a_jetson(recipe, pinned):
    target, image, torch = recipe.target, recipe.image, recipe.packages[0]
    generation = target.jetpack[0]
    assert target.cuda.partition(".")[0] == CUDA_MAJOR[generation]
    assert image.repositories[0].suite.startswith(f"r{target.l4t[:2]}.")
    assert {"cmake", "setuptools", "numpy"} <= set(pinned)
    assert {"USE_CUDA", "USE_CUDNN", "USE_DISTRIBUTED"} <= set(torch.requires_features)
    assert {torch.env[name] for name in ("USE_NCCL", "USE_CUSPARSELT", "USE_CUDSS")} == {"0"}
    assert image.standalone_python != (f"python{target.python}-dev" in image.build_packages)
    assert sum("neon" in patch.name for patch in torch.patches) == (generation == "4")
    assert bool(torch.private_blas) == (generation == "5")
    assert (torch.env["USE_FLASH_ATTENTION"] == "1") == (generation in "67")
    release = Version(recipe.torch).release[:2]
    assert (torch.cmake.get("DNNL_BLAS_VENDOR") == "OPENBLAS") == ((2, 0) <= release < (2, 4))
    assert ("USE_MKLDNN" in torch.features) == (release in ((2, 0), (2, 1)))
    assert ("USE_XNNPACK" in torch.features) == (generation != "4" and release < (2, 13))
    assert generation != "4" or not [name for name in torch.features if "NNPACK" in name]
    assert ("BUILD_IGNORE_SVE_UNAVAILABLE" in torch.env) == (release >= (2, 5))
    assert any("third_party/nccl" in line for line in torch.prepare) == (release == (2, 7))
    combination = (target.cuda_archs[0], target.platform, recipe.torch, target.python)
    tried = "built" if combination == BUILT_WHOLE else None
    tried = "checked" if combination[:3] in CHECKED else tried
    assert recipe.evidence == (tried if tried and len(recipe.packages) == 1 else "published facts")


def test_everything_on_offer_resolves(catalog):
    for offer in catalog.targets():
        for each in offer.combinations:
            jetpack = next(iter(offer.jetpacks), None)
            recipe = catalog.resolve(
                Request(target=offer.target, jetpack=jetpack, torch=each.torch, python=each.python)
            )
            assert_consistent(recipe)
            assert (recipe.target.platform, recipe.evidence) == (offer.platform, each.evidence)
            assert any("on paper" in warning for warning in recipe.warnings) == each.on_paper
            assert not jetpack or recipe.target.cuda_archs == (GPUS[offer.target],)


@pytest.mark.parametrize("seed", range(3))
def test_any_request_is_consistent_or_refused_with_advice_that_works(catalog, seed):
    offers, pick = catalog.targets(), random.Random(seed).choice
    names = sorted({name for offer in offers for name in (offer.target, *offer.aliases)})
    systems = {v for o in offers for jetpack, l4ts in o.jetpacks.items() for v in (jetpack, *l4ts)}
    values = {
        "jetpack": sorted(systems),
        "torch": sorted({each.torch for offer in offers for each in offer.combinations}),
        "python": [f"3.{minor}" for minor in range(5, 17)],
    }
    resolved = advised = 0
    for _ in range(500):
        asked = {flag: pick([None, pick(known + NONSENSE)]) for flag, known in values.items()}
        both = Wanted(name="torchvision"), Wanted(name="torchaudio")
        asked |= {"target": pick(names), "packages": pick([(), both])}
        try:
            assert_consistent(catalog.resolve(Request(**asked)))
            resolved += 1
        except InputError as error:
            assert "--" in error.fix
            if "--torch" in error.fix:
                for advice in error.fix.split(", or "):
                    flags = dict(re.findall(r"--(\w+) ([\d.]*\d)", advice))
                    assert_consistent(catalog.resolve(Request(**asked | flags)))
                    advised += 1
    assert resolved > 100
    assert advised > 50
