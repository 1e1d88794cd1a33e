"""A container image of an environment, on its platform's base."""

import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from farm import audit, kit
from farm.build.failure import describe
from farm.catalog import Catalog
from farm.engine import buildx
from farm.engine.builder import Builder, engine_faults
from farm.engine.dockerfile import image_inputs, without_compilers
from farm.engine.log import Display, run_log
from farm.environment.parcel import destination_of, require_intact
from farm.errors import InputError, LabError
from farm.files import linked_into, sha256, staged
from farm.kit.contexts import installer_inputs, python_inputs
from farm.model.container import HOME, Labels
from farm.model.environment import Environment, File
from farm.model.manifest import Manifest
from farm.model.recipe import Image, Recipe
from farm.onboard.launching import write_launcher
from farm.release import sbom
from farm.requirements import system
from farm.selection.locations import request_for
from farm.store import Store
from farm.wheel_files import parse_name, read_metadata

LARGE_BYTES = 10**6  # Such wheels get a layer that a change to a small one leaves alone.
_TAG = re.compile(
    r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9]+((\.|_|__|-+|/)[a-z0-9]+)*(:\w[\w.-]{0,127})?", re.ASCII
)


@dataclass(frozen=True)
class Made:
    tag: str
    digest: str  # The registry's once it is pushed, and until then the image's id.
    bytes: int


def require_tag(tag: str) -> None:
    if not _TAG.fullmatch(tag):
        fix = "Write it like registry.example.com/robot/torch:1, in lower case and with no login."
        raise InputError("usage", "--tag is not the name of an image.", fix)


@engine_faults()
def make(
    environment: Environment,
    catalog: Catalog,
    store: Store,
    builder: Builder,
    tag: str | None,
    dev: bool,
    display: Display,
    rebuild: bool = False,
) -> Made:
    manifest = environment.build
    assert manifest
    require_intact(environment)
    recipe = catalog.resolve(request_for(manifest, as_wheel=True))
    tag = tag or f"farm-torch:{manifest.id}{'-dev' * dev}"
    stage = "container-dev" if dev else "container-mounted" if recipe.image.mounted else "container"
    display.phase("reading the wheels")
    layers = _layers(environment, recipe, dev)
    inputs = _system_inputs(manifest, recipe, layers, builder, dev, display)
    if environment.system_site_packages:
        inputs |= buildx.Inputs({"VENV_OPTIONS": "--system-site-packages"})
    if environment.application.env or environment.application.setup:
        inputs, stage = inputs | buildx.Inputs({"CONTAINER": stage}), "container-launched"
    labels = _labels(environment, manifest, recipe, store, dev)
    listing = sbom.of_files(environment, _held(environment, recipe, layers), catalog, recipe.target)
    options = [f"--label={key}={value}" for key, value in labels.items()] + ["--no-cache"] * rebuild
    with (
        tempfile.TemporaryDirectory(
            prefix=f"{manifest.id}-", dir=store.subfolder("partial")
        ) as scratch,
        run_log(store.log_path(f"{manifest.id}-image"), display) as log,
    ):
        folders = {name: linked_into(Path(scratch, name), files) for name, files in layers.items()}
        folders |= _application(environment, listing, Path(scratch))
        inputs |= buildx.Inputs(contexts=folders)
        display.phase("making the image")
        try:
            buildx.load(builder, stage, inputs, tag, log, *options)
        except buildx.StageFailed as failure:
            raise describe(failure, log) from failure
    image = builder.client.images.get(tag)
    return Made(tag, str(image.id), image.attrs["Size"])


def push(builder: Builder, made: Made) -> Made:
    """By the docker command, which knows the user's logins."""
    done = _docker(builder, "push", made.tag)
    if done.returncode or not (digest := re.search(r"digest: (sha256:\w+)", done.stdout)):
        raise LabError(
            "push-refused",
            f"{made.tag} is made, but could not be pushed: {done.stderr.strip()}",
            "Check the registry's name, `docker login` to it, and run the same command.",
        )
    return Made(made.tag, digest[1], made.bytes)


def save(builder: Builder, made: Made, path: Path) -> Made:
    with staged(path) as partial:
        if (done := _docker(builder, "save", f"--output={partial}", made.tag)).returncode:
            message = f"{made.tag} is made, but could not be saved: {done.stderr.strip()}"
            raise LabError("bad-output", message, "Give another --output.")
        partial.chmod(0o644)
    return Made(made.tag, made.digest, path.stat().st_size)


def _docker(builder: Builder, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["docker", *arguments], env=builder.env, capture_output=True, text=True)


def _layers(environment: Environment, recipe: Recipe, dev: bool) -> dict[str, list[Path]]:
    lock, needed = environment.lock, _needed_by_the_build(environment)
    users = [each.path for each in lock if each.name not in needed]
    if dev:  # The system's CMake can be too old for libtorch's files.
        locked = {each.name for each in lock}
        tools = [pin for pin in recipe.image.pip_tools if pin.partition("=")[0] not in locked]
        users += kit.resolve(tools, destination_of(environment)) if tools else ()
    first, *others = environment.built_wheels
    libtorch = _paths(environment, "libtorch") if _has_libtorch(environment, dev) else []
    return {
        "torch": [first],
        "libtorch": libtorch,
        "dependencies": [each.path for each in lock if each.name in needed],
        "packages": others,
        "large-requirements": [path for path in users if path.stat().st_size >= LARGE_BYTES],
        "small-requirements": [path for path in users if path.stat().st_size < LARGE_BYTES],
    }


def _paths(environment: Environment, role: str) -> list[Path]:
    return [file.path for file in environment.files if file.role == role]


