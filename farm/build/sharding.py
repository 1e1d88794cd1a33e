"""`farm build --shard`: one share on one machine, with no other command to answer to.

Each share leaves its builder's fingerprint in the store, where later shares and the link find it.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from farm.build import compilation
from farm.build.agreement import Fingerprint
from farm.build.compilation import FINGERPRINT_STEP, Compilation
from farm.build.identity import identify
from farm.build.planning import Options
from farm.build.session import start
from farm.engine.log import Display
from farm.errors import InputError
from farm.files import write_whole
from farm.model.recipe import Recipe
from farm.model.share import CompiledShare, Shares
from farm.store import Store


def compile_share(
    recipe: Recipe,
    share: Shares,
    options: Options,
    store: Store,
    display: Display,
    is_in_registry: Callable[[str], bool],
) -> CompiledShare:
    if not recipe.compiles_torch:
        message = "--shard compiles a share of torch, and this torch is not compiled."
        raise InputError("usage", message, "Leave out --shard: most packages build in minutes.")
    identity = identify(recipe)
    if not options.rebuild and (
        store.having_torch(identity.torch) or is_in_registry(identity.torch)
    ):
        return CompiledShare(id=identity.id, shard=str(share))
    name = f"{share.numbers[0]}of{share.count}"
    with (
        store.turn(f"{identity.torch}.{name}", display.phase) as scratch,
        start(identity.torch, recipe, options, store, scratch, display) as session,
    ):
        display.begin("torch")
        own = compilation.prepare_alone(session, recipe, identity)
        fingerprint = own.fingerprint()
        write_whole(_folder(store, identity.torch) / name, fingerprint.model_dump_json())
        _compare(own, fingerprint, store)
        objects = own.compile(share)
    return CompiledShare(
        id=identity.id,
        shard=str(share),
        objects=objects,
        cpu_seconds=own.usage().cpu_seconds,
        preparing_cpu_seconds=own.usage(FINGERPRINT_STEP).cpu_seconds,
        fingerprint=fingerprint.digest,
    )


def compare_with_the_shares(linker: Compilation, store: Store) -> None:
    """Says so in the first minutes if their work is of no use to this builder."""
    if _folder(store, linker.session.build_id).exists():
        _compare(linker, linker.fingerprint(), store)


def forget_the_shares(store: Store, build_id: str) -> None:
    shutil.rmtree(_folder(store, build_id), ignore_errors=True)


def _compare(own: Compilation, fingerprint: Fingerprint, store: Store) -> None:
    for path in sorted(_folder(store, own.session.build_id).glob("[!.]*")):
        other = Fingerprint.model_validate_json(path.read_bytes())
        name = f"the builder of share {path.name.replace('of', '/')}"
        if conflict := fingerprint.conflict_with(other, name):
            own.session.log.note(f"This builder cannot share its objects with another. {conflict}")
            return


def _folder(store: Store, build_id: str) -> Path:
    return store.root / "shares" / build_id
