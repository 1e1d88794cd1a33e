"""Everything that one board is sent, and its installation there."""

import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from farm import kit
from farm.devices.shell import Completed, answer_in, script_command
from farm.devices.workspace import Parcel, Workspace, disk_full, is_out_of_space
from farm.errors import ArtifactError, FarmError, InputError, LabError
from farm.model.board import BoardFacts
from farm.validate.job import Job
from farm.validate.subjects import Subject

TAR_EXPANSION = 6  # Headers pack well.
BYTECODE_SHARE = 0.25  # With the blocks that small files round up to.
COMPILING_BYTES = 200_000_000
INSTALL_SECONDS = 3600

_parcel = cache(Parcel.of)


class InstallFailed(Exception):
    def __init__(self, error: FarmError, output: str) -> None:
        self.error = error
        self.output = output


@dataclass(frozen=True)
class Cargo:
    interpreter: Parcel | str  # An archive, or the path of the board's own.
    pip: Parcel
    setuptools: Parcel | None
    wheels: tuple[Parcel, ...]
    libtorch: Parcel | None
    suites: Parcel
    models: tuple[Parcel, ...]
    compiles: bool

    @property
    def parcels(self) -> list[Parcel]:
        tools = (self.interpreter, self.pip, self.setuptools, self.suites)
        everything = (*tools, *self.wheels, self.libtorch, *self.models)
        return [each for each in everything if isinstance(each, Parcel)]

    @property
    def unpacked_bytes(self) -> int:
        zips = (self.pip, self.setuptools, self.suites, *self.wheels)
        zipped = sum(_unzipped_size(parcel.path) for parcel in zips if parcel)
        tars = (each for each in (self.interpreter, self.libtorch) if isinstance(each, Parcel))
        tarred = sum(parcel.size for parcel in tars) * TAR_EXPANSION
        return int(zipped * (1 + BYTECODE_SHARE)) + tarred + COMPILING_BYTES * self.compiles


def gather(subject: Subject, job: Job, suites: Parcel, facts: BoardFacts, python: str) -> Cargo:
    if "torch" not in (each.name for each in subject.contents):
        message = "The suites need torch, and none of the wheels is torch."
        raise InputError("usage", message, "Give its wheel too, with another --wheel.")
    destination = kit.Destination(python, facts.machine, facts.glibc or "2.17")
    # CMake 4 has dropped the old policies, which the config files of an old libtorch ask for.
    extra = ["pytest>=6.2", *job.requirements, *["cmake<4"] * ("link" in job.built_in)]
    needed = kit.dependencies([wheel.path for wheel in subject.wheels], destination, extra)
    distutils = kit.distutils_wheel(destination)
    compiles = bool({"link", "nan"} & set(job.built_in))
    return Cargo(
        interpreter=facts.pythons.get(python)
        or _parcel(kit.interpreter_archive(python, facts.machine)),
        pip=_parcel(kit.pip_wheel(python)),
        setuptools=_parcel(distutils) if distutils else None,
        wheels=(*subject.wheels, *map(_parcel, needed)),
        libtorch=subject.libtorch if compiles else None,
        suites=suites,
        models=tuple(_parcel(model.path) for model in job.models),
        compiles=compiles,
    )


def install(
    workspace: Workspace,
    cargo: Cargo,
    there: Mapping[Parcel, PurePosixPath],
    job: Job,
    on_stage: Callable[[str], None],
) -> None:
    """Leaves env/, onboard/ and job.json in the run's folder, or raises InstallFailed."""
    stage = "environment"

    def follow(line: str) -> None:
        nonlocal stage
        if answer := answer_in(line):
            on_stage(stage := answer["stage"])

    def run(command: list[str]) -> None:
        if (done := workspace.run(command, INSTALL_SECONDS, follow)).code:
            lines = [line for line in done.output.splitlines() if line and not answer_in(line)]
            done = Completed(done.code, "\n".join(lines[-200:]))
            raise InstallFailed(_blame(workspace, stage, done), done.output)

    python = cargo.interpreter
    if isinstance(python, Parcel):
        run(["tar", "--no-same-owner", "-xf", str(there[python])])
        python = str(workspace.folder / "python/bin/python3")
    gpu, models = workspace.shell.device.gpu, [there[model] for model in cargo.models]
    settings = {
        "pip": there[cargo.pip],
        "setuptools": cargo.setuptools and there[cargo.setuptools],
        "wheels": [there[wheel] for wheel in cargo.wheels],
        "libtorch": cargo.libtorch and there[cargo.libtorch],
        "suites": there[cargo.suites],
        "job": job.for_runner(workspace.folder, gpu, bool(cargo.libtorch), models),
    }
    run(script_command("install", json.dumps(settings, default=str), python=python))


def _blame(workspace: Workspace, stage: str, done: Completed) -> FarmError:
    device = workspace.shell.device
    if is_out_of_space(done.output):
        return disk_full(device, f"it filled up during {stage}.")
    if stage == "environment" or "was killed by signal" in done.last_line:
        message = f"Python does not work on {device.name}: {done.last_line}"
        return LabError("board-unusable", message, "Check its Python and its free memory.")
    fix = "Correct the wheel's metadata or contents, and build it again."
    return ArtifactError("install-failed", f"{stage} failed: {done.last_line}", fix)


@cache
def _unzipped_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
