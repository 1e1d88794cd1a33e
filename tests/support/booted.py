"""A stand-in board that boots Debian 12, with real systemd, logind, polkit, cron and sshd.

It needs root. It shares this machine's kernel, and has a network of its own with only loopback.
A power cut ends its processes without warning, but loses nothing that they had written.
"""

import ctypes
import hashlib
import os
import shutil
import socket
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from farm.engine.mirror import debian_mirror
from farm.model.board import Device
from tests.onboard.board import cached
from tests.support.relay import Relay
from tests.support.sshd import make_key, wait_until

USER, UID = "robot", 1000
PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "dbus-user-session", "libpam-systemd", "polkitd"),
    *("cron", "openssh-server", "curl", "procps"),
    *("python3", "libpython3.11", "libgomp1", "libatomic1"),
)
# These would act on the host's kernel, clock or disks, or look for a network or a console.
MASKED = (
    *("systemd-binfmt.service", "systemd-sysctl.service", "systemd-modules-load.service"),
    *("proc-sys-fs-binfmt_misc.automount", "proc-sys-fs-binfmt_misc.mount", "modprobe@.service"),
    *("sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount"),
    *("sys-fs-fuse-connections.mount", "dev-hugepages.mount", "systemd-journald-audit.socket"),
    *("systemd-random-seed.service", "systemd-pstore.service", "systemd-remount-fs.service"),
    *("systemd-timesyncd.service", "fstrim.timer", "e2scrub_all.timer", "e2scrub_reap.service"),
    *("apt-daily.timer", "apt-daily-upgrade.timer", "getty.target", "console-getty.service"),
)
CLONE_NEWNET = 0x40000000


def debian_root():
    options = ["--quiet", "--variant=apt", f"--include={','.join(PACKAGES)}"]
    options += [f'--customize-hook=chroot "$1" useradd -m -u {UID} -s /bin/bash -p "*" {USER}']
    options += ['--customize-hook=rm "$1"/etc/ssh/ssh_host_* "$1"/etc/resolv.conf']

    def make(folder):
        assert shutil.which("mmdebstrap"), "These tests need mmdebstrap."
        subprocess.run(["mmdebstrap", *options, "bookworm", folder, debian_mirror()], check=True)

    return cached(f"booted-{hashlib.sha256(str(options).encode()).hexdigest()[:12]}", make)


def own_cgroup():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    top = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    assert top, "These tests need cgroup2."
    return Path(top + Path("/proc/self/cgroup").read_text().partition("0::")[2].strip())


def connect_inside(pid, port):
    """Connects to a port on the loopback that the process `pid` sees."""

    def connect():
        with Path(f"/proc/{pid}/ns/net").open() as network:
            if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "Cannot enter the board's network.")
        return socket.create_connection(("127.0.0.1", port))

    # Only the calling thread changes its network, so one is made for the purpose.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(connect).result()


class _Cable(Relay):
    """It keeps its port while the board is off, and then closes each connection at once."""

    def __init__(self, board):
        super().__init__(22)
        self._board = board

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = connect_inside(self._board.init, 22)
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                self.connections += 1
                for way in ((near, far, True), (far, near, False)):
                    way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()


