"""Which PyTorch and which Python a platform can build, and why not the others."""

from dataclasses import dataclass

from farm.catalog.schema import Platform, Release
from farm.catalog.versions import nearest, padded, span, within


@dataclass(frozen=True)
class Support:
    platform: Platform
    releases: dict[str, Release]  # By full version.

    def torch_obstacle(self, torch: str) -> str | None:
        release, system = self.releases[torch], self.platform.system
        if system.cuda and padded(system.cuda) < padded(release.cuda):
            return f"it needs CUDA {release.cuda}, and the board has {system.cuda}"
        if padded(system.gcc) < padded(release.gcc):
            return f"it needs gcc {release.gcc}, and the image has {system.gcc}"
        if not within(torch, self.platform.torch.possible):
            return self.platform.torch.reason
        return None

    def obstacle(self, torch: str, python: str) -> str | None:
        if obstacle := self.torch_obstacle(torch):
            return obstacle
        if python not in (pythons := self.releases[torch].pythons):
            return f"it supports Python {span(pythons)}"
        if python not in self.pythons(torch):
            return f"the image can have only Python {span(self.pythons(torch))}"
        return None

    def is_packaged(self, python: str) -> bool:
        return python in (self.platform.system.python, *self.platform.pythons.apt)

    def pythons(self, torch: str) -> list[str]:
        standalone = self.platform.pythons.standalone
        return [
            python
            for python in self.releases[torch].pythons
            if self.is_packaged(python) or (standalone is not None and within(python, standalone))
        ]

    def torches(self, python: str | None = None) -> list[str]:
        """Those that can be built, for `python` or for any."""
        return [
            torch
            for torch in self.releases
            if not self.torch_obstacle(torch)
            and any(python in (None, other) for other in self.pythons(torch))
        ]

    def is_proven(self, torch: str) -> bool:
        return within(torch, self.platform.torch.proven)

    def default_torch(self, python: str) -> str:
        """The platform's default, or the nearest to it that has this Python."""
        possible = self.torches(python)
        candidates = [torch for torch in possible if self.is_proven(torch)] or possible
        return nearest(self.platform.torch.default, candidates or self.torches())

    def nearest_python(self, torch: str, python: str) -> str:
        return nearest(python, self.pythons(torch))
