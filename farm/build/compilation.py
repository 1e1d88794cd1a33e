"""Torch's source and toolchain on one builder, which can check it, build it or compile shares."""

import json
from dataclasses import dataclass
from pathlib import Path

from farm.build import toolchain
from farm.build.agreement import Fingerprint
from farm.build.cache import SHARE_PREFIX
from farm.build.compiling import Goal, compile_package, write_recipe
from farm.build.identity import Identity
from farm.build.session import Session
from farm.build.toolchain import Toolchain
from farm.engine.log import Display
from farm.model.manifest import Usage
from farm.model.recipe import Package, Recipe
from farm.model.share import Shares
from farm.sources import trees

FINGERPRINT_STEP = f"{SHARE_PREFIX}fingerprint"


@dataclass(frozen=True)
class Compilation:
    session: Session
    tools: Toolchain
    torch: Package
    source: Path

    def artifacts(self) -> Path:
        return self._run("torch", "build")

    def check(self) -> Path:
        return self._run("torch", "check")

    def fingerprint(self) -> Fingerprint:
        """This configures the tree, which then stays on the builder for what follows."""
        out = self._run(FINGERPRINT_STEP, "fingerprint")
        return Fingerprint.model_validate_json((out / "fingerprint.json").read_bytes())

    def compile(self, shares: Shares) -> int:
        """Returns the number of their objects."""
        out = self._run(f"{SHARE_PREFIX}share-{shares.numbers[0]}", shares)
        return int(json.loads((out / "shares.json").read_bytes())["objects"])

    def usage(self, steps: str = "*") -> Usage:
        return self.tools.cache.usage(self.session.build_id, self.session.name, steps)

    def _run(self, step: str, goal: Goal) -> Path:
        session, folder = self.session, self.session.scratch / step
        contexts = {"source": self.source, "recipe": write_recipe(self.torch, folder / "recipe")}
        if isinstance(goal, Shares):
            (contexts["recipe"] / "costs.json").write_text(json.dumps(goal.costs))
        stage = "artifacts" if goal == "build" else "compiled"
        return compile_package(session, self.tools, self.torch, stage, folder, contexts, goal)


def lay_out(recipe: Recipe, identity: Identity, scratch: Path, display: Display) -> Path:
    display.phase("getting the source")
    return trees.lay_out(recipe.packages[0].source, identity.pins["torch"], scratch)


def prepare(session: Session, recipe: Recipe, source: Path) -> Compilation:
    torch = recipe.packages[0]
    return Compilation(session, toolchain.prepare(session, recipe, torch), torch, source)


def prepare_alone(session: Session, recipe: Recipe, identity: Identity) -> Compilation:
    return prepare(session, recipe, lay_out(recipe, identity, session.scratch, session.log.display))
