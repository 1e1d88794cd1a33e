"""Git sources: a ref of a repository, or a checkout as it stands. Submodules must be in step."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from farm.errors import InputError, LabError, require_program, suggest, without_secrets
from farm.files import sha256
from farm.model.manifest import Submodule

SUBMODULE_FAULTS = {
    "-": "is absent",
    "+": "is not at its pinned commit",
    "U": "has a merge conflict",
}


def commit_of_tag(repository: str, tag: str) -> str:
    listing = _git(None, "ls-remote", "--tags", "--", repository)
    commits = {}
    for line in listing.splitlines():
        commit, _, name = line.partition("\trefs/tags/")
        # An annotated tag is listed twice, its commit last.
        commits[name.removesuffix("^{}")] = commit
    if tag not in commits:
        fix = suggest(tag, list(commits)[-500:]) if commits else "It has no tags at all."
        raise InputError("missing-tag", f"{repository} has no tag {tag}.", fix)
    return commits[tag]


def commit_of_ref(repository: str, ref: str) -> str:
    """Of a tag, a branch, HEAD or a commit, which may be cut short."""
    if re.fullmatch("[0-9a-f]{40}", ref):
        return ref
    lines = (line.split("\t") for line in _git(None, "ls-remote", "--", repository).splitlines())
    commits = {name: commit for commit, name in lines}
    for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
        if name in commits:
            return commits[name]
    if re.fullmatch("[0-9a-f]{4,39}", ref):
        with tempfile.TemporaryDirectory() as clone, suppress(LabError):
            _git(None, "clone", "--quiet", "--bare", "--", repository, clone)
            return _git(Path(clone), "rev-parse", "--verify", f"{ref}^{{commit}}").strip()
    names = [name.split("/", 2)[-1] for name in commits if not name.endswith("^{}")]
    message = f"{repository} has no tag, branch or commit {ref}."
    raise InputError("missing-tag", message, suggest(ref, names[:500]))


def export_commit(repository: str, commit: str, destination: Path) -> tuple[Submodule, ...]:
    _git(None, "clone", "--quiet", "--no-checkout", "--", repository, str(destination))
    if commit not in _git(destination, "rev-list", "--all"):
        _git(destination, "fetch", "--quiet", "origin", commit)  # As for a pull request's.
    return _leave_only_files(commit, destination)


def export_tag(repository: str, tag: str, commit: str, destination: Path) -> tuple[Submodule, ...]:
    """The files of a tag and of its submodules, without git's own."""
    destination.mkdir()
    _git(destination, "init", "--quiet")
    _git(destination, "remote", "add", "--", "origin", repository)
    _git(destination, "fetch", "--quiet", "--depth=1", "origin", f"refs/tags/{tag}")
    found = _git(destination, "rev-parse", "FETCH_HEAD^{commit}").strip()
    if found != commit:
        raise InputError(
            "moved-tag",
            f"{repository} has {tag} at {found}, not at the pinned {commit}.",
            "If it was moved on purpose, update the pin.",
        )
    return _leave_only_files(commit, destination)


def _leave_only_files(commit: str, destination: Path) -> tuple[Submodule, ...]:
    """Returns the submodules, whose commits the files alone do not tell."""
    _git(destination, "checkout", "--quiet", commit)
    _git(destination, "submodule", "update", "--init", "--recursive", "--depth=1", "--jobs=8")
    require_submodules(destination)
    found = submodules(destination)
    for repository_folder in list(_repositories(destination))[1:]:
        (repository_folder / ".git").unlink()
    shutil.rmtree(destination / ".git")
    return found


def submodules(checkout: Path) -> tuple[Submodule, ...]:
    """At every depth. Git's settings have the whole URL where .gitmodules has a relative one."""
    url = '$(git -C "$toplevel" config --get "submodule.$name.url")'
    tell = f'printf "%s\\0" "$displaypath" "{url}" "$sha1"'
    told = _git(checkout, "submodule", "--quiet", "foreach", "--recursive", tell).split("\0")[:-1]
    return tuple(
        Submodule(path=path, url=without_secrets(url), commit=commit)
        for path, url, commit in zip(told[::3], told[1::3], told[2::3], strict=True)
    )