def _has_libtorch(environment: Environment, dev: bool) -> bool:
    return bool(_paths(environment, "libtorch") and (dev or _paths(environment, "programs")))


def _held(environment: Environment, recipe: Recipe, layers: dict[str, list[Path]]) -> list[File]:
    """An image may lack the environment's libtorch, and have tools and a Python of its own."""
    held = [file for file in environment.files if file.role != "libtorch" or layers["libtorch"]]
    tools = {path for paths in layers.values() for path in paths} - {file.path for file in held}
    held += [File("wheels", path.name, sha256(path), path) for path in tools]
    if recipe.image.standalone_python:
        python = kit.interpreter(environment.python, environment.machine) / "bin/python3"
        held.append(File("interpreter", "bin/python3", sha256(python), python))
    return held


def _application(environment: Environment, listing: str, scratch: Path) -> dict[str, Path]:
    """/opt/release, which is laid out like a release on a board. The files get their own layer."""
    files, release = scratch / "files", scratch / "release"
    files.mkdir()
    for file in (each for each in environment.files if each.role == "files"):
        (files / file.name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.path, files / file.name)
        is_executable = file.key in environment.application.executables
        (files / file.name).chmod(0o755 if is_executable else 0o644)
    (release / "programs").mkdir(parents=True)
    for archive in _paths(environment, "programs"):
        subprocess.run(["tar", "-xpf", archive, "-C", release / "programs"], check=True)
    (release / "env").symlink_to("../venv")
    (release / "libtorch").symlink_to("../libtorch")
    write_launcher(release, environment.description, HOME)
    (release / sbom.FILE_NAME).write_text(listing, encoding="utf-8")
    (release / sbom.FILE_NAME).chmod(0o644)
    for folder in (path for top in (files, release) for path, _, _ in os.walk(top)):
        Path(folder).chmod(0o755)  # Whatever this user's umask is.
    return {"files": files, "release": release}


def _needed_by_the_build(environment: Environment) -> set[str]:
    """These get a layer that a change to the user's requirements leaves alone."""
    locked = {each.name: each.path for each in environment.lock}
    needed, wheels = {"pip", "numpy"}, environment.built_wheels
    while wheels:
        for need in read_metadata(wheels.pop()).requirements:
            name = canonicalize_name(need.name)
            is_new = name in locked and name not in needed
            if is_new and destination_of(environment).applies(need):
                needed.add(name)
                wheels.append(locked[name])
    return needed


def _system_inputs(
    manifest: Manifest,
    recipe: Recipe,
    layers: dict[str, list[Path]],
    builder: Builder,
    dev: bool,
    display: Display,
) -> buildx.Inputs:
    image, cross = recipe.image, builder.architecture == "amd64"
    wheels = [path for files in layers.values() for path in files if path.suffix == ".whl"]
    compiled = [audit.read(wheel) for wheel in wheels if not wheel.stem.endswith("-any")]
    _warn_of_missing_libraries(compiled, manifest, recipe)
    stock, further = system_packages(image, set(audit.sonames_to_probe(*compiled)), dev)
    stand_ins = {parse_name(each.name).project for each in wheels if system.LABEL in each.name}
    provided = [each.apt for each in recipe.target.provides if stand_ins & set(each.names)]
    arguments = {
        "STOCK_PACKAGES": " ".join(stock),
        "RUN_PACKAGES": " ".join([*further, *manifest.plan.board_packages, *provided]),
    }
    inputs = image_inputs(builder, recipe, cross, display.phase) | python_inputs(recipe, cross)
    return inputs | without_compilers(image) | installer_inputs(recipe) | buildx.Inputs(arguments)


def system_packages(image: Image, sonames: set[str], dev: bool) -> tuple[list[str], list[str]]:
    """Those that every image of the platform has, and those that this one adds."""
    wanted = sorted({name for soname, name in image.on_demand.items() if soname in sonames})
    if dev:
        return list(image.stock_packages), [*image.build_packages, *wanted]
    optional = {*image.compilers, *image.mounted, *image.on_demand.values()}
    return [name for name in image.stock_packages if name not in optional], wanted


def _warn_of_missing_libraries(
    compiled: Sequence[audit.Contents], manifest: Manifest, recipe: Recipe
) -> None:
    """The build's own wheels were audited when they were made."""
    libraries = (*recipe.target.libraries, *recipe.image.on_demand)
    system = recipe.target.model_copy(update={"libraries": libraries})
    ours = {wheel.path for wheel in manifest.wheels}
    for wheel in (each for each in compiled if each.path not in ours):
        for finding in audit.audit(wheel, system, siblings=compiled).errors:
            if finding.code == "missing-library":
                fix = "Name its apt package in the catalog's `image.on_demand`."
                warnings.warn(f"{wheel.path.name}: {finding.message} {fix}", stacklevel=1)


def _labels(
    environment: Environment, manifest: Manifest, recipe: Recipe, store: Store, dev: bool
) -> dict[str, str]:
    plan = manifest.plan
    ours = Labels(
        build=manifest.id,
        python=plan.python,
        store=store.name,
        libtorch=_has_libtorch(environment, dev),
        setup=environment.application.setup,
        requirements=environment.lock,
        environment=environment.id,
        system_site_packages=environment.system_site_packages,
    )
    standard = {
        "title": f"PyTorch for {plan.target} on {plan.platform}",
        "description": ", ".join(f"{wheel.name} {wheel.version}" for wheel in manifest.wheels),
        "version": manifest.wheels[0].version,
        "revision": manifest.id,
        "created": manifest.created.isoformat(timespec="seconds"),
        "base.name": recipe.image.base.reference,
    }
    return ours.written() | {f"org.opencontainers.image.{k}": v for k, v in standard.items()}
