"""Compiles one package on a builder, and keeps the compiler cache whatever happens."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from farm.build.failure import describe
from farm.build.session import Session
from farm.build.toolchain import Toolchain
from farm.catalog.switches import may_download
from farm.engine import buildx
from farm.engine.log import append_once
from farm.errors import LabError
from farm.model.recipe import Package
from farm.model.share import Shares

DEAD_PROXY = "http://127.0.0.1:9"  # Nothing listens there.
PROXIES = (*buildx.PROXY_VARIABLES, "all_proxy", "ALL_PROXY")
Goal = Literal["build", "check", "fingerprint"] | Shares


def compile_package(
    session: Session,
    tools: Toolchain,
    package: Package,
    stage: str,
    folder: Path,
    contexts: Mapping[str, Path],
    goal: Goal = "build",
) -> Path:
    """Returns the folder with the stage's files. `folder` is this compile's own."""
    cache, log, is_share = tools.cache, session.log, isinstance(goal, Shares)
    is_repeated = goal != "build" or session.options.rebuild
    arguments = {"ATTEMPT": f"{session.name}.{folder.name}"} if is_repeated else {}
    if may_download(package) or session.options.remote_cache:
        arguments["NETWORK"] = "online"
    if package.name == "torch" and not package.is_program:
        arguments |= {"TREE": "torch", "SOURCE": "/source"}
    settings = _settings(session, tools, package, folder.name)
    settings |= (
        {"goal": "shares", **goal.model_dump()} if isinstance(goal, Shares) else {"goal": goal}
    )
    (folder / "run.json").write_text(json.dumps(settings), encoding="utf-8")
    inputs = buildx.Inputs(arguments, contexts, {"run": folder / "run.json"})
    log.begin_section()
    if package.name != "torch" and goal == "build":  # Torch is one part, however many runs.
        log.display.begin(package.name)
    try:
        if not is_share:  # The fingerprint, which comes before any share, has restored it.
            log.display.phase("restoring the compiler cache")
            cache.restore(session.builder, tools.inputs, log)
        try:
            log.display.phase(f"sending {package.name} to the builder")
            inputs = tools.inputs | cache.inputs | inputs
            out = buildx.export(session.builder, stage, inputs, folder / "out", log)
        finally:
            is_saved = save(session, tools)
    except buildx.StageFailed as failure:
        raise describe(failure, log, package) from failure
    if is_share and not (is_saved or session.options.remote_cache):
        fix = "Check its disk and the connection to it, and run the same command."
        raise LabError("engine-lost", "The share's objects could not leave the builder.", fix)
    return out


def write_recipe(package: Package, folder: Path) -> Path:
    """What docker/steps/build.py reads. It names no path, or a moved file would miss the cache."""
    folder.mkdir(parents=True)
    for number, patch in enumerate(package.patches):
        (folder / f"patches/{number:03}").mkdir(parents=True)
        shutil.copyfile(patch, folder / f"patches/{number:03}" / patch.name)
    unsaid = dict.fromkeys(("patches", "left_out", "image", "needs", "requires"), True)
    text = package.model_dump_json(exclude={**unsaid, "source": {"location", "files"}})
    (folder / "package.json").write_text(text, encoding="utf-8")
    return folder


def _settings(session: Session, tools: Toolchain, package: Package, step: str) -> dict[str, object]:
    env = {"HEAVY_JOBS": str(tools.jobs.heavy)}
    if not may_download(package):  # A remote cache leaves the network on. ccache uses no proxy.
        env |= {name: "" if name.lower() == "no_proxy" else DEAD_PROXY for name in PROXIES}
    if url := session.options.remote_cache:
        env |= {"CCACHE_REMOTE_STORAGE": url, "CCACHE_RESHARE": "1"}
    return {
        "id": session.name,
        "name": f"{session.build_id}/{session.name}.{step}",
        "jobs": tools.jobs.total,
        "rebuild": session.options.rebuild,
        "env": env,
    }


def save(session: Session, tools: Toolchain) -> bool:
    """Bring out the cache and, with it, the output that was too long for BuildKit's log."""
    log, cache, is_saved = session.log, tools.cache, True
    log.display.phase("saving the compiler cache")
    try:
        cache.save(session.builder, tools.inputs, log)
    except (buildx.StageFailed, LabError):
        is_saved = False
        log.note("the compiler cache stays on the builder until the next run saves it")
    # Those of earlier runs too, which a kill or a lost connection left on the builder.
    for output in cache.outputs(session.build_id):
        whole = log.path.with_name(f"{session.build_id}-{output.name.partition('.')[0]}.log")
        if whole.exists():
            append_once(whole, output)
    return is_saved
