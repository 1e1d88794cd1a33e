from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.cli.boards import choose
from farm.cli.common import (
    AllFlag,
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    PythonOption,
    StoreOption,
    WithOption,
    out,
    print_error,
    print_fields,
    print_json,
    print_table,
    warn,
)
from farm.cli.release_options import (
    RefreshFlag,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    TargetOption,
    beyond_the_build,
)
from farm.environment import preview
from farm.environment.preview import Preview
from farm.environment.resolver import Resolver
from farm.errors import FarmError, InputError, worst
from farm.files import write_whole
from farm.model.spec import Spec
from farm.requirements import pylock
from farm.selection.specs import spec_of
from farm.store import Store

ORIGINS = {
    "build": "the build",
    "wheel": "a wheel",
    "sdist": "made from an sdist",
    "compiled": "compiled",
    "to compile": "to be compiled",
    "system": "the board's system",
    "alias": "served by another",
}


def command(
    build: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the newest that fits, if any.")
    ] = None,
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    target: TargetOption = None,
    jetpack: JetpackOption = None,
    torch: Annotated[str | None, typer.Option(metavar="V", help="A PyTorch release.")] = None,
    python: PythonOption = None,
    companions: WithOption = None,
    requirement_files: RequirementFilesOption = None,
    requirements: RequireOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    refresh: RefreshFlag = False,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the lock as a pylock.toml.")
    ] = None,
    inventory: InventoryOption = None,
    catalogs: CatalogOption = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Resolve and audit the requirements. It needs no engine, board or built torch.

    Example: farm lock --target orin -r requirements.txt
    """
    has_boards = bool(hosts or groups or everything)
    is_twice = (build or has_boards) if target else jetpack
    if is_twice or not (build or has_boards or target):
        fix = "Give --host, --group, --all or --build ID; or --target T with its --jetpack."
        raise InputError("usage", "Say in one way what to lock for.", fix)
    catalog = Catalog.load(catalogs or ())
    flags = Spec(
        build=build,
        target=target,
        jetpack=jetpack,
        python=python,
        torch=torch,
        packages=tuple(companions) if companions else None,
        **beyond_the_build(requirements, requirement_files, system_site_packages),
    )
    resolver = Resolver(catalog, Store(store_path), flags, "to validate", refresh)
    devices = choose(catalog, inventory, hosts, groups, everything) if has_boards else []
    boards: dict[Spec, list[str]] = {}
    for device in devices:
        boards.setdefault(spec_of(device, flags), []).append(device.name)
    if output and len(boards) > 1:
        raise InputError("usage", "These boards have different locks.", "Give --output one --host.")
    if output and output.exists() and not pylock.is_one(output):
        message = f"{output} is there already, and is not a pylock.toml."
        raise InputError("usage", message, "Give --output another name, such as pylock.toml.")
    if groups or everything or len(devices) > 1:
        _lock_each(resolver, boards, output, as_json)
    else:
        document = _lock(resolver, next(iter(boards), flags), output, as_json)
        if as_json:
            print_json(document)


def _lock_each(
    resolver: Resolver, boards: dict[Spec, list[str]], output: Path | None, as_json: bool
) -> None:
    locks, codes = [], []
    for spec, names in boards.items():
        if not as_json:
            print_fields({"boards": tuple(names)})
        try:
            document = _lock(resolver, spec, output, as_json)
        except FarmError as error:
            document = {"error": error.document, **error.details}
            codes.append(error.exit_code)
            print_error(error, names)
        locks.append({"hosts": names, **document})
    if as_json:
        print_json({"locks": locks})
    raise typer.Exit(worst(codes))


def _lock(resolver: Resolver, spec: Spec, output: Path | None, as_json: bool) -> dict[str, object]:
    found = preview.of_spec(resolver, spec)
    if not as_json:
        _show(found)
    for text in found.solution.warnings:
        warn(text)
    if refusal := found.solution.refusal:
        refusal.details = _document(found)
        raise refusal
    if output:
        write_whole(output, pylock.text_of(found.solution))
    return _document(found)


def _document(found: Preview) -> dict[str, object]:
    solution = found.solution
    return {
        "build": found.build and found.build.id,
        "requirements": solution.lock,
        "to_compile": [
            each.model_dump(include={"name", "version"}) for each in solution.to_compile
        ],
        "packages": [
            each.model_dump(include={"name", "version", "origin", "needed_by"})
            for each in solution.entries
        ],
        "problems": solution.problems,
    }


def _show(found: Preview) -> None:
    order = list(ORIGINS)
    entries = sorted(found.solution.entries, key=lambda each: order.index(each.origin))
    if entries:
        rows = ((e.name, e.version, ORIGINS[e.origin], _few(e.needed_by)) for e in entries)
        print_table(("Package", "Version", "From", "Needed by"), rows)
    if found.solution.errors:
        return
    steps = ["torch"] * (not found.build) + [each.name for each in found.solution.to_compile]
    if steps:
        out.print(f"`farm build` has still to make {', '.join(steps)}.")


def _few(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) < 5 else [*names[:3], f"and {len(names) - 3} more"])
