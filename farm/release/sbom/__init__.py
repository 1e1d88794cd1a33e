"""An environment as a software bill of materials, in CycloneDX 1.6.

It holds no time and no path of this machine, so the same files always give the same text.
"""

import json
import uuid
import warnings
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from farm.catalog import Catalog
from farm.environment.parcel import Parcel, destination_of, parcel_of
from farm.environment.resolver import Resolver
from farm.errors import InputError, LabError
from farm.model.environment import Environment, File
from farm.model.spec import Spec
from farm.model.target import Target
from farm.release.sbom import board, libraries, sources, wheels
from farm.release.sbom.component import Component, Json
from farm.store import Store
from farm.wheel_files import project_and_version

FILE_NAME = "sbom.cdx.json"


def of_spec(catalog: Catalog, store: Store, flags: Spec, spec: Spec, unvalidated: bool) -> str:
    """Of what `farm install` would ship or, if it would refuse, would ship with --unvalidated."""
    resolver = Resolver(catalog, store, flags, "unvalidated" if unvalidated else "validated")
    try:
        environment = resolver.resolve(spec)
    except InputError as error:
        if unvalidated or error.code != "not-validated":
            raise
        return of_spec(catalog, store, flags, spec, unvalidated=True)  # It warns.
    parcel = _parcel(environment, catalog, is_for_a_board=bool(spec.host or spec.target))
    return of_parcel(environment, parcel, catalog, resolver.board(spec, None).target)


def _parcel(environment: Environment, catalog: Catalog, is_for_a_board: bool) -> Parcel:
    """A board may have installed the build's Python itself, so farm's copy is not essential."""
    if is_for_a_board:
        try:
            return parcel_of(environment, catalog, pythons=None)
        except LabError as error:
            if error.code != "no-interpreter":
                raise
            message = f"Python is listed as the board's own. {error} {error.fix}"
            warnings.warn(message, stacklevel=1)
    return parcel_of(environment, catalog, pythons=[environment.python])


def of_parcel(environment: Environment, parcel: Parcel, catalog: Catalog, target: Target) -> str:
    files = [
        File(role, name, file.sha256, file.path)
        for key, file in parcel.files.items()
        for role, _, name in [key.partition("/")]
    ]
    return of_files(environment, files, catalog, target)


def of_files(
    environment: Environment, files: Sequence[File], catalog: Catalog, target: Target
) -> str:
    """`files` are those that are shipped, and `target` is what they are shipped to."""
    build = environment.build
    assert build
    root = Component("environment", "application", f"pytorch-{target.name}", environment.id)
    root.properties = {"build": build.id, "platform": target.platform, "python": environment.python}
    shipped = sorted(file.key for file in files)
    listed = {each.ref: each for file in files for each in _components(file, environment)}
    wheels.connect(listed, files, destination_of(environment))
    external = board.connect(listed, environment, catalog, target)
    root.needs = {*shipped, *(each.ref for each in external)}
    components = [*(listed[ref] for ref in sorted(listed)), *external]
    farm = {"type": "application", "name": "jetson-farm", "version": version("jetson-farm")}
    body = {
        "metadata": {"tools": {"components": [farm]}, "component": root.written},
        "components": [each.written for each in components],
        "dependencies": [
            {"ref": each.ref, "dependsOn": sorted(each.needs)} for each in (root, *components)
        ],
        "compositions": _compositions(root, [listed[ref] for ref in shipped]),
    }
    serial = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(body)).urn
    heading = {"bomFormat": "CycloneDX", "specVersion": "1.6", "serialNumber": serial, "version": 1}
    return json.dumps(heading | body, indent=2) + "\n"


def _components(file: File, environment: Environment) -> Iterator[Component]:
    """The file's own, and then those of what is inside it."""
    build = environment.build
    assert build
    inside: list[Component] = []
    if file.role in ("wheels", "distutils"):
        own = wheels.component(file, environment)
        is_torch = own.name == "torch"
        inside += libraries.in_wheel(file, build.private_blas if is_torch else None)
        if file in environment.built:
            pin = next((each for each in build.sources if each.package == own.name), None)
            inside += sources.describe(own, pin)
    elif file.role == "interpreter":
        own = board.brought_python(file, environment)
    elif file.role == "files":
        own = Component(file.key, "file", file.name, sha256=file.sha256)
    elif file.role == "programs":
        own = Component(file.key, "application", *project_and_version(file.path), file.sha256)
        inside += libraries.in_archive(file)
    else:
        own = Component(file.key, "library", *project_and_version(file.path), file.sha256)
        own.details["description"] = "It is packed from the files of torch's wheel."
    own.needs |= {each.ref for each in inside}
    yield own
    yield from inside


def _compositions(root: Component, files: Sequence[Component]) -> list[Json]:
    """Every shipped file is listed, but nothing tells all that was compiled into one of them."""
    gaps = [each.ref for each in files if each.properties.get("incomplete")]
    others = [each.ref for each in files if each.ref not in gaps and each.type != "file"]
    return [
        {"aggregate": "incomplete" if gaps else "complete", "assemblies": [root.ref, *gaps]},
        {"aggregate": "unknown", "assemblies": others},
    ]
