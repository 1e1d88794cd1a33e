"""Reads the build graph that CMake writes for ninja."""

import os
import re
from pathlib import Path
from typing import Callable, Dict, Iterable, List, Match, Optional, Sequence

BUILD_LINE = re.compile(r"^build (.*)\n((?:  .*\n)*)", re.MULTILINE)
TOKEN = re.compile(r"(?:\$.|[^$ :])+|:")
ESCAPE = re.compile(r"\$\{cmake_ninja_workdir\}|\$(.)")
SETTING = re.compile(r"  (\w+) = (.*)")
SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cu|s|S)$")
TARGET = re.compile(r"CMakeFiles/([^/]+?)(?:\.dir(?:/|$)|$)")


class Step:
    """One `build` statement: a compile, a link, a custom command, or a name for other steps."""

    def __init__(self, line: str, settings: str, folder: Path) -> None:
        def unescaped(word: str) -> str:
            return os.path.normpath(ESCAPE.sub(lambda found: found.group(1) or f"{folder}/", word))

        words = list(map(unescaped, TOKEN.findall(line)))
        colon, bars = words.index(":"), [*words, "||"].index("||")
        self.line = line
        self.outputs = [word for word in words[:colon] if word != "|"]
        self.name, rule = self.outputs[0], words[colon + 1]
        self.inputs = [word for word in words[colon + 2 : bars] if word != "|"]
        self.order_only = words[bars + 1 :]  # These come first, but the step may not read them.
        self.settings: Dict[str, str] = dict(SETTING.findall(settings))
        self.links = "_LINKER" in rule
        # Before PyTorch 1.11, nvcc runs as a custom command.
        self.compiles = self.name.endswith(".o") and not self.links and rule != "phony"
        self.generates = rule == "CUSTOM_COMMAND" and not self.compiles
        self.lists_headers = "DEP_FILE" in self.settings  # So ninja knows all that it reads.

    def __str__(self) -> str:
        return self.name

    @property
    def source(self) -> str:
        return next(filter(SOURCE.search, self.inputs), "")

    @property
    def target(self) -> str:
        """The CMake target that it belongs to. A generator may serve many, and goes by its file."""
        found = TARGET.search(self.settings.get("OBJECT_DIR", self.name))
        return found.group(1) if found else self.name


class Graph:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.text = os.fsdecode((folder / "build.ninja").read_bytes())
        steps = [Step(line, rest, folder) for line, rest in BUILD_LINE.findall(self.text)]
        self.makers = {output: step for step in steps for output in step.outputs}
        self.needed = self.beneath([self.makers["all"]])

    def making(self, files: Iterable[str]) -> List[Step]:
        return [self.makers[name] for name in files if name in self.makers]

    def before(self, step: Step) -> List[Step]:
        return self.making([*step.inputs, *step.order_only])

    def beneath(
        self, goals: Iterable[Step], before: Optional[Callable[[Step], List[Step]]] = None
    ) -> List[Step]:
        """The goals and every step that they wait for."""
        seen: Dict[Step, None] = {}
        waiting = list(goals)
        while waiting:
            step = waiting.pop()
            if step not in seen:
                seen[step] = None
                waiting += (before or self.before)(step)
        return list(seen)

    def rewritten(self, order: Dict[Step, List[Step]], goals: Sequence[Step]) -> str:
        """With other order-only inputs for some steps, and with `goals` in place of `all`.

        The commands stay as they are, so ninja does not run them again for the real graph.
        """
        lines = {s.line: f"{s.line.partition(' || ')[0]} || {_names(order[s])}" for s in order}

        def statement(found: Match[str]) -> str:
            return f"build {lines.get(found.group(1), found.group(1))}\n{found.group(2)}"

        text = re.sub(r"(?m)^default .*\n", "", BUILD_LINE.sub(statement, self.text))
        return f"{text}build farm-goals: phony {_names(goals)}\ndefault farm-goals\n"


def _names(steps: Iterable[Step]) -> str:
    return " ".join(re.sub(r"[$ :]", r"$\g<0>", step.name) for step in steps)
