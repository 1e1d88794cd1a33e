import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from farm.catalog import Catalog
from farm.cli.boards import AcceptNewKeysFlag, PrefixOption, choose
from farm.cli.common import (
    AllFlag,
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JsonFlag,
    StoreOption,
    print_json,
    warn,
)
from farm.cli.release_options import (
    RefreshFlag,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    beyond_the_build,
)
from farm.cli.validate_display import print_validation, progress
from farm.environment.resolver import Resolver
from farm.errors import ArtifactError, InputError, LabError
from farm.model.board import Model
from farm.model.spec import Spec
from farm.store import Store
from farm.validate import Job, exit_code, reports, validate
from farm.validate.job import named_suites


def _option(name: str, metavar: str, panel: str, text: str, **checks: Any) -> Any:
    return typer.Option(name, metavar=metavar, rich_help_panel=panel, help=text, **checks)


def _what(name: str, metavar: str, text: str, **checks: Any) -> Any:
    return _option(name, metavar, "What to validate", text, **checks)


def _tests(name: str, metavar: str, text: str, **checks: Any) -> Any:
    return _option(name, metavar, "Tests", text, **checks)


def _models(name: str, metavar: str, text: str, **checks: Any) -> Any:
    return _option(name, metavar, "Models", text, **checks)


def _report(name: str, text: str) -> Any:
    return _option(name, "FILE", "Reports", text, dir_okay=False)


_FILE = {"exists": True, "dir_okay": False}
_Paths = list[Path] | None
_Words = list[str] | None


def command(
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    everything: AllFlag = False,
    build: Annotated[
        str | None, _what("--build", "ID", "A stored build. Default: the newest that fits.")
    ] = None,
    wheels: Annotated[
        _Paths, _what("--wheel", "FILE", "A wheel from anywhere. Repeatable.", **_FILE)
    ] = None,
    image: Annotated[
        str | None, _what("--image", "NAME", "An image from `farm image`, to run the suites in.")
    ] = None,
    python: Annotated[
        str | None, _what("--python", "V", "Use this Python, whatever the inventory says.")
    ] = None,
    suites: Annotated[
        _Words,
        _tests("--suite", "NAME", "cuda, link, nan, model, user or perf. Default: all but perf."),
    ] = None,
    tests: Annotated[
        _Paths, _tests("--tests", "PATH", "A pytest file or folder of your own.", exists=True)
    ] = None,
    keyword: Annotated[
        str,
        _tests("-k", "EXPRESSION", "Only the tests that match, as a trial.", show_default=False),
    ] = "",
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    refresh: RefreshFlag = False,
    system_site_packages: SystemSitePackagesFlag = False,
    prefix: PrefixOption = None,
    models: Annotated[
        _Paths, _models("--model", "FILE", "A .pt2 or TorchScript model to run.", **_FILE)
    ] = None,
    model_inputs: Annotated[
        _Words, _models("--model-inputs", "SHAPES", "For each model: 1x3x224x224,1x16:int64")
    ] = None,
    model_data: Annotated[
        _Paths, _models("--model-data", "FILE", "For each: recorded inputs and outputs.", **_FILE)
    ] = None,
    model_steps: Annotated[
        list[int] | None,
        _models("--model-steps", "N", "For each: run it for N steps.", min=1, max=10**6),
    ] = None,
    model_state: Annotated[
        _Words, _models("--model-state", "PAIRS", "For each: the outputs that feed its inputs.")
    ] = None,
    model_half: Annotated[
        bool, _models("--model-half", "", "Check the models in fp16 too.")
    ] = False,
    test_timeout: Annotated[
        int, _tests("--test-timeout", "SECONDS", "The limit for one test.", min=1, max=10**6)
    ] = 900,
    timeout: Annotated[
        int, _tests("--timeout", "SECONDS", "The limit for a board's tests.", min=1, max=10**6)
    ] = 7200,
    trial: Annotated[
        bool, typer.Option("--trial", help="Record the run, but change no validation status.")
    ] = False,
    junit: Annotated[Path | None, _report("--junit", "Write JUnit XML.")] = None,
    html: Annotated[Path | None, _report("--html", "Write one self-contained page.")] = None,
    summary: Annotated[
        Path | None, _report("--summary", "Append Markdown, as to $GITHUB_STEP_SUMMARY.")
    ] = None,
    wait: Annotated[
        int, typer.Option("--wait", metavar="SECONDS", min=0, help="Wait for a busy board.")
    ] = 0,
    clean: Annotated[
        bool, typer.Option("--clean", help="Remove each board's upload cache afterwards.")
    ] = False,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Ship a build to boards and run the suites on them.

    Example: farm validate --host orin-nx-01 --html report.html
    """
    catalog = Catalog.load(catalogs or ())
    devices = choose(catalog, inventory, hosts, groups, everything)
    named = named_suites(suites or ())
    job = Job(named, image, test_timeout, timeout, wait, clean, trial, keyword.strip())
    details = {
        "inputs": model_inputs,
        "data": model_data,
        "steps": model_steps,
        "state": model_state,
    }
    flags = Spec(
        build=build,
        wheels=tuple(wheels or ()),
        python=python,
        prefix=prefix,
        tests=tuple(tests or ()),
        models=_paired(models or (), details, model_half),
        **beyond_the_build(requirements, requirement_files, system_site_packages),
    )
    formats = (
        (junit, reports.junit, "w"),
        (html, reports.html, "w"),
        (summary, reports.markdown, "a"),
    )
    outputs = [(_writable(path), render, mode) for path, render, mode in formats if path]

    resolver = Resolver(catalog, Store(store_path), flags, "to validate", refresh)
    with progress([device.name for device in devices]) as on_progress:
        validation = validate(devices, resolver, job, accept_new_keys, on_progress)

    written = [_write(path, render(validation), mode) for path, render, mode in outputs]
    (print_json if as_json else print_validation)(validation)
    code = exit_code(validation.devices)
    raise typer.Exit(
        code if all(written) or code == ArtifactError.exit_code else LabError.exit_code
    )


def _write(path: Path, report: str, mode: str) -> bool:
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(report)
    except OSError as error:
        warn(f"{path} is not written: {error.strerror}.")
        return False
    return True


def _paired(
    paths: Sequence[Path], details: Mapping[str, Sequence[Any] | None], half: bool
) -> tuple[Model, ...]:
    given = {name: values for name, values in details.items() if values}
    for name, values in given.items():
        if len(values) != len(paths):
            message = f"There are {len(paths)} of --model and {len(values)} of --model-{name}."
            raise InputError(
                "usage", message, f"Give --model-{name} once for each model, or never."
            )
    if half and not paths:
        message = "--model-half is for the models of --model."
        raise InputError("usage", message, "For one in the inventory, write `half: true` there.")
    each = ({name: values[n] for name, values in given.items()} for n in range(len(paths)))
    return tuple(
        Model(path, own.pop("inputs", None), half=half, **own)
        for path, own in zip(paths, each, strict=True)
    )


def _writable(path: Path) -> Path:
    """Found out now, and not after an hour of tests."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.parent.is_dir() and os.access(path if path.exists() else path.parent, os.W_OK)):
        raise InputError("usage", f"Cannot write {path}.", "Name a file in a folder of yours.")
    return path
