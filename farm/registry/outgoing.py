"""Which of a store's files travel with a build, each under its name in the statement."""

from pathlib import Path

from farm.errors import InputError, without_secrets
from farm.files import sha256_once
from farm.model.manifest import Manifest
from farm.registry.client import Blob
from farm.store import Store, compiled, results, wheels
from farm.store.builds import MANIFEST


def built(store: Store, build: Manifest) -> dict[Blob, Path]:
    manifest = store.folder(build.id) / MANIFEST
    # The first release left the passwords of URLs in its manifests.
    if any(without_secrets(t) != t for t in (*build.plan.env.values(), *build.plan.pip_packages)):
        message = f"{manifest} has a URL with a login or a query, so the build is not pushed."
        raise InputError("bad-store", message, "Remove that part of the URL.")
    files = {}
    for each in build.artifacts:
        blob = _blob(each.path.name, each.path) if each.path.is_file() else None
        if not blob or blob.sha256 != each.sha256:
            message = f"{each.path} is missing, or is not the file that was built."
            raise InputError("damaged-build", message, "Run its `farm build` with --rebuild.")
        files[blob] = each.path
    return files | {_blob(MANIFEST, manifest): manifest}


def beside(store: Store, build: Manifest) -> dict[Blob, Path]:
    evidence = results.evidence(store, build)
    for reason in evidence.unreadable:
        message = f"Build {build.id} is not pushed, since nobody could tell whether it passed."
        raise InputError("bad-store", message, f"{reason[0].upper()}{reason[1:]}.")
    spare = set(results.spare(store, build))
    named = {f"results/{p.name}": p for p in results.files(store, build.id) if p not in spare}
    locks = (evidence.last_clean_lock, *(each.lock for each in evidence.environments.values()))
    for digest in sorted({locked.sha256 for lock in locks for locked in lock}):
        if path := wheels.intact(store, digest):
            named[f"wheels/{digest}/{path.name}"] = path
    for key, path in compiled.files(store, build).items():
        named[f"compiled/{key}/{compiled.recipe_of(path)}/{path.name}"] = path
    for digest, build_id in sorted(results.failed_files(store).items()):
        if build_id == build.id:  # So an empty store can yank the files that it had before.
            named[f"failed/{digest}"] = store.root / "failed" / digest
    return {_blob(name, path): path for name, path in named.items()}


def _blob(name: str, path: Path) -> Blob:
    return Blob(name, sha256_once(path), path.stat().st_size)