def pin_of_checkout(checkout: Path) -> str:
    """Its commit, followed by a hash of what is not committed if there is any."""
    require_submodules(checkout)
    changes = []
    for folder in _repositories(checkout):
        edited = _names(
            folder, "diff", "--name-only", "--no-renames", "--ignore-submodules", "HEAD"
        )
        edited += _names(folder, "ls-files", "--others", "--exclude-standard")
        for path in sorted(folder / name for name in edited):
            content = sha256(path) if path.is_file() else "gone"
            changes.append(f"{path.relative_to(checkout)} {content}")
        # A submodule's new commit can be staged and so be in step, yet not be part of HEAD.
        if folder != checkout:
            changes += _staged_commit(folder)
    commit = _git(checkout, "rev-parse", "HEAD").strip()
    if not changes:
        return commit
    return f"{commit}+{hashlib.sha256(os.fsencode(chr(0).join(changes))).hexdigest()}"


def export_checkout(checkout: Path, destination: Path) -> None:
    """The files that git does not ignore, so that an old build folder stays behind."""
    for folder in _repositories(checkout):
        for name in _names(folder, "ls-files", "--cached", "--others", "--exclude-standard"):
            path = folder / name
            if path.is_symlink() or path.is_file():
                copy = destination / path.relative_to(checkout)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, copy, follow_symlinks=False)


def not_ignored(folder: Path, also: Sequence[str]) -> list[str]:
    """The files of any folder, by the rules of the repository that it is in, if there is one."""

    def listed(*place: str) -> list[str]:
        tracked = _git(folder, *place, "ls-files", "-z", "--cached")
        new = ["ls-files", "-z", "--others", "--exclude-standard", "--", "."]
        new += [f":(exclude,glob){pattern}/**" for pattern in also]
        return (tracked + _git(folder, *place, *new)).split("\0")[:-1]

    with suppress(LabError):  # It is in no repository.
        if names := listed():
            return names
    with tempfile.TemporaryDirectory() as empty:
        _git(None, "init", "--quiet", "--bare", empty)
        return listed(f"--git-dir={empty}", "--work-tree=.")


def require_submodules(checkout: Path) -> None:
    faults = [
        f"{line[1:].split(maxsplit=1)[1].partition(' (')[0]} {SUBMODULE_FAULTS[line[0]]}"
        for line in _git(checkout, "submodule", "status", "--recursive").splitlines()
        if line[0] in SUBMODULE_FAULTS
    ]
    if faults:
        raise InputError(
            "stale-submodule",
            f"In {checkout}, the submodule {'; '.join(faults)}.",
            "There, run `git submodule sync --recursive; git submodule update --init --recursive`.",
        )


def _staged_commit(submodule: Path) -> list[str]:
    parent = Path(_git(submodule, "rev-parse", "--show-superproject-working-tree").strip())
    return _names(parent, "diff", "--cached", "--raw", "--no-abbrev", "--", str(submodule))


def _repositories(checkout: Path) -> Iterator[Path]:
    yield checkout
    for entry in _names(checkout, "ls-files", "--stage"):
        if entry.startswith("160000 "):
            yield from _repositories(checkout / entry.partition("\t")[2])


def _names(folder: Path, command: str, *arguments: str) -> list[str]:
    return _git(folder, command, "-z", *arguments).split("\0")[:-1]


def _git(folder: Path | None, *arguments: str) -> str:
    require_program("git", "git")
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        reason = next((line for line in said if line.startswith("fatal:")), " ".join(said))
        raise LabError(
            "git-failed",
            f"`git {arguments[0]}` failed: {reason.removeprefix('fatal: ')}",
            "Check the location and the network, or give a checkout or an archive in its place.",
        )
    return os.fsdecode(done.stdout)
