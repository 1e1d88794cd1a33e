"""Makes the image that compiles a package, in the best mode that works."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from farm import kit
from farm.build.cache import CompilerCache
from farm.build.failure import describe
from farm.build.jobs import Jobs, size_jobs
from farm.build.planning import choose_mode
from farm.build.session import Session
from farm.engine import buildx
from farm.engine.builder import Resources
from farm.engine.checks import check_resources, require
from farm.engine.dockerfile import beyond_torch, ccache_inputs, image_inputs, without_compilers
from farm.errors import FarmError
from farm.kit.contexts import python_inputs
from farm.model.plan import Mode
from farm.model.recipe import Needs, Package, Recipe

PIP_INDEX_SETTINGS = ("index-url", "extra-index-url", "trusted-host", "timeout")
LISTS = ("stock_packages", "build_packages", "pip_packages")
Image = tuple[buildx.Inputs, dict[str, str]]  # What makes it, and the versions of its tools.


@dataclass(frozen=True)
class Toolchain:
    mode: Mode
    inputs: buildx.Inputs
    versions: dict[str, str]
    resources: Resources
    jobs: Jobs
    cache: CompilerCache


def prepare(session: Session, recipe: Recipe, package: Package) -> Toolchain:
    needs = package.needs or recipe.needs
    return _in_the_best_mode(session, recipe, needs, partial(_make_image, session, recipe, package))


def without_a_compiler(session: Session, recipe: Recipe) -> Toolchain:
    """Only a stock system, and a Python that installs wheels into it."""

    def make(mode: Mode) -> Image:
        cross, tell = mode == "cross", session.log.display.phase
        inputs = image_inputs(session.builder, recipe, cross, tell) | python_inputs(recipe, cross)
        inputs |= without_compilers(recipe.image)
        export(session, "stock-ready", inputs)
        return inputs, {}

    return _in_the_best_mode(session, recipe, recipe.needs, make)


def _in_the_best_mode(
    session: Session, recipe: Recipe, needs: Needs, make: Callable[[Mode], Image]
) -> Toolchain:
    options = session.options
    mode = choose_mode(options.mode, session.builder.architecture)
    resources = _measure(session, recipe.target.qemu_cpu)
    require(check_resources(resources, needs))
    try:
        inputs, versions = make(mode)
    except FarmError as error:
        is_fatal = error.code in ("engine-lost", "build-killed")
        if is_fatal or (mode, options.mode) != ("cross", "auto"):
            raise
        session.log.note(
            f"the cross toolchain could not be made. {error}\n"
            "Falling back to --mode emulated, which is about ten times slower."
        )
        mode = "emulated"
        inputs, versions = make(mode)
    jobs = size_jobs(resources.cores or 1, resources.memory or 0, needs, options.jobs)
    return Toolchain(mode, inputs, versions, resources, jobs, CompilerCache(recipe.target.platform))


def export(session: Session, stage: str, inputs: buildx.Inputs) -> Path:
    session.log.begin_section()
    try:
        return buildx.export(session.builder, stage, inputs, session.scratch / stage, session.log)
    except buildx.StageFailed as failure:
        raise describe(failure, session.log) from failure


def _measure(session: Session, qemu_cpu: str) -> Resources:
    arguments = {"BASE_IMAGE": session.base.reference, "QEMU_CPU": qemu_cpu}
    folder = export(
        session, "resources", buildx.Inputs(arguments | {"ATTEMPT": secrets.token_hex(4)})
    )
    return Resources.model_validate_json((folder / "resources.json").read_bytes())


def _make_image(session: Session, recipe: Recipe, package: Package, mode: Mode) -> Image:
    """What a package adds to the lists of torch's image goes on top of that image."""
    cross, tell = mode == "cross", session.log.display.phase
    added = [name for key in LISTS[:2] for name in beyond_torch(recipe, key, [package])]
    added += package.apt_packages
    if package.image:
        lists = recipe.image.model_dump(include=set(LISTS))
        recipe = recipe.model_copy(update={"image": package.image.model_copy(update=lists)})
    image = recipe.image
    inputs = image_inputs(session.builder, recipe, cross, tell)
    inputs |= ccache_inputs(session.builder, recipe, cross, tell)
    inputs |= python_inputs(recipe, cross) | buildx.Inputs({"ADDED_PACKAGES": " ".join(added)})
    from_pip = image.pip_tools, image.pip_packages, image.host_pip_packages
    if any(from_pip) or recipe.packages[0].private_blas:
        contexts = {"pip": kit.pip_wheel(recipe.target.python).parent}
        inputs |= buildx.Inputs(contexts=contexts, secret_texts={"pip": _pip_settings()})
    tell(f"preparing the {mode} toolchain")
    facts = export(session, "toolchain-facts", inputs) / "toolchain.txt"
    lines = facts.read_text(encoding="utf-8").splitlines()
    return inputs, {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}


def _pip_settings() -> str:
    """Where this machine's pip looks for packages. It may hold a password, so it is a secret."""
    lines = ["[global]"]
    for name in PIP_INDEX_SETTINGS:
        words = [word for word in kit.pip_settings().get(name, ()) if not word.startswith("file:")]
        if words:
            lines.append(f"{name} = {' '.join(words)}")
    return "\n".join(lines) + "\n"
