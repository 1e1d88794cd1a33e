"""Our patches against upstream's own files: those in its wheels, and Debian 12's source."""

import re
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from fnmatch import fnmatch

import pytest

from farm.catalog import Catalog, Request
from farm.engine.mirror import debian_mirror
from farm.files import download, staged
from farm.paths import data_dir
from tests.release.tools import run
from tests.support.published import TEST_CACHE

PATCHES = data_dir("docker").resolve() / "patches"
NOT_IN_WHEELS = {"threads-per-block.patch", "threads-thcunn.patch"}
DEBIAN_SOURCE = (
    "pool/main/p/pytorch/pytorch_1.13.1+dfsg.orig.tar.xz",
    "d0355588b8528566d477e6ebf1b4d9d036a6fd75711339f66b27472ce5879dc7",
)


def patches_by_release():
    catalog, found = Catalog.load(), defaultdict(set)
    for offer in catalog.targets():
        jetpack = next(iter(offer.jetpacks), None)
        for torch, python in {each.torch: each.python for each in offer.combinations}.items():
            request = Request(target=offer.target, jetpack=jetpack, torch=torch, python=python)
            found[torch].update(catalog.resolve(request).packages[0].patches)
    return {torch: patches for torch, patches in found.items() if patches}


CLAIMS = patches_by_release()


def patched_file(patch):
    (name,) = re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE)
    return name


def wheel_member(name):
    return name if name.startswith("torch/") else f"torch/include/{name.removeprefix('aten/src/')}"


def published_files(torch, members):
    """Only the members are kept. Where a release has no arm64 wheel, macOS's is the smallest."""
    folder = TEST_CACHE / "upstream" / torch
    if not all((folder / member).exists() for member in members):
        with staged(folder) as partial:
            command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-cache-dir"]
            command += ["--only-binary=:all:", "--python-version=3.8"]
            command += ["--platform=manylinux2014_aarch64", "--platform=macosx_10_9_x86_64"]
            subprocess.run([*command, "-d", partial, f"torch=={torch}"], check=True)
            (wheel,) = partial.glob("*.whl")
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(partial, members)
            wheel.unlink()
    return folder


def assert_applies(patch, original, folder):
    file = folder / patched_file(patch)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(original)
    # With so little context, a line that occurs twice could be changed in the wrong place.
    for line in re.findall(r"^-(?!--)(.*)", patch.read_text(), re.MULTILINE):
        assert original.decode().splitlines().count(line) == 1
    command = ["patch", "-p1", "--forward", "--batch", "--fuzz=0", "--input", patch]
    subprocess.run(command, cwd=folder, check=True)
    assert file.read_bytes() != original


def test_every_patch_is_used():
    assert set().union(*CLAIMS.values()) == set(PATCHES.iterdir())


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(
    "library",
    ["all_microkernels OBJECT", "microkernels-all OBJECT", "xnnpack-microkernels-all STATIC"],
)
def test_xnnpacks_test_kernels_are_compiled_only_if_something_links_them(
    library, is_linked, tmp_path
):
    edits = Catalog.load().resolve(Request(target="xavier")).packages[0].edits
    lines = ["PROJECT(X C)", f"ADD_LIBRARY({library} all.c)", "ADD_LIBRARY(X SHARED used.c)"]
    lines += [f"TARGET_LINK_LIBRARIES(X {library.split()[0]})"] * is_linked
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    (tmp_path / "all.c").touch()
    (tmp_path / "used.c").touch()
    run("sed", "-i", "-E", edits["xnnpack-test-kernels"].sed, tmp_path / "CMakeLists.txt")
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path)
    steps = run("ninja", "-n", "-C", tmp_path)
    assert ("used.c.o" in steps, "all.c.o" in steps) == (True, is_linked)


@pytest.mark.full
@pytest.mark.parametrize("torch", CLAIMS)
def test_against_the_published_wheel(torch, tmp_path):
    patches = [patch for patch in CLAIMS[torch] if patch.name not in NOT_IN_WHEELS]
    members = {patch: wheel_member(patched_file(patch)) for patch in patches}
    folder = published_files(torch, list(members.values()))
    assert members
    for patch, member in members.items():
        assert_applies(patch, (folder / member).read_bytes(), tmp_path)


@pytest.mark.full
def test_against_debians_source(tmp_path):
    patch, (path, sha256) = PATCHES / "threads-per-block.patch", DEBIAN_SOURCE
    with tarfile.open(download(f"{debian_mirror()}/{path}", sha256)) as archive:
        member = next(each for each in archive if fnmatch(each.name, f"*/{patched_file(patch)}"))
        assert_applies(patch, archive.extractfile(member).read(), tmp_path)
