"""The one place where the inventory and the flags are merged, and where a Spec asks for a build."""

from dataclasses import replace
from pathlib import Path

from farm.catalog import Catalog, Request
from farm.catalog.switches import as_key
from farm.errors import InputError
from farm.model.board import Device
from farm.model.spec import Spec
from farm.onboard.releases import DEFAULT_PREFIX
from farm.selection.locations import with_source, with_torch_wheel
from farm.selection.packages import build_switches, with_packages


def spec_of(device: Device, flags: Spec) -> Spec:
    """--build, --torch, --with, --python and --prefix replace what is declared. The rest add."""
    switches = device.switches
    if flags.switches:
        switches = (switches or {}) | {as_key(key): value for key, value in flags.switches}
    has_packages = bool("".join(flags.packages or ()).strip())  # A workflow passes a blank one.
    models = {model.path.resolve() for model in flags.models}
    torch = (flags.torch or "").strip()
    if torch or flags.build or flags.wheels:
        device = device.model_copy(update=dict.fromkeys(("torch_wheel", "sources", "build")))
    return replace(
        flags,
        host=device.name,
        inventory=device.inventory,
        gpu=device.gpu,
        service=device.service,
        target=device.target,
        jetpack=device.jetpack,
        python=flags.python or device.python,
        torch=torch or device.torch,
        torch_wheel=flags.torch_wheel or device.torch_wheel,
        sources=flags.sources or device.sources or (),
        build=flags.build or device.build,
        packages=flags.packages if has_packages else device.packages,
        folder=None if has_packages or not device.inventory else device.inventory.parent,
        switches=None if switches is None else tuple(switches.items()),
        declared_files=device.requirements or (),
        system_site_packages=flags.system_site_packages or device.system_site_packages,
        tests=tuple(dict.fromkeys(map(Path.resolve, (*flags.tests, *(device.tests or ()))))),
        models=(
            *flags.models,
            *(each for each in device.models or () if each.path.resolve() not in models),
        ),
        prefix=prefix_of(device, flags.prefix),
        files=device.files or (),
        model_files=tuple(dict.fromkeys(model.path for model in device.models or ())),
        programs=device.programs or (),
        env=tuple(sorted((device.env or {}).items())),
        setup=device.setup or (),
    )


def prefix_of(device: Device, flag: str | None) -> str:
    return flag or device.prefix or DEFAULT_PREFIX


def request_of(catalog: Catalog, spec: Spec, offline: bool, base: Request | None = None) -> Request:
    """`base` takes the place of the Spec's target and torch."""
    if not base and spec.target:
        base = Request(
            target=spec.target, jetpack=spec.jetpack, python=spec.python, torch=spec.torch
        )
    if not base and spec.host:
        message = f"{spec.host} has no target, so there is nothing to build for it."
        raise InputError("usage", message, "List it in the inventory, with a `target`.")
    if not base:
        fix = "Give --target T, or --host, --group or --all for the inventory's boards."
        raise InputError("usage", "Say what to build for.", fix)
    # The wheel comes first, since it decides the Python that an sdist must be for.
    request = with_torch_wheel(base, spec.torch_wheel) if spec.torch_wheel else base
    request = with_packages(catalog, request, spec.packages or (), offline, spec.folder)
    switches = build_switches(spec, [each.name for each in request.packages])
    request = request.model_copy(update={"switches": switches})
    for location in spec.sources:
        request = with_source(request, location, spec.inventory and spec.inventory.parent)
    return request
