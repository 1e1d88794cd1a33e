"""Reads what `--source`, `--torch-wheel` and `--torch-from` are given."""

import re
from pathlib import Path

from packaging.utils import InvalidWheelFilename

from farm.catalog import Request
from farm.catalog.versions import numbers, padded
from farm.errors import InputError
from farm.model.manifest import Manifest
from farm.model.recipe import PinnedFile, Source
from farm.paths import expand_home
from farm.sources.references import pinned_file
from farm.wheel_files import parse_name

FORMS = "Give a git checkout, an archive, a .dsc file, REPOSITORY#tag=TAG or URL#sha256=HASH."


def with_source(request: Request, text: str, folder: Path | None = None) -> Request:
    """Apply `[PACKAGE=]LOCATION`. Paths start at `folder`."""
    folder = folder or Path()
    named = None if (folder / text).exists() else re.fullmatch(r"([A-Za-z][\w.-]*)=(.+)", text)
    package, location = (named[1].lower(), named[2]) if named else ("torch", text)
    if package not in ("torch", *(each.name for each in request.packages)):
        message = f"--source names {package}, which is not being built."
        raise InputError("bad-source", message, f"Add --with {package}.")
    if package == "torch" and (request.brings_torch or request.torch_build):
        message = "This torch is not compiled, so it has no source."
        raise InputError("usage", message, "Leave out torch's --source, or its `source`.")
    source = _parse(location, folder)
    update: dict[str, object] = {"sources": {**request.sources, package: source}}
    if package == "torch" and request.torch is None:
        update["torch"] = _release_of(source)
    return request.model_copy(update=update)


def with_torch_wheel(request: Request, wheel: Path) -> Request:
    try:
        name, version, tags = parse_name(wheel.name)
    except InvalidWheelFilename as error:
        # NVIDIA has published names such as 1.11.0a0+17540c5+nv22.01, which pip refuses too.
        message = f"{wheel.name} is not a valid name for a wheel: {error}"
        raise InputError("bad-wheel", message, "Give the file its original name.") from error
    tag = next(iter(tags))
    if name != "torch" or not tag.platform.endswith("aarch64") or tag.interpreter[:3] != "cp3":
        message = f"{wheel.name} is not a torch wheel for CPython on arm64."
        raise InputError("bad-wheel", message, "Give one named torch-*-cp3*-*aarch64.whl.")
    python = f"3.{tag.interpreter[3:]}"
    release, wanted = padded(version.base_version), numbers(request.torch or "")
    if request.torch and (not wanted or release[: len(wanted)] != wanted):
        message = f"{wheel.name} is torch {version.base_version}, and not {request.torch}."
        raise InputError("usage", message, "Leave out --torch, or the inventory's `torch`.")
    if request.python and numbers(request.python)[:2] != numbers(python):
        message = f"{wheel.name} is for Python {python}, and not {request.python}."
        raise InputError("usage", message, "Leave out --python, or the inventory's `python`.")
    if not wheel.is_file():
        fix = "Put the wheel there, or correct --torch-wheel or the inventory's `torch_wheel`."
        raise InputError("no-such-file", f"There is no torch wheel {wheel}.", fix)
    source = Source(kind="wheel", files=(pinned_file(wheel),))
    return request.model_copy(
        update={
            "torch": version.base_version,
            "torch_version": str(version),
            "python": python,
            "sources": {**request.sources, "torch": source},
        }
    )


def request_for(build: Manifest, as_wheel: bool = False) -> Request:
    """For packages against a stored torch. They are built in the image that it was built in."""
    plan = build.plan
    torch = next((wheel for wheel in build.wheels if wheel.name == "torch"), None)
    if not torch:
        message = f"The manifest of build {build.id} lists no torch."
        raise InputError("damaged-build", message, "Name another build.")
    was_compiled = any(pin.package == "torch" and pin.kind != "wheel" for pin in build.sources)
    wheel = Source(kind="wheel", files=(PinnedFile(location=str(torch.path), sha256=torch.sha256),))
    return Request(
        **plan.model_dump(include={"target", "jetpack", "python", "torch"}),
        torch_version=torch.version,
        torch_build=build.torch_build or build.id,
        sources={} if was_compiled and not as_wheel else {"torch": wheel},
    )


def _parse(text: str, folder: Path) -> Source:
    if tagged := re.fullmatch(r"(.+)#tag=(.+)", text):
        repository, tag = tagged.groups()
        local = folder / expand_home(repository)
        return Source(
            kind="git", location=str(local.resolve()) if local.exists() else repository, tag=tag
        )
    if hashed := re.fullmatch(r"(https?://.+)#sha256=([0-9a-fA-F]{64})", text):
        file = PinnedFile(location=hashed[1], sha256=hashed[2].lower())
        return Source(kind="archive", files=(file,))
    if "://" in text:
        raise InputError("bad-source", f"{text} has no tag or hash to pin it.", FORMS)

    path = (folder / expand_home(text)).resolve()
    if (path / ".git").exists():
        return Source(kind="checkout", location=str(path))
    if path.is_dir():
        raise InputError("bad-source", f"{path} is not the top of a git checkout.", FORMS)
    file = pinned_file(path)
    if path.suffix == ".dsc":
        return _debian_source(path)
    return Source(kind="archive", files=(file,))


def _debian_source(control: Path) -> Source:
    text = control.read_text(encoding="utf-8", errors="replace")
    files = []
    for part in ("orig", "debian"):
        listed = re.search(rf"^ ([0-9a-f]{{64}}) \d+ (\S+\.{part}\.tar\.\w+)$", text, re.MULTILINE)
        if not listed:
            message = f"{control.name} lists no {part} tarball with a sha256."
            raise InputError("bad-source", message, "Give a source package in format 3.0 (quilt).")
        files.append(PinnedFile(location=str(control.with_name(listed[2])), sha256=listed[1]))
    return Source(kind="debian", files=tuple(files))


def _release_of(source: Source) -> str | None:
    """The release that a tag or a checkout says it is, so that --torch need not repeat it."""
    version_file = Path(source.location, "version.txt")
    if source.kind == "checkout" and version_file.exists():
        said = version_file.read_text(encoding="utf-8", errors="replace")
    else:
        said = source.tag or ""
    release = re.match(r"v?(\d+\.\d+\.\d+)", said)
    return release[1] if release else None
