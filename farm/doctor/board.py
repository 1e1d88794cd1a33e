"""Whether a board is ready for validation. `examine` asks it, and `judge` decides."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from farm.audit.knowledge import KNOWN
from farm.catalog import Catalog
from farm.devices.identity import actual_target, differences
from farm.devices.probe import probe
from farm.devices.shell import Shell
from farm.devices.ssh import connect
from farm.devices.workspace import locked
from farm.doctor.advice import Advice, fault, fine
from farm.engine.checks import GB, OLDEST_ENGINE
from farm.errors import LabError
from farm.model.board import BoardFacts, Device
from farm.model.check import Check
from farm.model.target import Target
from farm.onboard.booting import needs_systemd

DISK_GB = 4  # A CUDA wheel and its libtorch, each packed and unpacked.
CLOCK_SECONDS = 300


@dataclass(frozen=True)
class UserFacts:
    """What the probe leaves out, as validation has no use for it."""

    groups: tuple[str, ...]
    has_make: bool
    docker: str  # The engine's version, or the last words of `docker version`.
    clock_ahead: float


def examine(catalog: Catalog, device: Device, accept_new_keys: bool) -> list[Check]:
    checks = []
    try:
        with connect(device, accept_new_keys) as shell:
            checks.append(fine("connection", f"logged in to {device.address}"))
            checks += judge(catalog, device, probe(shell), _user_facts(shell))
            checks.append(_work_folder(shell))
            checks += guard(device, **shell.ask("booting"))
    except LabError as error:
        checks.append(fault("board" if checks else "connection", error))
    return checks


def judge(catalog: Catalog, device: Device, facts: BoardFacts, user: UserFacts) -> list[Check]:
    target = actual_target(catalog, device, facts)
    return [
        _identity(catalog, device, facts),
        _python(device, facts),
        _compiler(facts, user),
        _disk(device, facts),
        *(_gpu(target, facts, user) if device.gpu and facts.gpu else ()),
        *_libraries(target, facts),
        *_blas(facts),
        *_power(catalog, target, facts),
        _clock(user),
        _docker(user),
    ]


def guard(device: Device, systemd: bool, lingers: bool | None, cron: bool) -> Iterator[Check]:
    """Whether the board would go back after a power cut during a watch."""
    linger = "Run `sudo loginctl enable-linger $USER` on the board."
    if needs_systemd(device.restart) and not lingers:
        found = "the user's systemd stops at logout; `farm install` will try to change that"
        if systemd:
            yield Advice(name="guard", found=found, fix=linger)
        else:
            found = "`restart` needs the user's systemd, and a login does not get one"
            fix = "Install libpam-systemd, and set `UsePAM yes` for sshd."
            yield Check(name="guard", ok=False, found=found, fix=fix)
    elif lingers or cron:
        means = "a user unit" if lingers else "cron"
        yield fine("guard", f"{means} turns an unconfirmed release back after a power cut")
    elif device.service:
        found = "nothing would turn an unconfirmed release back after a power cut"
        yield Advice(name="guard", found=found, fix=linger if systemd else "Install cron.")


def _user_facts(shell: Shell) -> UserFacts:
    def ask(*command: str) -> str:
        """On a line of its own, whatever the login's greeting ends with."""
        return shell.run(["sh", "-c", 'echo && exec "$@"', "sh", *command]).last_line

    there = ask("date", "+%s")
    ahead = float(there) - time.time()
    return UserFacts(
        groups=tuple(ask("id", "-Gn").split()),
        has_make=not shell.run(["make", "--version"]).code,
        docker=ask("docker", "version", "--format={{.Server.Version}}"),
        clock_ahead=ahead,
    )


def _work_folder(shell: Shell) -> Check:
    try:
        with locked(shell):
            return fine("workdir", f"{shell.device.workdir} is writable, and no run holds it")
    except LabError as error:
        if error.code == "board-busy":
            return Advice(name="workdir", found=error.message, fix=error.fix)
        return fault("workdir", error)


def _identity(catalog: Catalog, device: Device, facts: BoardFacts) -> Check:
    # A Python that the board lacks is brought to it, so that is no mismatch.
    if found := differences(catalog, device.model_copy(update={"python": None}), facts):
        fix = f"Correct the inventory, or the board: `farm devices --probe --host {device.name}`."
        return Check(name="identity", ok=False, found=" ".join(found), fix=fix)
    parts = (facts.model, facts.system, facts.machine, facts.l4t and f"L4T {facts.l4t}")
    return fine("identity", ", ".join(filter(None, parts)))


