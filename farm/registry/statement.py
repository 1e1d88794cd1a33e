"""The in-toto statement that binds a build's id to its files, with SLSA provenance."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from pydantic import AliasPath, Field

from farm.errors import without_secrets
from farm.model.manifest import Manifest
from farm.model.value import Value
from farm.registry.client import Blob
from farm.store.builds import MANIFEST

BUILD_TYPE = "urn:jetson-farm:build:v1"
ID = r"[0-9a-z][\w-]{0,63}"
_FILE = r"[\w][\w.+!~=, ()-]{0,239}"
# The files of the build itself have no folder.
_BUILT = re.compile(rf"{re.escape(MANIFEST)}|{_FILE}\.(whl|tar\.gz)")
_BESIDE = re.compile(
    rf"results/{_FILE}\.json|wheels/{ID}/{_FILE}\.whl|compiled/{ID}/{ID}/{_FILE}\.(whl|tar\.gz)"
    rf"|failed/{ID}"
)
_DEFINITION = "predicate", "buildDefinition"
_PARAMETERS = {"target", "platform", "jetpack", "cuda", "cuda_archs", "torch", "python", "packages"}
_PARAMETERS |= {"switches", "env", "package_env", "patches"}


class _Resource(Value):
    name: str
    sha256: str = Field(validation_alias=AliasPath("digest", "sha256"), pattern="^[0-9a-f]{64}$")
    size: int = Field(validation_alias=AliasPath("annotations", "size"), ge=0)


class _Document(Value):
    kind: Literal["urn:jetson-farm:build:v1"] = Field(
        validation_alias=AliasPath(*_DEFINITION, "buildType")
    )
    build: str = Field(validation_alias=AliasPath(*_DEFINITION, "externalParameters", "id"))
    subject: list[_Resource]
    byproducts: list[_Resource] = Field(
        default=[], validation_alias=AliasPath("predicate", "runDetails", "byproducts")
    )


class Statement(NamedTuple):
    build: str
    built: tuple[Blob, ...]  # Its manifest and its artifacts.
    beside: tuple[Blob, ...]  # Results, their locks' wheels, what was compiled, and failed files.

    @classmethod
    def parse(cls, content: bytes) -> "Statement":
        """Raises ValueError."""
        read = _Document.model_validate_json(content)
        built, beside = (
            tuple(Blob(each.name, each.sha256, each.size) for each in resources)
            for resources in (read.subject, read.byproducts)
        )
        return cls(read.build, built, beside)

    @property
    def files(self) -> tuple[Blob, ...]:
        return *self.built, *self.beside

    @property
    def artifacts(self) -> dict[str, str]:
        return {each.name: each.sha256 for each in self.built if each.name != MANIFEST}

    @property
    def misplaced(self) -> list[str]:
        """The names that have no place in a store."""
        names = [each.name for each in self.built if not _BUILT.fullmatch(each.name)]
        names += [name for name, n in Counter(each.name for each in self.files).items() if n > 1]
        return names + [each.name for each in self.beside if not _BESIDE.fullmatch(each.name)]

    def text(self, build: Manifest, signer: str) -> bytes:
        definition = {
            "buildType": BUILD_TYPE,
            "externalParameters": {"id": self.build} | build.plan.model_dump(include=_PARAMETERS),
            "internalParameters": {"mode": build.plan.mode, "toolchain": build.toolchain},
            "resolvedDependencies": list(_dependencies(build)),
        }
        run = {
            "builder": {"id": f"urn:jetson-farm:key:sha256:{signer}"},
            "metadata": {"finishedOn": build.model_dump(mode="json")["created"]},
            "byproducts": _resources(self.beside),
        }
        document = {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": _resources(self.built),
            "predicateType": "https://slsa.dev/provenance/v1",
            "predicate": {"buildDefinition": definition, "runDetails": run},
        }
        return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _resources(blobs: Iterable[Blob]) -> list[dict[str, Any]]:
    return [
        {"name": name, "digest": {"sha256": sha256}, "annotations": {"size": size}}
        for name, sha256, size in blobs
    ]


def _dependencies(build: Manifest) -> Iterator[dict[str, Any]]:
    for source in build.sources:
        uri = without_secrets(source.location)
        for pin in source.pin.split("+"):  # A source of several archives has a hash for each.
            algorithm = {40: "gitCommit", 64: "sha256"}.get(len(pin), "pin")
            yield {"name": source.package, "uri": uri, "digest": {algorithm: pin}}
    image = {"name": "base image", "uri": f"docker://{build.plan.base_image}"}
    digest = build.base_image_digest.rpartition(":")[2]
    yield image | ({"digest": {"sha256": digest}} if digest else {})
