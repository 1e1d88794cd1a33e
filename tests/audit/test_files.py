"""The forms that artifacts come in, and the files that are refused."""

import random
import struct
import subprocess
import tarfile
import zipfile

import pytest

from farm.audit import archive, read
from farm.errors import InputError, LabError
from tests.audit.making import fatbin, library, tar, torch_files, wheel

LIBTORCH = {
    "libtorch/build-version": "2.1.0+jp5\n",
    "libtorch/lib/libtorch.so.2.1.0": library(gpu=fatbin("sm_87")),
    "libtorch/lib/libfoo.so": "/* GNU ld script */ INPUT(libfoo.so.1)",
    "libtorch/lib/._libtorch.so": "what macOS adds",
    "libtorch/share/noise": random.Random(0).randbytes(50_000),
}
LINKS = [
    ("libtorch/lib/libtorch.so", "libtorch.so.2.1"),
    ("libtorch/lib/libtorch.so.2.1", "libtorch.so.2.1.0"),
]


def refusal(path):
    with pytest.raises(InputError) as caught:
        read(path)
    assert path.name in caught.value.message
    return caught.value


def libtorch(folder, form):
    path = folder / f"libtorch.{form}"
    if form == "zip":
        with zipfile.ZipFile(path, "w") as packed:
            for name, data in LIBTORCH.items():
                packed.writestr(name, data)
            for name, target in LINKS:
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o120777 << 16
                packed.writestr(entry, target)
        return path
    if form == "folder":
        subprocess.run(["tar", "xf", libtorch(folder, "tar")], cwd=folder, check=True)
        return folder / "libtorch"
    return tar(path, LIBTORCH, LINKS, "w:" + form.partition(".")[2])


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.xz", "tar.bz2", "zip", "folder"])
def test_every_form_of_libtorch_reads_the_same(tmp_path, form):
    found = read(libtorch(tmp_path, form))
    assert (found.kind, found.version, found.cuda_archs) == ("libtorch", "2.1.0+jp5", ("8.7",))
    assert (found.library("libtorch.so"),) == found.libraries


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.xz", "zip"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_truncated_archive(tmp_path, form, kept):
    path = libtorch(tmp_path, form)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * kept)])
    assert refusal(path).code == "damaged-archive"


def test_a_tar_cut_between_two_members(tmp_path):
    path = libtorch(tmp_path, "tar")
    with tarfile.open(path) as whole:
        last = whole.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:last])
    assert refusal(path).code == "damaged-archive"


def test_one_wrong_byte_in_a_member_that_no_rule_reads(tmp_path):
    noise = LIBTORCH["libtorch/share/noise"]
    for path in (wheel(tmp_path, {"torch/data": noise}), libtorch(tmp_path, "tar.gz")):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
        assert refusal(path).code == "damaged-archive"


@pytest.mark.parametrize("name", ["../x", "/etc/x", "torch/../../x", "..\\x"])
def test_paths_that_escape(tmp_path, name):
    assert refusal(wheel(tmp_path, {name: "x"})).code == "unsafe-archive"
    assert refusal(tar(tmp_path / "a.tgz", {name: "x"})).code == "unsafe-archive"


@pytest.mark.parametrize("target", ["/etc/x", "../../../x"])
def test_links_that_escape(tmp_path, target):
    path = tar(tmp_path / "a.tgz", LIBTORCH, [("libtorch/lib/x", target)])
    assert refusal(path).code == "unsafe-archive"


@pytest.mark.parametrize(("size", "limit"), [(17 << 30, "16 GiB"), (1 << 30, "100 times")])
def test_an_archive_that_expands_too_far_is_refused_unread(tmp_path, size, limit):
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as packed:
        packed.writestr("zeros", b"")
        packed.getinfo("zeros").file_size = size
    entry = tarfile.TarInfo("zeros")
    entry.size = size
    (tmp_path / "a.tar").write_bytes(entry.tobuf())
    assert limit in refusal(tmp_path / "a.whl").message
    assert limit in refusal(tmp_path / "a.tar").message


def test_a_member_that_understates_its_size_is_not_inflated_to_its_end(tmp_path):
    path = tmp_path / "a.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("zeros", bytes(20 << 20))
        packed.getinfo("zeros").file_size = 10
    members, inflated = archive.members(path), []
    with pytest.raises(InputError, match="damaged"):
        inflated.extend(map(len, next(members).chunks))
    assert sum(inflated) <= 1 << 20


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    for form in ("zip", "tar.gz", "folder"):
        assert refusal(libtorch(tmp_path, form)).code == "archive-too-large"


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"\xef\xbb\xbf\n<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"!<arch>\ndebian-binary", "Debian package"),
        (b"", "empty"),
        (b"404: Not Found", "not a wheel"),
    ],
)
def test_what_is_saved_in_place_of_a_wheel(tmp_path, data, told):
    path = tmp_path / "torch-2.1.0-cp38-cp38-linux_aarch64.whl"
    path.write_bytes(data)
    assert told in refusal(path).message


def test_other_archives_and_missing_files(tmp_path):
    assert refusal(tar(tmp_path / "source.tgz", {"setup.py": ""})).code == "not-an-artifact"
    assert refusal(tmp_path / "absent.whl").code == "unreadable-file"
    assert refusal(wheel(tmp_path, {}, metadata=["Requires-Dist: ==="])).code == "bad-metadata"


SOUND = library(needs=["libc.so.6:stat@GLIBC_2.17"], gpu=fatbin("sm_72"), run_path="$ORIGIN")


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"\x7fELF" + bytes(100), id="no header"),
        pytest.param(SOUND[: len(SOUND) // 2], id="cut short"),
        pytest.param(SOUND[:40] + struct.pack("<Q", 1 << 63) + SOUND[48:], id="lost sections"),
        pytest.param(library(gpu=fatbin("sm_72")[:-4]), id="cut fatbin"),
    ],
)
def test_a_corrupt_library(tmp_path, data):
    error = refusal(wheel(tmp_path, {"torch/lib/libc10.so": data}))
    assert error.code == "corrupt-library"
    assert "torch/lib/libc10.so" in error.message


def test_random_damage_to_a_library_or_a_wheel_is_never_a_crash(tmp_path):
    chance, outcomes = random.Random(5), set()

    def damaged(data):
        places = [place for place, byte in enumerate(data) if byte]
        result = bytearray(data)
        for _ in range(3):
            place = min(chance.choice(places) + chance.randrange(4), len(data) - 1)
            result[place] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        return bytes(result)

    for number in range(300):
        path = wheel(tmp_path, {"torch/lib/libc10.so": damaged(SOUND) if number % 3 else SOUND})
        if not number % 3:
            path.write_bytes(damaged(path.read_bytes()))
        try:
            outcomes.add(read(path).kind)
        except InputError as error:
            outcomes.add(error.code)
    assert outcomes >= {"wheel", "corrupt-library", "damaged-archive"}


def test_no_room_to_unpack_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    path = wheel(tmp_path, torch_files())
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(LabError, match="absent"):
        read(path)
