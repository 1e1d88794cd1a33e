"""What a wheel is, by its own metadata, and which other files need it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.metadata import RawMetadata, parse_email
from packaging.utils import canonicalize_name

from farm.destination import Destination
from farm.model.environment import Environment, File
from farm.release.sbom.component import Component, Json, purl
from farm.requirements import clashes, system
from farm.wheel_files import FileName, metadata_file, parse_name, read_metadata

MAX_LICENCE_NAME = 100  # Many wheels have the licence's whole text in that field.


def component(file: File, environment: Environment) -> Component:
    named, (metadata, _) = parse_name(file.name), parse_email(metadata_file(file.path))
    version = str(named.version)
    made = Component(file.key, "library", named.project, version, file.sha256)
    is_a_release = _is_a_release(file, named, environment)
    is_the_indexes_file = is_a_release and _would_pypi_take(named)
    made.details["licenses"] = _licences(metadata)
    made.details["purl"] = purl("pypi" if is_the_indexes_file else "generic", made.name, version)
    if is_a_release and not is_the_indexes_file:
        release = named.version.public
        ancestor = {"type": "library", "name": made.name, "version": release}
        ancestor["purl"] = purl("pypi", made.name, release)
        made.details["pedigree"] = {"ancestors": [ancestor]}
    if made.name == "torch":  # Scanners then find its advisories, whoever has compiled it.
        release = named.version.base_version
        made.details["cpe"] = f"cpe:2.3:a:linuxfoundation:pytorch:{release}:*:*:*:*:python:*:*"
    return made


def _is_a_release(file: File, named: FileName, environment: Environment) -> bool:
    """Whether it is a release that an index names. The user's own may only share such a name."""
    if environment.build and file in environment.built:
        given = {pin.package for pin in environment.build.sources if pin.kind == "wheel"}
        return named.project == "torch" and "torch" in given and _would_pypi_take(named)
    is_own = any(each.own and each.name == named.project for each in environment.lock)
    return not (is_own or str(named.version).endswith((system.LABEL, clashes.LABEL)))


def _would_pypi_take(named: FileName) -> bool:
    """It takes no local version and no plain Linux tag. Code that farm compiles has that tag."""
    return not (named.version.local or any(t.platform.startswith("linux_") for t in named.tags))


def _licences(metadata: RawMetadata) -> list[Json]:
    said = (metadata.get("license_expression") or metadata.get("license", "")).strip()
    with suppress(InvalidLicenseExpression):
        return [{"expression": canonicalize_license_expression(said)}]
    classifiers = [each for each in metadata.get("classifiers", ()) if each.startswith("License")]
    names = [each.rpartition(" :: ")[2] for each in classifiers if not each.endswith("Approved")]
    if not names and said not in ("", "UNKNOWN"):
        names = [said.splitlines()[0][:MAX_LICENCE_NAME]]
    return [{"license": {"name": name}} for name in dict.fromkeys(names)]


def connect(
    components: Mapping[str, Component], files: Sequence[File], destination: Destination
) -> None:
    """Add what each file needs of the wheels. One wheel may ask for the extras of another."""
    wheels = {file.key: read_metadata(file.path) for file in files if file.role == "wheels"}
    refs = {wheel.project: ref for ref, wheel in wheels.items()}
    extras: defaultdict[str, set[str]] = defaultdict(set)
    waiting = set(wheels)
    while waiting:
        ref = waiting.pop()
        for need in wheels[ref].requirements:
            other = refs.get(canonicalize_name(need.name))
            if other and destination.applies(need, extras[ref]):
                components[ref].needs |= {other} - {ref}
                if not need.extras <= extras[other]:
                    extras[other] |= need.extras
                    waiting.add(other)
    libtorch = {file.key for file in files if file.role == "libtorch"}
    for file in files:
        if file.role == "programs":
            components[file.key].needs |= libtorch
        elif file.role == "libtorch" and "torch" in refs:
            components[file.key].needs.add(refs["torch"])
