"""A folder of static PEP 503 indexes, one for each line of binaries.

    DIR/<line>/<project>/<file>             never replaced
    DIR/<line>/<project>/<file>.sha256      keeps the name taken, even once the file is deleted
    DIR/<line>/<project>/<file>.metadata    PEP 658
    DIR/<line>/<project>/<file>.yanked      PEP 592, with the reason; written by a person or by farm

The pages are made from these files alone, so a run that is cut short is mended by the next.
"""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from filelock import FileLock
from packaging.metadata import parse_email

from farm.errors import InputError, LabError
from farm.files import sha256, staged, write_whole
from farm.model.plan import Plan
from farm.model.value import Value
from farm.wheel_files import metadata_file, project_and_version

PAGE = "index.html"
LIBTORCH = "libtorch"
YANKED_BY_FARM = "farm: "
_MARK = '<meta name="generator" content="farm publish">'
# A wheel's build tag lies between its version and its other tags. libtorch is named alike.
_NAME = re.compile(r"([^-]+-[^-]+)(?:-(\d+)[^-]*)?(-[^-\d].*\.(?:whl|tar\.gz))")


class Published(Value):
    path: Path
    sha256: str
    new: bool


class File(NamedTuple):
    path: Path
    sha256: str
    is_served: bool  # pip would take it, and not a later revision.


def files(root: Path) -> list[File]:
    found = []
    for project in sorted({record.parent for record in root.glob("*/*/*.sha256")}):
        paths = sorted(path for path in project.iterdir() if _NAME.fullmatch(path.name))
        offered = [path.name for path in paths if not _beside(path, "yanked").exists()]
        for path in paths:
            newest = max(revisions(path.name, offered).values(), default=0)
            found.append(File(path, _digest(path), _parts(path.name)[1] >= newest))
    return found


def line_of(plan: Plan) -> str:
    """Wheel tags say nothing of CUDA, cuDNN or the GPU, so the index's address must."""
    libraries = [name + v for name, v in (("cuda", plan.cuda), ("cudnn", plan.cudnn)) if v]
    gpus = [f"sm{arch.replace('.', '')}" for arch in plan.cuda_archs]
    # Nor of --set, and pip would take one variant for a later revision of the other.
    switches = hashlib.sha256(repr(sorted((plan.switches or {}).items())).encode()).hexdigest()
    variant = [f"set{switches[:6]}"] if plan.switches else []
    return "-".join([plan.platform, *libraries, *(gpus or ["cpu"]), *variant])


def revisions(name: str, taken: Iterable[str]) -> dict[str, int]:
    """Those of `taken` that differ from `name` in their revision at most. No tag counts as 1."""
    start, _, end = _parts(name)
    candidates = ((other, *_parts(other)) for other in taken if _NAME.fullmatch(other))
    return {other: n for other, head, n, tail in candidates if (head, tail) == (start, end)}


def next_name(name: str, taken: Iterable[str]) -> str:
    """Among files of one version, pip and uv take the one with the highest build tag."""
    if not (earlier := revisions(name, taken)):
        return name
    start, _, end = _parts(name)
    return f"{start}-{max(earlier.values()) + 1}{end}"


def _parts(name: str) -> tuple[str, int, str]:
    match = _NAME.fullmatch(name)
    assert match, name
    return match[1], int(match[2] or 1), match[3]


