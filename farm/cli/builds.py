import shlex
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.cli.common import JsonFlag, StoreOption, out, print_fields, print_json, print_table
from farm.cli.progress import clock
from farm.errors import InputError
from farm.model.coverage import Coverage
from farm.model.manifest import BuilderUsage, Manifest
from farm.model.plan import Plan
from farm.model.share import CompiledShare
from farm.model.validation_status import Status, for_publishing
from farm.store import Store, packages, results


def command(
    build: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A build's id, or its start.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Delete it and its results.")] = False,
    store: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the stored builds, or show or remove one.

    Example: farm builds 3f9a
    """
    builds = Store(store)
    if remove and not build:
        raise InputError("usage", "--remove needs the id of a build.", "`farm builds` lists them.")
    if not build:
        _list(builds, as_json)
    elif not remove:
        manifest = builds.get(build)
        if as_json:
            print_json(_document(builds, manifest))
        else:
            show(manifest, as_json)
            state, reason, _ = _status(builds, manifest)
            out.print(f"Validation status: {state}{f', since {reason}' if reason else ''}.")
    else:
        removed = packages.remove_stack(builds, build)
        print_json({"removed": removed}) if as_json else out.print(f"Removed {removed}.")


def show(manifest: Manifest, as_json: bool) -> None:
    if as_json:
        print_json(manifest)
        return
    plan, usage, last = manifest.plan, manifest.usage, manifest.last_run
    cost = (
        f"{clock(usage.wall_seconds)} in {plan.mode} mode, {clock(usage.cpu_seconds)} of CPU, "
        f"{decimal(usage.peak_memory_bytes)} at most"
        + (f", over {usage.runs} runs" if usage.runs > 1 else "")
    )
    # A sum over runs would count each object again at every resume.
    objects = f"{last.cache_misses} compiled, {last.cache_hits} from the cache" + (
        ", in the last run" if usage.runs > 1 else ""
    )
    print_fields(
        {"build": manifest.id, "for": f"{_system(manifest)}, Python {plan.python}"}
        | {"from": manifest.origin}
        | ({"compiling": cost} if usage.runs else {})
        | ({"objects": objects} if last.cache_misses or last.cache_hits else {})
        | {"builders": "\n".join(map(_work_of, usage.builders))}
        | {artifact.name: artifact.path for artifact in manifest.artifacts}
    )


def _work_of(builder: BuilderUsage) -> str:
    end = ", and was left out" if builder.left_out else ", and linked" if builder.linked else ""
    return f"{builder.name}: {builder.objects} objects in {clock(builder.cpu_seconds)} of CPU{end}"


def show_share(share: CompiledShare, as_json: bool) -> None:
    if as_json:
        print_json(share)
    elif share.fingerprint:
        out.print(
            f"Share {share.shard} of build {share.id} is in the compiler cache: {share.objects} "
            f"objects, in {clock(share.cpu_seconds)} of CPU. "
            f"The builder's fingerprint is {share.fingerprint}."
        )
    else:
        out.print(f"The store has the torch of build {share.id}, so no share is needed.")


def show_plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        print_json(plan)
        return
    shown = {
        key: shlex.join(f"{name}={value}" for name, value in (getattr(plan, key) or {}).items())
        for key in ("env", "cmake", "switches", "package_env")
    }
    shown["edits"] = "\n".join(f"{edit.package}: {edit.name}, {edit.file}" for edit in plan.edits)
    shown["left_out"] = "\n".join(f"{name}: {reason}" for name, reason in plan.left_out.items())
    print_fields(plan.model_dump() | shown | {"command": shlex.join(plan.command)})


def show_check(coverage: Coverage, as_json: bool) -> None:
    if as_json:
        print_json({"ok": True, **coverage.model_dump()})
        return
    rows = (
        (each.name, f"{each.objects} of {each.total}", "yes" if each.linked else "no")
        for each in coverage.targets
    )
    print_table(("target", "objects", "linked"), rows)
    for each in coverage.unchecked:
        out.print(f"Not checked: {each.name}: {each.reason}.")
    out.print(
        f"torch configures, and {len(coverage.objects)} files of {len(coverage.targets)} targets "
        f"compile, in {clock(coverage.usage.cpu_seconds)} of CPU."
    )


def _list(store: Store, as_json: bool) -> None:
    manifests = store.builds()
    if as_json:
        print_json({"builds": [_document(store, each) for each in manifests]})
    elif not manifests:
        out.print(f"There are no builds in {store.root}. `farm build --target T` makes one.")
    else:
        rows = ((*_row(each), _status(store, each).state) for each in manifests)
        print_table(("id", "for", "python", "wheels", "made", "validation"), rows)


def _status(store: Store, manifest: Manifest) -> Status:
    return for_publishing(results.evidence(store, manifest))


def _document(store: Store, manifest: Manifest) -> dict[str, object]:
    state, reason, _ = _status(store, manifest)
    return {**manifest.model_dump(), "validation": {"state": state, "reason": reason}}


def _row(manifest: Manifest) -> tuple[str, ...]:
    wheels = ", ".join(f"{wheel.name} {wheel.version}" for wheel in manifest.wheels)
    made = f"{manifest.created.astimezone():%Y-%m-%d %H:%M}"
    return manifest.id, _system(manifest), manifest.plan.python, wheels, made


def _system(manifest: Manifest) -> str:
    plan = manifest.plan
    return f"{plan.target}, JetPack {plan.jetpack}" if plan.jetpack else plan.target
