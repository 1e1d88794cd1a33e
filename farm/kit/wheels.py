"""Wheels for another machine's Python, resolved here and kept until they are refreshed."""

import hashlib
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from farm.errors import LabError
from farm.files import sha256
from farm.kit.tools import ToolFailed, cached, compile_requirements, pip
from farm.wheel_files import Metadata, applies, read_metadata

# The manylinux levels that uv can resolve for.
_GLIBC_MINORS = (17, 28, *range(31, 41))
# The oldest patch release that a supported system has. Some wheels refuse a Python's first.
_PATCHES = {"3.6": 9, "3.7": 5, "3.8": 10, "3.9": 2, "3.10": 12, "3.11": 2, "3.12": 3, "3.13": 5}
_OLDER_TAGS = ("manylinux2014", "manylinux2010", "manylinux1")


@dataclass(frozen=True)
class Destination:
    """Where wheels will be installed."""

    python: str  # "3.8"
    machine: str  # "aarch64"
    glibc: str  # "2.31"

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine} with glibc {self.glibc}"

    @property
    def full_python(self) -> str:
        is_on_jetpack_4 = Version(self.glibc) < Version("2.31")
        patch = 0 if self.python == "3.8" and is_on_jetpack_4 else _PATCHES.get(self.python, 0)
        return f"{self.python}.{patch}"


@dataclass(frozen=True)
class Question:
    """What the resolver is asked, besides the build's own wheels."""

    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    preferred: tuple[str, ...] = ()  # Pins that give way to the others.
    indexes: tuple[str, ...] = ()  # Options that both pip and uv know.
    wheels: Mapping[str, Path] = field(default_factory=dict)  # By "name[extras]".
    links: tuple[str, ...] = ()  # The sha256 of each file that a local --find-links offers.


class NoDependencies(LabError):
    def __init__(self, destination: Destination, failure: ToolFailed) -> None:
        super().__init__(
            "no-dependencies",
            f"Could not fetch the packages for {destination}: {failure}",
            "Check this machine's pip settings (`pip config list`): the index must have them "
            "as wheels.",
        )
        self.failure = failure


def pip_wheel(python: str) -> Path:
    """A pip that runs on that Python."""
    (wheel,) = resolve(["pip"], Destination(python, "aarch64", "2.17"))
    return wheel


def distutils_wheel(destination: Destination) -> Path | None:
    """Before Python 3.10 pip needs distutils, which Ubuntu leaves out. This setuptools has it."""
    if Version(destination.python) >= Version("3.10"):
        return None
    return resolve(["setuptools==59.6.0"], destination)[0]  # The last for Python 3.6.


def resolve(requirements: Iterable[str], destination: Destination) -> list[Path]:
    """The wheels that satisfy `requirements` there. Only the first call needs an index."""
    return answer(Question(tuple(requirements)), (), destination)


def answer(
    question: Question, built: Sequence[Path], destination: Destination, refresh: bool = False
) -> list[Path]:
    """Whatever needs a package of `built` gets that one, which is not part of the answer."""
    ours = list(map(read_metadata, built))

    def fetch(folder: Path) -> None:
        _download(_pin(question, ours, destination, refresh), question, destination, folder)

    def kept(*more: str) -> list[Path]:
        folder = cached(_cache_name(question, ours, destination, *more), fetch, refresh)
        return sorted([*folder.glob("*.whl"), *question.wheels.values()], key=lambda w: w.name)

    try:
        wheels = kept()
        # An answer serves every build with the same needs, unless the build had a say in it.
        if _mentions(question, wheels) & {each.project for each in ours}:
            return kept(*sorted(f"{each.project} is {each.version}" for each in ours))
        return wheels
    except ToolFailed as error:
        raise NoDependencies(destination, error) from error


def _cache_name(
    question: Question, ours: Sequence[Metadata], destination: Destination, *more: str
) -> str:
    """The caches that closed labs have carried in are named by this text."""
    needs = (need for each in ours for need in _needs(each, ours, destination))
    lines = sorted({*needs, *question.requirements})
    lines += sorted(f"-c {text}" for text in question.constraints)
    lines += sorted(f"prefer {text}" for text in question.preferred)
    lines += sorted(f"{name} {sha256(wheel)}" for name, wheel in question.wheels.items())
    text = "\n".join([*lines, *question.indexes, *question.links, *more])
    digest = hashlib.sha256(f"{destination}\n{text}".encode()).hexdigest()[:16]
    return f"wheels/{destination.python}-{destination.machine}-{digest}"


