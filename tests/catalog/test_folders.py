"""A user's own catalog folder."""

import re
from pathlib import Path

import pytest

from farm.catalog import Catalog, Request, Wanted
from farm.errors import InputError

GUIDE = Path(__file__).parents[2] / "docs" / "extending.md"


def load(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Catalog.load([folder])


def test_the_guides_examples(tmp_path):
    examples = dict(re.findall(r"```yaml\n# lab/(\S+)\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    catalog = load(tmp_path, {**examples, "patches/camera.patch": ""})

    changed = catalog.resolve(Request(target="xavier", torch="2.0.1"))
    assert changed.packages[0].patches == (tmp_path / "patches/camera.patch",)
    assert changed.packages[0].env["USE_MPI"] == "1"
    assert {"libopenmpi-dev", "git"} <= set(changed.image.build_packages)

    robot = catalog.resolve(Request(target="robot"))
    assert robot.packages[0].version == "2.10.0+robot1.sm87"
    assert robot.packages[0].source.location == str(tmp_path.parent / "pytorch")
    assert robot.packages[0].source.tag is None
    assert [each.key for each in robot.image.repositories] == [str(tmp_path / "keys/mirror.asc")]
    assert catalog.target("orin").platform == "jetpack-6.1"

    newer = catalog.resolve(
        Request(target="thor", torch="2.16.1", packages=[Wanted(name="torchvision")])
    )
    assert newer.packages[1].source.tag == "v0.29.2"


def test_a_users_platform_takes_over_and_has_the_last_word_over_rules(tmp_path):
    text = """
extends: jetpack-4.6
system: {python: 3.10}
image: {stock_packages: !replace [python3], host_repositories: !replace []}
packages:
  torch: {patches: !replace [], env: {USE_KINETO: null, DEBUG: no}}
"""
    recipe = load(tmp_path, {"mine.yaml": text}).resolve(Request(target="nano"))
    (torch,) = recipe.packages
    assert (recipe.target.platform, recipe.target.python) == ("mine", "3.10")
    assert (recipe.image.stock_packages, recipe.image.host_repositories) == (("python3",), ())
    assert (torch.patches, torch.env["DEBUG"]) == ((), "no")
    assert "USE_KINETO" not in torch.env


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = "# Büro\r\nimage:\r\n  build_packages: jq\r\n".encode(encoding)
    catalog = load(tmp_path, {"debian-13.yml": text, "empty/ignored": "", "boards.yaml": ""})
    assert catalog.resolve(Request(target="debian")).image.build_packages[-1] == "jq"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "extends: debian-13\nimage:\n  bild_packages: [jq]",
            "x.yaml:3: unknown key bild_packages",
        ),
        ("rules:\n- when: {pyton: <3.8}", "Did you mean python?"),
        ("rules:\n- when: {torch: 2.1}", "x.yaml:2: '2.1' does not fit"),
        ("needs: {disk: lots}", "x.yaml:1: 'lots' does not fit"),
        ("label: a\nlabel: b", "x.yaml:2: label is given twice"),
        ("image: [a]", "x.yaml:1: expected `key: value`"),
        ("image:\n\tcc: gcc", "x.yaml:2:"),
        ("boards: !replac [a]", "The only tag is !replace"),
        ("packages: {torch: {patches: [gone.patch]}}", "there is no file"),
        ("extends: jetpack-5.2", "Did you mean jetpack-"),
        ("extends: debian-13\nboards: [orinn]", "Did you mean orin?"),
        ("extends: debian-13\ntorch: {possible: <1}", "no PyTorch release fits"),
        ("boards: [orin]", "x.yaml: label is missing"),
        (b"label: \xe9", "Cannot read"),
        pytest.param("#" * 2**21, "larger than 1 MB", id="huge"),
    ],
)
def test_mistakes(tmp_path, text, words):
    with pytest.raises(InputError) as caught:
        load(tmp_path, {"x.yaml": text})
    assert words in f"{caught.value.message} {caught.value.fix}"


def test_a_circle(tmp_path):
    with pytest.raises(InputError, match="in turn extends"):
        load(tmp_path, {"a.yaml": "extends: b", "b.yaml": "extends: a"})


def test_two_platforms_for_one_system(tmp_path):
    catalog = load(tmp_path, {"a.yaml": "extends: debian-13", "b.yaml": "extends: debian-13"})
    with pytest.raises(InputError, match="a and b are both for debian"):
        catalog.target("debian")


def test_a_folder_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        Catalog.load([tmp_path / "gone"])
