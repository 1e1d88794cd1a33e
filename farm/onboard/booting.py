"""Has a script run at the next boot, with no root: by a systemd user unit, or by cron.

Run by itself, it says what this board offers.
"""

import fcntl
import hashlib
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Dict, Optional

from .releases import Json, point, write

SCRIPTS = ".local/state/farm-guard"
UNITS = ".config/systemd/user"
# The command names only the home, so that no path has to be quoted for systemd or cron.
COMMAND = "/usr/bin/env LC_ALL=C.UTF-8 python3 -I -S -B {home}/" + SCRIPTS + "/{name}.py"
UNIT = """\
[Unit]
Description=Turn back a release that farm has not confirmed

[Service]
ExecStart=-{command}
# What the user's `restart` has started must stay.
KillMode=process
"""


def login_variables(variables: Dict[str, str]) -> Dict[str, str]:
    """Without what farm or one connection has added, and with the way to the user's systemd."""
    kept = {k: v for k, v in variables.items() if not k.startswith(("LC_ALL", "SSH_", "FARM_RUN"))}
    if Path(f"/run/user/{os.getuid()}").is_dir():
        kept.setdefault("XDG_RUNTIME_DIR", f"/run/user/{os.getuid()}")
    return kept


def needs_systemd(restart: Optional[str]) -> bool:
    """Whether the line restarts a unit of the user's own systemd."""
    return "--user" in (restart or "").split()


class Login:
    """What the user's login can ask of systemd and cron."""

    def __init__(self, variables: Dict[str, str]) -> None:
        self._variables = dict(variables, LC_ALL="C")

    def has_systemd(self) -> bool:
        return self._ask("systemctl", "--user", "show-environment") is not None

    def lingers(self) -> Optional[bool]:
        """Whether the user's systemd starts at boot and outlasts a logout, if logind will say."""
        said = self._ask("loginctl", "show-user", str(os.getuid()), "--property=Linger")
        return said == b"Linger=yes\n" if said and self.has_systemd() else None

    def linger(self) -> None:
        self._ask("loginctl", "--no-ask-password", "enable-linger")

    def has_cron(self) -> bool:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "comm").read_bytes() in (b"cron\n", b"crond\n"):
                    return self._crontab() is not None
        return False

    def run_at_boot(self, prefix: Path, script: str) -> bool:
        """Returns whether that is sure. A user's systemd also starts the script now."""
        name, home = _name(prefix), Path(self._variables["HOME"])
        (home / SCRIPTS).mkdir(parents=True, exist_ok=True)
        (home / SCRIPTS).chmod(0o700)  # The script holds the login's variables.
        write(home / SCRIPTS / f"{name}.py", script)
        lingers = self.lingers()
        if lingers:  # Or it would be stopped at a logout, with the service that it has restarted.
            unit = f"{name}.service"
            (home / UNITS / "default.target.wants").mkdir(parents=True, exist_ok=True)
            write(home / UNITS / unit, UNIT.format(command=COMMAND.format(home="%h", name=name)))
            point(home / UNITS / "default.target.wants" / unit, f"../{unit}")
            self._ask("systemctl", "--user", "--no-block", "restart", unit)
        line = "@reboot " + COMMAND.format(home='"$HOME"', name=name) + " >/dev/null 2>&1\n"
        is_sure = lingers or (self._put_in_crontab(name, line) and self.has_cron())
        self._ask("sync", "--file-system", str(home), "/var/spool")
        return is_sure

    def cancel(self, prefix: Path) -> None:
        name, home = _name(prefix), Path(self._variables["HOME"])
        script, unit = home / SCRIPTS / f"{name}.py", f"{name}.service"
        if script.exists():
            self._put_in_crontab(name, "")
        for path in (home / UNITS / "default.target.wants" / unit, home / UNITS / unit, script):
            with suppress(OSError):
                path.unlink()

    def _crontab(self) -> Optional[bytes]:
        """None unless it is known in full, since it is written back."""
        with suppress(OSError, subprocess.TimeoutExpired):
            done = self._run("crontab", "-l")
            if not done.returncode or b"no crontab" in done.stderr:
                return done.stdout
        return None

    def _put_in_crontab(self, name: str, line: str) -> bool:
        """`line` takes the place of the one that has `name`."""
        turn = os.open(str(Path(self._variables["HOME"], SCRIPTS)), os.O_RDONLY)
        try:
            fcntl.flock(turn, fcntl.LOCK_EX)  # Another prefix may be doing the same.
            had = self._crontab()
            if had is None:
                return False
            others = b"".join(each for each in had.splitlines(True) if name.encode() not in each)
            wanted = line.encode() + others  # First, where the user's HOME= does not apply to it.
            return wanted == had or self._ask("crontab", "-", stdin=wanted) is not None
        finally:
            os.close(turn)

    def _ask(self, *command: str, stdin: bytes = b"") -> Optional[bytes]:
        """Its output, or None if the board lacks the program or refuses."""
        with suppress(OSError, subprocess.TimeoutExpired):
            done = self._run(*command, stdin=stdin)
            return None if done.returncode else done.stdout
        return None

    def _run(self, *command: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        pipe = subprocess.PIPE
        return subprocess.run(
            command, input=stdin, stdout=pipe, stderr=pipe, env=self._variables, timeout=120
        )


def _name(prefix: Path) -> str:
    return "farm-guard-" + hashlib.sha256(os.fsencode(str(prefix.resolve()))).hexdigest()[:12]


def offers(login: Login) -> Json:
    return {"systemd": login.has_systemd(), "lingers": login.lingers(), "cron": login.has_cron()}


if __name__ == "__main__":
    print("\n@farm " + json.dumps(offers(Login(login_variables(dict(os.environ))))))
