"""Turns a recipe's image into the Dockerfile's arguments, contexts and secrets."""

import os
import re
import ssl
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import certifi

from farm.engine.apt_keys import key_folder, key_name
from farm.engine.builder import Builder
from farm.engine.buildx import Inputs
from farm.engine.images import provide
from farm.errors import without_secrets
from farm.model.recipe import Image, Package, Recipe, Repository
from farm.onboard.unpacking import PIP_FLAGS

_DRIVER_STUB = re.compile(r"cuda-driver-dev-")
_PYTHON = re.compile(r"python[\d.]+(-distutils)?")


def image_arguments(recipe: Recipe, cross: bool) -> dict[str, str]:
    image, archs = recipe.image, recipe.target.cuda_archs
    arguments = {
        "BASE_IMAGE": image.base.reference,
        "APT_REPOSITORIES": _sources_list(image.repositories),
        "DEBIAN_COMPONENTS": " ".join(image.debian_components),
        "STOCK_PACKAGES": " ".join(image.stock_packages),
        "BUILD_PACKAGES": " ".join(image.build_packages),
        "FARM_PYTHON": recipe.target.python,
        "PIP_TOOLS": " ".join(image.pip_tools),
        "PIP_PACKAGES": " ".join(image.pip_packages),
        "STUB_PACKAGES": " ".join(filter(_DRIVER_STUB.match, image.build_packages)),
        "PRIVATE_BLAS": recipe.packages[0].private_blas or "",
        "QEMU_CPU": recipe.target.qemu_cpu,
        "CACHER_IMAGE": image.ccache_base.reference,
        "CACHER_VERSION": image.ccache,
        "CC": image.cc,
        "CXX": image.cxx,
        "CUDACXX": image.nvcc or "",
        "CANARY_GPU": f"sm_{archs[0].replace('.', '')}" if image.nvcc and archs else "",
    }
    if cross:
        arguments |= {
            "HOST": "x86",
            "CACHER_PLATFORM": "linux/amd64",
            "HOST_IMAGE": image.host_base.reference,
            "HOST_REPOSITORIES": _sources_list(image.host_repositories),
            "HOST_PACKAGES": " ".join(image.host_packages),
            "HOST_PIP_PACKAGES": " ".join(image.pip_tools + image.host_pip_packages),
            "HOST_PROGRAMS": " ".join(image.host_programs),
        }
    return {name: value for name, value in arguments.items() if value}


def without_compilers(image: Image) -> Inputs:
    """For stages in which the x86 side has only to install wheels."""
    pythons = " ".join(filter(_PYTHON.fullmatch, image.host_packages))
    return Inputs({"HOST_PACKAGES": pythons, "HOST_PIP_PACKAGES": ""})


def beyond_torch(recipe: Recipe, key: str, packages: Sequence[Package] = ()) -> tuple[str, ...]:
    """What these packages, or all, add to one list of torch's image."""
    images = (package.image or recipe.image for package in packages or recipe.packages)
    names = (name for image in images for name in getattr(image, key))
    return tuple(dict.fromkeys(name for name in names if name not in getattr(recipe.image, key)))


def image_inputs(
    builder: Builder, recipe: Recipe, cross: bool, tell: Callable[[str], None]
) -> Inputs:
    """The arguments, with the base images and repository keys that they name made ready."""
    image = recipe.image
    arguments = image_arguments(recipe, cross) | {"PIP_FLAGS": " ".join(PIP_FLAGS)}
    arguments["BASE_IMAGE"] = provide(builder, image.base, "arm64", tell).reference
    if cross:
        host = provide(builder, image.host_base, "amd64", tell, "host_base")
        arguments["HOST_IMAGE"] = host.reference
    repositories = image.repositories + (image.host_repositories if cross else ())
    contexts = {"keys": key_folder(repositories)} if repositories else {}
    return Inputs(arguments, contexts, {"ca": _ca_bundle()}, _apt_logins(repositories))


def ccache_inputs(
    builder: Builder, recipe: Recipe, cross: bool, tell: Callable[[str], None]
) -> Inputs:
    architecture = "amd64" if cross else "arm64"
    base = provide(builder, recipe.image.ccache_base, architecture, tell, "ccache_base")
    return Inputs({"CACHER_IMAGE": base.reference})


def _sources_list(repositories: Sequence[Repository]) -> str:
    return "\n".join(
        f"deb [signed-by=/opt/farm/keys/{key_name(repository)}] "
        f"{without_secrets(repository.url)} {repository.suite} {' '.join(repository.components)}"
        for repository in repositories
    )


def _apt_logins(repositories: Sequence[Repository]) -> dict[str, str]:
    """A secret, since an argument would be in the image's history."""
    lines = [
        f"machine {without_secrets(url.geturl())} "
        f"login {unquote(url.username)} password {unquote(url.password or '')}\n"
        for url in (urlsplit(repository.url) for repository in repositories)
        if url.username
    ]
    return {"apt": "".join(lines)} if lines else {}


def _ca_bundle() -> Path:
    """The certificates that this machine trusts, a company proxy's among them."""
    chosen = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    return Path(chosen or certifi.where())