class BootedBoard:
    """`with BootedBoard(folder) as board:`. Its disk is deleted at the end of the block.

    `home` is where the host sees /home/robot. What the host writes there belongs to root, so
    use `write` for files that the user must own.
    """

    user = USER

    def __init__(self, folder, linger=True):
        assert os.geteuid() == 0, "A board can only be booted by root."
        self.folder = folder
        self.root = debian_root()
        self.home = folder / "home"
        self.identity = folder / "identity"
        self.known_hosts = folder / "known_hosts"
        self.log = folder / "boot.log"
        self.init = None  # The host's id of its systemd, while it is up.
        self._power = None

        shutil.copytree(self.root / "etc/skel", self.home)
        for path in (self.home, *self.home.iterdir()):
            os.chown(path, UID, UID)
        self._put("etc/hostname", "board\n")
        self._put("etc/hosts", "127.0.0.1 localhost board\n")
        self._put("etc/machine-id", f"{uuid.uuid4().hex}\n")
        self._put("etc/ssh/authorized_keys", make_key(self.identity) + "\n")
        self._put(
            "etc/ssh/sshd_config.d/board.conf",
            "ListenAddress 127.0.0.1\nHostKey /etc/ssh/host_key\nPasswordAuthentication no\n"
            f"AuthorizedKeysFile /etc/ssh/authorized_keys\nAllowUsers {USER}\n",
        )
        self._host_key = make_key(folder / "layer/etc/ssh/host_key")
        (units := folder / "layer/etc/systemd/system").mkdir(parents=True)
        for unit in MASKED:
            (units / unit).symlink_to("/dev/null")
        if linger:
            self._put(f"var/lib/systemd/linger/{USER}", "")

    def device(self, name="board", **changes):
        settings = {
            "address": "127.0.0.1",
            "port": self.port,
            "user": USER,
            "identity_file": self.identity,
            "known_hosts": self.known_hosts,
            "target": "debian",
            "gpu": False,
            "workdir": f"/home/{USER}/{name}",
        }
        return Device(name=name, **{**settings, **changes})

    def run(self, line, stdin="", check=True, timeout=600):
        """Logs in over ssh, which also starts the user's systemd. Returns stdout."""
        options = [f"UserKnownHostsFile={self.known_hosts}", "BatchMode=yes", "IdentitiesOnly=yes"]
        ssh = ["ssh", "-F", "none", "-i", self.identity, "-p", str(self.port)]
        ssh += [f"-o{option}" for option in options]
        return _output([*ssh, f"{USER}@127.0.0.1", line], stdin, check, timeout)

    def as_root(self, line, stdin="", check=True, timeout=600):
        """This is no login, so it can look at a board without waking anything on it."""
        assert self.init, "The board is off."
        enter = ["nsenter", f"--target={self.init}", "--pid", "--mount", "--net", "--uts", "--ipc"]
        shell = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-c", line]
        return _output([*enter, "--cgroup", *shell], stdin, check, timeout)

    def write(self, name, text):
        """Writes a file of the user's. `name` starts at the home."""
        self.run(f"install -D -m 644 /dev/stdin '{name}'", stdin=text)

    def boot(self):
        """Returns when the system's units have started. Nobody has logged in by then."""
        assert not self._power, "The board is on."
        cgroup = own_cgroup() / f"farm-board-{uuid.uuid4().hex[:12]}"
        command = ["bash", Path(__file__).with_name("boot-board"), self.root, self.folder]
        with self.log.open("a") as log:
            self._power = subprocess.Popen(
                [*command, cgroup, USER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        said = self._power.stdout.readline()
        assert said, self.log.read_text()
        init = Path("/proc") / said.decode().strip()
        # Until systemd runs, the process still sees the host's files.
        wait_until(lambda: not init.exists() or (init / "comm").read_text() == "systemd\n")
        assert init.exists(), self.log.read_text()
        self.init = int(said)
        ask = "systemctl is-system-running --wait"
        wait_until(lambda: self.as_root(ask, check=False).strip() in ("running", "degraded"))
        self.as_root("systemctl is-active ssh")

    def cut_power(self):
        """SIGKILL of its init, upon which the kernel kills all else. Nothing shuts down."""
        power, self._power, self.init = self._power, None, None
        if power:
            power.communicate(timeout=120)
            assert power.returncode == 0, self.log.read_text()

    def __enter__(self):
        with ExitStack() as stack:
            for part in (self.home, self.folder / "layer"):
                stack.callback(shutil.rmtree, part)
            self.port = stack.enter_context(_Cable(self)).port
            self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self._host_key}\n")
            stack.callback(self.cut_power)
            self.boot()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _put(self, name, text):
        path = self.folder / "layer" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def _output(command, stdin, check, timeout):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=timeout)
    assert not (check and done.returncode), f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout
