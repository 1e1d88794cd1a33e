"""The real commands, store and installer, on boards where nothing is really unpacked or run.

Each command is a process of its own, forked from this one so that it starts at once.
"""

import contextlib
import json
import os
import platform
import sys
import types
from pathlib import Path

from farm import cli
from farm.catalog import Catalog
from farm.devices.ssh import Network
from farm.environment import installing
from farm.onboard import activation, glance, installer, pruning
from farm.onboard.releases import members
from farm.release import board
from farm.requirements.locking import Locker, lock_of
from farm.requirements.solution import Entry, Solution
from farm.validate import board_run
from tests.release.making import PYTHON
from tests.validate.samples import facts_of, tiny_wheel

FACTS = facts_of(machine=platform.machine(), pythons={PYTHON: sys.executable}, system_python=PYTHON)
KIND = FACTS.model_dump() | {"gpu": False}
FAILING = {
    "fail": ("cuda", "link", "nan", "user"),
    "tests fail": ("user",),
    "model fails": ("model",),
}
NOT_INSTALLED = "requirements fail"


class Board:
    """It is its own shell and its own workspace."""

    disk, home, sent_bytes, keeper_pid = 0, "", 0, 0

    def __init__(self, device, folder):
        self.device, self.shell, self.folder = device, self, folder / device.name
        self.shelf = self.folder / "shelf"

    def ask(self, script, question, *_, **__):
        if script == "probe":
            return FACTS.model_dump() if question == "facts" else {"symbols": {}}
        asked = json.loads(question)
        places = (each.replace("~", str(self.folder)) for each in asked["prefixes"])
        return KIND | {"prefixes": [glance.look(each, asked["thorough"]) for each in places]}

    def upload(self, uploads, *_, **__):
        return [each.path for each in uploads]

    def close(self):
        pass


def _stage(release, description, *_, **__):
    (release / "env/bin").mkdir(parents=True)
    (release / "env/bin/python").touch()
    for name in members(description, "wheels"):
        (release / f"env/lib/python/site-packages/{Path(name).name}.dist-info").mkdir(parents=True)


def _take_over(folder, outcome):
    def call(where, on_stage, token="", seconds=0, **request):
        request = json.loads(json.dumps(request, default=str))
        action, prefix = request.pop("action"), Path(request.pop("prefix"))
        if action != "try":
            answer = installer.attempt(installer.ACTIONS[action], prefix, **request)
        elif outcome == NOT_INSTALLED:
            error = {"code": "install-failed", "message": "pip check failed.", "fix": "Mend it."}
            answer = {"error": error, "status": 1, "output": ""}
        else:
            answer = {"release": ""}
        if "error" in answer:
            raise installing.error_in(answer)
        return answer

    def run_suites(workspace, release, job, collector):
        for suite in collector.suites:
            usual = "error" if outcome == "error" else "passed"
            its = "failed" if suite in FAILING.get(outcome, ()) else usual
            result = {"suite": suite, "test": "t", "outcome": its}
            collector.read(json.dumps({"event": "result", **result}))

    def solve(self, built, destination, wanted, validated, site):
        """A bare `dep` is held to its first release by the system's modules."""
        named = [f"dep=={2 - site.sees_system}" if each == "dep" else each for each in wanted.named]
        pins = (each.split("==") for each in named if each.startswith("dep=="))
        lock = lock_of([folder / f"index/{name}-{v}-py3-none-any.whl" for name, v in pins])
        entries = [Entry(**dict(each), origin="wheel", file=each.path.name) for each in lock]
        return Solution(entries=entries, folder=folder / "index")

    def nothing(*_, **__):
        pass

    Network.open = lambda _, device: Board(device, folder)
    Locker.solve, Locker.tools = solve, lambda *_: ()
    board_run.locked = board.locked = lambda shell, *_: contextlib.nullcontext(shell)
    board_run.run_suites, installing.call = run_suites, call
    activation.stage, activation.kind_of_board = _stage, lambda: KIND
    activation.check = activation.run = activation.say = nothing
    activation.fcntl = types.SimpleNamespace(flock=nothing, LOCK_EX=0, LOCK_NB=0)
    signals = types.SimpleNamespace(signal=nothing, default_int_handler=0, SIG_IGN=0)
    activation.signal = installer.signal = signals
    pruning.is_in_use = nothing


class Simulation:
    def __init__(self, farm):
        self.farm, self.folder, self._catalog = farm, farm.folder, Catalog.load()
        farm.env |= {"FARM_CACHE": str(farm.folder / "cache"), "DOCKER_HOST": "unix:///no"}
        for version in ("1", "2"):
            tiny_wheel(self.folder / "index", "dep", version=version)
        cli.application([])  # It imports every command.

    def __call__(self, *arguments, outcome="pass"):
        """Returns the exit code and the JSON. `outcome` is how a validation is to end."""
        printed = self.folder / "printed.json"
        if not (child := os.fork()):
            code = 99
            try:
                os.chdir(self.folder)
                os.environ.update(self.farm.env)
                Catalog.load = lambda *_: self._catalog
                _take_over(self.folder, outcome)
                with printed.open("w") as sys.stdout:
                    code = cli.main([*arguments, "--json"])
            finally:
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return code, json.loads(printed.read_text())
