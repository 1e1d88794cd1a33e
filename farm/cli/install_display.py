"""Prints what `farm install` and `farm rollback` came to."""

import shlex
from collections.abc import Sequence
from textwrap import indent

import typer
from rich.text import Text

from farm.cli.common import err, out, print_json, print_table
from farm.model.rollout import Watch
from farm.release.outcome import NOT_ATTEMPTED, Outcome, exit_code

_STYLES = {"changed": "green", "restarted": "yellow", "untouched": "", "not reached": "yellow"}


def say(host: str, stage: str) -> None:
    err.print(f"{host}: {stage}")


def report(outcomes: Sequence[Outcome], done: str, idle: str, as_json: bool, dry_run: bool) -> None:
    if as_json:
        print_json({"devices": list(map(_document, outcomes))})
        raise typer.Exit(exit_code(outcomes))
    for outcome in outcomes:
        if not (outcome.error and outcome.error.code == NOT_ATTEMPTED):  # The table has those.
            _print(outcome, done if outcome.changed else idle)
    if not dry_run and (len(outcomes) > 1 or outcomes[0].watch):
        out.print()
        print_table(("Board", "Result", "Runs", ""), map(_row, outcomes))
    raise typer.Exit(exit_code(outcomes))


def _row(outcome: Outcome) -> tuple[str | Text, ...]:
    error, watch = outcome.error, outcome.watch
    runs = {True: outcome.now, False: outcome.had, None: None}[outcome.changed]
    note = error.code if error else watch.message if watch else ""
    if error and error.code == NOT_ATTEMPTED:
        note = error.message
    elif watch and watch.came_back is False:
        note = "unhealthy, and so is the release that it returned to"
    result = Text(outcome.result, _STYLES.get(outcome.result, "red"))
    return outcome.host, result, f"{runs.build}/{runs.environment}" if runs else "-", note


def _document(outcome: Outcome) -> dict[str, object]:
    error, had = outcome.error, outcome.had
    now = None if error else outcome.now
    return {
        "host": outcome.host,
        "ok": not error,
        "build": now and now.build,
        "environment": now and now.environment,
        "path": outcome.path,
        "changed": outcome.changed,
        "replaced": had and had.build,
        "replaced_environment": had and had.environment,
        "differences": had.changes_to(now) if had and now else [],
        "requirements": outcome.requirements,
        "error": error and error.document,
        "result": outcome.result,
        "rollout": outcome.watch and {**dict(outcome.watch), "diagnoses": outcome.diagnoses},
    }


def _print(outcome: Outcome, state: str) -> None:
    host, now, had = (f"{outcome.host}: ", "bold"), outcome.now, outcome.had
    if error := outcome.error:
        is_known = outcome.changed is False
        said = "not changed. " if is_known else "it may have changed; `farm status` will tell. "
        said = f"{error.code}. " if outcome.watch else said
        out.print(Text.assemble(host, (said, "red"), error.message))
        if outcome.watch:
            _print_evidence(outcome, outcome.watch)
        out.print(Text.assemble(("  fix: ", "bold"), error.fix))
        return
    what = f", build {now.build}, environment {now.environment}" if now else ", no build"
    if outcome.changed and had and now:
        what += f", in place of build {had.build}" * (had.build != now.build)
        changes = had.changes_to(now) or ["another copy of the same files"]
        what += "".join(f"\n  {change}" for change in changes)
    out.print(Text.assemble(host, (state, "green"), what))
    if outcome.path:
        out.print(f"  to use it there: {shlex.quote(f'{outcome.path}/run')} COMMAND")


def _print_evidence(outcome: Outcome, watch: Watch) -> None:
    for name, output in (("output", watch.output), ("after the return", watch.old_output)):
        if output:
            out.print(Text(f"  {name}:", "bold"))
            out.print(indent(output, "    "))
    for each in outcome.diagnoses:
        out.print(Text.assemble(("  likely cause: ", "bold"), f"{each.cause} {each.fix}"))
