"""Reads `-r FILE`, in pip's format, and `--require`."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pip_requirements_parser import InstallationError, RequirementsFile

from farm.errors import InputError, without_secrets
from farm.files import sha256
from farm.paths import expand_home
from farm.sources import references, trees

MAX_BYTES = 10**7
_FIND_LINKS = "--find-links="
_ASKS_FOR_TEGRA = re.compile(r"""['"]-?tegra['"]\s*(not\s+)?in\s+platform_release""")
_INDEX_OPTIONS = {
    "index_url": "--index-url",
    "extra_index_urls": "--extra-index-url",
    "find_links": "--find-links",
    "trusted_hosts": "--trusted-host",
}


@dataclass(frozen=True)
class Direct:
    """A wheel or a project that is named by its place, and not looked for in an index."""

    place: str  # An absolute path or a URL.
    extras: tuple[str, ...] = ()
    marker: str = ""
    name: str | None = None
    hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Requirements:
    named: tuple[str, ...] = ()
    direct: tuple[Direct, ...] = ()
    constraints: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    hashes: tuple[tuple[str, str], ...] = ()  # A requirement, and one sha256 that it allows.

    @cached_property
    def local_wheels(self) -> tuple[str, ...]:
        """The sha256 of each package in the `--find-links` folders that are on this machine."""
        places = (each.removeprefix(_FIND_LINKS) for each in self.indexes if _is_local_links(each))
        found = (file for place in places for file in Path(place).glob("*") if file.is_file())
        return tuple(sorted(sha256(f) for f in found if f.name.endswith(references.ARCHIVES)))

    @cached_property
    def digest(self) -> str:
        """A hash of what is asked, local wheels and folders by their content. Empty if nothing is.

        It is the same wherever the files lie, and however they are ordered and commented.
        """
        direct = [
            f"{_content(each.place)}{each.extras}{each.marker}{each.hashes}" for each in self.direct
        ]
        indexes = [without_secrets(each) for each in self.indexes if not _is_local_links(each)]
        lists = (self.named, self.constraints, self.hashes, direct, indexes, self.local_wheels)
        parts = [sorted(each) for each in lists]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16] if any(parts) else ""


def _is_local_links(option: str) -> bool:
    return option.startswith(_FIND_LINKS) and "://" not in option


def _content(place: str) -> str:
    if "://" in place and not place.startswith("file://"):
        return without_secrets(place)
    return trees.pin("project", references.parse(place)).pin


def read(files: Sequence[Path] = (), words: Sequence[str] = ()) -> Requirements:
    found = _Found()
    for word in words:
        found.add_word(word.strip())
    for file in files:
        found.add_file(expand_home(file).absolute())
    return Requirements(**{key: tuple(dict.fromkeys(items)) for key, items in vars(found).items()})


