"""A small real service, the lines that restart it and ask it, and a crontab in a file."""

import os
import signal
from contextlib import suppress

from tests.support.sshd import is_running

# $LIFE is how long it lives, in seconds. It prints, so a closed pipe would end it.
SERVICE = """\
import os, pathlib, time, tiny
pathlib.Path("serving").write_text(f"{os.getpid()} {tiny.BUILD}")
end = time.monotonic() + getattr(tiny, "LIFE", 600)
while time.monotonic() < end:
    print("alive", flush=True)
    time.sleep(0.1)
os.remove("serving")
raise ImportError("libcudnn.so.8: cannot open shared object file: No such file or directory")
"""
RESTART = """\
echo >>restarts
[ ! -e serving ] || { kill "$(cut -d' ' -f1 serving)"; rm serving; }
python service.py &"""
HEALTH = """[ -e serving ] && grep -qs 'State:.[RSD]' "/proc/$(cut -d' ' -f1 serving)/status\""""
CRONTAB = """\
#!/bin/sh
[ "$1" = -l ] || exec cat >"$HOME/crontab"
cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }
"""


def stand_in_for_boot(folder):
    """The tests must touch neither the crontab nor the systemd of whoever runs them."""
    for name, script in (("crontab", CRONTAB), ("systemctl", "#!/bin/sh\nexit 1\n")):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)


def serving(home):
    """The build that the running service has imported."""
    with suppress(FileNotFoundError):
        pid, build = (home / "serving").read_text().split()
        return build if is_running(pid) else None
    return None


def stop(home):
    if serving(home):
        os.kill(int((home / "serving").read_text().split()[0]), signal.SIGKILL)
        (home / "serving").unlink()
