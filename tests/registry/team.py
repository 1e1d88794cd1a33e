"""Machines that share a repository, and the means to change it behind their backs."""

import hashlib
import json
import shutil
import uuid
from base64 import b64decode
from datetime import datetime, timedelta, timezone

import requests

from farm.model.result import DeviceResult, Validation
from farm.model.validation_status import of_build
from farm.registry.client import MANIFEST_TYPE
from farm.registry.remote import ENVELOPE_TYPE, TITLE
from farm.registry.signing import Envelope, private_key
from farm.store import Store, results
from tests.release.making import stored
from tests.support.command import Farm
from tests.support.registry import PASSWORD, USER, logged_in
from tests.validate.samples import suite_of


class Machine(Farm):
    """It has a store and a cache of its own."""

    def __init__(self, team, name):
        (folder := team.folder / name).mkdir()
        super().__init__(folder)
        self.team = team
        self.env |= logged_in(folder / "docker", team.address)
        self.env["FARM_CACHE"] = str(folder / "cache")

    def build(self, build_id="aa11", **settings):
        """Its files are like no other test's, since a registry shares equal files."""
        return stored(self, build_id, **{"source": f"# {uuid.uuid4()}", **settings})

    def record(self, verdict, build_id="aa11", hours_ago=0, host="board", **more):
        build = Store(self.store).get(build_id)
        suites = {"cuda": suite_of(verdict), "link": suite_of("passed"), "nan": suite_of("passed")}
        result = DeviceResult(
            host=host, verdict=verdict, reason="", build=build_id, files=build.files, suites=suites
        )
        started = datetime.now(timezone.utc) - timedelta(hours=hours_ago)
        validation = Validation(started=started, devices=(result.model_copy(update=more),))
        return results.add(Store(self.store), build_id, validation)

    def pushing(self, *more, key=None):
        return "push", self.team.repository, "--key", key or self.team.key, "--json", *more

    def pulling(self, *more):
        chosen = more if {"--build", "--host", "--all", "--index"} & {*more} else (*more, *FIRST)
        return "pull", self.team.repository, "--trust", self.team.public, "--json", *chosen

    def push(self, *more, key=None):
        outcome = self(*self.pushing(*more, key=key))
        assert outcome.code == 0
        return outcome.json["pushed"]

    def pull(self, *more):
        outcome = self(*self.pulling(*more))
        assert outcome.code == 0
        return outcome.json["pulled"]

    def refusal(self, *command):
        """Its exit code, code and message. The store must be left as it was."""
        before = self.contents()
        outcome = self(*command)
        assert self.contents() == before
        return outcome.code, outcome.json["error"]["code"], outcome.json["error"]["message"]

    def state(self, build_id="aa11"):
        store = Store(self.store)
        return of_build(results.evidence(store, store.get(build_id))).state

    def results(self, build_id="aa11"):
        return {path.name: path.read_bytes() for path in results.files(Store(self.store), build_id)}

    def contents(self):
        files = (p for p in self.store.rglob("*") if p.is_file() and p.parent.name != "locks")
        kept = (path for path in files if path.name != "summary.json")
        return {path.relative_to(self.store): path.read_bytes() for path in kept}


FIRST = ("--build", "aa11")


class Team:
    def __init__(self, folder, storage, address, keys):
        self.folder, self.storage, self.address = folder, storage, address
        self.key, self.public = keys
        self.path = f"team/{uuid.uuid4().hex}"
        self.repository = f"{address}/{self.path}"

    def machines(self, *names):
        return [Machine(self, name) for name in names]

    def ask(self, method, path, **options):
        url = path if "://" in path else f"http://{self.address}/v2/{self.path}/{path}"
        headers = {"Accept": MANIFEST_TYPE, "Content-Type": MANIFEST_TYPE}
        answer = requests.request(method, url, auth=(USER, PASSWORD), headers=headers, **options)
        answer.raise_for_status()
        return answer

    def artifact(self, tag="aa11"):
        return self.ask("GET", f"manifests/{tag}").json()

    def tag(self, artifact, tag="aa11"):
        self.ask("PUT", f"manifests/{tag}", data=json.dumps(artifact))

    def forget_pushes(self, build_id="aa11"):
        for tags in self.storage.glob(f"*/*/v2/*/{self.path}/_manifests/tags/{build_id}.*"):
            shutil.rmtree(tags)

    def layer(self, artifact, ending):
        return next(e for e in artifact["layers"] if e["annotations"][TITLE].endswith(ending))

    def read(self, layer):
        return self.ask("GET", f"blobs/{layer['digest']}").content

    def write(self, layer, content):
        layer.update(digest=f"sha256:{hashlib.sha256(content).hexdigest()}", size=len(content))
        place = self.ask("POST", "blobs/uploads/").headers["Location"]
        self.ask("PUT", place, params={"digest": layer["digest"]}, data=content)

    def statement(self, artifact):
        envelope = next(e for e in artifact["layers"] if e["mediaType"] == ENVELOPE_TYPE)
        return json.loads(b64decode(json.loads(self.read(envelope))["payload"]))

    def sign(self, artifact, statement):
        envelope = Envelope.signed(json.dumps(statement).encode(), private_key(self.key))
        self.write(self.layer(artifact, ".dsse.json"), envelope.model_dump_json().encode())

    def file_of(self, digest):
        digest = digest.removeprefix("sha256:")
        return self.storage / "docker/registry/v2/blobs/sha256" / digest[:2] / digest / "data"

    def requests(self, method, part):
        """How many the registry's log has."""
        lines = (self.storage / "log").read_text().splitlines()
        return sum(f'"{method} /v2/{self.path}/{part}' in line for line in lines)