@dataclass
class _Found:
    named: list[str] = field(default_factory=list)
    direct: list[Direct] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    hashes: list[tuple[str, str]] = field(default_factory=list)

    def add_word(self, word: str) -> None:
        if re.fullmatch(r"[\w.-]*\w", word) and not word.endswith(references.ARCHIVES):
            self.named.append(word)  # As for pip, even if a folder has that name.
        elif references.is_path(word) or re.match(r"[\w+]+://", word):
            self.direct.append(_direct_word(word))
        else:
            try:
                requirement = Requirement(word)
            except InvalidRequirement as error:
                message = f"--require {word!r} is not a requirement."
                fix = "Write it like scipy, 'scipy<1.11' or ./FOLDER."
                raise InputError("usage", message, fix) from error
            if requirement.url:
                self._add_direct(requirement.url, requirement, Path())
            else:
                self.named.append(_on_a_jetson(word))

    def add_file(self, path: Path, constrains: bool = False, within: tuple[Path, ...] = ()) -> None:
        if path.resolve() in within:
            raise InputError("bad-requirements", f"{path} includes itself.", "Break the circle.")
        file = _parse(path)
        for line in file.invalid_lines:
            message = f"{path}, line {line.line_number}: {line.line!r} is not a requirement."
            raise InputError("bad-requirements", message, "Write it as pip takes it: scipy==1.11.4")
        for options in (line.options for line in file.options):
            self.indexes += _index_options(options, path.parent)
            for key in ("requirements", "constraints"):
                for other in options.get(key, ()):
                    if "://" in other:
                        message = f"{path} includes a URL, which farm does not follow."
                        raise InputError("bad-requirements", message, "Save that file beside it.")
                    is_constraint = constrains or key == "constraints"
                    self.add_file(path.parent / other, is_constraint, (*within, path.resolve()))
        for entry in file.requirements:
            if entry.link and constrains:
                message = f"{path}, line {entry.line_number}: a constraint names a place."
                fix = "Move it to the requirements, or constrain its version."
                raise InputError("bad-requirements", message, fix)
            self._add_entry(entry, path.parent, self.constraints if constrains else self.named)

    def _add_entry(self, entry: Any, beside: Path, into: list[str]) -> None:
        hashes = tuple(each.removeprefix("sha256:") for each in entry.hash_options)
        if entry.link:
            self._add_direct(_expanded(entry.link.url), entry, beside, hashes)
            return
        into.append(_on_a_jetson(str(entry.req) + (f"; {entry.marker}" if entry.marker else "")))
        pin = f"{canonicalize_name(entry.name)}{entry.specifier}"
        self.hashes += [(pin, digest) for digest in hashes]

    def _add_direct(
        self, place: str, entry: Any, beside: Path, hashes: tuple[str, ...] = ()
    ) -> None:
        extras, marker = tuple(sorted(entry.extras)), _on_a_jetson(str(entry.marker or ""))
        name = canonicalize_name(entry.name) if entry.name else None
        self.direct.append(Direct(_place(place, beside), extras, marker, name, hashes))


def _direct_word(word: str) -> Direct:
    with_extras = re.fullmatch(r"(.+)\[([\w.,\s-]+)\]", word)
    if not with_extras or expand_home(word).exists():
        return Direct(_place(word, Path()))
    extras = sorted(with_extras[2].replace(",", " ").split())
    return Direct(_place(with_extras[1], Path()), tuple(extras))


def _on_a_jetson(text: str) -> str:
    """The resolver knows no kernel's name, which is how markers tell a Jetson."""
    return _ASKS_FOR_TEGRA.sub(lambda test: f'os_name {"!=" if test[1] else "=="} "posix"', text)


def _parse(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
        return RequirementsFile.from_file(str(path))
    except (OSError, ValueError, InstallationError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        message = f"Cannot read the requirements in {path}: {reason}."
        raise InputError(
            "bad-requirements", message, "Name a text file in pip's format."
        ) from error


def _index_options(options: dict[str, Any], beside: Path) -> Iterator[str]:
    yield from (f"--{key.replace('_', '-')}" for key in ("no_index", "pre") if options.get(key))
    for key, flag in _INDEX_OPTIONS.items():
        values = options.get(key) or ()
        for value in map(_expanded, [values] if isinstance(values, str) else values):
            is_a_place = key == "find_links"
            yield f"{flag}={_place(value.removeprefix('file://'), beside) if is_a_place else value}"


def _expanded(text: str) -> str:
    return re.sub(r"\$\{([A-Z0-9_]+)\}", lambda name: os.environ.get(name[1], name[0]), text)


def _place(text: str, beside: Path) -> str:
    """pip starts a path at the current folder. One that is not there may be beside its file."""
    if "://" in text:
        return text
    path = expand_home(text)
    path = path if path.exists() else beside / path
    if not path.exists():
        raise InputError("no-such-file", f"There is no folder or file {path}.", "Check the path.")
    return str(path.resolve())
