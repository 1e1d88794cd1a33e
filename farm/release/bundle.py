"""An environment as one file that needs no network: a shell script, followed by a zip archive."""

import json
import shutil
import warnings
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from farm.catalog import Catalog
from farm.devices.shell import program
from farm.environment.parcel import Parcel, parcel_of, upload_of
from farm.environment.resolver import Resolver
from farm.errors import ArtifactError, InputError
from farm.files import CHUNK_BYTES, staged
from farm.model.board import BoardState
from farm.model.environment import Environment
from farm.model.rollout import Service
from farm.model.spec import Spec
from farm.onboard.releases import DESCRIPTION
from farm.paths import expand_home
from farm.release import sbom

_SCRIPT = """\
#!/bin/sh
# Run `sh THIS-FILE` on the board. `--help` lists the options; `unzip -l` lists the contents.
exec env LC_ALL=C.UTF-8 python3 -I -B - "$0" "$@" <<'END_OF_INSTALLER'
{installer}END_OF_INSTALLER
"""


class _Description(BaseModel, extra="allow"):
    """What the installer needs of bundle.json. An earlier farm wrote none of the last three."""

    build: str
    target: str
    jetpack: str | None
    python: str
    machine: str
    cuda: str | None = None
    cuda_archs: list[str]
    packages: dict[str, str]
    sha256: dict[str, str]
    l4t: dict[str, bool] = {}
    system_site_packages: bool | None = None
    service: Service | None = None


@dataclass(frozen=True)
class Made:
    path: Path
    environment: Environment
    files: list[str]


def make(resolver: Resolver, spec: Spec, output: str, interpreter: bool | None = None) -> Made:
    """`output` is a file, or a folder for it. `interpreter` overrules whether Python goes in."""
    path, environment = expand_home(output).absolute(), resolver.resolve(spec)
    pythons = {None: None, True: [], False: [environment.python]}[interpreter]
    parcel = parcel_of(environment, resolver.catalog, pythons)
    description = dict(parcel.description)
    room = description["needs_bytes_for"].items()  # Each file is taken out of the bundle first.
    description["needs_bytes_for"] = {key: size + parcel.files[key].size for key, size in room}
    description["needs_bytes"] = sum(description["needs_bytes_for"].values())
    description["system_site_packages"] = (
        environment.system_site_packages or spec.system_site_packages
    )
    description["prefix"] = spec.prefix
    if spec.service:
        description["service"] = spec.service.model_dump()
    board = resolver.board(spec, None)
    description["unvalidated"] = not resolver.chosen(spec, board).environment
    listing = sbom.of_parcel(environment, parcel, resolver.catalog, board.target)
    if path.is_dir() or output.endswith("/"):
        version, python = next(iter(description["packages"].values())), environment.python
        path /= f"torch-{version}-cp{python.replace('.', '')}-{description['build']}.run"
    try:
        _write(path, description, listing, parcel)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}."
        raise InputError("bad-output", message, "Give another --output.") from error
    return Made(path, environment, list(parcel.files))


def unpack(path: Path, folder: Path, catalog: Catalog) -> Parcel:
    """So a bundle that an earlier farm made is installed by today's installer."""
    try:
        with zipfile.ZipFile(path) as archive:
            facts = _Description.model_validate_json(archive.read(DESCRIPTION)).model_dump()
            hashes = facts.pop("sha256")
            files = {key: Path(archive.extract(key, folder)) for key in hashes}
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        if isinstance(error, zipfile.BadZipFile) and "CRC" in str(error):
            raise _damaged(path, str(error)) from error
        message = f"{path} is not a bundle, or is cut short."
        raise InputError("bad-bundle", message, "Make one with `farm bundle`.") from error
    uploads = {key: upload_of(file, PurePosixPath(key).name) for key, file in files.items()}
    for key in (key for key in hashes if uploads[key].sha256 != hashes[key]):
        raise _damaged(path, f"{key} has the wrong sha256")
    with suppress(InputError):  # The bundle may be for a board of somebody else's catalog.
        facts["l4t"] = facts["l4t"] or catalog.l4t_versions(facts["target"], facts["jetpack"])
    return Parcel(facts, uploads)


def for_board(bundle: Parcel, resolver: Resolver, spec: Spec, found: BoardState) -> Parcel:
    """A store that has the bundle's build decides whether it is validated. Else its maker did."""
    board, sees_system = resolver.board(spec, found), bundle.facts["system_site_packages"]
    if spec.system_site_packages is not None or sees_system is None:
        sees_system = board.system_site_packages
    facts = {key: value for key, value in bundle.facts.items() if key != "service"}
    parcel = Parcel({**facts, "system_site_packages": sees_system}, bundle.files)
    hashes = {file.sha256 for file in parcel.files.values()}
    build = next((each for each in resolver.builds() if each.id == parcel.facts["build"]), None)
    if build and hashes.issuperset(each.sha256 for each in build.artifacts):
        resolver.require_validated(build, parcel.description, spec, found)
    elif parcel.facts.get("unvalidated"):
        message = "The bundle was made with --unvalidated."
        if resolver.purpose == "validated":
            raise InputError("not-validated", message, "Make it again, or add --unvalidated.")
        warnings.warn(message, stacklevel=1)
    return parcel


def service_in(bundle: Parcel) -> Service | None:
    return Service(**bundle.facts["service"]) if bundle.facts["service"] else None


def _damaged(path: Path, problem: str) -> ArtifactError:
    return ArtifactError("bad-bundle", f"{path} is damaged: {problem}.", "Copy it again.")


def _write(path: Path, description: dict[str, Any], listing: str, parcel: Parcel) -> None:
    """It holds no times, so the same contents give the same bytes."""
    with staged(path) as partial:
        partial.write_text(_SCRIPT.format(installer=program("installer")), encoding="utf-8")
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(_member(DESCRIPTION), json.dumps(description, indent=2) + "\n")
            archive.writestr(_member(sbom.FILE_NAME), listing)
            for key, file in parcel.files.items():
                member = _member(key)
                member.file_size = file.size  # It decides whether ZIP64 is needed.
                with file.path.open("rb") as source, archive.open(member, "w") as copy:
                    shutil.copyfileobj(source, copy, CHUNK_BYTES)
        partial.chmod(0o755)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o100644 << 16
    return member