def _python(device: Device, facts: BoardFacts) -> Check:
    python = device.python or facts.system_python
    if python in facts.pythons:
        return fine("python", f"Python {python}")
    fix = "Without access to GitHub, put its archive in $FARM_PYTHONS: see docs/closed-labs.md."
    return Advice(name="python", found=f"it has no Python {python}, so farm brings one", fix=fix)


def _compiler(facts: BoardFacts, user: UserFacts) -> Check:
    if facts.compiler and user.has_make:
        return fine("compiler", facts.compiler)
    found = f"it has no {'make' if facts.compiler else 'C++ compiler'}, which the link suite needs"
    return Check(name="compiler", ok=False, found=found, fix="Run `sudo apt install g++ make`.")


def _disk(device: Device, facts: BoardFacts) -> Check:
    free = facts.disk_free_bytes / GB
    return Check(
        name="disk",
        ok=free >= DISK_GB,
        found=f"{free:.1f} GB free for {device.workdir}, and validation takes up to {DISK_GB} GB",
        fix="Free some space, or set `workdir` in the inventory to a larger disk.",
    )


def _gpu(target: Target, facts: BoardFacts, user: UserFacts) -> Iterator[Check]:
    parts = {"CUDA": facts.cuda, "cuDNN": facts.cudnn}
    yield Check(
        name="cuda",
        ok=bool(facts.cuda and (facts.cudnn or not target.cudnn)),
        found=", ".join(f"{name} {have}" if have else f"no {name}" for name, have in parts.items()),
        fix="Run `sudo apt install nvidia-jetpack`.",
    )
    if facts.l4t and not {"video", "root"} & set(user.groups):
        found = "the user is not in the group video, and so may not use the GPU"
        fix = "Run `sudo usermod -aG video,render $USER`."
        yield Check(name="gpu-access", ok=False, found=found, fix=fix)


def _libraries(target: Target, facts: BoardFacts) -> Iterator[Check]:
    """Only advice: which of them a build needs is for the audit to say."""
    if facts.machine != "aarch64":
        return
    if missing := sorted(set(target.libraries) - set(facts.libraries)):
        yield Advice(
            name="libraries",
            found=f"it lacks {', '.join(missing)}, which builds for {target.platform} may use",
            fix="`farm audit FILE --host NAME` names the packages that a build needs.",
        )
    else:
        yield fine("libraries", f"it has all that builds for {target.platform} may use")


def _blas(facts: BoardFacts) -> Iterator[Check]:
    if (facts.blas or "").removeprefix("OpenBLAS ") in KNOWN.faulty_openblas:
        yield Advice(
            name="blas",
            found=f"{facts.blas} can put NaN into matrix products on the CPU",
            fix="farm's JetPack 5 builds bring their own OpenBLAS. "
            "Test any other torch with `farm validate --wheel FILE --suite nan`.",
        )
    elif facts.blas:
        yield fine("blas", facts.blas)


def _power(catalog: Catalog, target: Target, facts: BoardFacts) -> Iterator[Check]:
    fastest = catalog.power_modes(target.name)
    if facts.power_mode in fastest[:1] or (facts.power_mode or "").startswith("MAXN"):
        yield fine("power", f"{facts.power_mode}, with {facts.cores} cores")
    elif facts.power_mode and fastest:
        yield Advice(
            name="power",
            found=f"{facts.power_mode}, with {facts.cores} cores, may not be its fastest mode",
            fix=f"Fastest first: {', '.join(fastest)}. `sudo nvpmodel -m ID` takes an id from "
            "/etc/nvpmodel.conf; `farm build --on NAME --max-power` switches for one build.",
        )


def _clock(user: UserFacts) -> Check:
    if abs(user.clock_ahead) < CLOCK_SECONDS:
        return fine("clock", "it agrees with this machine's")
    way = "ahead" if user.clock_ahead > 0 else "behind"
    found = f"it is {abs(user.clock_ahead) / 60:,.0f} minutes {way}, which upsets make and TLS"
    return Advice(name="clock", found=found, fix="Give it a time server, or run `sudo date -s`.")


def _docker(user: UserFacts) -> Check:
    if version := re.fullmatch(r"(\d+)\.\S+", user.docker):
        if int(version[1]) >= OLDEST_ENGINE:
            return fine("docker", f"Docker {user.docker}, so `farm build --on` can use it")
        found, fix = f"Docker {user.docker}", f"Install Docker {OLDEST_ENGINE} or later."
    elif "permission denied" in user.docker.lower():
        found, fix = "the user may not use Docker", "Run `sudo usermod -aG docker $USER`."
    else:
        found, fix = "no Docker is running", f"Install and start Docker {OLDEST_ENGINE} or later."
    return Advice(name="docker", found=f"{found}, which matters only to `farm build --on`", fix=fix)
