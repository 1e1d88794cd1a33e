"""Decides how a recipe is run."""

import os
import platform
from dataclasses import dataclass
from typing import Literal

from packaging.utils import canonicalize_name

from farm.build.identity import identify
from farm.build.jobs import size_jobs
from farm.catalog.switches import key_of
from farm.engine import buildx
from farm.engine.dockerfile import beyond_torch, image_arguments
from farm.errors import InputError, without_secrets
from farm.model.board import Device
from farm.model.plan import Mode, Plan, PlannedEdit
from farm.model.recipe import Recipe


@dataclass(frozen=True)
class Place:
    """Where a builder is. With no field set, it is the current buildx builder."""

    builder: str | None = None
    board: Device | None = None  # Build through this board's Docker.
    power_modes: tuple[str, ...] = ()  # Put the board in the first of these that it has.

    @property
    def name(self) -> str:
        return self.board.name if self.board else self.builder or "default"


@dataclass(frozen=True)
class Options:
    """How to build. None of it changes the binary, so none of it is part of a build's id."""

    mode: Mode | Literal["auto"] = "auto"
    jobs: int | None = None
    places: tuple[Place, ...] = (Place(),)  # All compile torch. The first that works does the rest.
    remote_cache: str | None = None  # A URL for ccache's remote storage.
    rebuild: bool = False

    def __post_init__(self) -> None:
        if self.remote_cache and not self.remote_cache.startswith(("redis://", "http://")):
            message = "--remote-cache takes a URL that ccache can use."
            raise InputError("usage", message, "Give redis://HOST:PORT or http://HOST:PORT/PATH.")


def choose_mode(wanted: Mode | Literal["auto"], architecture: str) -> Mode:
    possible: dict[str, tuple[Mode, ...]] = {"arm64": ("native",), "amd64": ("cross", "emulated")}
    modes = possible.get(architecture, ("emulated",))
    if wanted == "auto":
        return modes[0]
    if wanted not in modes:
        message = f"--mode {wanted} is not possible on an {architecture} builder."
        raise InputError("bad-mode", message, f"Use --mode {' or '.join(modes)}.")
    return wanted


def make_plan(recipe: Recipe, identifier: str, mode: Mode, jobs: int) -> Plan:
    target, image, torch = recipe.target, recipe.image, recipe.packages[0]
    inputs = buildx.Inputs(image_arguments(recipe, mode == "cross"))
    stock, build, pip = (
        beyond_torch(recipe, f"{kind}_packages") for kind in ("stock", "build", "pip")
    )
    carried = (name for package in recipe.packages for name in package.apt_packages)
    return Plan(
        id=identifier,
        target=target.name,
        **target.model_dump(
            include={"platform", "jetpack", "l4t", "cuda", "cudnn", "python", "cuda_archs"}
        ),
        torch=recipe.torch,
        packages=tuple(canonicalize_name(package.name) for package in recipe.packages),
        mode=mode,
        base_image=image.base.reference,
        dockerfile=str(buildx.DOCKERFILE),
        compiler=image.cc,
        jobs=jobs,
        env={name: without_secrets(value) for name, value in torch.env.items()},
        cmake={name: without_secrets(value) for name, value in torch.cmake.items()},
        apt_packages=(*image.stock_packages, *image.build_packages, *stock, *build, *carried),
        pip_packages=tuple(map(without_secrets, (*image.pip_tools, *image.pip_packages, *pip))),
        patches=tuple(patch.name for package in recipe.packages for patch in package.patches),
        edits=tuple(
            PlannedEdit(package=package.name, name=name, file=edit.file)
            for package in recipe.packages
            for name, edit in package.edits.items()
        ),
        command=tuple(map(without_secrets, buildx.command("artifacts", inputs))),
        evidence=recipe.evidence,
        warnings=recipe.warnings,
        features=torch.features,
        left_out=torch.left_out,
        switches={name: without_secrets(value) for name, value in recipe.switches.items()},
        package_env={
            key_of(package.name, name): without_secrets(value)
            for package in recipe.packages[1:]
            for name, value in package.env.items()
        },
        board_packages=stock,
    )


def dry_run(recipe: Recipe, options: Options) -> Plan:
    """Asks no engine and no network, so this machine stands in for the builder."""
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), "arm64")
    place = options.places[0]
    if place != Place() and options.mode != "auto":
        mode = options.mode
    else:
        mode = choose_mode(options.mode, "arm64" if place.board else architecture)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    jobs = size_jobs(os.cpu_count() or 1, memory, recipe.needs, options.jobs)
    return make_plan(recipe, identify(recipe, offline=True).id, mode, jobs.total)
