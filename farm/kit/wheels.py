"""Wheels for another machine's Python, resolved here and cached for good."""

import hashlib
import sys
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from farm.errors import ArtifactError, LabError
from farm.kit.tools import ToolFailed, cached, index_options, pip, uv

# The manylinux levels that uv can resolve for.
_GLIBC_MINORS = (17, 28, *range(31, 41))
_OLDER_TAGS = ("manylinux2014", "manylinux2010", "manylinux1")


@dataclass(frozen=True)
class Destination:
    """Where wheels will be installed."""

    python: str  # "3.8"
    machine: str  # "aarch64"
    glibc: str  # "2.31"

    def __str__(self) -> str:
        return f"Python {self.python} on {self.machine} with glibc {self.glibc}"


def pip_wheel(python: str) -> Path:
    """A pip that runs on that Python."""
    (wheel,) = resolve(["pip"], Destination(python, "aarch64", "2.17"))
    return wheel


def distutils_wheel(destination: Destination) -> Path | None:
    """Before Python 3.10 pip needs distutils, which Ubuntu leaves out. This setuptools has it."""
    if Version(destination.python) >= Version("3.10"):
        return None
    return resolve(["setuptools==59.6.0"], destination)[0]  # The last for Python 3.6.


def dependencies(
    wheels: Sequence[Path], destination: Destination, extra: Iterable[str] = ()
) -> list[Path]:
    """The wheels that `wheels` and `extra` need, with a NumPy that suits them."""
    given: dict[str, Path] = {
        canonicalize_name(_metadata(wheel)["Name"]): wheel for wheel in wheels
    }
    needs = [need for wheel in wheels for need in _requirements(wheel)]
    requirements = [str(need) for need in needs if canonicalize_name(need.name) not in given]
    if "torch" in given:
        torch = Version(_metadata(given["torch"])["Version"])
        requirements.append(_numpy_for(torch, destination))
        if torch.release[:2] == (1, 10):  # It imports pkg_resources without declaring it.
            requirements.append("setuptools==59.5.0")
    return resolve([*requirements, *extra], destination)


def _requirements(wheel: Path) -> list[Requirement]:
    try:
        needs = [Requirement(line) for line in _metadata(wheel).get_all("Requires-Dist", [])]
    except InvalidRequirement as error:
        raise _bad_wheel(wheel, str(error).splitlines()[0]) from error
    return [need for need in needs if "extra" not in str(need.marker)]


def resolve(requirements: Iterable[str], destination: Destination) -> list[Path]:
    """The wheels that satisfy `requirements` there. Only the first call needs an index."""
    wanted = "\n".join(sorted(set(requirements)))
    digest = hashlib.sha256(f"{destination}\n{wanted}".encode()).hexdigest()[:16]
    name = f"wheels/{destination.python}-{destination.machine}-{digest}"
    try:
        folder = cached(name, lambda to: _download(_pin(wanted, destination), destination, to))
    except ToolFailed as error:
        raise LabError(
            "no-dependencies",
            f"Could not fetch the packages for {destination}: {error}",
            "Check this machine's pip settings (`pip config list`): the index must have them "
            "as wheels.",
        ) from error
    return sorted(folder.glob("*.whl"))


def _numpy_for(torch: Version, destination: Destination) -> str:
    if destination.python == "3.6":
        return "numpy==1.19.4"  # 1.19.5 dies of an illegal instruction on a Jetson.
    # Up to 2.2, torch is compiled against NumPy 1 and cannot exchange arrays with NumPy 2.
    return "numpy<2" if torch.release[:2] <= (2, 2) else "numpy"


def _pin(requirements: str, destination: Destination) -> list[str]:
    """By uv, because pip evaluates markers for the Python that runs it, not for the board's."""
    board = Version(destination.glibc).minor
    level = max((minor for minor in _GLIBC_MINORS if minor <= board), default=_GLIBC_MINORS[0])
    options = ["--no-build", "--no-header", "--no-annotate", "--no-python-downloads"]
    options += ["--python", sys.executable, "--python-version", destination.python]
    options += ["--python-platform", f"{destination.machine}-manylinux_2_{level}"]
    return uv("pip", "compile", "-", *options, *index_options(), stdin=requirements).splitlines()


def _download(pins: Sequence[str], destination: Destination, folder: Path) -> None:
    folder.mkdir()
    minors = range(Version(destination.glibc).minor, 4, -1)
    tags = [*(f"manylinux_2_{minor}" for minor in minors), *_OLDER_TAGS, "linux"]
    options = ["--no-deps", "--only-binary=:all:", f"--python-version={destination.python}"]
    options += [f"--platform={tag}_{destination.machine}" for tag in tags]
    if pins:
        pip("download", "--quiet", f"--dest={folder}", *options, *pins)


def _metadata(wheel: Path) -> Message:
    try:
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (
                name
                for name in archive.namelist()
                if name.endswith(".dist-info/METADATA") and name.count("/") == 1
            )
            return BytesHeaderParser().parsebytes(archive.read(name))
    except (zipfile.BadZipFile, ValueError) as error:
        raise _bad_wheel(wheel, "it has no METADATA") from error


def _bad_wheel(wheel: Path, problem: str) -> ArtifactError:
    message = f"{wheel.name} is not a valid wheel: {problem}."
    return ArtifactError("bad-wheel", message, "Build or download it again.")
