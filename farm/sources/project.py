"""What a Python project's files say of it, read without running any of them."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, ValidationError

from farm.errors import InputError

COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f90")


class _BuildSystem(BaseModel):
    requires: list[str] = ["setuptools>=40.8", "wheel"]
    backend: str = Field("setuptools.build_meta:__legacy__", alias="build-backend")
    backend_path: tuple[str, ...] = Field((), alias="backend-path")


class _ProjectTable(BaseModel):
    name: str | None = None
    version: str | None = None
    dependencies: list[str] = []


class _Pyproject(BaseModel):
    system: _BuildSystem = Field(_BuildSystem.model_validate({}), alias="build-system")
    project: _ProjectTable = _ProjectTable()


@dataclass(frozen=True)
class Project:
    name: str | None  # None where only running it would tell.
    release: str | None
    backend: str
    backend_path: tuple[str, ...]
    build_requirements: tuple[str, ...]
    needs: frozenset[str]  # The names of all that it requires, or that its setup.py imports.
    needs_to_build: frozenset[str]  # The same, without those that it needs only to run.
    has_extensions: bool  # Its setup.py makes one, at least for some machines.
    compiled_files: tuple[str, ...]  # Those that its setup.py names.
    requirements: tuple[Requirement, ...]  # To run.


def read(folder: Path, called: str) -> Project:
    if not any((folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
        if (folder / "CMakeLists.txt").is_file():
            message = f"{called} is a CMake project, and no Python project."
            fix = "List it under the key `programs` in the inventory."
            raise InputError("not-a-project", message, fix)
        message = f"{called} is no Python project: it has no pyproject.toml and no setup.py."
        raise InputError("not-a-project", message, "Name the folder that holds one of them.")
    try:
        return _read(folder)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, TypeError, configparser.Error) as error:
        problem = str(error).splitlines()[0]
    message = f"The build files of {called} cannot be read: {problem}"
    raise InputError("not-a-project", message, "Correct its pyproject.toml.")


def _read(folder: Path) -> Project:
    pyproject = _Pyproject.model_validate(tomli.loads(_text(folder / "pyproject.toml")))
    system, table, declared = pyproject.system, pyproject.project, _declared(folder)
    script = _SetupScript(_text(folder / "setup.py"))
    to_build = (*system.requires, *script.texts("setup_requires"))
    to_run = (*table.dependencies, *script.texts("install_requires"), *declared["requires_dist"])
    requirements = tuple(_without_extras(to_run))
    tools = [*(Requirement(text).name for text in to_build), *script.imports]
    # setuptools mends such a name in setup.py, and refuses it in pyproject.toml.
    name = declared.get("name") or table.name or next(script.texts("name"), None)
    name = name and (name if table.name else "-".join(name.split()))
    return Project(
        name=canonicalize_name(name, validate=True) if name else None,
        release=declared.get("version") or table.version or next(script.texts("version"), None),
        backend=system.backend,
        backend_path=system.backend_path,
        build_requirements=to_build,
        needs=frozenset(map(canonicalize_name, [*tools, *(each.name for each in requirements)])),
        needs_to_build=frozenset(map(canonicalize_name, tools)),
        has_extensions=script.has_extensions,
        compiled_files=tuple(script.compiled_files()),
        requirements=requirements,
    )


def files_with(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.suffix in suffixes)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _declared(folder: Path) -> dict[str, Any]:
    """From an sdist's PKG-INFO, else from setup.cfg."""
    settings = configparser.ConfigParser(interpolation=None)
    settings.read_string(_text(folder / "setup.cfg"))
    return {
        "name": settings.get("metadata", "name", fallback=None),
        "requires_dist": settings.get("options", "install_requires", fallback="").splitlines(),
        **parse_email(_text(folder / "PKG-INFO"))[0],
    }


def _without_extras(requirements: Iterable[str]) -> Iterator[Requirement]:
    for text in requirements:
        with suppress(InvalidRequirement):
            if not re.search(r";.*\bextra\b", text):
                yield Requirement(text)


class _SetupScript:
    """The literal arguments of setup(), and what else can be seen in the text."""

    def __init__(self, text: str) -> None:
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except SyntaxError:  # It may be for a later Python. Its build will tell.
            nodes = []
        self._strings = [
            node.value
            for node in nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [each.name for n in nodes if isinstance(n, ast.Import) for each in n.names]
        self.imports = [module.partition(".")[0] for module in modules]
        called = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
        self.has_extensions = any(name.endswith(("Extension", "cythonize")) for name in called)
        self._variables = {
            ast.unparse(node.targets[0]): node.value
            for node in nodes
            if isinstance(node, ast.Assign)
        }
        self._arguments = {
            keyword.arg: keyword.value
            for node in nodes
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup")
            for keyword in node.keywords
        }

    def compiled_files(self) -> list[str]:
        named = [text for text in self._strings if text.endswith(COMPILED)]
        is_compiled = "ext_modules" in self._arguments
        return [text for text in named if is_compiled and not re.search("://|@", text)]

    def texts(self, argument: str) -> Iterator[str]:
        if node := self._arguments.get(argument):
            with suppress(ValueError, TypeError):
                value = ast.literal_eval(self._variables.get(ast.unparse(node), node))
                yield from [value] if isinstance(value, str) else value
