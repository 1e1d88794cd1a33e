"""The audit that a build must pass to be stored, and the manifest that it is stored with."""

from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from farm.audit import Contents, audit
from farm.build.cache import SHARE_PREFIX
from farm.build.planning import make_plan
from farm.build.session import Session
from farm.build.toolchain import Toolchain
from farm.errors import ArtifactError
from farm.files import sha256
from farm.model.manifest import Artifact, Manifest, PinnedSource
from farm.model.recipe import Recipe
from farm.model.target import Target
from farm.store import Store
from farm.wheel_files import project_and_version


def require_sound(
    made: Sequence[Contents],
    beside: Sequence[Contents],
    target: Target,
    session: Session,
    store: Store,
) -> None:
    errors = []
    for each in made:
        for finding in audit(each, target, siblings=[*made, *beside]).findings:
            if finding.severity == "error":
                errors.append((each.path.name, finding))
            else:
                session.log.note(f"{each.path.name}: {finding.message}")
    if errors:
        kept = reject([each.path for each in made], session, store)
        listed = "\n".join(f"{name}: {found.code}: {found.message}" for name, found in errors)
        what = f"The program {made[0].name}" if made[0].kind == "program" else "The build"
        message = f"{what} would not work on {target.name}, so it is not stored:\n{listed}"
        raise ArtifactError("audit-failed", message, f"{errors[0][1].fix} Its files are in {kept}")


def reject(files: Sequence[Path], session: Session, store: Store) -> Path:
    return store.set_aside("rejected", session.build_id, files)[0].parent


def manifest(
    recipe: Recipe,
    pins: Sequence[PinnedSource],
    files: Sequence[Path],
    session: Session,
    tools: Toolchain,
) -> Manifest:
    return Manifest(
        id=session.build_id,
        created=datetime.now(timezone.utc),
        plan=make_plan(recipe, session.build_id, tools.mode, tools.jobs.total),
        artifacts=tuple(sorted(map(_artifact, files), key=lambda each: each.kind != "wheel")),
        sources=tuple(pins),
        base_image_digest=session.base.digest,
        toolchain=tools.versions,
        builder=f"{session.builder.architecture}, {tools.resources.cores} cores",
        usage=tools.cache.usage(session.build_id),
        last_run=tools.cache.usage(session.build_id, session.name, f"[!{SHARE_PREFIX}]*"),
    )


def _artifact(path: Path) -> Artifact:
    name, version = project_and_version(path)
    kind: Literal["wheel", "libtorch"] = "wheel" if path.suffix == ".whl" else "libtorch"
    return Artifact(kind=kind, name=name, version=version, path=path, sha256=sha256(path))
