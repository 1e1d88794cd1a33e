from contextlib import suppress
from pathlib import Path
from typing import Optional, Tuple

import pytest

from ..cases import CASES, Case
from ..faults import Fault
from ..passes import InCpp, judge
from ..toolchain import Toolchain


class Results:
    """Runs all the cases in one process, since loading libtorch is slow."""

    def __init__(self, files: InCpp) -> None:
        self.files = files
        self.made_by: Optional[Tuple[Path, str]] = None

    def judge(self, case: Case, program: Path, device: str) -> None:
        if self.made_by != (program, device):
            self.made_by = program, device
            with suppress(Fault):  # The case that it stopped at will say so, below.
                self.files.run(program, device, CASES)
        if not self.files.ran(case):
            self.files.run(program, device, [case])
        judge(case, self.files.read(case), device)


@pytest.fixture(scope="module")
def results(tmp_path_factory: "pytest.TempPathFactory") -> Results:
    return Results(InCpp(tmp_path_factory.mktemp("passes"), CASES))


@pytest.fixture(scope="module", params=["O0", "O2"])
def program(request: "pytest.FixtureRequest", toolchain: Toolchain) -> Path:
    return toolchain.with_flags(f"-{request.param}")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_cpp(case: Case, device: str, program: Path, results: Results) -> None:
    results.judge(case, program, device)
