from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from farm.cli.common import JsonFlag, StoreOption, out, print_json, print_table
from farm.compare import page
from farm.compare.builds import Comparison, compare
from farm.compare.speed import Speed
from farm.errors import InputError
from farm.files import write_whole
from farm.store import Store


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A build's id, or its start.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The build to hold against it.")],
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Only this board.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write a page with a plot.")
    ] = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show two builds' switches, verdicts and timings side by side. Exit 1 if NEW is worse.

    Example: farm compare 3f9a 77c2 --html compare.html
    """
    store = Store(store_path)
    found = compare(store, store.get(old), store.get(new), host)
    if host and not (found.verdicts or found.timings):
        message = f"There is nothing to compare on {host}."
        raise InputError("unknown-host", message, "`farm history` shows where they have run.")
    if html:
        write_whole(html, page.html(found))
    (print_json if as_json else _print)(found)
    raise typer.Exit(found.exit_code)


def _print(found: Comparison) -> None:
    ids = found.old, found.new
    rows = [(each.name, each.old or "-", each.new or "-") for each in found.differences]
    rows += [(f"verdict on {v.host}", v.old or "-", v.new or "-") for v in found.verdicts]
    print_table(("", *ids), rows)
    out.print()
    if found.timings:
        headings = ("Board", "Work", "Device", "Old, ms", "New, ms", "Ratio", "Noise", "")
        print_table(headings, map(_row, found.timings))
    else:
        out.print("No board has timed both. `farm validate --suite perf` does that.")
    out.print(f"\n{found.conclusion}.")


def _row(speed: Speed) -> tuple[str | Text, ...]:
    times = f"{speed.old_ms:.3f}", f"{speed.new_ms:.3f}", f"{speed.ratio:.2f}", f"{speed.noise:.0%}"
    remark = Text("regression", "red") if speed.regression else speed.note
    return speed.host, speed.name, speed.device, *times, remark
