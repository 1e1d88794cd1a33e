"""Builds a board's programs against a build's libtorch. They belong to no build."""

import json
from functools import lru_cache
from pathlib import Path

from farm.audit import Contents, read, read_program
from farm.build import records, toolchain
from farm.build.compiling import compile_package, write_recipe
from farm.build.planning import Options
from farm.build.session import Session, start
from farm.catalog import Catalog, Request, Wanted, switches
from farm.engine.log import Display
from farm.environment.programs import Program, archives, declared
from farm.errors import InputError
from farm.files import linked_into
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe, Source
from farm.model.spec import Spec
from farm.selection.locations import request_for
from farm.selection.specs import request_of
from farm.sources import folders
from farm.store import Store, programs


class Programs:
    """For all the boards of one command."""

    def __init__(self, catalog: Catalog, store: Store, flags: Spec, options: Options) -> None:
        self._catalog, self._store, self._flags, self._options = catalog, store, flags, options
        self.archives: set[Path] = set()  # Built now or earlier.

    def foresee(self, spec: Spec) -> None:
        """Raise now what would otherwise show only after torch is compiled."""
        for program in declared(spec):
            for key, value in self._flags.switches or ():
                if key.startswith(switches.key_of(program.name, "")):
                    message = f"--set {key} is for a program, and `validate` would not know of it."
                    fix = f"Declare `set: {{{key}: {value}}}` in the inventory."
                    raise InputError("bad-switch", message, fix)
            if program.switches and not spec.build:
                self._recipe(program, request_of(self._catalog, spec, offline=True))

    def try_early(self, spec: Spec, display: Display, build_id: str) -> None:
        """Install their apt packages, since torch is hours away."""
        for program in (each for each in declared(spec) if "APT_PACKAGES" in each.switches):
            recipe = self._recipe(program, request_of(self._catalog, spec, offline=True))
            with (
                self._store.turn(build_id, display.phase) as scratch,
                start(build_id, recipe, self._options, self._store, scratch, display) as session,
            ):
                toolchain.prepare(session, recipe, recipe.packages[1])

    def build(self, spec: Spec, display: Display, build: Manifest) -> None:
        found = archives(self._store, build, spec)
        for program in declared(spec):
            stored = found[program.folder]
            if not stored or (self._options.rebuild and stored not in self.archives):
                stored = self._make(program, build, display)
            self.archives.add(stored)
        archives(self._store, build, spec)  # It refuses two that install the same path.

    def _make(self, program: Program, build: Manifest, display: Display) -> Path:
        recipe, store = self._recipe(program, request_for(build)), self._store
        key, options = program.key(build), self._options
        with store.turn(key, display.phase) as scratch:
            if not options.rebuild and (stored := programs.find(store, build, key)):
                return stored  # Another run has built it meanwhile.
            folders.export(program.folder, source := scratch / "source")
            if program.key(build) != key:
                message = f"{program.folder} changed while it was being read."
                raise InputError("bad-source", message, "Run the same command again.")
            (source / ".dockerignore").unlink(missing_ok=True)
            with start(key, recipe, options, store, scratch, display) as session:
                archive = _compile(program, source, recipe, build, session, store)
            return programs.add(store, build, key, archive)

    def _recipe(self, program: Program, request: Request) -> Recipe:
        """It is resolved under another name, so that no package's entry in the catalog applies."""
        source = Source(kind="folder", location=str(program.folder))
        alone = {
            "packages": (Wanted(name="program", source=source),),
            "sources": {name: each for name, each in request.sources.items() if name == "torch"},
            "switches": {key: value for key, value in request.switches.items() if ":" not in key},
        }
        recipe = self._catalog.resolve(request.model_copy(update=alone))
        torch, package = recipe.packages
        name = switches.key_of(program.name, "").rstrip(":")
        given = switches.by_package({f"{name}:{k}": v for k, v in program.switches.items()}, [name])
        package = package.model_copy(update={"name": name, "is_program": True})
        package = switches.apply_to_package(package, given[name])
        return recipe.model_copy(update={"packages": (torch, package)})


def _compile(
    program: Program, source: Path, recipe: Recipe, build: Manifest, session: Session, store: Store
) -> Path:
    assert build.libtorch
    package, target = recipe.packages[1], recipe.target
    folder = session.scratch / "programs" / program.name
    tools = toolchain.prepare(session, recipe, package)
    facts = {
        "name": program.name,
        "board_libraries": target.libraries,
        "cuda_architectures": ";".join(gpu.replace(".", "") for gpu in target.cuda_archs),
    }
    contexts = {
        "source": source,
        "recipe": write_recipe(package, folder / "recipe"),
        "libtorch": linked_into(folder / "libtorch", [build.libtorch.path]),
    }
    (contexts["recipe"] / "project.json").write_text(json.dumps(facts))
    out = compile_package(session, tools, package, "compiled", folder, contexts)
    (archive,) = out.glob(programs.ARCHIVES)
    session.log.display.phase(f"auditing {program.name}")
    libtorch = _read_libtorch(build.libtorch.path)
    records.require_sound([read_program(archive)], [libtorch], target, session, store)
    return archive


@lru_cache(maxsize=1)
def _read_libtorch(archive: Path) -> Contents:
    return read(archive)
