"""A signed apt repository on loopback, laid out like NVIDIA's."""

import hashlib
import tempfile
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

from filelock import FileLock

from tests.onboard.board import cached
from tests.release.tools import run, served
from tests.support.sshd import free_port


def _make_identity(folder):
    folder.mkdir(mode=0o700)
    gpg = ["gpg", "--batch", "--homedir", folder]
    run(
        *gpg, "--passphrase=", "--quick-generate-key", "farm rehearsals", "rsa3072", "sign", "never"
    )
    (folder / "key.asc").write_text(run(*gpg, "--armor", "--export"))
    run("gpgconf", "--homedir", folder, "--kill", "gpg-agent")
    (folder / "port").write_text(str(free_port()))


class Repository:
    """It keeps its key and its port from run to run, or the engine would remake every layer."""

    def __init__(self, name):
        self.home = cached(f"apt-{name}", _make_identity)
        self.root = self.home / "served"
        self.port = int((self.home / "port").read_text())
        self.url = f"http://127.0.0.1:{self.port}"
        listed = run("gpg", "--homedir", self.home, "--with-colons", "--list-keys").splitlines()
        self.fingerprint = next(line for line in listed if line.startswith("fpr:")).split(":")[9]

    def entry(self, path, suite):
        """For a catalog's `repositories`."""
        key = str(self.home / "key.asc")
        return {
            "url": f"{self.url}/{path}",
            "suite": suite,
            "key": key,
            "fingerprint": self.fingerprint,
        }

    def publish(self, path, suite, architecture, packages):
        """`packages` gives each name its files, as a folder or None, and more control fields."""
        top, index = self.root / path, []
        for name, (tree, fields) in packages.items():
            control = {"Package": name, "Version": "999", "Architecture": architecture, **fields}
            control |= {"Maintainer": "none", "Description": "a stand-in"}
            stanza = "".join(f"{key}: {value}\n" for key, value in control.items())
            package = top / "pool" / suite / f"{name}.deb"
            _build_package(stanza, tree, package)
            digest, size = _digest(package)
            place = package.relative_to(top)
            index.append(f"{stanza}Filename: {place}\nSize: {size}\nSHA256: {digest}\n")

        folder, listing = top / "dists" / suite, f"main/binary-{architecture}/Packages"
        (folder / listing).parent.mkdir(parents=True, exist_ok=True)
        (folder / listing).write_text("\n".join(index))
        digest, size = _digest(folder / listing)
        release = (
            f"Suite: {suite}\nDate: {formatdate(usegmt=True)}\nArchitectures: {architecture}\n"
            f"Components: main\nSHA256:\n {digest} {size} {listing}\n"
        )
        signed = run("gpg", "--batch", "--homedir", self.home, "--clearsign", input=release)
        run("gpgconf", "--homedir", self.home, "--kill", "gpg-agent")
        (folder / "InRelease").write_text(signed + "\n")

    @contextmanager
    def serving(self):
        with FileLock(self.home / "port.lock"), served(self.root, self.port):
            yield self


def _digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_size


def _build_package(control, tree, package):
    package.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        (root / "DEBIAN").mkdir(parents=True)
        (root / "DEBIAN/control").write_text(control)
        if tree:
            run("cp", "--archive", f"{tree}/.", root)
        run("dpkg-deb", "--root-owner-group", "-Znone", "--build", root, package)
