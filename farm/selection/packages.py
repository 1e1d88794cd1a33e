"""Reads what `--with` is given."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidSdistFilename, canonicalize_name, parse_sdist_filename

from farm.catalog import Catalog, Request, Wanted
from farm.catalog.switches import of_the_build
from farm.errors import InputError, without_secrets
from farm.model.recipe import Source
from farm.model.spec import Spec
from farm.paths import expand_home
from farm.sources import cmake, project, references, trees

FORMS = "Give a catalog name, a requirement, git+URL@REF, a folder or an sdist file."
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def with_packages(
    catalog: Catalog,
    request: Request,
    texts: Iterable[str],
    offline: bool = False,
    folder: Path | None = None,
) -> Request:
    """Paths start at `folder`. Offline, a repository or an index is as it was last seen."""
    known = catalog.companions()
    python = catalog.target(request.target, request.jetpack, request.python).python
    words = dict.fromkeys(word for text in texts for word in split(text, known, folder or Path()))
    typed = {word: word for word in words if word in known}
    packages, sources = [Wanted(name=name) for name in typed], {}
    for word in (word for word in words if word not in (*known, "torch")):
        package = _package(word, known, python, offline)
        if package.name == "torch":
            fix = "Use --torch, --source, --torch-wheel or --torch-from."
            raise InputError("usage", f"--with {word} is torch itself.", fix)
        if (other := typed.setdefault(package.name, word)) != word:
            raise two_of_one_name(package.name, other, word)
        if package.name in known:  # The catalog knows how to build it, from wherever it comes.
            sources[package.name] = package.source
            package = Wanted(name=package.name)
        packages.append(package)
    update = {"packages": tuple(packages), "typed": typed, "sources": request.sources | sources}
    return request.model_copy(update=update)


def build_switches(spec: Spec, packages: Iterable[str]) -> dict[str, str]:
    """Without those that are for the Spec's requirements or programs, which belong to no build."""
    switches = dict(spec.switches or ())
    ours = of_the_build(switches, packages)
    if spec.has_requirements:
        return ours
    programs = cmake.switch_prefixes(spec.programs)
    return {key: v for key, v in switches.items() if key in ours or not key.startswith(programs)}


def two_of_one_name(name: str, one: str, other: str) -> InputError:
    message = f"{one} and {other} are both the package {name}."
    return InputError("duplicate-package", message, "Leave one of them out.")


def split(text: str, known: Collection[str], folder: Path) -> list[str]:
    """One value may list several, yet a path can hold spaces and a requirement commas.

    Catalog names come back in lower case, and paths whole and absolute.
    """
    text = text.strip()
    words = text.replace(",", " ").split()
    are_known = [word.lower() in (*known, "torch") for word in words]
    if all(are_known):
        return [word.lower() for word in words]
    if any(are_known) and all(map(_NAME.fullmatch, words)):
        return [each for word in words for each in split(word, known, folder)]
    if "://" in text:
        return [text]
    parts = re.split(r",(?!\s*[<>=!]|\s*~=|[^\[]*\])", text)
    if len(parts) > 1 and not os.path.exists(folder / expand_home(text)):  # noqa: PTH110
        return [word for part in parts for word in split(part, known, folder)]
    is_path = references.is_path(text, folder)
    return [os.path.abspath(folder / expand_home(text)) if is_path else text]  # noqa: PTH100


def _package(word: str, known: Collection[str], python: str, offline: bool) -> Wanted:
    if word.endswith(".whl"):
        message = f"--with builds from source, and {word} is a wheel."
        raise InputError("bad-source", message, "Give it to validate or bundle with --require.")
    if re.match(r"/|[\w+]+://", word):
        return _identified(word, references.parse(word), offline)
    try:
        requirement = Requirement(word)
    except InvalidRequirement as error:
        message = f"--with {word!r} is no folder, file or requirement."
        raise InputError("unknown-package", message, FORMS) from error
    name = canonicalize_name(requirement.name)
    if requirement.url:
        return _identified(word, references.parse(requirement.url), offline, name)
    _refuse_unbuildable(word, requirement, known)
    source = Source(kind="sdist", location=f"{name}{requirement.specifier}")
    source = source if name == "torch" else trees.settle(source, python, offline)
    release = next((each.version for each in requirement.specifier if each.operator == "=="), None)
    with suppress(InvalidSdistFilename, IndexError):
        release = str(parse_sdist_filename(Path(source.files[0].location).name)[1])
    return Wanted(name=name, release=release, source=source)


def _refuse_unbuildable(word: str, requirement: Requirement, known: Collection[str]) -> None:
    name = canonicalize_name(requirement.name)
    if requirement.extras or requirement.marker:
        message = f"--with {word} has an extra or a marker, and neither changes what is built."
        raise InputError("usage", message, "Leave it out here, and put it in your requirements.")
    if name in known:
        message = f"The version of {name} follows from torch's."
        raise InputError("usage", message, f"Write --with {name}, or name its source.")
    near = get_close_matches(name, known, cutoff=0.85) or {f"torch{name}"} & set(known)
    if near and not requirement.specifier:
        fix = f"Did you mean {min(near)}? For a package of that name, write {name}==VERSION."
        raise InputError("unknown-package", f"The catalog has no {name}.", fix)


def _identified(word: str, source: Source, offline: bool, name: str | None = None) -> Wanted:
    """Its files give its name. Only a remote source that was never fetched has to be guessed."""
    source = trees.settle(source, "", offline)
    location = source.files[0].location if source.files else source.location
    guess = re.sub(r"(\.git|-\d.*)$", "", Path(without_secrets(location), source.subdirectory).name)
    name = name or canonicalize_name(re.sub(r"[^A-Za-z0-9]+", "-", guess).strip("-") or "package")
    if source.kind == "folder":
        found = project.read(Path(source.location), word)
    elif offline and not trees.is_at_hand(source):
        return Wanted(name=name, source=source)
    else:
        with tempfile.TemporaryDirectory(prefix="farm-") as scratch:
            found = project.read(
                trees.lay_out(source, trees.pin(name, source), Path(scratch)), word
            )
    return Wanted(name=found.name or name, release=found.release, source=source)
