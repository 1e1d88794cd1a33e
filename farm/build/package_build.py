"""One wheel, compiled against a stored torch and the packages that it needs."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm.audit import Contents, read
from farm.build import records, toolchain
from farm.build.compiling import compile_package, write_recipe
from farm.build.cuda_switches import sign_of_cuda_left_out
from farm.build.package_sources import PackageSource
from farm.build.session import Session
from farm.catalog.switches import is_on
from farm.errors import ArtifactError, InputError
from farm.files import linked_into
from farm.kit.contexts import installer_inputs
from farm.kit.outlines import outline, release_of
from farm.model.recipe import Recipe
from farm.requirements.files import Requirements
from farm.requirements.locking import Locker
from farm.store import Store

FURTHER = "requirements.json"  # From docker/steps/build.py, in place of a wheel.
# The build's torch decides these, whatever a package would like to be built with.
GIVEN = ("torch", "numpy", "oldest-supported-numpy")


def build_package(
    source: PackageSource,
    against: Sequence[Path],
    recipe: Recipe,
    session: Session,
    store: Store,
) -> Path:
    """`against` are the wheels of torch, which is first, and of the packages that it needs."""
    tools = toolchain.prepare(session, recipe, source.package)
    brought = list(source.project.build_requirements if source.project else ())

    def attempt(name: str) -> Path:
        folder = session.scratch / name
        contexts = {
            **_contexts(source, brought, recipe, folder),
            "torch": linked_into(folder / "torch", against[:1]),
            "dependencies": linked_into(
                folder / "dependencies", [*against[1:], *_tools(source, brought, against, recipe)]
            ),
        }
        return compile_package(session, tools, source.package, "compiled", folder, contexts)

    out = attempt(source.package.name)
    if (out / FURTHER).exists():
        brought += json.loads((out / FURTHER).read_bytes())
        out = attempt(f"{source.package.name}.again")
    if (out / FURTHER).exists():
        message = f"{source.package.name} asks for other build requirements each time it runs."
        raise InputError("bad-source", message, "List them all in its pyproject.toml.")
    (wheel,) = out.glob("*.whl")
    session.log.display.phase(f"auditing {source.package.name}")
    made = read(wheel)
    _require_gpu_code(source, made, recipe, session, store)
    records.require_sound([made], list(map(read, against)), recipe.target, session, store)
    return wheel


def try_without_torch(source: PackageSource, recipe: Recipe, session: Session) -> None:
    """Resolve its build requirements, make its image, and apply its patches and edits."""
    package, folder = source.package, session.scratch / f"{source.package.name}.check"
    if package.source.kind == "wheel":
        return
    session.log.display.phase(f"resolving the build requirements of {package.name}")
    brought = list(source.project.build_requirements if source.project else ())
    contexts = _contexts(source, brought, recipe, folder)
    _tools(
        source, brought, [outline(release_of("torch", recipe.packages[0].version), folder)], recipe
    )
    tools = toolchain.prepare(session, recipe, package)
    compile_package(session, tools, package, "compiled", folder, contexts, "check")


def _contexts(
    source: PackageSource, brought: list[str], recipe: Recipe, folder: Path
) -> dict[str, Path]:
    found = source.project
    facts = {
        "backend": found and found.backend,
        "backend_path": found and found.backend_path,
        "brought": [*brought, "wheel"],
        "torch": recipe.packages[0].version,
    }
    if source.package.apt_packages:
        facts["board_libraries"] = recipe.target.libraries
    written = write_recipe(source.package, folder / "recipe")
    (written / "project.json").write_text(json.dumps(facts))
    return {**installer_inputs(recipe).contexts, "source": source.folder, "recipe": written}


def _tools(
    source: PackageSource, brought: Sequence[str], against: Sequence[Path], recipe: Recipe
) -> list[Path]:
    """Its build requirements, and all that importing torch takes. The image's pins come first."""
    pins = (source.package.image or recipe.image).pip_packages
    named = [Requirement(pin).name for pin in pins if pin not in recipe.image.pip_packages]
    stack = {*GIVEN, *(canonicalize_name(package.name) for package in recipe.packages)}
    named += [text for text in brought if canonicalize_name(Requirement(text).name) not in stack]
    locker, wanted = Locker(), Requirements((*named, "wheel"))
    there = recipe.target.destination
    for attempt in (replace(wanted, constraints=pins), wanted):
        with suppress(InputError):
            lock = locker.lock(against, there, attempt)
            break
    else:  # An older release that has a wheel will do for a tool.
        lock = locker.tools(against, there, wanted)
    return [locked.path for locked in lock if locked.name != "pip"]


def _require_gpu_code(
    source: PackageSource, made: Contents, recipe: Recipe, session: Session, store: Store
) -> None:
    name, is_wanted = source.package.name, is_on(source.package.env.get("FORCE_CUDA", "1"))
    if recipe.target.cuda_archs and is_wanted and (sign := sign_of_cuda_left_out(source, made)):
        raise ArtifactError(
            "package-without-cuda",
            f"The wheel of {name} has no code for the GPU. {sign} The builder has no GPU, and the "
            "package took no notice of FORCE_CUDA=1.",
            f"Turn its CUDA on with --set {name}:NAME=1, or {name}:CMAKE_ARGS=-DNAME=ON for an "
            f"option of CMake's. If it is meant for the CPU, give --set {name}:FORCE_CUDA=0. "
            f"The wheel is in {records.reject([made.path], session, store)}",
        )
