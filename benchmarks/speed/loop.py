"""What one changed line of a pure-Python service costs, on the emulator with PyPI's arm64 torch."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.figure import Figure
from tests.support.command import Farm
from tests.support.published import published_wheel
from tests.support.relay import Relay
from tests.support.stand_ins import emulated_board

PROJECT = '[project]\nname = "service"\nversion = "1.0"\ndependencies = ["torch"]\n'


def measure() -> dict[str, Figure]:
    with tempfile.TemporaryDirectory() as name:
        farm = Farm(Path(name))
        (farm.folder / "service").mkdir()
        (farm.folder / "service/pyproject.toml").write_text(PROJECT)
        (farm.folder / "requirements.txt").write_text("./service")
        (farm.folder / "test_it.py").write_text("import service\ndef test_it(): assert service.N")
        (first, _), (again, _) = _twice(farm, "validate", "--suite=user")
        (whole, whole_bytes), (changed, sent) = _twice(farm, "install", "--unvalidated")
    return {
        "reinstall_share": Figure(changed / whole, f"{changed:.0f} s after {whole:.0f} s"),
        "revalidate_share": Figure(again / first, f"{again:.0f} s after {first:.0f} s"),
        "reinstall_bytes": Figure(sent, f"all that SSH sent, after {whole_bytes:,} the first time"),
    }


def _twice(farm: Farm, *command: str) -> Iterator[tuple[float, int]]:
    """The seconds and the bytes on a bare board, and again after the change."""
    service = farm.folder / "service/service.py"
    service.write_text(f"N = {time.time()}")
    with _board(farm) as cable:
        _run(farm, "build")
        for _ in range(2):
            started, before = time.monotonic(), cable.sent
            _run(farm, *command)
            yield time.monotonic() - started, cable.sent - before
            service.write_text(f"N = {time.time()}")


@contextmanager
def _board(farm: Farm) -> Iterator[Relay]:
    with emulated_board(farm, "board") as entry, Relay(entry["port"]) as cable:
        known = Path(entry["known_hosts"])
        known.write_text(known.read_text().replace(f":{entry['port']} ", f":{cable.port} "))
        entry |= {"port": cable.port, "target": "debian"}
        entry |= {"requirements": "requirements.txt", "tests": "test_it.py"}
        entry["torch_wheel"] = str(published_wheel("torch==2.6.0", "3.13", "aarch64"))
        (farm.folder / "inventory.yaml").write_text(json.dumps({"devices": {"board": entry}}))
        yield cable


def _run(farm: Farm, *command: str) -> None:
    if (outcome := farm(*command, "--all")).code:
        raise SystemExit(f"farm {command[0]} failed: {outcome.out}")
