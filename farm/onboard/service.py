"""Runs the user's `restart` and `health` in the current release, and judges the service by them."""

import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen, TimeoutExpired
from typing import Callable, Dict, NamedTuple, Optional

from .launching import QUIETLY
from .masking import Mask
from .releases import Json, described

PAUSE_SECONDS = 0.5
KEPT_BYTES = 200000
SHOWN_LINES, SHOWN_CHARACTERS = 50, 10000  # Of each command, so that neither hides the other.
# The line is in no command line, where its own `pkill -f` or `pgrep -f` would find it.
EVALUATE = ("/bin/bash", "-c", 'eval "unset FARM_LINE; $FARM_LINE"')
# It goes on reading when this process has ended. Or a service would die at its next print.
RELAY = ("tee", "-p", os.devnull)


class Fault(NamedTuple):
    reason: str
    output: str = ""


class Command:
    """One line. Its output is read for as long as anything that it started writes there."""

    def __init__(self, run: Path, line: str, variables: Dict[str, str], seconds: float) -> None:
        self._output = b""
        process = Popen(
            [str(run), *EVALUATE],
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            cwd=variables["HOME"],
            env=dict(variables, FARM_LINE=line, **QUIETLY),
            start_new_session=True,
        )
        relay = Popen(RELAY, stdin=process.stdout, stdout=PIPE, stderr=DEVNULL)
        self._reader = threading.Thread(target=self._read, args=(relay,), daemon=True)
        self._reader.start()
        try:
            self.status: Optional[int] = process.wait(seconds)
        except TimeoutExpired:
            self.status = None
            with suppress(OSError):  # It is not waited for, since a driver may be holding it.
                os.killpg(process.pid, signal.SIGKILL)

    def _read(self, relay: "Popen[bytes]") -> None:
        assert relay.stdout
        descriptor = relay.stdout.fileno()
        for part in iter(lambda: os.read(descriptor, 1 << 16), b""):
            self._output = (self._output + part)[-KEPT_BYTES:]
        relay.wait()

    def text(self) -> str:
        self._reader.join(1)
        return self._output.decode("utf-8", "replace")

    @property
    def ending(self) -> str:
        return "it hung" if self.status is None else f"its exit status was {self.status}"


class Service:
    def __init__(self, prefix: Path, settings: Json, variables: Dict[str, str]) -> None:
        self._prefix, self._variables = prefix, variables
        self._restart, self._health = settings["restart"], settings["health"]
        self._ready, self._watch = settings["ready"], settings["watch"]

    def is_healthy(self) -> Optional[bool]:
        """None if there is no `health`, or no release in which to ask it."""
        with suppress(OSError):
            if self._health:
                return self._run(self._health).status == 0
        return None

    def bring_up(self, say: Callable[[str], None]) -> Optional[Fault]:
        """Restart the service and watch it. Returns what went wrong, if anything did."""
        restart, health, ready, watch = self._restart, self._health, self._ready, self._watch
        started = []
        try:
            if restart:
                say("restarting the service")
                started.append(self._run(restart))
                if started[0].status != 0:
                    return self._fault("`restart` failed", *started)
            if not health:
                return None
            say(f"waiting up to {ready:g} s for it to be healthy")
            failed = self._until_healthy(health)
            if failed:
                return self._fault(f"`health` did not pass within {ready:g} s", *started, failed)
            say(f"watching it for {watch:g} s")
            since = time.monotonic()
            failed = self._while_healthy(health)
            lasted = f"`health` passed, and failed {time.monotonic() - since:.0f} s later"
            return self._fault(lasted, *started, failed) if failed else None
        except OSError as error:
            return Fault(f"its `run` could not be started: {error.strerror}")

    def _until_healthy(self, health: str) -> Optional[Command]:
        deadline = time.monotonic() + self._ready
        asked = failed = self._run(health)
        while asked.status != 0:
            if asked.status is not None:  # A try that the deadline cut off has less to say.
                failed = asked
            time.sleep(PAUSE_SECONDS)
            if time.monotonic() >= deadline:
                return failed
            asked = self._run(health, deadline - time.monotonic())
        return None

    def _while_healthy(self, health: str) -> Optional[Command]:
        """The last try starts after the end of the watch, so that all of it is covered."""
        end = time.monotonic() + self._watch
        is_over = not self._watch
        while not is_over:
            time.sleep(PAUSE_SECONDS)
            is_over = time.monotonic() >= end
            asked = self._run(health)
            if asked.status != 0:
                return asked
        return None

    def _run(self, line: str, seconds: float = 0, release: Optional[Path] = None) -> Command:
        run, seconds = (release or self._prefix / "current") / "run", seconds or self._ready
        return Command(run, line, self._variables, seconds)

    def _fault(self, what: str, *commands: Command) -> Fault:
        """The last of `commands` is the one that failed."""
        mask = self._mask()
        texts = (mask.text(each.text()).strip()[-SHOWN_CHARACTERS:] for each in commands)
        lines = (line for text in texts for line in text.splitlines()[-SHOWN_LINES:])
        return Fault(f"{what}: {commands[-1].ending}", "\n".join(lines))

    def _mask(self) -> Mask:
        """A service's log holds what it printed under earlier releases too."""
        mask = Mask()
        for release in (run.parent for run in self._prefix.glob("releases/*/run")):
            mask.learn(self._variables, described(release).get("env", {}))
            with suppress(OSError):
                told = self._run("exec /usr/bin/env -0", release=release).text()
                mask.learn(self._variables, variables_in(told))
        return mask


def variables_in(text: str) -> Dict[str, str]:
    """As `env -0` and /proc write them."""
    return dict(each.split("=", 1) for each in text.split("\0") if "=" in each)