class Index:
    """Get one from `opened`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.added: dict[tuple[str, str], Published] = {}  # By line and sha256.

    def add(self, line: str, file: Path, digest: str) -> None:
        folder = self._root / line / project_and_version(file)[0]
        if (line, digest) in self.added:
            return
        taken = revisions(file.name, _names_taken(folder))
        same = [name for name in taken if _digest(folder / name) == digest]
        path = folder / max(same, key=taken.__getitem__, default=next_name(file.name, taken))
        is_there = path.exists() and sha256(path) == digest  # Or it is damaged, and is put back.
        if not is_there:
            _put(file, path, digest)
        self.added[line, digest] = Published(path=path, sha256=digest, new=not is_there)

    def yank(self, reasons: Mapping[str, str | None]) -> list[Path]:
        """By sha256. None takes back what farm wrote. What a person wrote stays."""
        yanked = []
        for file in (each for each in files(self._root) if each.sha256 in reasons):
            note, reason = _beside(file.path, "yanked"), reasons[file.sha256]
            if reason and not note.exists():
                write_whole(note, f"{YANKED_BY_FARM}{reason}\n")
                yanked.append(file.path)
            elif (
                not reason
                and note.exists()
                and note.read_bytes().startswith(YANKED_BY_FARM.encode())
            ):
                note.unlink()
        return yanked

    def put_on_top(self, made: Mapping[str, datetime]) -> None:
        """pip takes the highest revision, so the newest build gets one above any older build's.

        `made` has each known file's date, by its sha256. Any other is as old as its publishing.
        """

        def age(path: Path) -> float:
            known = made.get(_digest(path))
            return known.timestamp() if known else path.stat().st_mtime

        for (line, digest), added in list(self.added.items()):
            folder, taken = added.path.parent, _names_taken(added.path.parent)
            numbers = revisions(added.path.name, taken)
            paths = [folder / name for name in sorted(numbers, key=numbers.__getitem__)]
            withdrawn = {_digest(path) for path in paths if _beside(path, "yanked").exists()}
            offered = [path for path in paths if path.exists() and _digest(path) not in withdrawn]
            if digest not in made or not offered:
                continue
            newest = max(reversed(offered), key=age)
            if newest != offered[-1]:
                path, its = folder / next_name(newest.name, taken), _digest(newest)
                _put(newest, path, its)
                self.added[line, its] = Published(path=path, sha256=its, new=True)

    def write_pages(self) -> None:
        """From the leaves up, so that no page links to one that is not there yet."""
        lines = sorted({path.parents[1] for path in self._root.glob("*/torch/*.whl.sha256")})
        for line in lines:
            projects = sorted({path.parent for path in line.glob("*/*.sha256")})
            for project in projects:
                files = sorted(path for path in project.iterdir() if _NAME.fullmatch(path.name))
                _write_page(project, map(_file_link, files))
            _write_page(line, (_folder_link(p.name) for p in projects if p.name != LIBTORCH))
        folders = (path for line in lines for path in (line, line / LIBTORCH) if path.exists())
        names = (path.relative_to(self._root).as_posix() for path in folders)
        _write_page(self._root, map(_folder_link, names), "PyTorch for our boards")


@contextmanager
def opened(root: Path) -> Iterator[Index]:
    """Takes turns with other writers, and leaves the pages true to the files however it ends."""
    try:
        if (root / PAGE).exists() and _MARK.encode() not in (root / PAGE).read_bytes():
            message = f"{root / PAGE} is not farm's, and publishing would replace it."
            raise InputError("foreign-folder", message, f"Use a new folder, like {root / 'torch'}.")
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / ".lock"):
            index = Index(root)
            try:
                yield index
            finally:
                index.write_pages()
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        message = f"Cannot publish to {root}: {error.strerror}."
        raise InputError("bad-folder", message, "Name a folder that you can write to.") from error
    except OSError as error:
        message = f"Publishing to {root} failed: {error.strerror}."
        raise LabError("publish-failed", message, "Check its disk, and run again.") from error


def _names_taken(folder: Path) -> set[str]:
    return {path.name.removesuffix(".sha256") for path in folder.glob("*")}


def _put(file: Path, path: Path, digest: str) -> None:
    if path.suffix == ".whl":
        with staged(_beside(path, "metadata")) as partial:
            partial.write_bytes(metadata_file(file))
    write_whole(_beside(path, "sha256"), f"{digest}  {path.name}\n")
    with staged(path) as partial:
        shutil.copyfile(file, partial)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


def _digest(path: Path) -> str:
    """A file that a person put there has no record."""
    record = _beside(path, "sha256")
    return record.read_text(encoding="utf-8").partition(" ")[0] if record.exists() else sha256(path)


def _file_link(path: Path) -> str:
    attributes = {"href": f"{quote(path.name)}#sha256={_digest(path)}"}
    if (metadata := _beside(path, "metadata")).exists():
        attributes["data-core-metadata"] = f"sha256={sha256(metadata)}"
        if pythons := parse_email(metadata.read_bytes())[0].get("requires_python"):
            attributes["data-requires-python"] = pythons
    if (reason := _beside(path, "yanked")).exists():
        attributes["data-yanked"] = reason.read_text(encoding="utf-8", errors="replace").strip()
    text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<a {text}>{escape(path.name)}</a>"


def _folder_link(name: str) -> str:
    return f'<a href="{quote(name)}/">{escape(name)}</a>'


def _write_page(folder: Path, links: Iterable[str], title: str | None = None) -> None:
    heading = escape(title or folder.name)
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="pypi:repository-version" content="1.0">',
        f"{_MARK}\n<title>{heading}</title>\n</head>\n<body>\n<h1>{heading}</h1>",
        *(f"{link}<br>" for link in links),
        "</body>\n</html>\n",
    ]
    write_whole(folder / PAGE, "\n".join(lines))
