"""The files of Debian's packages, for any release and architecture. apt checks their signatures."""

import subprocess
import tempfile
from pathlib import Path

from farm.engine.mirror import debian_mirror
from tests.onboard.board import cached
from tests.release.tools import run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _apt_get(suite, architecture):
    """An apt-get with lists of its own, which leaves the machine's as they are."""

    def command(folder):
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::Cache": folder,
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": folder / "lists",
            "Dir::State::Status": "/dev/null",
        }
        return ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]

    def update(folder):
        (folder / "lists/partial").mkdir(parents=True)
        line = f"deb [signed-by={KEYRING}] {debian_mirror()} {suite} main contrib non-free\n"
        (folder / "sources.list").write_text(line)
        run(*command(folder), "update", "--error-on=any")

    return command(cached(f"apt-lists-{suite}-{architecture}", update))


def unpacked(suite, architecture, package, *tar_options):
    """A folder with the package's files, or with those that `tar_options` choose."""

    def unpack(folder):
        folder.mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            run(*_apt_get(suite, architecture), "download", package, cwd=scratch)
            command = ["dpkg-deb", "--fsys-tarfile", *Path(scratch).glob("*.deb")]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as tar:
                run("tar", "-xC", folder, "--wildcards", *tar_options, stdin=tar.stdout)

    return cached(f"{package}-{suite}-{architecture}", unpack)
