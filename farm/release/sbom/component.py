"""One entry of an SBOM, and how CycloneDX spells its parts."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]


@dataclass
class Component:
    ref: str  # Unique in the document.
    type: str
    name: str
    version: str | None = None
    sha256: str | None = None
    details: Json = field(default_factory=dict)  # Further keys of CycloneDX.
    properties: dict[str, str | None] = field(default_factory=dict)
    needs: set[str] = field(default_factory=set)  # The refs of what it holds or depends on.

    @property
    def written(self) -> Json:
        keys = {
            "bom-ref": self.ref,
            "type": self.type,
            "name": self.name,
            "version": self.version,
            "hashes": self.sha256 and [{"alg": "SHA-256", "content": self.sha256}],
            **self.details,
            "properties": [
                {"name": f"farm:{name}", "value": value}
                for name, value in self.properties.items()
                if value
            ],
        }
        return {key: value for key, value in keys.items() if value}


def purl(kind: str, name: str, version: str) -> str:
    return f"pkg:{kind}/{quote(name)}@{quote(version, safe='')}"
