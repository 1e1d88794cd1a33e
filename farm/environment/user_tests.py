"""The files that `--tests` sends, and the settings by which pytest would collect them."""

import configparser
import os
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import tomli

from farm.errors import InputError

MAX_BYTES = 500 << 20
MAX_FILES = 10_000
# In pytest's order, each with its section. One that is named after pytest counts even without it.
SETTINGS_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
# The rest may name plugins and paths that the board does not have.
COLLECTING = ("python_files", "python_classes", "python_functions", "norecursedirs")

Settings = dict[str, list[str]]


def pytest_options(paths: Sequence[Path]) -> list[str]:
    """With several settings files, whatever any of them collects is run."""
    every = [settings_for(path) for path in paths]
    options = [word for each in every for word in each.get("addopts", ()) if "--doctest" in word]
    usual = {"python_files": ["test_*.py", "*_test.py"], "python_classes": ["Test"]}
    usual |= {"python_functions": ["test"], "norecursedirs": []}
    for key in COLLECTING:
        if any(key in each for each in every):
            words = dict.fromkeys(word for each in every for word in each.get(key, usual[key]))
            options.append(f"--override-ini={key}={shlex.join(words)}")
    return list(dict.fromkeys(options))


def settings_for(path: Path) -> Settings:
    start = path.absolute()
    for folder in (start, *start.parents):
        for name, section in SETTINGS_FILES.items():
            if not (folder / name).is_file():
                continue
            found = _read_settings(folder / name, section)
            if found is not None or "pytest" in name:
                return found or {}
    return {}


def _read_settings(path: Path, section: str) -> Settings | None:
    table: Any
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            table = tomli.loads(text)
            for key in section.split("."):
                table = table and table.get(key)
            table = table and table.get("ini_options", table)
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            table = dict(parser[section]) if section in parser else None
        if table is None:
            return None
        values = {key: table[key] for key in ("addopts", *COLLECTING) if key in table}
        return {key: shlex.split(v) if isinstance(v, str) else v for key, v in values.items()}
    except (ValueError, configparser.Error) as error:
        message = f"{path} may say which tests to run, and cannot be read: {error}"
        raise InputError("bad-tests", message, "Correct it.") from error


def files(root: Path) -> Iterator[Path]:
    size = 0
    found = [root] if root.is_file() else _walk(root, settings_for(root), (root.resolve(),))
    for count, file in enumerate(found):
        size += file.stat().st_size
        if size > MAX_BYTES or count >= MAX_FILES:
            message = f"{root} holds more than {MAX_BYTES >> 20} MB or {MAX_FILES:,} files."
            raise InputError("tests-too-large", message, "Name only the folder of the tests.")
        yield file


def _walk(folder: Path, settings: Settings, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, as by pytest. Hidden files stay behind: .git is large, .env secret."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            _refuse_hidden_tests(path, settings)
        elif path.is_file():
            yield path
        elif not path.exists():
            message = f"{path} is a link to {path.readlink()}, which is not there."
            raise InputError("bad-tests", message, "Mend the link, or remove it.")
        elif path.is_dir() and path.name != "__pycache__":
            if path.resolve() in above:
                message = f"{path} is a link to a folder that holds it."
                raise InputError("bad-tests", message, "Remove the link.")
            yield from _walk(path, settings, (*above, path.resolve()))


def _refuse_hidden_tests(path: Path, settings: Settings) -> None:
    """pytest looks into hidden folders once `norecursedirs` no longer rules them out."""
    is_skipped = any(fnmatch(path.name, each) for each in settings.get("norecursedirs", [".*"]))
    if is_skipped or os.path.lexists(path / "pyvenv.cfg"):
        return
    for pattern in settings.get("python_files", ("test_*.py", "*_test.py")):
        for test in path.rglob(pattern):
            message = f"pytest would run {test}, but hidden folders are not sent."
            raise InputError("bad-tests", message, "Rename the folder, or add it to norecursedirs.")
