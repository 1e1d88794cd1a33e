"""What an environment needs from the board's system, and the Python that it may bring instead."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from farm import kit
from farm.catalog import Catalog
from farm.errors import InputError
from farm.model.environment import Environment, File
from farm.model.manifest import Manifest
from farm.model.target import Target
from farm.release.sbom.component import Component
from farm.requirements import system
from farm.selection.locations import request_for


def brought_python(file: File, environment: Environment) -> Component:
    folder = kit.interpreter(environment.python, environment.machine)
    headers = b"".join(path.read_bytes() for path in folder.glob("include/*/patchlevel.h"))
    found = re.search(rb'#define PY_VERSION\s+"(.+)"', headers)
    version = found[1].decode() if found else environment.python
    return Component(file.key, "platform", "python", version, file.sha256)


def connect(
    shipped: Mapping[str, Component], environment: Environment, catalog: Catalog, target: Target
) -> list[Component]:
    """Returns the external components, and adds them to the needs of the wheels that are known."""
    assert environment.build
    external = list(_nvidia(environment.build, target))
    for wheel in (shipped[file.key] for file in environment.built if file.role == "wheels"):
        if wheel.name == "torch":
            wheel.needs |= {each.ref for each in external}
    if not any(ref.startswith("interpreter/") for ref in shipped):
        external.append(_external("platform", "python", environment.python))
    packages = {name: _apt(name) for name in _apt_packages(environment.build, catalog)}
    for wheel in (each for each in shipped.values() if str(each.version).endswith(system.LABEL)):
        for provided in (each for each in target.provides if wheel.name in each.names):
            packages[provided.apt] = _apt(provided.apt, provided.version)
            wheel.details["description"] = f"It only stands for the board's {provided.module}."
            wheel.needs.add(packages[provided.apt].ref)
    return [*external, *(packages[name] for name in sorted(packages))]


def _nvidia(build: Manifest, target: Target) -> Iterator[Component]:
    has_cuda = build.features.get("USE_CUDA", True)
    has_cudnn = has_cuda and build.features.get("USE_CUDNN", True)
    for kind, name, version in (
        ("operating-system", "l4t", target.l4t),
        ("library", "cuda", has_cuda and build.plan.cuda),
        ("library", "cudnn", has_cudnn and build.plan.cudnn),
    ):
        if version:
            component = _external(kind, name, version)
            component.details["supplier"] = {"name": "NVIDIA"}
            yield component


def _apt_packages(build: Manifest, catalog: Catalog) -> set[str]:
    """The platform's run-time packages, and those that the build's other wheels add."""
    names = set(build.plan.board_packages)
    with suppress(InputError):  # Today's catalog may no longer take the build's torch.
        image = catalog.resolve(request_for(build, as_wheel=True)).image
        names |= set(image.stock_packages) - set(image.compilers)
    return names


def _apt(name: str, version: str | None = None) -> Component:
    component = _external("library", name, version)
    component.ref, component.properties["external"] = f"board/apt/{name}", "apt"
    return component


def _external(kind: str, name: str, version: str | None) -> Component:
    """CycloneDX 1.6 has no key for what is needed and not shipped, so a property says it."""
    return Component(f"board/{name}", kind, name, version, properties={"external": "system"})
