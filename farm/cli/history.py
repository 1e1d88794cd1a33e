from typing import Annotated

import typer

from farm.cli.common import JsonFlag, StoreOption, out, print_json, print_table
from farm.store import Store, results

SHOWN = 30


def command(
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Only this board.")] = None,
    build: Annotated[str | None, typer.Option(metavar="ID", help="Only this build.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Default: {SHOWN}, and all of them with --json."),
    ] = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List past validations and turned-back releases, newest first.

    Example: farm history --host orin-nx-01
    """
    store = Store(store_path)
    builds = [store.get(build)] if build else store.builds()
    runs = [run for each in builds for run in reversed(results.summary(store, each).runs)]
    runs = [run for run in runs if not host or run.host.lower() == host.lower()]
    runs.sort(key=lambda run: run.started.timestamp(), reverse=True)
    if as_json:
        print_json({"runs": [run.model_dump(exclude={"file"}) for run in runs[:limit]]})
    elif not runs:
        out.print("There is no such run. `farm validate` makes one.")
    else:
        shown = runs[: limit or SHOWN]
        print_table(("Started", "Board", "Build", "Environment", "Verdict"), map(_row, shown))
        if more := len(runs) - len(shown):
            out.print(f"And {more} before these; --limit shows more.")


def _row(run: results.Run) -> tuple[str, ...]:
    verdict = run.verdict + " (trial)" * run.trial
    started = f"{run.started.astimezone():%Y-%m-%d %H:%M}"
    return started, run.host, run.build, run.environment or "-", verdict
