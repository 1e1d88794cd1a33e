"""Will the loader find every library, and every symbol in them?"""

import re
from collections.abc import Collection, Iterator

from farm.audit.elf import Library
from farm.audit.knowledge import KNOWN
from farm.audit.placement import TORCH_LIBRARY, Placement, is_plug_in, stem
from farm.audit.rules.wording import finding, some
from farm.model.finding import Finding

# glibc and the loader are on every board, whatever a list of its libraries says.
_GLIBC = re.compile(r"ld-linux[\w-]+\.so\.\d|lib(c|m|dl|rt|pthread|util)\.so\.\d")
_FROM_PYTHON = re.compile(r"_?Py")
_FROM_TORCH = re.compile(r"_Z(?:N[KRO]*|T[VIS]N)(?:2at|3c10|5torch|6caffe2)|aoti_torch_")

_Scope = dict[str, Collection[str] | None]


def libraries(placed: Placement) -> Iterator[Finding]:
    optional: dict[str, list[Library]] = {}
    for soname, users in sorted(placed.wanted_from_board.items()):
        if soname in placed.target.libraries or _GLIBC.fullmatch(soname):
            continue
        if all(map(is_plug_in, users)):
            optional[soname] = users
            continue
        yield finding(
            "error",
            "missing-library",
            f"It needs {soname}, which neither it nor {placed.place} has.",
            _how_to_get(placed, soname),
            [f"needed by {some(user.path for user in users)}"],
        )
    if optional:
        plug_ins = sorted(user.name for users in optional.values() for user in users)
        yield finding(
            "warning",
            "missing-optional-library",
            f"These optional parts will not load: {some(plug_ins)}.",
            "If you use them, install the packages that hold the libraries that they need.",
            [f"{users[0].path} needs {soname}" for soname, users in optional.items()],
        )


def _how_to_get(placed: Placement, soname: str) -> str:
    name, target = stem(soname), placed.target
    if TORCH_LIBRARY.match(soname):
        owner = f"torch {placed.torch.version}" if placed.torch else "the artifact"
        return f"It is a part of PyTorch that {owner} lacks. Run {placed.rebuild}."
    if placed.artifact.kind == "program":
        return (
            "If it is the project's own, install it too. If it comes from apt, name its package "
            f"with `set: {{{placed.artifact.name}:APT_PACKAGES: NAME}}`."
        )
    if others := [other for other in target.libraries if other.startswith(f"{name}.so.")]:
        return f"It was made for another system: this one has {some(others)}. Run {placed.rebuild}."
    supplier = KNOWN.suppliers.get(name)
    if supplier and target.jetpack and supplier.apt:
        package = supplier.apt.format(cuda="-".join((target.cuda or "").split(".")[:2]))
        return f"On the board: sudo apt install {KNOWN.renamed_packages.get(package, package)}"
    if supplier and target.jetpack:
        switch = f" ({supplier.switch}=0)" if supplier.switch else ""
        return (
            "JetPack has no package for it. Install it from NVIDIA by hand, "
            f"or build without it{switch}: {placed.rebuild}."
        )
    return f"Install its package, likely {_policy_name(soname)}; `apt-file search {soname}` tells."


def _policy_name(soname: str) -> str:
    """Debian and Ubuntu name a library's package after its SONAME."""
    name, _, version = soname.lower().replace("_", "-").partition(".so.")
    return f"{name}-{version}" if version and name[-1:].isdigit() else name + version


def symbols(placed: Placement) -> Iterator[Finding]:
    """A SONAME can stay the same while symbols are added, so only the symbols tell."""
    missing: dict[str, list[tuple[Library, str]]] = {}
    scopes = [_scope(placed, library) for library in placed.loadable]
    for library, scope in zip(placed.loadable, scopes, strict=True):
        if not is_plug_in(library):
            users = [each for each in scopes if library.name in each]
            for symbol, owner in _unresolved(placed, library, scope, users):
                missing.setdefault(owner, []).append((library, symbol))
    for owner, uses in missing.items():
        names = sorted((symbol for _, symbol in uses), key=len)
        yield finding(
            "error",
            "missing-symbol",
            f"It needs {some(names)}, not found in {owner}.",
            f"It was built against another version of that library. Run {placed.rebuild}.",
            [f"{library.path} needs {symbol}" for library, symbol in uses],
        )


def _unresolved(
    placed: Placement, library: Library, scope: _Scope, users: list[_Scope]
) -> Iterator[tuple[str, str]]:
    """The symbols that are known to be absent, each with the place where it should have been."""
    known = [exports for exports in scope.values() if exports is not None]
    # Libraries that are loaded together lend each other symbols without saying so.
    known += [
        other.exports
        for each in (placed.artifact, *placed.dependencies)
        for other in each.libraries
    ]
    # So do the board's libraries that its users load: libc10 finds libpthread, before glibc 2.34.
    lent = [exports for user in users for exports in user.values() if exports]
    unseen = [soname for soname, exports in scope.items() if exports is None]
    # A distribution's torch wheel leaves libtorch to the system.
    torch_is_seen = not any(map(TORCH_LIBRARY.match, unseen))
    all_is_seen = not unseen and placed.exports and not placed.torch
    for symbol, version in library.imports.items():
        if _FROM_PYTHON.match(symbol) or any(symbol in exports for exports in known):
            continue
        if version:
            if scope.get(version.soname) is not None:
                holder = "" if placed.shipped(version.soname) else "the board's "
                yield symbol, holder + version.soname
        elif placed.torch and torch_is_seen and _FROM_TORCH.match(symbol):
            yield symbol, f"torch {placed.torch.version}"
        elif all_is_seen and not any(symbol in exports for exports in lent):
            yield symbol, "any library that it loads"


def _scope(placed: Placement, library: Library) -> _Scope:
    """The exports of all that loads with a library, by SONAME; None where they are unknown."""
    scope: _Scope = {}
    pending = list(library.needed)
    while pending:
        if (soname := pending.pop()) in scope:
            continue
        if shipped := placed.shipped(soname):
            scope[soname] = shipped.exports
            pending += shipped.needed
        else:
            scope[soname] = (
                None if placed.is_installed_with_it(soname) else placed.exports.get(soname)
            )
    return scope
