"""The installer's side of a roll-out: it prepares a switch, and hands it to guard.py."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Dict, Optional

from .booting import Login, login_variables, needs_systemd
from .guard import ANSWER_MARK
from .loading import program_of
from .processes import BAD_INPUT, BOARD_FAULT, INTERRUPTED, Failure, say
from .releases import Json, Links, links, summary
from .rollouts import FOLDER, PENDING, is_locked, latest, lock, save
from .service import variables_in

NO_BOOT = "A power cut would not have turned it back. `farm doctor --host` says why."


class _Died(Failure):
    pass


class Guard:
    """`login` is a process that has the variables of the user's login."""

    def __init__(
        self,
        prefix: Path,
        service: Optional[Json] = None,
        token: str = "",
        login: str = "self",
        revives: bool = True,
    ) -> None:
        self.service, self._revives = service, revives
        self._prefix, self._id, self._login = prefix, token or uuid.uuid4().hex, login
        self._variables: Dict[str, str] = {}
        self._lock = -1

    def take_over(self) -> None:
        """Wait for a watch that is running, and turn back one that was cut short."""
        if self.service:
            (self._prefix / FOLDER).mkdir(exist_ok=True)
        elif not (self._prefix / FOLDER).exists():
            return
        variables = variables_in(os.fsdecode(Path("/proc", self._login, "environ").read_bytes()))
        self._variables = login_variables(dict({"HOME": str(Path.home())}, **variables))
        self._require_sound_lines()
        if is_locked(self._prefix):
            say("waiting for the watch of an earlier roll-out")
        self._lock = lock(self._prefix)
        if (self._prefix / PENDING).exists():
            self._hand_over()

    def roll_out(self, after: Links, needs_disk: bool = True) -> Optional[Json]:
        """Returns its result. With the links as they are, a healthy service is left alone."""
        release = summary(self._prefix / "releases" / str(after[0])) or {}
        rollout: Json = {key: release.get(key) for key in ("build", "environment")}
        rollout.update(id=self._id, before=links(self._prefix), after=after, service=self.service)
        rollout["warnings"] = []
        self._require_lingering()
        if rollout["before"] != after:
            rollout["returns_at_boot"] = False
            with suppress(*() if needs_disk else (OSError,)):
                save(self._prefix / PENDING, rollout)
            with suppress(OSError):
                login, script = Login(self._variables), self._script(at_boot=True)
                rollout["returns_at_boot"] = login.run_at_boot(self._prefix, script)
            rollout["warnings"] += [NO_BOOT] * (not rollout["returns_at_boot"])
        try:
            return self._hand_over(rollout=dict(rollout, revives=self._revives))
        except _Died:  # A bad release may have used up the memory.
            self._hand_over()
            last = latest(self._prefix)
            if last and last["id"] == self._id:
                return last
            raise

    def _require_sound_lines(self) -> None:
        for key in ("restart", "health") if self.service else ():
            line = os.fsencode((self.service or {})[key] or "")
            done = subprocess.run(["/bin/bash", "-n"], input=line, stderr=subprocess.DEVNULL)
            if done.returncode:
                fix = "Correct it. In YAML, put the line in quotes if it has ` #`."
                raise Failure(BAD_INPUT, "bad-service", f"`{key}` is not valid bash.", fix)

    def _require_lingering(self) -> None:
        """Without that, a user unit would pass its watch and then end with the connection."""
        login = Login(self._variables)
        is_user_unit = needs_systemd((self.service or {})["restart"])
        if is_user_unit and login.lingers() is False:
            say("letting the user's systemd run with nobody logged in")
            login.linger()
            if login.lingers() is False:
                message = "The user's systemd stops at logout, and would stop the service too."
                fix = "On the board, run `sudo loginctl enable-linger $USER`."
                raise Failure(BOARD_FAULT, "no-linger", message, fix)

    def _script(self, **order: object) -> str:
        argument = json.dumps(dict(order, prefix=str(self._prefix), variables=self._variables))
        return f"import sys; sys.argv[1:] = [{argument!r}]\n" + program_of("guard")

    def _hand_over(self, **order: object) -> Optional[Json]:
        """With its own session and variables, the guard is not one of the run's processes."""
        guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-B", "-", "farm-guard"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            env=dict(self._variables, LC_ALL="C.UTF-8"),
            pass_fds=[self._lock],
            start_new_session=True,
        )
        assert guard.stdin and guard.stdout
        line = ""
        try:
            with guard.stdin:
                guard.stdin.write(self._script(**order).encode())
            for line in map(os.fsdecode, guard.stdout):
                if line.startswith(ANSWER_MARK):
                    guard.wait()
                    return json.loads(line[len(ANSWER_MARK) :])  # type: ignore[no-any-return]
                print(line, end="", flush=True)
        except KeyboardInterrupt:
            message = "Interrupted. The board goes on watching, and decides by itself."
            raise Failure(INTERRUPTED, "interrupted", message, "Run `farm status`.") from None
        message = f"The guard ended early, with status {guard.wait()}, after: {line.strip()}"
        raise _Died(BOARD_FAULT, "installer-died", message, "Look in the board's `dmesg`.")
