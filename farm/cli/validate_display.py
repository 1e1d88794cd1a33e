"""How a validation is shown while it runs, and when it has ended."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from farm.cli.common import (
    err,
    out,
    print_table,
)
from farm.model.result import DeviceResult, Validation
from farm.validate.board_run import OnProgress

MAX_FAILURES_SHOWN = 10
PLAIN_LINE_SECONDS = 30
_STYLES = {
    "passed": "green",
    "partial": "cyan",
    "failed": "red",
    "incompatible": "red",
    "unreachable": "yellow",
    "error": "yellow",
    "skipped": "dim",
}


@contextmanager
def progress(names: Sequence[str]) -> Iterator[OnProgress]:
    """A live line for each board on a terminal; elsewhere, a line for each stage."""
    states = dict.fromkeys(names, ("waiting", "", 0.0))

    def update(name: str, stage: str, detail: str) -> None:
        earlier, _, printed = states[name]
        now = time.monotonic()
        if not err.is_terminal and (stage != earlier or now - printed > PLAIN_LINE_SECONDS):
            err.print(f"{name}: {stage} {detail}".rstrip())
            printed = now
        states[name] = stage, detail, printed

    def table() -> Table:
        lines = Table.grid(padding=(0, 2))
        for name, (stage, detail, _) in states.items():
            mark = Text("●", _STYLES[stage]) if stage in _STYLES else spinner
            line = Text.assemble(stage, (f"  {detail}", "dim"), no_wrap=True, overflow="ellipsis")
            lines.add_row(mark, Text(name, "bold"), line)
        return lines

    spinner = Spinner("dots")
    live = Live(console=err, get_renderable=table, transient=True, redirect_stdout=False)
    with live if err.is_terminal else nullcontext():
        yield update


def print_validation(validation: Validation) -> None:
    names = validation.suite_names
    rows = ([*_cells(device, names)] for device in validation.devices)
    print_table(("Board", "Verdict", *names, "Build", "Environment", "Time"), rows)
    for device in validation.devices:
        out.print(Text.assemble("\n", (f"{device.host}: ", "bold"), device.reason))
        for label, text in _notes(device):
            out.print(Text.assemble((f"  {label}: ", "bold"), text))


def _cells(device: DeviceResult, names: Sequence[str]) -> Iterator[str | Text]:
    yield device.host
    yield Text(device.verdict, _STYLES[device.verdict])
    for suite in map(device.suites.get, names):
        yield Text(suite.tally, _STYLES[suite.outcome]) if suite else "-"
    yield device.build or "-"
    yield device.environment or "-"
    yield f"{device.seconds:.0f} s"


def _notes(device: DeviceResult) -> Iterator[tuple[str, str]]:
    """What the reason leaves unsaid."""
    if device.fix:
        yield "fix", device.fix
    failures = [
        (f"{name} {test.test}", test.message)
        for name, suite in device.suites.items()
        for test in suite.having("failed", "error")
    ]
    others = [failure for failure in failures if f"{failure[0]}: " not in device.reason]
    yield from others[:MAX_FAILURES_SHOWN]
    if len(others) > MAX_FAILURES_SHOWN:
        yield "and", f"{len(others) - MAX_FAILURES_SHOWN} more; --html shows them all."
    for each in device.diagnoses:
        yield "likely cause", f"{each.cause} {each.fix}"
    for finding in device.findings:
        if finding.message != device.reason:
            yield f"audit {finding.severity}", f"{finding.message} {finding.fix}"
    for timing in device.timings:
        times = f"median {timing.median_ms:.3f} ms, p99 {timing.p99_ms:.3f} ms"
        clocks = (f"{name} {mhz:.0f} MHz" for name, mhz in timing.clocks_mhz.items())
        heat = f"{timing.temperature_c:.0f} °C" if timing.temperature_c else ""
        conditions = filter(None, (timing.power_mode, *clocks, heat))
        yield f"{timing.name} on {timing.device}", ", ".join([times, *conditions])
    measured = [t for suite in device.suites.values() for t in suite.tests if t.properties]
    for test in measured[:MAX_FAILURES_SHOWN]:
        yield test.test, ", ".join(f"{key} = {value}" for key, value in test.properties.items())
    for output in device.outputs[:MAX_FAILURES_SHOWN]:
        yield "file", str(output.path or f"{output.name} is left out, since {output.left_out}.")
    if max(len(measured), len(device.outputs)) > MAX_FAILURES_SHOWN:
        yield "and", "more properties or files; --html shows them all."
    for difference in device.differences:
        yield "differs", difference
