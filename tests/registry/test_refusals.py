"""What a pull refuses, against a real registry. Each refusal leaves the store as it was."""

import json
import shutil
from base64 import b64encode

import pytest

from farm.registry.remote import TITLE
from farm.registry.signing import fingerprint, private_key
from tests.support.registry import make_keys


@pytest.fixture
def theirs(team):
    """It asks for a sound build and for aa11, which the test spoils. It must get neither."""
    team.ours, theirs = team.machines("ours", "theirs")
    team.ours.build("sound")
    team.ours.build()
    team.ours.push()
    theirs.build("own")
    theirs.refuses = lambda: theirs.refusal(*theirs.pulling("--build", "sound", "--build", "aa11"))
    return theirs


def test_an_unknown_key(team, theirs):
    team.public = make_keys(team.folder / "other")[1]
    status, code, message = theirs.refuses()
    assert (status, code) == (1, "untrusted")
    assert fingerprint(private_key(team.key).public_key())[:16] in message


def test_a_result_from_an_unknown_key_until_it_is_trusted_or_replaced(team, theirs):
    (stranger,) = team.machines("stranger")
    key, public = make_keys(team.folder / "other")
    stranger.pull()
    stranger.record("failed")
    stranger.push(key=key)
    status, code, message = theirs.refuses()
    assert (status, code) == (1, "untrusted") and "has results" in message

    team.ours.pull("--trust", public)
    assert team.ours.state() == "failed"
    team.ours.push("--build", "aa11", "--replace")
    theirs.pull()
    assert theirs.state() == "failed"


@pytest.mark.parametrize("ending", [".whl", "Z.json", "manifest.json", ".dsse.json"])
def test_a_changed_byte_in_the_registrys_storage(team, theirs, ending):
    file = team.file_of(team.layer(team.artifact(), ending)["digest"])
    sound = file.read_bytes()
    file.write_bytes(sound[:40] + bytes([sound[40] ^ 1]) + sound[41:])
    status, code, message = theirs.refuses()
    assert (status, code) == (1, "hash-mismatch")
    assert ending.replace(".dsse.json", "statement") in message

    file.write_bytes(sound)
    assert theirs.pull()


def swap_the_wheel(team, artifact):
    team.write(team.layer(artifact, ".whl"), b"another wheel")


def drop_the_statement(team, artifact):
    artifact["layers"].remove(team.layer(artifact, ".dsse.json"))


def drop_the_results_from_the_statement(team, artifact):
    statement, layer = team.statement(artifact), team.layer(artifact, ".dsse.json")
    statement["predicate"]["runDetails"]["byproducts"] = []
    artifact["layers"].remove(team.layer(artifact, "Z.json"))
    payload = {"payload": b64encode(json.dumps(statement).encode()).decode()}
    team.write(layer, json.dumps(json.loads(team.read(layer)) | payload).encode())


def add_an_unsigned_result(team, artifact):
    layer = team.layer(artifact, "Z.json") | {"annotations": {TITLE: "results/more.json"}}
    artifact["layers"].append(layer)


def put_another_build_there(team, artifact):
    artifact.update(team.artifact("sound"))


def signed_name(name, ending):
    def rename(team, artifact):
        titles = team.layer(artifact, ending)["annotations"]
        statement = json.dumps(team.statement(artifact)).replace(titles[TITLE], name)
        titles[TITLE] = name
        team.sign(artifact, json.loads(statement))

    return rename


def signed_manifest(change):
    def rewrite(team, artifact):
        layer, statement = team.layer(artifact, "manifest.json"), team.statement(artifact)
        change(manifest := json.loads(team.read(layer)))
        team.write(layer, json.dumps(manifest).encode())
        statement["subject"][-1]["digest"]["sha256"] = layer["digest"].partition(":")[2]
        statement["subject"][-1]["annotations"]["size"] = layer["size"]
        team.sign(artifact, statement)

    return rewrite


SPOILS = {
    "is not the file that its statement names": swap_the_wheel,
    "has no signed statement": drop_the_statement,
    "is not the one that was signed": drop_the_results_from_the_statement,
    "no statement names its file 'results/more.json'": add_an_unsigned_result,
    "is for another build, 'sound'": put_another_build_there,
    "'../../../out.whl' has no place": signed_name("../../../out.whl", ".whl"),
    "'/out.whl' has no place": signed_name("/out.whl", ".whl"),
    "'results/../manifest.json' has no": signed_name("results/../manifest.json", "Z.json"),
    "'compiled/../../out.whl' has no": signed_name("compiled/../../out.whl", "Z.json"),
    "'../../out' has no": signed_manifest(
        lambda m: m.update(package_builds={"torch": "../../out"})
    ),
    "holds another build, '../out'": signed_manifest(lambda m: m.update(id="../out")),
    "names other files": signed_manifest(lambda m: m["artifacts"][0].update(path="../out.whl")),
}


def test_an_artifact_that_is_not_as_it_was_signed_or_leads_out_of_the_store(team, theirs):
    sound = json.dumps(team.artifact())
    for words, spoil in SPOILS.items():
        spoil(team, artifact := json.loads(sound))
        team.tag(artifact)
        team.forget_pushes()
        status, code, message = theirs.refuses()
        assert (status, code) == (1, "hash-mismatch" if spoil is swap_the_wheel else "untrusted")
        assert words in message and f"{team.repository}:aa11" in message
    assert not list(team.folder.rglob("out*"))


def test_the_same_id_with_other_files_is_replaced_only_when_asked(team, theirs):
    (third,) = team.machines("third")
    theirs.build(verdict="failed")
    shutil.copytree(theirs.store, third.store)
    assert theirs.refuses()[:2] == theirs.refusal(*theirs.pushing())[:2] == (2, "other-files")

    theirs.pull("--replace")
    assert theirs.results() == team.ours.results()
    third.push("--build", "aa11", "--replace")
    theirs.pull("--replace")
    assert (theirs.results(), theirs.state()) == (third.results(), "failed")


def test_neither_a_password_nor_an_unreadable_result_is_spread(team):
    (ours,) = team.machines("ours")
    ours.build(env={"MIRROR": "https://me:secret@example.com/"})
    assert ours.refusal(*ours.pushing())[:2] == (2, "bad-store")
    ours.build()
    ours.record("failed").write_text("{")
    assert ours.refusal(*ours.pushing())[:2] == (2, "bad-store")
