import shutil


def faults(outcome):
    found = {check["name"]: check for check in outcome.json["checks"] if not check["ok"]}
    assert all(check["fix"] for check in found.values())
    assert (outcome.code, outcome.json["ok"]) == ((4, False) if found else (0, True))
    return found


def with_needs(farm, disk):
    (farm.folder / "lab").mkdir(exist_ok=True)
    rule = f"rules: [{{when: {{compiles: torch}}, needs: {{disk: {disk}, memory: 1}}}}]"
    (farm.folder / "lab/debian-13.yaml").write_text(rule)
    return "--catalog=lab"


def test_it_agrees_with_the_builds_preflight(farm):
    assert not faults(farm("doctor", "--json", with_needs(farm, 0.1)))
    too_much = with_needs(farm, 10**6)
    (fault,) = faults(farm("doctor", "--json", "--target=debian", too_much)).values()
    error = farm("build", "--json", "--target=debian", too_much).json["error"]
    assert (error["code"], error["fix"]) == (f"preflight-{fault['name']}", fault["fix"])


def test_every_fault_is_reported_in_one_run(farm):
    (farm.folder / "inventory.yaml").write_text("devices: {a: {target: orinn}}")
    (farm.folder / "file").touch()
    found = faults(farm("doctor", "--json", "--store=file/store", env={"PATH": str(farm.folder)}))
    assert set(found) == {"engine", "git", "gpg", "ssh", "store", "inventory"}
    assert found["inventory"]["fix"] == "Did you mean orin?"


def test_an_engine_that_is_not_running(farm):
    outcome = farm("doctor", env={"DOCKER_HOST": f"unix://{farm.folder}/none.sock"})
    assert outcome.code == 4
    assert "No Docker engine answers" in outcome.out and "fix: Start Docker" in outcome.out


def test_a_docker_without_buildx(farm):
    docker = farm.folder / "docker"
    docker.write_text("#!/bin/sh\necho \"docker: 'buildx' is not a docker command.\" >&2; exit 1\n")
    docker.chmod(0o755)
    for name in ("git", "gpg", "ssh"):
        (farm.folder / name).symlink_to(shutil.which(name))
    assert set(faults(farm("doctor", "--json", env={"PATH": str(farm.folder)}))) == {"buildx"}


def test_an_unknown_builder_is_bad_input(farm):
    outcome = farm("doctor", "--json", "--builder=nonesuch")
    assert (outcome.code, outcome.json["error"]["code"]) == (2, "unknown-builder")
