"""From a recipe to a build in the store."""

from farm.build.pipeline import build, check
from farm.build.planning import Options, dry_run

__all__ = ["Options", "build", "check", "dry_run"]
