"""Reads an SBOM, once it has passed CycloneDX's own schema."""

import json
from functools import cache


@cache
def _validator():
    from cyclonedx.schema import SchemaVersion  # Slow to import.
    from cyclonedx.validation.json import JsonStrictValidator

    return JsonStrictValidator(SchemaVersion.V1_6)


class Sbom:
    def __init__(self, text):
        problem = _validator().validate_str(text)
        assert not problem, problem.data.message
        self.text, document = text, json.loads(text)
        self.root = document["metadata"]["component"]
        self.by_ref = {each["bom-ref"]: each for each in [self.root, *document["components"]]}
        self.graph = {each["ref"]: each["dependsOn"] for each in document["dependencies"]}
        assert len(self.by_ref) == len(document["components"]) + 1
        assert (
            self.by_ref.keys() == self.graph.keys() == {"environment"}.union(*self.graph.values())
        )
        self.incomplete = {
            self.by_ref[ref]["name"]
            for each in document["compositions"]
            for ref in each["assemblies"]
            if each["aggregate"] == "incomplete" and ref != "environment"
        }

    def named(self, name, inside=None):
        refs = self.graph[self.named(inside)["bom-ref"]] if inside else self.by_ref
        (found,) = (self.by_ref[ref] for ref in refs if self.by_ref[ref]["name"] == name)
        return found

    def needs(self, name):
        return {self.by_ref[ref]["name"] for ref in self.graph[self.named(name)["bom-ref"]]}

    @property
    def files(self):
        """The sha256 of each shipped file, by its key in a bundle."""
        shipped = (self.by_ref[ref] for ref in self.graph["environment"])
        return {e["bom-ref"]: e["hashes"][0]["content"] for e in shipped if "hashes" in e}

    @property
    def external(self):
        return {
            each["name"]: each.get("version")
            for each in self.by_ref.values()
            if "farm:external" in [setting["name"] for setting in each.get("properties", ())]
        }


def sbom_of(farm, *options):
    outcome = farm("sbom", *options)
    assert outcome.code == 0
    assert str(farm.folder) not in outcome.out
    return Sbom(outcome.out)
