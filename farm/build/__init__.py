"""From a recipe to a build in the store."""

from farm.build.checking import check
from farm.build.planning import Options, dry_run
from farm.build.stack import build

__all__ = ["Options", "build", "check", "dry_run"]
