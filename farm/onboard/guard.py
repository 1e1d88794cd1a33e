"""Switches to a release, watches the service, and turns back if it is not healthy.

It is a process of its own, which needs neither the installer nor the connection. Its argument is
JSON. With a `rollout` it carries that out, under the lock that it has inherited. Without one it
turns back whatever was left unconfirmed, as it does at a boot.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Dict, Optional

from .booting import Login, login_variables
from .processes import STAGE_MARK, SWITCHING
from .pruning import is_in_use, prune
from .releases import UNHEALTHY, Json, flush, links, read_json, settle, summary, switch
from .rollouts import FOLDER, LAST, PENDING, lock, pending, public, save
from .service import Fault, Service

ANSWER_MARK = "@farm "
MOUNT_SECONDS = 600  # At a boot, the prefix may be on a disk that comes later.
MAX_RETURNS = 3  # A `restart` that reboots the board must not do so for ever.
CUT_SHORT = Fault("its watch was cut short, as by a power cut")
UNUSED = "No program runs from the new release. Start the service with `current/run`."


def tell(line: str) -> None:
    with suppress(OSError):  # Nobody may be listening any more.
        os.write(1, f"{line}\n".encode())


def say(stage: str) -> None:
    tell(STAGE_MARK + stage)


def carry_out(prefix: Path, rollout: Json, service: Service) -> Optional[Json]:
    """Returns the roll-out with its result, or None if there was nothing to do."""
    mark = prefix / "current" / UNHEALTHY
    rollout["was_healthy"] = service.is_healthy()
    healthy: Json = dict(rollout, state="healthy", message=f"The service {_how_well(rollout)}.")
    if rollout["before"] != rollout["after"]:
        _note(prefix / PENDING, rollout)
        say(SWITCHING)
        switch(prefix, rollout["after"])
    elif rollout["was_healthy"] is not False and not mark.exists():
        last = read_json(prefix / LAST)
        if last.get("state") == "unhealthy" and not last.get("came_back"):  # It has recovered.
            _note(prefix / LAST, public(healthy))
        return None
    elif not rollout["revives"]:
        return dict(rollout, state="waiting")
    fault = service.bring_up(say)
    if fault:
        return turn_back(prefix, rollout, service, fault)
    with suppress(FileNotFoundError):
        mark.unlink()
    healthy["message"] += " The board was not healthy before." * (rollout["was_healthy"] is False)
    if not is_in_use((prefix / "current").resolve()):
        healthy["warnings"].append(UNUSED)
    return healthy


def resume(prefix: Path, rollout: Json, service: Service) -> Optional[Json]:
    settle(prefix)
    if "fault" not in rollout and links(prefix) == rollout["before"]:
        return None  # It had not come to the switch.
    return turn_back(prefix, rollout, service, Fault(*rollout.get("fault", CUT_SHORT)))


def turn_back(prefix: Path, rollout: Json, service: Service, fault: Fault) -> Json:
    mark, switched = prefix / "current" / UNHEALTHY, rollout["before"] != rollout["after"]
    result = dict(rollout, state="unhealthy", output=fault.output)
    result["counts"] = switched or mark.exists()
    said = ["Environment {} is not healthy: {}.".format(rollout["environment"], fault.reason)]
    said += ["The board was not healthy before either."] * (rollout.get("was_healthy") is False)
    if not switched:
        said.append("It was already installed, so nothing was switched.")
    elif not (rollout["before"][0] and (prefix / "releases" / rollout["before"][0]).exists()):
        with suppress(OSError):
            mark.touch()
        said.append("There is no earlier release to return to, so it stays installed.")
    else:
        returns = rollout.get("returns", 0) + 1
        _note(prefix / PENDING, dict(rollout, fault=fault, returns=returns))
        switch(prefix, rollout["before"])
        say("turning back")
        again = service.bring_up(say) if returns <= MAX_RETURNS else CUT_SHORT
        result.update(returned=True, came_back=not again, old_output=again.output if again else "")
        how = f"is not healthy: {again.reason}" if again else _how_well(rollout)
        old = (summary(prefix / "current") or {}).get("environment")
        said.append(f"The board went back to environment {old}, which {how}.")
    return dict(result, message=" ".join(said))


def _how_well(rollout: Json) -> str:
    return "is healthy" if rollout["service"]["health"] else "was restarted"


def finish(prefix: Path, result: Optional[Json], variables: Dict[str, str]) -> None:
    if result:
        _note(prefix / LAST, result)
    with suppress(FileNotFoundError):
        (prefix / PENDING).unlink()
        flush(prefix / FOLDER)
        prune(prefix)
    if result and read_json(prefix / LAST).get("id") != result["id"]:  # There may be room now.
        _note(prefix / LAST, result)
    Login(variables).cancel(prefix)


def _note(path: Path, rollout: Json) -> None:
    with suppress(OSError):  # A release that fills the disk must be turned back too.
        save(path, rollout)


def main(order: Json) -> None:
    prefix = Path(order["prefix"])
    variables = login_variables(order["variables"])
    with suppress(OSError):  # A `restart` may begin with `killall python3`.
        Path("/proc/self/comm").write_text("farm-guard")
    if order.get("at_boot"):
        deadline = time.monotonic() + MOUNT_SECONDS
        while not (prefix / FOLDER).exists() and time.monotonic() < deadline:
            time.sleep(1)
        with suppress(FileNotFoundError):
            lock(prefix)
    rollout, result = order.get("rollout") or pending(prefix), None
    if rollout:
        service = Service(prefix, rollout["service"], variables)
        result = (carry_out if order.get("rollout") else resume)(prefix, rollout, service)
    result = result and public(result)
    finish(prefix, result if result and result["state"] != "waiting" else None, variables)
    tell(ANSWER_MARK + json.dumps(result))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