def _mentions(question: Question, wheels: Sequence[Path]) -> set[str]:
    found = list(map(read_metadata, wheels))
    asked = map(Requirement, (*question.requirements, *question.constraints))
    needs = (*asked, *(need for each in found for need in each.requirements))
    is_plain = not question.wheels and not any(need.extras for need in needs)  # No extra counts.
    names = (need.name for need in needs if not (is_plain and "extra" in str(need.marker)))
    return {*map(canonicalize_name, names), *(each.project for each in found)}


def _needs(wheel: Metadata, ours: Sequence[Metadata], destination: Destination) -> list[str]:
    """What a wheel of the build needs from outside it. uv judges any marker but an extra."""
    needs = [
        str(need).partition(";")[0] if "extra" in str(need.marker) else str(need)
        for need in wheel.requirements
        if canonicalize_name(need.name) not in (each.project for each in ours)
        and (
            "extra" not in str(need.marker)
            or applies(need, destination.python, destination.machine)
        )
    ]
    if wheel.project == "torch":
        needs.append(_numpy_for(wheel.version, destination))
        if wheel.version.release[:2] == (1, 10):  # It imports pkg_resources without declaring it.
            needs.append("setuptools==59.5.0")
    return needs


def _numpy_for(torch: Version, destination: Destination) -> str:
    if destination.python == "3.6":
        return "numpy==1.19.4"  # 1.19.5 dies of an illegal instruction on a Jetson.
    # Up to 2.2, torch is compiled against NumPy 1 and cannot exchange arrays with NumPy 2.
    return "numpy<2" if torch.release[:2] <= (2, 2) else "numpy"


def _pin(
    question: Question, ours: Sequence[Metadata], destination: Destination, refresh: bool
) -> list[str]:
    """By uv, because pip evaluates markers for the Python that runs it, not for the board's."""
    board = Version(destination.glibc).minor
    level = max((minor for minor in _GLIBC_MINORS if minor <= board), default=_GLIBC_MINORS[0])
    with tempfile.TemporaryDirectory(prefix="farm-") as scratch:
        folder = Path(scratch)
        local = {each.project: _outline(each, ours, destination, folder) for each in ours}
        local |= question.wheels
        lines = [*question.requirements, *(f"{n} @ {w.as_uri()}" for n, w in local.items())]
        (folder / "constraints").write_text("\n".join(question.constraints), encoding="utf-8")
        (folder / "pins").write_text("\n".join(question.preferred), encoding="utf-8")
        options = ["--no-build", "--no-annotate", *question.indexes, *["--refresh"] * refresh]
        options += [f"--python-platform={destination.machine}-manylinux_2_{level}"]
        options += [f"--constraints={folder}/constraints", f"--output-file={folder}/pins"]
        options += [f"--no-emit-package={Requirement(name).name}" for name in local]
        pins = compile_requirements("\n".join(lines), destination.full_python, *options)
    return [line for line in pins.splitlines() if line and not line.startswith("#")]


def _outline(
    wheel: Metadata, ours: Sequence[Metadata], destination: Destination, folder: Path
) -> Path:
    """uv would judge the real one's tags and file name."""
    optional = [str(need) for need in wheel.requirements if "extra" in str(need.marker)]
    needs = (*_needs(wheel, ours, destination), *optional)
    return outline(wheel.project, str(wheel.version), needs, folder)


def outline(project: str, version: str, needs: Iterable[str], folder: Path) -> Path:
    """A wheel of nothing but its needs."""
    stem = f"{project.replace('-', '_')}-{version}"
    lines = ["Metadata-Version: 2.1", f"Name: {project}", f"Version: {version}"]
    lines += [f"Requires-Dist: {need}" for need in needs]
    with zipfile.ZipFile(path := folder / f"{stem}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
    return path


def _download(
    pins: Sequence[str], question: Question, destination: Destination, folder: Path
) -> None:
    folder.mkdir()
    minors = range(Version(destination.glibc).minor, 4, -1)
    tags = [*(f"manylinux_2_{minor}" for minor in minors), *_OLDER_TAGS, "linux"]
    options = ["--no-deps", "--only-binary=:all:", f"--python-version={destination.full_python}"]
    options += [f"--platform={tag}_{destination.machine}" for tag in tags]
    if pins:
        pip("download", "--quiet", f"--dest={folder}", *options, *question.indexes, *pins)
