"""What a build's wheel was compiled from, as far as its manifest tells."""

import re
from pathlib import PurePosixPath
from urllib.parse import quote

from farm.model.manifest import PinnedSource, Submodule
from farm.release.sbom.component import Component, Json, purl

# A path on this machine matches neither. Both leave out the login and the query.
_URL = re.compile(r"(https?|ssh|git)://(?:[^/]*@)?([\w.-]+(?::\d+)?)/([^?#]*)")
_SCP = re.compile(r"(?:[^/]*@)?([\w.-]+):(?!//)/?([^?#]*)")  # git@example.com:team/project.git
_GITHUB = re.compile(r"\w+://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def describe(wheel: Component, pin: PinnedSource | None) -> list[Component]:
    """Add its source to `wheel`, or the reason why some of it is not known. Returns submodules."""
    wheel.properties["incomplete"] = _gap(pin)
    if not pin or pin.kind == "wheel":
        return []
    notes = "farm compiled it from this source, with any patches and edits of its recipe."
    if pin.kind == "checkout" and "+" in pin.pin:
        notes += " The checkout or one of its submodules had changes that were not committed."
    wheel.details["pedigree"] = {"ancestors": [_source(wheel, pin).written], "notes": notes}
    return [_submodule(wheel, each) for each in pin.submodules or ()]


def _gap(pin: PinnedSource | None) -> str | None:
    if pin and pin.kind == "wheel":
        return "It was given as a wheel, which does not tell what it was compiled from."
    if not pin or pin.submodules is None:
        return "The build did not record the submodules of its source."
    if not all(each.commit for each in pin.submodules):
        return "Its source, an archive or a folder, does not tell the commits of its submodules."
    return None


def _source(wheel: Component, pin: PinnedSource) -> Component:
    ref, first = f"{wheel.ref}#source", pin.pin.partition("+")[0]
    if pin.kind in ("git", "git-ref", "checkout"):
        repository = pin.location.partition("#")[0]
        if pin.kind == "git-ref":
            repository = re.sub(r"^(\w+://[^/]*/[^@]*)@.*", r"\1", repository)
        return Component(ref, "library", pin.package, first, details=_in_git(repository, first))
    if pin.kind == "folder":
        return Component(ref, "library", pin.package, properties={"pin": pin.pin})
    source = Component(ref, "file", PurePosixPath(pin.location).name, sha256=first)
    source.properties["pin"] = pin.pin  # A Debian source has a second file.
    if url := _public(pin.location):
        source.details["externalReferences"] = [{"type": "source-distribution", "url": url}]
    return source


def _submodule(wheel: Component, submodule: Submodule) -> Component:
    ref, name = f"{wheel.ref}#source/{submodule.path}", PurePosixPath(submodule.path).name
    details = _in_git(submodule.url, submodule.commit)
    return Component(
        ref, "library", name, submodule.commit, None, details, {"submodule": submodule.path}
    )


def _in_git(repository: str, commit: str | None) -> Json:
    if not (url := _public(repository)):
        return {}
    details: Json = {"externalReferences": [{"type": "vcs", "url": url}]}
    if commit and (on_github := _GITHUB.fullmatch(url)):
        details["purl"] = purl("github", on_github[1].lower(), commit)
    return details


def _public(location: str) -> str | None:
    if url := _URL.match(location):
        return f"{url[1]}://{url[2]}/{quote(url[3], safe='/%+~')}"
    if scp := _SCP.match(location):
        return f"ssh://{scp[1]}/{quote(scp[2], safe='/%+~')}"
    return None
