"""The `farm` command. Each subcommand is the `command` function of the module of its name."""

import atexit
import errno
import gc
import signal
import sys
import traceback
import warnings
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from farm.cli.common import print_error, print_json, warn
from farm.cli.verbose import show_commands
from farm.errors import FarmError, InputError, LabError
from farm.holds import hold
from farm.paths import cache_dir, cache_hold

COMMANDS = (
    "targets",
    "lock",
    "build",
    "builds",
    "push",
    "pull",
    "cache",
    "audit",
    "devices",
    "validate",
    "shell",
    "emulator",
    "explain",
    "doctor",
    "matrix",
    "publish",
    "bundle",
    "image",
    "sbom",
    "install",
    "status",
    "rollback",
    "history",
    "compare",
    "clean",
)
USE_THE_CACHES = {"lock", "build", "validate", "matrix", "publish", "bundle", "image", "install"}
USE_THE_CACHES |= {"status", "shell", "pull", "sbom"}
NEVER_BLANK = {"--build", "--from", "--torch-from", "--host", "--image", "--prefix", "--store"}
NEVER_BLANK |= {"--tests", "--index", "--inventory"}  # An empty path would be the current folder.
NEVER_BLANK |= {"--identity-file", "--known-hosts", "--key", "--trust"}
INTERRUPTED = 130
YOUNG_OBJECTS = 50_000
UNUSABLE_PATH = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"farm {version('jetson-farm')}")
        raise typer.Exit


def _show_commands(wanted: bool) -> None:
    if wanted:
        show_commands()


def _farm(
    _verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", "-v", callback=_show_commands, help="Show every command that is run."
        ),
    ] = False,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Build PyTorch wheels and libtorch for NVIDIA Jetsons, and prove them on your boards.

    Example: farm build --target xavier
    """


def _named(arguments: list[str]) -> list[str]:
    first = [word for word in arguments if word not in ("-v", "--verbose")][:1]
    return [word for word in first if word in COMMANDS]


class _InOrder(TyperGroup):
    """Typer would list a command that has subcommands after all the others."""

    def list_commands(self, ctx: object) -> list[str]:
        return [name for name in COMMANDS if name in self.commands]


def application(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_InOrder,
        callback=_farm,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Importing only the command that runs keeps start-up short.
    for name in _named(arguments) or COMMANDS:
        module = import_module(f"farm.cli.{name}")
        if subcommands := getattr(module, "SUBCOMMANDS", ()):
            group = typer.Typer(callback=module.command, invoke_without_command=True)
            for subcommand in subcommands:
                group.command()(subcommand)
            app.add_typer(group, name=name)
        else:
            app.command(name)(module.command)
    return app


def _refuse_blank_values(arguments: list[str]) -> None:
    """An unset shell variable must not turn `--build "$ID"` into "whichever build is newest"."""
    words = [
        part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    for flag, value in pairwise(words):
        is_a_workflows = flag == "--host" and _named(arguments) == ["matrix"]
        if flag in NEVER_BLANK and not value.strip() and not is_a_workflows:
            fix = "Give it a value, or leave it out. A shell variable may be unset."
            raise InputError("usage", f"{flag} is empty.", fix)


def _report(error: FarmError, as_json: bool) -> int:
    if as_json:
        print_json({"error": error.document, **error.details})
    print_error(error)
    return error.exit_code


def _refusal_by_the_system(error: Exception) -> FarmError | None:
    """A file's permissions and a full disk are no bugs, wherever they are met."""
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return LabError("disk-full", f"{error}.", "Free some space on this machine.")
    if error.errno not in UNUSABLE_PATH:
        return None
    path, cache = Path(str(error.filename)), cache_dir()
    if path.is_relative_to(cache) or cache.is_relative_to(path):
        message = f"Cannot use the cache at {cache}: {error}."
        return InputError("no-access", message, "Set FARM_CACHE to a folder that you can write to.")
    return InputError("no-access", f"{error}.", "Change its owner, or name another path.")


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Searching the imported modules for garbage took a third of a short command's time.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    own = list(takewhile("--".__ne__, arguments))  # The rest is a command for a board.
    as_json = "--json" in own
    warnings.showwarning = lambda message, *_, **__: warn(str(message))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled job cleans up too.
    try:
        _refuse_blank_values(own)
        if set(_named(arguments)) & USE_THE_CACHES:
            hold(cache_hold())
        status = application(arguments)(arguments or ["--help"], "farm", standalone_mode=False)
    except FarmError as error:
        return _report(error, as_json)
    except typer.TyperException as error:
        command = " ".join(["farm", *_named(arguments)])
        command = getattr(getattr(error, "ctx", None), "command_path", command)  # A subcommand's.
        usage = InputError("usage", error.format_message(), f"See `{command} --help`.")
        return _report(usage, as_json)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except Exception as error:
        if refusal := _refusal_by_the_system(error):
            return _report(refusal, as_json)
        traceback.print_exc()
        bug = FarmError("bug", f"farm has a bug: {error!r}", "Report it with the traceback above.")
        return _report(bug, as_json)
    if status == INTERRUPTED:
        _report(FarmError("interrupted", "Interrupted.", "Run it again to go on."), as_json)
    return int(status or 0)
