"""Random sequences of commands, against a small model of the rule in docs/validate.md."""

import json
import random
from dataclasses import dataclass, field

import pytest

from farm.release import index
from tests.fleet.simulation import NOT_INSTALLED, Simulation
from tests.release.making import PYTHON, stored

HOSTS = ("a", "b")
STEPS = 80


@dataclass
class Build:
    name: str
    sha256: str
    has_passed: bool = False
    failed_on: set = field(default_factory=set)  # Boards.
    failures: set = field(default_factory=set)  # Of an environment: (board, requirement, outcome).
    passes: set = field(default_factory=set)  # (requirement, the tests' version or None).
    is_published: bool = False

    def ran(self, host, requirement, tests, outcome):
        if outcome == "error":
            return
        if outcome == NOT_INSTALLED:
            self.failures.add((host, requirement, NOT_INSTALLED))
            return
        self.failures.discard((host, requirement, NOT_INSTALLED))
        (self.failed_on.add if outcome == "fail" else self.failed_on.discard)(host)
        if tests:
            note = self.failures.discard if outcome == "pass" else self.failures.add
            note((host, requirement, "tests fail"))
        if outcome == "fail":
            self.passes = {each for each in self.passes if each[0] != requirement}
        if outcome == "pass":
            self.has_passed = True
            self.passes |= {(requirement, None), (requirement, tests)}

    @property
    def is_sound(self):
        return self.has_passed and not self.failed_on

    def is_validated(self, requirement, tests):
        is_proven = not (requirement or tests) or (requirement, tests) in self.passes
        return self.is_sound and is_proven and all(r != requirement for _, r, _ in self.failures)

    @property
    def has_failed(self):
        failing = {r for _, r, outcome in self.failures if outcome == "tests fail"}
        passing = {r for r, tests in self.passes if tests} - failing
        return bool(self.failed_on or (failing and not passing))

    @property
    def is_publishable(self):
        return self.has_passed and not self.has_failed


