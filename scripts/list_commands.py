"""Prints docs/commands.md from the program: python scripts/list_commands.py >docs/commands.md"""

from collections.abc import Iterator
from enum import EnumMeta
from typing import Any

from typer.main import get_command

from farm.cli import application

HEADING = """\
# Commands

Every command and flag, as `farm COMMAND --help` gives them. `scripts/list_commands.py` writes this
page, and a test keeps it true. `...` marks a flag that can be repeated.
"""


def row(parameter: Any) -> str:
    kind = parameter.type_descriptor.annotation
    choices: Any = kind.__members__.values() if isinstance(kind, EnumMeta) else ()
    value = "\\|".join(choice.value for choice in choices) or parameter.metavar or ""
    is_option = parameter.param_type_name == "option"
    words = [
        ", ".join(parameter.opts + parameter.secondary_opts)
        if is_option
        else value or parameter.name.upper()
    ]
    words += [value] * (is_option and not parameter.is_flag) + ["..."] * parameter.multiple
    default = getattr(parameter.default, "value", parameter.default)
    notes = [parameter.help, default and f"Default: `{default}`."]
    notes += [parameter.envvar and f"Or `{parameter.envvar}`."]
    return f"| `{' '.join(filter(None, words))}` | {' '.join(filter(None, notes))} |"


def section(title: str, command: Any) -> Iterator[str]:
    text, _, example = command.help.partition("Example: ")
    yield f"## {title}\n\n{text.strip()}\n\n    {example.strip()}\n"
    yield "| Argument | Meaning |\n| --- | --- |"
    yield from (row(each) for each in command.params if not each.hidden)
    yield ""
    for name in command.list_commands(None) if hasattr(command, "commands") else ():
        yield from section(f"{title} {name}", command.commands[name])


def main() -> None:
    lines = [HEADING, *section("farm", get_command(application([])))]
    print("\n".join(lines), end="")


if __name__ == "__main__":
    main()
