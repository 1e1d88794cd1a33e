"""Combinations that install and import, and then go wrong."""

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from farm.audit.elf import Library
from farm.audit.knowledge import KNOWN
from farm.audit.placement import TORCH_LIBRARY, Placement
from farm.audit.rules.wording import finding
from farm.catalog.versions import numbers
from farm.model.finding import Finding

_NEON_CLASS = re.compile(r"class (?:Vec256|Vectorized)<float>")


def torch_release(placed: Placement) -> Iterator[Finding]:
    wheel, torch = placed.artifact, placed.torch
    if not torch or wheel.kind == "program":
        return
    found = Version(torch.version or "0")
    release = ".".join((wheel.version or "").split(".")[:2])
    paired = KNOWN.companions.get(wheel.name, {}).get(release, "")
    evidence = [
        f"it requires torch{each.specifier}"
        for each in placed.requirements
        if each.name == "torch" and not each.specifier.contains(found, prereleases=True)
    ]
    # NVIDIA's wheels are numbered as pre-releases of the version that they are.
    if not SpecifierSet(paired).contains(found.base_version):
        evidence.append(f"{wheel.name} {release} goes with torch{paired}")
    if wheel.cuda and numbers(wheel.cuda)[:1] != numbers(torch.cuda or "")[:1]:
        evidence.append(f"it is built for CUDA {wheel.cuda}, and torch for {torch.cuda or 'none'}")
    if evidence:
        yield finding(
            "error",
            "torch-mismatch",
            f"{wheel.name} {wheel.version} was not built for this torch {torch.version}.",
            f"Build the two together: {placed.rebuild}.",
            evidence,
        )


def second_torch(placed: Placement) -> Iterator[Finding]:
    if placed.artifact.kind != "program" or not placed.torch:
        return
    torchs = filter(TORCH_LIBRARY.match, (each.name for each in placed.torch.libraries))
    if copies := [copy.path for name in torchs if (copy := placed.artifact.library(name))]:
        yield finding(
            "error",
            "second-torch",
            "It installs a libtorch of its own, and a release has only one.",
            "Do not install these files. The program finds them in its release.",
            copies,
        )


def neon(placed: Placement) -> Iterator[Finding]:
    library = placed.artifact.library("libtorch_cpu.so")
    if not library or library.machine != "aarch64":
        return
    gcc = _gcc(library)
    if not gcc or numbers(gcc)[0] not in KNOWN.faulty_gcc:
        return
    header = placed.artifact.search("vec256_float_neon.h", r"(?s)(.*)")
    has_headers = any(name.endswith("macros.h") for name in placed.artifact.texts)
    if header and not _compiles_neon(header, gcc):
        return
    if has_headers and not header:  # A release from before, or after, that code.
        return
    yield finding(
        "error" if header else "warning",
        "gcc-neon",
        f"gcc {gcc} miscompiles its NEON code: float32 results on the CPU are silently wrong.",
        f"Run {placed.rebuild}. `farm validate --wheel` shows the wrong values.",
        [
            f"{library.path} was compiled by gcc {gcc}",
            "vec256_float_neon.h leaves the NEON code in for that compiler"
            if header
            else "there are no headers to tell whether the NEON code was left out",
        ],
    )


def _gcc(library: Library) -> str | None:
    """The C library's start-up files name the system's gcc, whatever compiled the rest."""
    notes = " ".join(library.compilers)
    versions = re.findall(r"GCC: \([^)]*\) (\d+\.\d+\.\d+)", notes)
    return None if "clang" in notes else max(versions, key=numbers, default=None)


def _compiles_neon(header: str, gcc: str) -> bool:
    """Whether no condition around the NEON class shuts this gcc out."""
    if not (found := _NEON_CLASS.search(header)):
        return False
    conditions: list[str] = []
    for directive, text in re.findall(r"(?m)^ *# *(if|endif)(.*)", header[: found.start()]):
        conditions = [*conditions, text] if directive == "if" else conditions[:-1]
    guards = " ".join(conditions)
    # The patch that goes round lets gcc 8.4 through, and 8.4 has the fault too.
    if re.search(r"__GNUC_MINOR__ *(> *3|>= *4)", guards):
        return numbers(gcc) >= (8, 4)
    return not re.search(r"__GNUC__|__clang__|\b0\b", guards)


def openblas(placed: Placement) -> Iterator[Finding]:
    if placed.machine != "aarch64":
        return
    sources = [
        (f"0.{match[1]}", f"it bundles {library.path}")
        for library in placed.loadable
        if (match := re.match(r"libopenblas.*?\.(3\.\d+)\.so", library.name))
    ]
    if soname := placed.takes_from_board("libopenblas") or placed.takes_from_board("libblas"):
        sources.append((placed.target.openblas or "", f"it takes {soname} from {placed.place}"))
    for version, evidence in sources:
        if version in KNOWN.faulty_openblas:
            yield finding(
                "warning",
                "openblas-nan",
                f"OpenBLAS {version} can put NaN into matrix products on the CPU.",
                "Use OpenBLAS 0.3.10 or later. `farm validate --suite nan` tests a board for it.",
                [evidence],
            )


def numpy(placed: Placement) -> Iterator[Finding]:
    pip_picks_numpy_2 = numbers(placed.target.python) >= (3, 9) and not any(
        each.name.lower() == "numpy" and not any(each.specifier.filter(["2.0.2", "2.99"]))
        for each in placed.requirements
    )
    if placed.artifact.kind == "wheel" and placed.artifact.numpy == 1 and pip_picks_numpy_2:
        yield finding(
            "warning",
            "numpy-abi",
            f"It cannot use NumPy 2, which pip picks for Python {placed.target.python}.",
            "On the board: pip install 'numpy<2'",
            [
                f"{each.path} is built with NumPy 1"
                for each in placed.artifact.libraries
                if each.numpy == 1
            ],
        )