class Lab:
    """Each step does one thing to farm and to the model, and compares them."""

    def __init__(self, farm, seed):
        self.farm, self.chance = Simulation(farm), random.Random(seed)
        self.builds, self.made = [], 0  # The newest first.
        self.requirement, self.has_tests = dict.fromkeys(HOSTS), dict.fromkeys(HOSTS, False)
        self.tests = 1
        self.releases = {host: [None, None] for host in HOSTS}  # Current and previous.
        self.ids = {}  # Of each environment that a command has named.
        self.seen = set()
        for _ in range(3):
            self.build()
        self.declare()

    def asked(self, host):
        return self.requirement[host], self.tests if self.has_tests[host] else None

    def wanted(self, host):
        return next((each for each in self.builds if each.is_validated(*self.asked(host))), None)

    def named(self, release, environment):
        assert self.ids.setdefault(release, environment) == environment
        assert len(set(self.ids.values())) == len(self.ids)

    def build(self, _=None):
        self.made += 1
        settings = {"python": PYTHON, "libtorch": False, "days_old": 100 - self.made}
        made = stored(self.farm.farm, f"b{self.made:02}", None, **settings)
        self.builds.insert(0, Build(made.id, made.wheels[0].sha256))

    def declare(self, host=None):
        if host:
            self.requirement[host] = self.chance.choice([None, "dep==1", "dep==2"])
            self.has_tests[host] = self.chance.random() < 0.6
            self.tests = self.chance.choice([1, 1, 2])
        (checks := self.farm.folder / "checks").mkdir(exist_ok=True)
        (checks / "test_it.py").write_text(f"VERSION = {self.tests}")
        entries = {each: {"target": "debian", "python": PYTHON, "gpu": False} for each in HOSTS}
        for name, entry in entries.items():
            (self.farm.folder / f"{name}.txt").write_text(self.requirement[name] or "")
            entry |= {"requirements": f"{name}.txt", "tests": ["checks"] * self.has_tests[name]}
        (self.farm.folder / "inventory.yaml").write_text(json.dumps({"devices": entries}))

    def validate(self, host):
        build, (requirement, tests) = self.chance.choice(self.builds), self.asked(host)
        outcomes = ["pass"] * 6 + ["fail", "error"]
        outcome = self.chance.choice(
            outcomes + ["tests fail"] * 2 * bool(tests) + [NOT_INSTALLED] * bool(requirement)
        )
        code, said = self.farm("validate", "--host", host, "--build", build.name, outcome=outcome)
        assert code == {"pass": 0, "error": 4}.get(outcome, 1), said
        self.named((build.name, requirement), said["devices"][0]["environment"])
        build.ran(host, requirement, tests, outcome)
        self.seen.add(outcome)

    def install(self, host):
        code, said = self.farm("install", "--host", host)
        (board,), wanted, releases = said["devices"], self.wanted(host), self.releases[host]
        if not wanted:
            assert (code, board["error"]["code"]) == (2, "not-validated")
            return self.seen.add("refused")
        release = wanted.name, self.requirement[host]
        assert (code, board["build"], board["changed"]) == (0, wanted.name, release != releases[0])
        self.named(release, board["environment"])
        if board["changed"]:
            releases[:] = release, releases[0]
        return self.seen.add("installed")

    def rollback(self, host):
        code, said = self.farm("rollback", "--host", host)
        assert code == (0 if self.releases[host][1] else 2)
        if not code:
            self.releases[host].reverse()
            self.named(self.releases[host][0], said["devices"][0]["environment"])
            self.seen.add("rolled back")

    def status(self, _):
        for board in self.farm("status")[1]["devices"]:
            host = board["host"]
            current, wanted = self.releases[host][0], self.wanted(host)
            assert board["installed_environment"] == self.ids.get(current)
            if wanted:
                release = wanted.name, self.requirement[host]
                self.named(release, board["wanted_environment"])
                state = "current" if release == current else "differs" if current else "missing"
                assert (board["wanted"], board["state"]) == (wanted.name, state)
            else:
                assert "not validated" in board["reason"]

    def publish(self, _):
        code, said = self.farm("publish", "site", "--no-dependencies")
        chosen = [each for each in self.builds if each.is_publishable]
        published = {each["build"] for each in said.get("published", ())}
        assert (code, published) == (0 if chosen else 2, {each.name for each in chosen})
        for build in chosen:
            build.is_published = True
        offered = [each.sha256 for each in self.builds if each.is_published and not each.has_failed]
        files = index.files(self.farm.folder / "site")
        served = [
            f for f in files if f.is_served and not f.path.with_suffix(".whl.yanked").exists()
        ]
        assert [file.sha256 for file in served] == offered[:1]
        self.seen.update(["yanked"] * bool(said["yanked"]))

    def clean(self, _):
        firsts = (
            next((each for each in self.builds if rule(each)), None)
            for rule in (bool, lambda b: b.is_sound, lambda b: b.is_publishable)
        )
        kept = {each.name for each in (*firsts, *map(self.wanted, HOSTS)) if each}
        kept |= {each[0] for releases in self.releases.values() for each in releases if each}
        kept |= {each.name for each in self.builds if each.is_published}
        items = self.farm("clean", "--yes")[1]["removed"]
        removed = {item["name"] for item in items if item["kind"] == "build"}
        assert removed == {each.name for each in self.builds} - kept
        self.builds = [each for each in self.builds if each.name in kept]
        self.seen.update(["removed"] * bool(removed))


WEIGHTS = {"validate": 14, "install": 8, "declare": 4, "publish": 7, "rollback": 2}
WEIGHTS |= {"build": 2, "status": 2, "clean": 1}
MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 30)]


@pytest.mark.parametrize("seed", [*range(2), *MORE_SEEDS])
def test_farm_and_the_model_agree(farm, seed):
    lab = Lab(farm, seed)
    for step in lab.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step, host := lab.chance.choice(HOSTS))
        getattr(lab, step)(host)
    lab.status(None)
    assert len(lab.seen) >= 4, "The sequence is too dull to prove much."
    print(sorted(lab.seen))
