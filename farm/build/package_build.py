"""One wheel, compiled against a stored torch and the packages that it needs."""

import json
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm import kit
from farm.audit import Contents, read
from farm.build import records, toolchain
from farm.build.compiling import compile_package, write_recipe
from farm.build.package_sources import PackageSource
from farm.build.session import Session
from farm.catalog.switches import is_on
from farm.errors import ArtifactError, InputError
from farm.files import linked_into
from farm.kit.contexts import installer_inputs
from farm.kit.wheels import outline
from farm.model.recipe import Recipe
from farm.requirements.files import Requirements
from farm.requirements.locking import Locker
from farm.sources import project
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
    _tools(source, brought, [outline("torch", recipe.packages[0].version, (), folder)], recipe)
    tools = toolchain.prepare(session, recipe, package)
    compile_package(session, tools, package, "compiled", folder, contexts, check=True)


def destination(recipe: Recipe) -> kit.Destination:
    return kit.Destination(recipe.target.python, "aarch64", recipe.target.glibc)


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
    wanted = Requirements((*named, "wheel"), constraints=pins)
    try:
        lock = Locker().lock(against, destination(recipe), wanted)
    except InputError:
        lock = Locker().lock(against, destination(recipe), Requirements(wanted.named))
    return [locked.path for locked in lock if locked.name != "pip"]


def _require_gpu_code(
    source: PackageSource, made: Contents, recipe: Recipe, session: Session, store: Store
) -> None:
    name, gpus = source.package.name, recipe.target.cuda_archs
    kernels = project.files_with(source.folder, ".cu")
    if kernels and gpus and is_on(source.package.env.get("FORCE_CUDA", "1")) and not made.images:
        raise ArtifactError(
            "package-without-cuda",
            f"{name} has CUDA files, such as {kernels[0]}, but its wheel has no code for the GPU. "
            "The builder has none, and its setup.py took no notice of FORCE_CUDA=1.",
            f"Find the variable that forces CUDA in its setup.py, and give --set {name}:NAME=1. "
            f"If it is meant for the CPU, give --set {name}:FORCE_CUDA=0. "
            f"The wheel is in {records.reject([made.path], session, store)}",
        )
