"""`farm sbom`, and the copy in a bundle. Each document is checked against CycloneDX's schema."""

import hashlib
import json
import zipfile
from dataclasses import replace

import pytest

from farm.catalog import Catalog
from farm.files import sha256
from farm.model.environment import Application, Environment, File
from farm.model.lock import Locked
from farm.model.manifest import PinnedSource, Submodule
from farm.release import sbom
from farm.wheel_files import parse_name
from tests.audit.making import tar, wheel
from tests.release.making import ORIN, stored
from tests.support.published import published_wheel
from tests.support.sbom import Sbom, sbom_of
from tests.validate.samples import manifest_of

ARM, PURE = "py3-none-linux_aarch64", "py3-none-any"
CATALOG = Catalog.load()
COMMIT, OTHER = "a" * 40, "b" * 40
INVENTORY = """
devices:
  nx:
    target: orin-nx
    jetpack: 5.1.4
    files: [weights]
    env: {TOKEN: hunter2}
"""


def listing(torch, lock=(), own=(), programs=(), **manifest):
    """Of a build for an Orin that has this wheel."""
    build = manifest_of("abc", torch, python="3.8", **ORIN).model_copy(update=manifest)
    names = {path: parse_name(path.name) for path in lock}
    locked = tuple(
        Locked(name=n.project, version=str(n.version), sha256=sha256(p), own=p in own, path=p)
        for p, n in names.items()
    )
    built = (File("wheels", torch.name, sha256(torch), torch),)
    environment = Environment(build, built, "3.8", "aarch64", "2.31", lock=locked)
    archives = tuple(File("programs", path.name, sha256(path), path) for path in programs)
    environment = replace(environment, application=Application(archives))
    target = CATALOG.target("orin", "5.1.2")
    return Sbom(sbom.of_files(environment, environment.files, CATALOG, target))


def source(kind, location, pin=COMMIT, submodules=None):
    found = PinnedSource(
        package="torch", kind=kind, location=location, pin=pin, submodules=submodules
    )
    return (found,)


def test_a_boards_sbom_lists_the_files_of_its_bundle_and_is_in_that_bundle(farm):
    stored(farm, "good", tag=ARM, **ORIN)
    (farm.folder / "weights").mkdir()
    (farm.folder / "weights/best.pt").write_text("weights")
    (farm.folder / "inventory.yaml").write_text(INVENTORY)
    farm.env["DOCKER_HOST"] = f"unix://{farm.folder}/no-engine"

    listed = sbom_of(farm, "--host=nx", "--json")
    made = farm("bundle", "--host=nx", "--unvalidated", "--json").json
    with zipfile.ZipFile(made["path"]) as bundle:
        assert listed.files == json.loads(bundle.read("bundle.json"))["sha256"]
        assert bundle.read("sbom.cdx.json").decode() == listed.text
    assert "files/weights/best.pt" in listed.files
    assert listed.root["version"] == made["environment"]
    assert "hunter2" not in listed.text
    assert listed.needs("torch") == {"six", "cuda", "cudnn", "l4t"}
    needed = {"cuda": "11.4", "cudnn": "8.6", "l4t": "35.6.0", "libcublas-11-4": None}
    assert listed.external.items() >= needed.items()
    assert "g++" not in listed.external


def test_it_describes_the_build_that_install_would_take(farm):
    stored(farm, "good", tag=ARM, days_old=1, **ORIN)
    stored(farm, "untried", None, tag=ARM, **ORIN)
    (farm.folder / "inventory.yaml").write_text("devices: {nx: {target: orin-nx, jetpack: 5.1.2}}")
    for option, build in (("--host=nx", "good"), ("--build=untried", "untried")):
        outcome = farm("sbom", option)
        assert {"name": "farm:build", "value": build} in Sbom(outcome.out).root["properties"]
    assert "Build untried is not validated" in outcome.err
    outcome = farm("sbom", "--build=absent", "--json")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "unknown-build")


def test_submodules_are_listed_without_logins_or_local_paths(tmp_path):
    urls = {
        "third_party/onnx": "https://github.com/ONNX/onnx.git",
        "third_party/onnx/third_party/bench": "git@example.com:team/my bench.git",
        "third_party/private": "https://me:secret@example.com/private?secret",
        "third_party/near": "/home/me/near",
        "third_party/nearer": "file:///home/me/nearer",
    }
    modules = tuple(Submodule(path=path, url=url, commit=OTHER) for path, url in urls.items())
    location = "https://github.com/pytorch/pytorch#tag=v2.1.0"
    listed = listing(wheel(tmp_path, {}), sources=source("git", location, submodules=modules))
    torch = listed.named("torch")
    assert torch["purl"] == "pkg:generic/torch@2.1.0"
    assert torch["pedigree"]["ancestors"][0]["purl"] == f"pkg:github/pytorch/pytorch@{COMMIT}"
    assert listed.named("onnx", inside="torch")["purl"] == f"pkg:github/onnx/onnx@{OTHER}"
    assert [
        listed.named(name)["externalReferences"][0]["url"] for name in ("bench", "private")
    ] == [
        "ssh://example.com/team/my%20bench.git",
        "https://example.com/private",
    ]
    assert listed.named("near")["version"] == OTHER
    assert ("secret" in listed.text, "/home" in listed.text) == (False, False)
    assert listed.incomplete == set()


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        ((), "did not record"),
        (source("checkout", "/home/me/pytorch", f"{COMMIT}+{'c' * 64}"), "did not record"),
        (source("wheel", "/home/me/torch.whl", "c" * 64), "given as a wheel"),
        (source("archive", "/home/me/t.tar", "c" * 64, (Submodule(path="a", url=""),)), "archive"),
    ],
)
def test_what_the_manifest_does_not_tell_makes_it_incomplete(tmp_path, sources, reason):
    listed = listing(wheel(tmp_path, {}), sources=sources)
    assert listed.incomplete == {"torch"}
    assert reason in listed.named("torch")["properties"][0]["value"]
    assert "/home" not in listed.text


