"""Commands over many boards, and over a store after months of nightlies."""

import os
import socket
import statistics
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

from benchmarks.speed.figure import Figure
from farm.build import Options, dry_run
from farm.catalog import Catalog, Request
from farm.model.result import DeviceResult, Validation
from farm.store import Store, results
from tests.release.making import PYTHON
from tests.support.command import Farm, Outcome
from tests.support.sshd import Sshd, free_port, write_inventory
from tests.validate.samples import facts_of, manifest_of, suite_of, tiny_wheel

BOARDS, SILENT, FLEET = 100, 10, 1000
BUILDS, RESULTS_EACH, TESTS_IN_A_SUITE = 1000, 20, 40


def boards() -> dict[str, Figure]:
    """The silent ones accept a connection and say nothing, so each costs a whole timeout."""
    with (
        tempfile.TemporaryDirectory() as name,
        Sshd(Path(name, "sshd")) as sshd,
        socket.create_server(("127.0.0.1", 0)) as silence,
    ):
        ports = [silence.getsockname()[1]] * SILENT + [sshd.port] * (BOARDS - SILENT)
        devices = (sshd.device(f"board-{n}", port=port) for n, port in enumerate(ports))
        write_inventory(Path(name, "inventory.yaml"), *devices)
        spent, outcome = _timed(Farm(Path(name)), "status", "--json")
    states = Counter(board["state"] for board in outcome.json["devices"])
    is_right = states == {"unreachable": SILENT, "missing": BOARDS - SILENT}
    return {"status_seconds": Figure(spent if is_right else None, str(dict(states)))}


def builds() -> dict[str, Figure]:
    """Only the oldest build has passed, so choosing one weighs them all."""
    with tempfile.TemporaryDirectory() as name, Sshd(Path(name, "sshd")) as sshd:
        farm = Farm(Path(name))
        write_inventory(farm.folder / "inventory.yaml", sshd.device())
        oldest = _fill(Store(farm.store), BUILDS, RESULTS_EACH)
        unsummarised, _ = _timed(farm, "history")
        commands = {"builds": "builds", "history": "history", "choice": "status"}
        figures = {}
        for key, command in commands.items():
            times, outcomes = zip(*(_timed(farm, command) for _ in range(5)), strict=True)
            is_right = outcomes[0].code == 0 and (key == "history" or oldest in outcomes[0].out)
            basis = f"`farm {command}`, the median of 5"
            basis += f"; {unsummarised:.0f} s once, with no summaries" * (key == "history")
            figures[f"{key}_seconds"] = Figure(
                statistics.median(times) if is_right else None, basis
            )
    return figures


def scale() -> dict[str, Figure]:
    """Only the oldest build has passed. One board in ten answers, and the rest refuse at once."""
    with tempfile.TemporaryDirectory() as name, Sshd(Path(name, "sshd")) as sshd:
        farm, closed = Farm(Path(name)), free_port()
        farm.env["DOCKER_HOST"] = "unix:///none"
        ports = (closed if n % 10 else sshd.port for n in range(FLEET))
        devices = (sshd.device(f"board-{n}", port=port) for n, port in enumerate(ports))
        write_inventory(farm.folder / "inventory.yaml", *devices)
        oldest = _fill(Store(farm.store), 2000, 5)
        figures = {}
        for command in ("status", "clean"):
            for summary in farm.store.glob("builds/*/summary.json"):
                summary.unlink()
            first, *later = (_cost(farm, oldest, command) for _ in range(4))
            seconds, megabytes, in_ssh = sorted(later)[1]
            basis = f"the median of 3, with {in_ssh:.1f} s in `ssh -G`, in {megabytes:.0f} MB; "
            basis += f"{first[0]:.0f} s with no summaries"
            figures[f"{command}_cpu_seconds"] = Figure(seconds, basis)
        costs = []
        for count in (1000, 2000):
            farm.env["FARM_STORE"] = f"{name}/{count}"
            only = _fill(Store(Path(name, str(count))), 1, count)
            costs.append(_cost(farm, only, "install", "--host=board-0", "--dry-run"))
    basis = "; ".join(f"{s:.1f} s and {mb:.0f} MB" for s, mb, _ in costs)
    basis = f"`farm install --dry-run` of a build with 1,000 and 2,000 results: {basis}"
    return figures | {"choice_megabytes": Figure(costs[0][1], basis)}


def _cost(farm: Farm, expected: str, *arguments: str) -> tuple[float, float, float]:
    """Its CPU time, its peak memory, and the part of that time in the programs that it starts."""
    with farm.start(*arguments) as process:
        said = process.stdout.read()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        usage = os.wait4(process.pid, 0)[2]
    if expected not in said:
        raise SystemExit(f"`farm {arguments[0]}` did not name build {expected}: {said[-500:]}")
    in_others = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, in_others


def _timed(farm: Farm, *arguments: str) -> tuple[float, Outcome]:
    started = time.monotonic()
    outcome = farm(*arguments)
    return time.monotonic() - started, outcome


def _fill(store: Store, count: int, results_each: int) -> str:
    """With plans and results of a real size. Returns the oldest build's id."""
    plan = dry_run(Catalog.load().resolve(Request(target="debian")), Options())
    for age in range(count):
        with store.scratch(build_id := f"{age:012x}") as scratch:
            made = manifest_of(
                build_id,
                tiny_wheel(scratch),
                age,
                **plan.model_dump(exclude={"id"}) | {"python": PYTHON},
            )
            manifest = store.add(made, scratch)
        outcome = "passed" if age == count - 1 else "failed"
        suite = suite_of(*["passed"] * (TESTS_IN_A_SUITE - 1), outcome)
        result = DeviceResult(
            host="board",
            verdict=outcome,
            reason="",
            build=build_id,
            facts=facts_of(),
            files={each.path.name: each.sha256 for each in manifest.artifacts},
            suites=dict.fromkeys(("cuda", "link", "nan"), suite),
        )
        (folder := store.folder(build_id) / "results").mkdir()
        for hour in range(results_each):
            run = Validation(started=manifest.created + timedelta(hours=hour), devices=(result,))
            (folder / run.started.strftime(results.NAME)).write_text(run.model_dump_json(indent=2))
    return build_id
