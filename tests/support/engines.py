"""Private Docker engines beside the usual one."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

from farm.paths import cache_dir

SCRIPT = Path(__file__).parents[2] / "scripts/engine"


class Engine:
    """It keeps its images from one run to the next. `launcher` can pin it to a core."""

    def __init__(self, name="second-engine", launcher=()):
        self.env = os.environ | {"FARM_ENGINE_HOME": str(cache_dir() / "tests" / name)}
        self.launcher = launcher

    def __enter__(self):
        exported = subprocess.check_output([*self.launcher, SCRIPT], env=self.env, text=True)
        self.address = shlex.split(exported)[1].removeprefix("DOCKER_HOST=")
        return self

    def __exit__(self, *_):
        subprocess.run([SCRIPT, "stop"], env=self.env, check=True)

    def kill(self):
        """It needs root. Starting it again lets it clear away what it was running."""
        socket = Path(self.address.removeprefix("unix://"))
        os.kill(int(socket.with_name("dockerd.pid").read_text()), signal.SIGKILL)
