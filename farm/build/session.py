"""One build's time on a builder: its lock, its log and its scratch folder."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from farm.build.planning import Options, Place, choose_mode
from farm.build.remote import open_builder
from farm.engine.builder import Builder
from farm.engine.checks import check_builder, require
from farm.engine.images import ReadyImage, provide
from farm.engine.log import Display, RunLog, run_log
from farm.errors import LabError
from farm.model.recipe import Recipe
from farm.store import Store


@dataclass(frozen=True)
class Session:
    build_id: str
    name: str  # Of this run, among the build's.
    builder: Builder
    base: ReadyImage
    options: Options
    scratch: Path
    log: RunLog


@contextmanager
def start(
    build_id: str, recipe: Recipe, options: Options, store: Store, scratch: Path, display: Display
) -> Iterator[Session]:
    """On the first of the options' builders that is ready."""
    with ExitStack() as stack:
        for place in options.places:
            try:
                builder, base = stack.enter_context(_ready(place, recipe, options, display))
                break
            except LabError as error:
                if place is options.places[-1]:
                    raise
                display.note(f"{place.name} is left out. {error} {error.fix}")
        name = f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
        with run_log(store.log_path(f"{build_id}-{name}"), display) as log:
            yield Session(build_id, name, builder, base, options, scratch, log)


@contextmanager
def _ready(
    place: Place, recipe: Recipe, options: Options, display: Display
) -> Iterator[tuple[Builder, ReadyImage]]:
    """The quickest checks come first: a wrong base tag shows in seconds."""
    with open_builder(place) as builder:
        choose_mode(options.mode, builder.architecture)
        require(check_builder(builder, recipe.needs))
        yield builder, provide(builder, recipe.image.base, "arm64", display.phase)
