"""Nothing outside torch can run the user's model, so it is held to a run that takes other kernels:
float64 on the CPU, not primed."""

from itertools import islice, zip_longest
from pathlib import Path
from typing import List, NamedTuple, Optional, Tuple

import numpy as np
import pytest
import torch

from ..faults import Array, Fault, difference, listed, values
from .subject import EXAMPLE, PASSES, Setting, Subject, last_line


class Baseline(NamedTuple):
    subject: Subject
    setting: Setting
    passes: List[List[Array]]
    is_random: bool


def pytest_generate_tests(metafunc: "pytest.Metafunc") -> None:
    paths, inputs = map(metafunc.config.getoption, ("model", "model_inputs"))
    models = list(zip_longest(paths, inputs[: len(paths)], fillvalue=""))
    names = [Path(path).name for path in paths]
    metafunc.parametrize("baseline", models, ids=names, indirect=True, scope="module")


@pytest.fixture(scope="module")
def baseline(request: "pytest.FixtureRequest") -> Baseline:
    subject = Subject(Path(request.param[0]), request.param[1])
    for dtype in ("float64", "float32", ""):  # A model may have a type written into it.
        setting = Setting("cpu", dtype)
        try:
            passes = [[values(got) for got in outputs] for outputs in subject.outputs(setting)]
        except (RuntimeError, torch.jit.Error) as raised:
            reason = last_line(raised)
            continue
        if not any(passes):
            raise Fault("bad-model", "The model returns no floating-point value to check.")
        reseeded = next(subject.outputs(setting._replace(seed=PASSES)))
        is_random = any(difference(values(a), b) for a, b in zip(reseeded, passes[0]))
        return Baseline(subject, setting, passes, is_random)
    raise Fault(
        "bad-model",
        f"The model does not run on the CPU with the inputs {','.join(map(str, subject.inputs))}: "
        f"{reason}. Give the shapes that it takes, {EXAMPLE}.",
    )


def test_model(baseline: Baseline, device: str) -> None:
    subject = baseline.subject
    # Older releases have no half-precision kernels for the CPU.
    setting = Setting(device, "float32" if subject.is_half and device == "cpu" else "", primed=True)
    for index, (outputs, expected) in enumerate(zip(subject.outputs(setting), baseline.passes)):
        where = f"pass {index + 1} of {PASSES} on {device}"
        if not all(np.isfinite(array).all() for array in expected):
            raise Fault(
                "model-not-finite",
                f"The model's output is not finite in {where}, nor in the reference run, so the "
                f"model or its inputs are the likely cause. {first_not_finite(baseline, index)}",
            )
        for got, array in zip(outputs, expected):
            wrong = error(baseline, values(got), array)
            if wrong:
                raise Fault(
                    "faulty-library",
                    f"Faulty library: in {where} the model's output has {wrong}. "
                    + first_to_differ(baseline, setting, index),
                )


def error(baseline: Baseline, got: Array, expected: Array) -> Optional[str]:
    if baseline.is_random:  # Only a value that is not finite can be called wrong.
        fine = got.shape != expected.shape or np.isfinite(got[np.isfinite(expected)]).all()
        return None if fine else f"values that are not finite: {not_finite(got)}"
    return difference(got, expected, 3e-2 if baseline.subject.is_half else 1e-3)


def not_finite(array: Array) -> str:
    found = array[~np.isfinite(array)]
    return f"{found.size} of {array.size}, such as {listed(found[:4])}"


def first_to_differ(baseline: Baseline, setting: Setting, last: int) -> str:
    subject = baseline.subject
    for got, expected in islice(
        zip(subject.steps(setting), subject.steps(baseline.setting)), last + 1
    ):
        for (name, result), (_, reference) in zip(got, expected):
            wrong = error(baseline, values(result), values(reference))
            if wrong:
                return f"The first operator to go wrong is {name}: {wrong}."
    return "Run one at a time its operators are right, which points at a fused kernel."


def first_not_finite(baseline: Baseline, index: int) -> str:
    steps: List[Tuple[str, Array]] = next(
        islice(baseline.subject.steps(baseline.setting), index, None)
    )
    for is_bad in (np.isnan, np.isinf):  # NaN first: a mask holds infinities on purpose.
        for name, result in steps:
            if is_bad(values(result)).any():
                return f"It starts at {name}: {not_finite(values(result))}."
    return ""
