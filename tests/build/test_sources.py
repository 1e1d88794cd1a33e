"""Pinning and laying out sources, with real git and no engine."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from farm.catalog import Catalog, Request
from farm.errors import FarmError
from farm.files import sha256
from farm.selection.locations import with_source, with_torch_wheel
from farm.sources import trees
from tests.support.miniature import GIT_ENV, commit, git, make_checkout

ANSWER = "third_party/library/answer.c"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name, value in (GIT_ENV | {"FARM_CACHE": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    return make_checkout(tmp_path)


def package(location):
    return Catalog.load().resolve(with_source(Request(target="debian"), str(location))).packages[0]


def pin(location):
    return trees.pin("torch", package(location).source).pin


def lay_out(location, tmp_path):
    torch = package(location)
    return trees.lay_out(torch.source, trees.pin("torch", torch.source), tmp_path / "scratch")


def refusal(action, *arguments):
    with pytest.raises(FarmError) as caught:
        action(*arguments)
    return caught.value


def test_a_tag_brings_its_submodules_at_their_pinned_commits(checkout, tmp_path):
    (tmp_path / "library/answer.c").write_text("later work")
    commit(tmp_path / "library")
    folder = lay_out(f"{checkout}#tag=v2.6.0", tmp_path)
    assert "return 42" in (folder / ANSWER).read_text()
    assert not list(folder.rglob(".git"))


def submodules(location, tmp_path):
    lay_out(location, tmp_path)
    source = package(location).source
    found = trees.with_submodules(source, trees.pin("torch", source)).submodules
    return found and [(each.path, each.url, each.commit) for each in found]


def test_the_submodules_of_each_kind_of_source_are_recorded(checkout, tmp_path):
    library, inner = checkout / "third_party/library", make_checkout(tmp_path / "inner")
    git(tmp_path / "library", "submodule", "add", "../inner/library", "in here")
    middle = commit(tmp_path / "library")
    git(library, "pull", "--quiet")
    git(library, "submodule", "update", "--init")
    commit(checkout)
    git(checkout, "tag", "--force", "v2.6.0")
    deepest = inner.with_name("library")
    pinned = [
        ("third_party/library", str(tmp_path / "library"), middle),
        ("third_party/library/in here", str(deepest), git(deepest, "rev-parse", "HEAD")),
    ]
    assert submodules(checkout, tmp_path) == pinned
    assert submodules(f"{checkout}#tag=v2.6.0", tmp_path) == pinned
    archive = shutil.make_archive(tmp_path / "source", "tar", tmp_path, "project")
    assert [each[::2] for each in submodules(archive, tmp_path)] == [(p[0], None) for p in pinned]


def test_a_tree_that_an_earlier_farm_cached_has_its_submodules_looked_up(checkout, tmp_path):
    tag = f"{checkout}#tag=v2.6.0"
    first = submodules(tag, tmp_path)
    (note,) = tmp_path.glob("cache/sources/trees/*.submodules")
    note.unlink()
    assert submodules(tag, tmp_path) == first
    note.unlink()
    shutil.rmtree(tmp_path / "library")
    with pytest.warns(UserWarning, match="does not record the submodules"):
        assert submodules(tag, tmp_path) is None


def test_the_login_of_a_submodule_is_not_recorded(checkout, tmp_path):
    git(checkout, "config", "submodule.third_party/library.url", "https://me:secret@a.invalid/b")
    assert submodules(checkout, tmp_path)[0][1] == "https://a.invalid/b"


def test_a_moved_tag_is_another_source(checkout):
    before = pin(f"{checkout}#tag=v2.6.0")
    (checkout / "new").write_text("")
    after = commit(checkout)
    git(checkout, "tag", "--force", "v2.6.0")
    assert before != pin(f"{checkout}#tag=v2.6.0") == after


def test_a_tag_is_remembered_for_when_its_repository_is_out_of_reach(checkout):
    tagged = package(f"{checkout}#tag=v2.6.0")
    known = trees.pin("torch", tagged.source)
    shutil.rmtree(checkout)
    with pytest.warns(UserWarning, match="as last seen"):
        assert trees.pin("torch", tagged.source) == known


def test_every_uncommitted_change_changes_the_pin(checkout):
    pins = [pin(checkout)]
    for name in ("setup.py", "new file.cpp", ANSWER):
        (checkout / name).write_text("changed")
        pins.append(pin(checkout))
    (checkout / "gate.py").unlink()
    pins.append(pin(checkout))
    assert len(set(pins)) == 5


def test_a_staged_submodule_commit_changes_the_pin(checkout):
    before = pin(checkout)
    (checkout / ANSWER).write_text("changed")
    commit(checkout / "third_party/library")
    git(checkout, "add", "third_party/library")
    assert pin(checkout) != before


def test_ignored_files_are_no_part_of_a_checkout(checkout, tmp_path):
    (checkout / ".git/info/exclude").write_text("build/\n")
    before = pin(checkout)
    (checkout / "build").mkdir()
    (checkout / "build/stale.o").write_text("")
    folder = lay_out(checkout, tmp_path)
    assert pin(checkout) == before
    assert (folder / ANSWER).exists()
    assert not (folder / "build").exists()


@pytest.mark.parametrize("kind", ["gztar", "xztar", "zip"])
def test_an_archive_loses_its_top_folder(checkout, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "source", kind, tmp_path, "project")
    assert pin(archive) == sha256(Path(archive))
    assert (lay_out(archive, tmp_path) / ANSWER).exists()


def test_an_archive_without_its_submodules_is_refused(checkout, tmp_path):
    git(checkout, "archive", "--prefix=torch/", "--output=../bare.tar.gz", "HEAD")
    error = refusal(lay_out, tmp_path / "bare.tar.gz", tmp_path)
    assert (error.code, "third_party/library" in error.message) == ("stale-submodule", True)


def test_an_archive_cannot_write_outside_its_folder(checkout, tmp_path):
    with tarfile.open(tmp_path / "source.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    assert refusal(lay_out, tmp_path / "source.tar", tmp_path).code == "bad-source"
    assert not list(tmp_path.rglob("escaped"))


def test_a_debian_source_package_gets_its_patches(checkout, tmp_path):
    upstream = Path(shutil.make_archive(tmp_path / "p_1.orig", "gztar", tmp_path, "library"))
    patches = tmp_path / "debian/patches"
    patches.mkdir(parents=True)
    (patches / "series").write_text("# A comment\nmore.patch\n")
    (tmp_path / "library/answer.c").write_text("patched\n")
    (patches / "more.patch").write_text(git(tmp_path / "library", "diff") + "\n")
    packaging = Path(shutil.make_archive(tmp_path / "p_1-1.debian", "xztar", tmp_path, "debian"))
    listed = "".join(f" {sha256(path)} 1 {path.name}\n" for path in (upstream, packaging))
    (tmp_path / "p_1-1.dsc").write_text(f"Checksums-Sha256:\n{listed}")
    assert (lay_out(tmp_path / "p_1-1.dsc", tmp_path) / "answer.c").read_text() == "patched\n"

    shutil.rmtree(tmp_path / "cache")
    subprocess.run(["truncate", "--size=-1", upstream], check=True)
    assert refusal(lay_out, tmp_path / "p_1-1.dsc", tmp_path).code == "hash-mismatch"


@pytest.mark.parametrize(
    ("location", "code"),
    [
        ("https://example.invalid/torch.tar.gz", "bad-source"),
        ("/no/such/archive.tar.gz", "no-such-file"),
        ("/", "bad-source"),
        ("torchvision=/", "bad-source"),
    ],
)
def test_a_source_that_cannot_be_pinned_is_refused(location, code):
    assert refusal(package, location).code == code


def test_a_checkout_says_which_release_it_is(checkout):
    (checkout / "version.txt").write_text("2.1.0a0\n")
    assert with_source(Request(target="orin"), str(checkout)).torch == "2.1.0"


def test_a_wheel_says_which_torch_and_python_it_is(tmp_path):
    wheel = tmp_path / "torch-2.1.0a0+41361538.nv23.06-cp38-cp38-linux_aarch64.whl"
    wheel.write_text("")
    request = with_torch_wheel(Request(target="xavier"), wheel)
    assert (request.torch, request.python) == ("2.1.0", "3.8")
    x86 = wheel.with_name(wheel.name.replace("aarch64", "x86_64"))
    assert refusal(with_torch_wheel, Request(target="xavier"), x86).code == "bad-wheel"


def test_a_manifest_never_gets_a_password():
    location = "https://me:secret@example.invalid/a@b.zip?token=secret"
    assert trees.pin("torch", package(f"{location}#sha256={'0' * 64}").source).location == (
        "https://example.invalid/a@b.zip"
    )
