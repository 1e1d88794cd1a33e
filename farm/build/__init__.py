"""From a recipe to a build in the store."""

from farm.build.checking import check
from farm.build.planning import Options, Place, dry_run
from farm.build.sharding import compile_share
from farm.build.stack import build

__all__ = ["Options", "Place", "build", "check", "compile_share", "dry_run"]