def test_wheels_have_their_licences_needs_and_only_true_purls(tmp_path):
    def made(name, *metadata, tag=PURE, version="1.0"):
        return wheel(tmp_path, {}, name, version, tag, metadata)

    needs = ["web[tls]", "cv; sys_platform == 'win32'", "mine; extra == 'more'"]
    lock = [
        made(
            "app", "License-Expression: mit or Apache-2.0", *(f"Requires-Dist: {n}" for n in needs)
        ),
        made("web", "License: Ours\n        and long", "Requires-Dist: cv; extra == 'tls'"),
        made("cv", "License: BSD", "Classifier: License :: OSI Approved :: BSD License", tag=ARM),
        made("tensorrt", version="8.5.2+system"),
        made("mine", "License: UNKNOWN", "Classifier: License :: OSI Approved"),
    ]
    listed = listing(wheel(tmp_path, {}), lock, own=lock[-1:])
    app, web, cv, tensorrt, mine = (listed.by_ref[f"wheels/{path.name}"] for path in lock)
    assert (listed.needs("app"), listed.needs("web")) == ({"web"}, {"cv"})
    assert [each.get("licenses") for each in (app, web, cv, mine)] == [
        [{"expression": "MIT OR Apache-2.0"}],
        [{"license": {"name": "Ours"}}],
        [{"license": {"name": "BSD License"}}],
        None,
    ]
    assert [each["purl"] for each in (app, cv, tensorrt, mine)] == [
        "pkg:pypi/app@1.0",
        "pkg:generic/cv@1.0",
        "pkg:generic/tensorrt@8.5.2%2Bsystem",
        "pkg:generic/mine@1.0",
    ]
    assert cv["pedigree"]["ancestors"][0]["purl"] == "pkg:pypi/cv@1.0"
    assert ("pedigree" in mine, "pedigree" in tensorrt) == (False, False)
    assert listed.needs("tensorrt") == {"python3-libnvinfer"}


def test_libraries_are_read_from_the_files_that_hold_them(tmp_path):
    files = {
        "torch/lib/libscipy_openblas.so": "\0OpenBLAS 0.3.28 DYNAMIC_ARCH\0",
        "torch/lib.cpython-38-aarch64-linux-gnu.so": "a module",
        "torch.libs/libz-0123abcd.so.1": "patched",
        "torch-2.1.0.dist-info/RECORD": f"torch.libs/libz-0123abcd.so.1,sha256={'A' * 43},3\n",
    }
    program = tar(tmp_path / "rover-2-linux_aarch64.tar.gz", {"lib/libyaml-89abcdef.so.0": "yaml"})
    listed = listing(
        wheel(tmp_path, files),
        programs=[program],
        private_blas="scipy-openblas32==0.3.28.0.2",
        features={"USE_CUDNN": False},
    )
    assert listed.needs("torch") == {"openblas", "libz", "cuda", "l4t"}
    blas = listed.named("openblas")
    assert blas["version"] == "0.3.28"
    assert blas["pedigree"]["ancestors"][0]["purl"] == "pkg:pypi/scipy-openblas32@0.3.28.0.2"
    assert listed.named("libz")["hashes"][0]["content"] == hashlib.sha256(b"patched").hexdigest()
    assert listed.needs("rover") == {"libyaml"}


def test_pypis_torch():
    torch = published_wheel("torch==2.6.0", "3.13", "aarch64")
    listed = listing(torch, sources=source("wheel", str(torch), sha256(torch)))
    assert listed.named("torch")["purl"] == "pkg:pypi/torch@2.6.0"
    assert listed.named("torch")["licenses"] == [{"expression": "BSD-3-Clause"}]
    assert listed.needs("torch") >= {"libgomp", "libgfortran", "libarm_compute", "libtorch_cpu"}
    blas = listed.named("openblas")
    with zipfile.ZipFile(torch) as archive:
        content = archive.read(blas["evidence"]["occurrences"][0]["location"])
    assert blas["hashes"][0]["content"] == hashlib.sha256(content).hexdigest()
    assert blas["version"] == "0.3.28"


@pytest.mark.full
def test_a_python_that_is_brought_is_listed(farm):
    (farm.folder / "pythons").mkdir()
    python = {"python/bin/python3": "", "python/lib/python3.9/os.py": ""}
    python["python/include/python3.9/patchlevel.h"] = '#define PY_VERSION      "3.9.21"\n'
    tar(farm.folder / "pythons/cpython-3.9-aarch64.tar.gz", python)
    farm.env["FARM_PYTHONS"] = str(farm.folder / "pythons")
    stored(farm, "good", tag=ARM, python="3.9", **ORIN)
    listed = sbom_of(farm, "--target=orin", "--jetpack=5.1.2", "--python=3.9")
    assert listed.named("python")["version"] == "3.9.21"
    assert "interpreter/python-3.9-aarch64.tar.gz" in listed.files
    assert "python" not in listed.external
