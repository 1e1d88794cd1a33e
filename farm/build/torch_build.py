"""The torch wheel and libtorch. No other package has a say in them."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from farm.audit import Contents, audit, read
from farm.build import compilation, records, toolchain
from farm.build.identity import Identity
from farm.build.importing import import_all
from farm.build.planning import Options
from farm.build.session import Session, start
from farm.build.sharding import compare_with_the_shares, forget_the_shares
from farm.build.spreading import Linked, Team
from farm.build.toolchain import Toolchain
from farm.engine.log import Display
from farm.errors import ArtifactError, without_secrets
from farm.model.manifest import Manifest
from farm.model.recipe import Package, Recipe
from farm.sources import archives, trees
from farm.store import Store

FEATURES = "features.json"  # From docker/steps/first_import.py.


def build_torch(
    recipe: Recipe, identity: Identity, options: Options, store: Store, display: Display
) -> Manifest:
    recipe = _alone(recipe)
    with store.turn(identity.torch, display.phase) as scratch:
        if not options.rebuild and (stored := store.find_whole(identity.torch)):
            return stored
        _require_sound_if_given(recipe)
        if recipe.torch_is_a_wheel:
            with start(identity.torch, recipe, options, store, scratch, display) as session:
                tools, out = _take_wheel(recipe, session)
                return store.add(_audited(out, recipe, identity, session, tools, store), scratch)
        with _compiled(recipe, identity, options, store, scratch, display) as (linker, out, team):
            manifest = _audited(out, recipe, identity, linker.session, linker.tools, store)
        usage = manifest.usage.model_copy(update={"builders": team})
        forget_the_shares(store, identity.torch)
        return store.add(manifest.model_copy(update={"usage": usage}), scratch)


@contextmanager
def _compiled(
    recipe: Recipe,
    identity: Identity,
    options: Options,
    store: Store,
    scratch: Path,
    display: Display,
) -> Iterator[Linked]:
    display.begin("torch")
    if len(options.places) > 1:
        source = compilation.lay_out(recipe, identity, scratch, display)
        with Team(identity.torch, recipe, source, options, store, scratch, display).build() as made:
            yield made
        return
    with start(identity.torch, recipe, options, store, scratch, display) as session:
        alone = compilation.prepare_alone(session, recipe, identity)
        compare_with_the_shares(alone, store)
        yield Linked(alone, alone.artifacts(), ())


def _audited(
    out: Path, recipe: Recipe, identity: Identity, session: Session, tools: Toolchain, store: Store
) -> Manifest:
    made = [read(path) for path in sorted(out.iterdir()) if path.name != FEATURES]
    if recipe.torch_is_a_wheel:
        made = [each for each in made if not _needs_pips_libraries(each, recipe, session)]
    files = [each.path for each in made]
    features = json.loads((out / FEATURES).read_bytes())
    _require_features(recipe.packages[0], features, files, session, store)
    session.log.display.phase("auditing")
    records.require_sound(made, (), recipe.target, session, store)
    torch = recipe.packages[0]
    pin = trees.with_submodules(torch.source, identity.pins["torch"])
    blas = torch.private_blas if recipe.compiles_torch else None
    manifest = records.manifest(recipe, [pin], files, session, tools)
    return manifest.model_copy(
        update={"features": features, "private_blas": blas and without_secrets(blas)}
    )


def _alone(recipe: Recipe) -> Recipe:
    switches = {name: value for name, value in recipe.switches.items() if ":" not in name}
    return recipe.model_copy(update={"packages": recipe.packages[:1], "switches": switches})


def _take_wheel(recipe: Recipe, session: Session) -> tuple[Toolchain, Path]:
    """It is copied and not linked, since its owner may write to it later."""
    given = archives.fetch(recipe.packages[0].source.files[0])
    wheel = Path(shutil.copy(given, session.scratch))
    tools = toolchain.without_a_compiler(session, recipe)
    out = import_all(wheel, (), recipe, session, tools, "given-torch")
    wheel.rename(out / wheel.name)
    return tools, out


def _require_sound_if_given(recipe: Recipe) -> None:
    """The last audit would find the same, but only after the image is made."""
    if not recipe.torch_is_a_wheel:
        return
    path = archives.fetch(recipe.packages[0].source.files[0])
    if errors := audit(path, recipe.target).errors:
        listed = "\n".join(f"{error.code}: {error.message}" for error in errors)
        message = f"{path.name} would not work on {recipe.target.name}:\n{listed}"
        raise ArtifactError("audit-failed", message, errors[0].fix)


def _needs_pips_libraries(made: Contents, recipe: Recipe, session: Session) -> bool:
    """The given wheel has passed the audit. What its libtorch lacks, its requirements bring."""
    if made.path.suffix == ".whl":
        return False
    codes = {error.code for error in audit(made, recipe.target).errors}
    if is_incomplete := codes == {"missing-library"}:
        session.log.note("this build has no libtorch archive: it would lack the libraries from pip")
    return is_incomplete


def _require_features(
    torch: Package, reported: dict[str, bool], files: list[Path], session: Session, store: Store
) -> None:
    asked = {*torch.features, *torch.requires_features}
    if missing := [name for name, is_on in reported.items() if name in asked and not is_on]:
        raise ArtifactError(
            "feature-missing",
            f"The built torch lacks {', '.join(missing)}, which the recipe turns on, "
            "so it is not stored.",
            f"Look for the reason in CMake's output in {session.log.path}, or do without it: "
            f"--set {missing[0]}=0. Its files are in {records.reject(files, session, store)}",
        )
