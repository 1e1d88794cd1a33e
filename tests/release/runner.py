"""Runs a workflow's `run:` steps here, as a runner would. It knows only what nightly.yml uses."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.release.tools import ROOT

NIGHTLY = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())
WORDS = {"&&": "and", "||": "or", "!": "not "}
FUNCTIONS = {"fromJSON": json.loads, "join": ",".join, "cancelled": lambda: False}
FUNCTIONS |= {"first": lambda matrix: matrix["include"][:1], "number": lambda text: int(text or 0)}


def evaluate(expression, context):
    """By translation into Python. As on GitHub, a name that is not set is empty."""

    def translate(token):
        if not re.fullmatch(r"\w+(\.\w+)+", token[0]):
            return WORDS.get(token[0], token[0])
        value = context
        for key in token[0].split("."):
            value = (value or {}).get(key)
        return repr(value or "")

    expression = expression.removeprefix("${{ ").removesuffix(" }}")
    expression = re.sub(r"(.*)\.include\[0\]", r"first(\1)", expression)
    expression = re.sub(r"(\S+) >", r"number(\1) >", expression)
    return eval(re.sub(r"'[^']*'|&&|\|\||!=?|[\w.]+", translate, expression), dict(FUNCTIONS))


def expand(text, context):
    value = evaluate(text, context)
    return json.dumps(value) if isinstance(value, bool) else value


def needs_of(job):
    needs = job.get("needs", [])
    return [needs] if isinstance(needs, str) else needs


def ancestors(job):
    return {each for name in needs_of(job) for each in (name, *ancestors(NIGHTLY["jobs"][name]))}


class Runner:
    def __init__(self, folder, variables, env, secrets=None):
        self.folder = folder
        self.summary = folder / "summary.md"
        self.ran = []  # The name and the exit code of each job that was not skipped.
        self._context = {"vars": variables, "secrets": secrets}
        self._ended = {}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._env = {**os.environ, **env, "PATH": path, "GITHUB_STEP_SUMMARY": str(self.summary)}

    def run(self):
        for name, job in NIGHTLY["jobs"].items():
            context = self._context | {"needs": {each: self._ended[each] for each in needs_of(job)}}
            self._ended[name] = {"result": "skipped"}
            if not self._starts(job, context):
                continue
            entries = [{}]
            if "strategy" in job:
                entries = expand(job["strategy"]["matrix"], context)["include"]
                assert entries, "GitHub fails on an empty matrix."
            context["steps"] = {}
            codes = [self._run_job(job, context | {"matrix": entry}) for entry in entries]
            self.ran += [(name, code) for code in codes]
            outputs = {key: expand(value, context) for key, value in job.get("outputs", {}).items()}
            self._ended[name] = {"result": "failure" if any(codes) else "success"}
            self._ended[name]["outputs"] = outputs

    def _starts(self, job, context):
        """Unless its `if` asks for a status, a job needs the success of all jobs before it."""
        condition = job.get("if", "True")
        all_passed = all(self._ended[each]["result"] == "success" for each in ancestors(job))
        return (all_passed or "cancelled()" in condition) and evaluate(condition, context)

    def _run_job(self, job, context):
        output = self.folder / "output"
        for step in job["steps"]:
            if "run" not in step or not evaluate(step.get("if", "True"), context):
                continue
            output.write_text("")
            settings = {**NIGHTLY["env"], **step["env"]}
            env = {key: expand(value, context) for key, value in settings.items()}
            env = {**self._env, **env, "GITHUB_OUTPUT": str(output)}
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            if code := subprocess.run(shell, cwd=self.folder, env=env).returncode:
                return code
            outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
            context["steps"][step.get("id")] = {"outputs": outputs}
        return 0
