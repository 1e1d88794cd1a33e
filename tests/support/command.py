"""Runs `farm` as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Farm:
    def __init__(self, folder):
        self.folder = folder
        self.store = folder / "store"
        self.env = {"FARM_STORE": str(self.store), "FARM_STATE": str(folder / "state")}

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "farm", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **self.env, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def __call__(self, *arguments, env=None, stdin="", timeout=1800):
        with self.start(*arguments, env=env) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        print(err, file=sys.stderr)  # pytest shows it when the test fails.
        return Outcome(process.returncode, out, err)
