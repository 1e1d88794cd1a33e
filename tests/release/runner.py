"""Runs a workflow's `run:` steps here, as a runner would. It knows only what our workflows use."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.release.tools import ROOT

NIGHTLY = yaml.safe_load((ROOT / ".github/workflows/nightly.yml").read_text())
LOCK = yaml.safe_load((ROOT / ".github/workflows/lock.yml").read_text())
WORDS = {"&&": "and", "||": "or", "!": "not "}
FUNCTIONS = {
    "fromJSON": json.loads,
    "join": lambda items, between=",": between.join(items),
    "contains": lambda items, item: item in items,
    "cancelled": lambda: False,
    "failure": lambda: False,  # Only uploads ask, and they are not run.
    "first": lambda matrix: matrix["include"][:1],
    "ids": lambda matrix: [each["id"] for each in matrix["include"]],
    "number": lambda text: int(text or 0),
}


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
    expression = re.sub(r"(fromJSON\(\S+\))\.include\.\*\.id", r"ids(\1)", expression)
    expression = re.sub(r"(\S+) >", r"number(\1) >", expression)
    return eval(re.sub(r"'[^']*'|&&|\|\||!=?|[\w.]+", translate, expression), dict(FUNCTIONS))


def expand(settings, context):
    values = {key: evaluate(text, context) for key, text in settings.items()}
    return {key: json.dumps(v) if isinstance(v, bool) else v for key, v in values.items()}


def starts(step_or_job, all_passed, context):
    """Unless its `if` asks for a status, it needs the success of all that came before it."""
    condition = step_or_job.get("if", "True")
    return (all_passed or "cancelled()" in condition) and evaluate(condition, context)


def needs_of(job):
    needs = job.get("needs", [])
    return [needs] if isinstance(needs, str) else needs


class Runner:
    """With `called`, another repository's workflow has called this one."""

    def __init__(self, folder, variables, env, secrets=None, event="schedule", called=False):
        self.folder = folder
        self.summary = folder / "summary.md"
        self.stores = []  # The FARM_STORE of each job.
        self.ran = []  # The name and the exit code of each job that was not skipped.
        github = {"event_name": event, "token": "the job's token"}
        self._context = {"vars": variables, "secrets": secrets, "github": github}
        self._called = called
        self.fresh_caches = False  # As if each job but `build` ran on a new machine.
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._env = {**os.environ, **env, "PATH": path, "GITHUB_STEP_SUMMARY": str(self.summary)}
        self._env["GITHUB_ACTOR"] = "actor"

    def run(self, workflow=NIGHTLY):
        jobs, ended = workflow["jobs"], {}
        inputs = workflow[True]["workflow_call"].get("inputs", {}) if self._called else {}
        inputs = {name: each.get("default") for name, each in inputs.items()}

        def all_passed(job):
            return all(
                ended[n]["result"] == "success" and all_passed(jobs[n]) for n in needs_of(job)
            )

        for name, job in jobs.items():
            context = self._context | {"inputs": inputs}
            context["needs"] = {each: ended[each] for each in needs_of(job)}
            ended[name] = {"result": "skipped"}
            if not starts(job, all_passed(job), context):
                continue
            entries, codes = [{}], []
            if "strategy" in job:
                entries = evaluate(job["strategy"]["matrix"], context)["include"]
                assert entries, "GitHub fails on an empty matrix."
            for entry in entries:
                context |= {"matrix": entry, "steps": {}}
                context["env"] = expand(workflow["env"] | job.get("env", {}), context)
                codes.append(self.run_job(name, job["steps"], context))
            self.ran += [(name, code) for code in codes]
            ended[name] = {"result": "failure" if any(codes) else "success"}
            ended[name]["outputs"] = expand(job.get("outputs", {}), context)
        return self.ran

    def run_job(self, name, steps, context):
        """A runner empties its temporary folder after each job."""
        temp = Path(tempfile.mkdtemp(prefix=f"{name} ", dir=self.folder))
        if self.fresh_caches and name != "build":  # A new cache would bootstrap the base image.
            context["env"]["FARM_CACHE"] = str(temp / "cache")
        try:
            return self.run_steps(steps, context, temp)
        finally:
            self.stores.append(Path(context["env"].get("FARM_STORE", "")))
            shutil.rmtree(temp)

    def run_steps(self, steps, context, temp):
        failed = 0
        for step in steps:
            if step.get("id") == "install" or not starts(step, not failed, context):
                continue  # The tests' own farm is on PATH already.
            code = 0
            if step.get("uses", "").startswith("$/"):
                code = self._run_action(step, context, temp)
            elif "run" in step:
                code = self._run_step(step, context, temp)
            failed = failed or code
        return failed

    def _run_action(self, step, context, temp):
        folder = ROOT / step["uses"].removeprefix("$/")
        steps = yaml.safe_load((folder / "action.yml").read_text())["runs"]["steps"]
        inner = {"inputs": expand(step.get("with", {}), context), "secrets": None, "action": folder}
        return self.run_steps(steps, context | inner, temp)

    def _run_step(self, step, context, temp):
        files = {name: temp / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV")}
        for file in files.values():
            file.write_text("")
        env = {**self._env, **context["env"], **expand(step.get("env", {}), context)}
        env |= files | {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": context.get("action", "")}
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        code = subprocess.run(shell, cwd=self.folder, env=env).returncode
        outputs, variables = (
            dict(line.split("=", 1) for line in file.read_text().splitlines())
            for file in files.values()
        )
        context["env"].update(variables)
        outcome = "failure" if code else "success"
        context["steps"][step.get("id")] = {"outputs": outputs, "outcome": outcome}
        return code
