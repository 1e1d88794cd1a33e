"""Runs a case pass after pass, in Python or in C++, and judges what came out."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, Callable, List, NamedTuple, Optional, Sequence

import numpy as np
import torch

from .cases import Case, tensor
from .faults import Array, Fault, difference, values
from .toolchain import run

# A letter for each pass. TorchScript optimises a model after two, so each kind gets more.
KINDS = {
    "B": "from_blob, primed",
    "C": "clone(), primed",
    "b": "from_blob, not primed",
    "c": "clone(), not primed",
}
PLAN = "BBBBBBCCCbbbccc"


class Pass(NamedTuple):
    kind: str
    input_afterwards: Array
    outputs: List[Array]


class Primer:
    """Leaves NaN in the vector registers, as a real program does by chance, or else zeros."""

    def __init__(self, device: str) -> None:
        self.nans = tensor(np.full((32, 32), math.nan), device)
        self.zeros = tensor(np.zeros((32, 32)), device)
        self.set_bits = tensor(np.full(1024, -1), device, np.int64)

    def __call__(self, primed: bool) -> None:
        if primed:
            torch.mm(self.nans, self.nans)
            self.set_bits.clone()
        else:
            torch.mm(self.zeros, self.zeros)


def in_python(case: Case, forward: Callable[[Any], Sequence[Any]], device: str) -> List[Pass]:
    prime = Primer(device)
    passes = []
    # oneDNN would take the work from the BLAS, which other shapes and other builds still reach.
    with torch.no_grad(), torch.backends.mkldnn.flags(enabled=False):
        for index, kind in enumerate(PLAN):
            borrowed = torch.from_numpy(case.input(index))
            given = (borrowed.clone() if kind in "cC" else borrowed).to(device)
            prime(kind.isupper())
            outputs = forward(given)
            passes.append(Pass(kind, values(given), [values(output) for output in outputs]))
    return passes


class InCpp:
    """The same through run_passes in cpp/checks.cpp, which describes the files."""

    def __init__(self, folder: Path, cases: List[Case], plan: str = PLAN) -> None:
        self.folder = folder
        self.plan = plan
        for case in cases:
            case.traced().save(str(folder / f"{case.name}.pt"))
            shape = case.first_input.shape
            arrays = [np.array([len(shape), *shape], np.int64), *map(case.input, range(len(plan)))]
            (folder / f"{case.name}.in").write_bytes(b"".join(array.tobytes() for array in arrays))

    def run(self, program: Path, device: str, cases: List[Case]) -> None:
        for case in cases:
            if self.ran(case):
                self._results(case).unlink()
        run(program, "passes", device, self.plan, *(self.folder / case.name for case in cases))

    def ran(self, case: Case) -> bool:
        return self._results(case).exists()

    def read(self, case: Case) -> List[Pass]:
        numbers = np.fromfile(str(self._results(case)), np.float32)
        models = [case.first_input, *case.expected(0)]
        ends = np.cumsum([model.size for model in models])
        passes = []
        for kind, row in zip(self.plan, numbers.reshape(len(self.plan), ends[-1])):
            given, *outputs = (a.reshape(m.shape) for a, m in zip(np.split(row, ends), models))
            passes.append(Pass(kind, given, outputs))
        return passes

    def _results(self, case: Case) -> Path:
        return self.folder / f"{case.name}.out"


def judge(case: Case, passes: List[Pass], device: str) -> None:
    """Raise a Fault for the first wrong pass."""
    __tracebackhide__ = True
    errors = [first_error(case, index, made.outputs) for index, made in enumerate(passes)]
    changes = [
        difference(made.input_afterwards, case.input(index), tolerance=0)
        for index, made in enumerate(passes)
    ]
    # A library that spoils inputs would spoil the ones that own their memory too.
    clones_intact = not any(changed for made, changed in zip(passes, changes) if made.kind in "cC")
    for index, (made, error, changed) in enumerate(zip(passes, errors, changes)):
        where = f"pass {index + 1} of {len(passes)} ({KINDS[made.kind]}) on {device}"
        if changed and clones_intact:
            raise Fault(
                "dangling-buffer",
                f"Dangling buffer: in {where} the input no longer held what was put in it: "
                f"{changed}. from_blob does not own its memory: keep the buffer alive for as long "
                f"as the tensor, or clone() it at once. {tally(passes, errors)}",
            )
        if changed or error:
            cause = (
                f"the input was spoilt: {changed}" if changed else f"{error}. The input was intact"
            )
            advice = suspect(device, nan="NaN" in cause)
            raise Fault(
                "faulty-library",
                f"Faulty library: in {where}, {cause}. {tally(passes, errors)}{advice}",
            )


def first_error(case: Case, index: int, outputs: List[Array]) -> Optional[str]:
    for number, (got, expected) in enumerate(zip(outputs, case.expected(index))):
        wrong = difference(got, expected)
        if wrong:
            place = f" (step {number + 1} of {len(outputs)})" if len(outputs) > 1 else ""
            return f"{case.steps[number].operator}{place} gave {wrong}"
    return None


def tally(passes: List[Pass], errors: List[Optional[str]]) -> str:
    ran = Counter(made.kind for made in passes)
    wrong = Counter(made.kind for made, error in zip(passes, errors) if error)
    counts = [f"{wrong[kind]} of {ran[kind]} {KINDS[kind]}" for kind in ran]
    return f"Passes with wrong outputs: {'; '.join(counts)}."


def suspect(device: str, nan: bool) -> str:
    if device != "cpu":
        return ""
    if not nan:
        return (
            " gcc 7 and 8 miscompile PyTorch's NEON code in this way; if a product or a "
            f"convolution is wrong, suspect the BLAS ({loaded_blas()})."
        )
    return (
        f" OpenBLAS 0.3.8 and 0.3.9 let a stale NaN through in this way (BLAS here: "
        f"{loaded_blas()}): use 0.3.10 or later, or try OPENBLAS_CORETYPE=CORTEXA57."
    )


def loaded_blas() -> str:
    maps = Path("/proc/self/maps").read_text(encoding="utf-8", errors="replace")
    paths = set(re.findall(r"/.*/lib[^/\n]*blas[^/\n]*$", maps, re.MULTILINE))
    others = ("/numpy.libs/", "/libcublas")
    ours = sorted(path for path in paths if not any(other in path for other in others))
    return ", ".join(ours) or "linked into torch"
