"""skopeo and cosign know nothing of farm."""

import json
import subprocess

import pytest

from farm.model.manifest import PinnedSource
from farm.store import Store
from tests.release.tools import conda_program, run
from tests.support.registry import PASSWORD, USER, make_keys, registry


def test_a_copy_by_skopeo_is_as_signed_and_as_validated(team):
    ours, colleague, theirs = team.machines("ours", "colleague", "theirs")
    ours.build(days_old=1)
    ours.push()
    colleague.pull()
    colleague.record("failed", host="another")
    colleague.push()
    ours.record("passed")
    (pushed,) = ours.push()  # This store has never seen the failure.

    with registry(team.folder / "second") as second:
        team.repository = f"{second}/mirror"
        options = (
            f"--src-creds={USER}:{PASSWORD}",
            "--src-tls-verify=false",
            "--dest-tls-verify=false",
        )
        ends = f"docker://{pushed['reference']}", f"docker://{team.repository}:aa11"
        run("skopeo", "copy", *options, *ends)
        assert theirs.pull()[0]["digest"] == pushed["digest"]
    assert (theirs.results(), theirs.state()) == (ours.results() | colleague.results(), "failed")


@pytest.mark.parametrize("curve", [None, "P-256"])
def test_cosign_verifies_the_statement_offline(team, curve):
    team.key, team.public = make_keys(team.folder / "signer", curve)
    (ours,) = team.machines("ours")
    build = ours.build(base_image="debian:13", switches={"USE_MKLDNN": "0"})
    pin = PinnedSource(package="torch", kind="git", location="https://example.com/t", pin="a" * 40)
    facts = {"sources": [pin.model_dump()], "base_image_digest": f"sha256:{'b' * 64}"}
    manifest = Store(ours.store).folder("aa11") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | facts))
    ours.push()
    artifact = team.artifact()
    (envelope := team.folder / "build.dsse").write_bytes(
        team.read(team.layer(artifact, "dsse.json"))
    )

    def verifies(file, key=team.public):
        command = [conda_program("cosign"), "verify-blob-attestation", "--insecure-ignore-tlog"]
        command += ["--type", "slsaprovenance1", "--key", key, "--signature", envelope, file]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert verifies(build.wheels[0].path) and verifies(build.libtorch.path) and verifies(manifest)
    assert not verifies(team.key) and not verifies(manifest, team.folder / "team.pub")
    definition = team.statement(artifact)["predicate"]["buildDefinition"]
    assert definition["externalParameters"]["id"] == "aa11"
    assert definition["externalParameters"]["switches"] == {"USE_MKLDNN": "0"}
    assert [(each["uri"], each["digest"]) for each in definition["resolvedDependencies"]] == [
        ("https://example.com/t", {"gitCommit": "a" * 40}),
        ("docker://debian:13", {"sha256": "b" * 64}),
    ]
