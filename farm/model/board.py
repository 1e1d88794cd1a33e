"""A board as the inventory declares it, and as it turns out to be."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, Field

from farm.model.finding import Text
from farm.model.rollout import Service, Watch
from farm.model.value import Value
from farm.onboard.releases import ROLES

LOCAL = "local"
EMULATOR = "emulator"


@dataclass(frozen=True)
class Model:
    """A user's model, and how to run it. docs/models.md has each field."""

    path: Path
    inputs: str | None  # "1x3x224x224,1x16:int64"
    data: Path | None = None
    steps: int | None = None
    state: str | None = None
    half: bool = False


class Device(Value):
    """An entry of the inventory. SSH settings left at None come from ~/.ssh/config."""

    name: str
    address: str
    target: str | None = None  # None only for `local`, which is taken for what it is.
    jetpack: str | None = None
    python: str | None = None
    groups: tuple[str, ...] = ()
    gpu: bool = True
    port: int | None = None
    user: str | None = None
    identity_file: Path | None = None
    known_hosts: Path | None = None
    jump: str | None = None  # As for `ssh -J`.
    workdir: str = ".farm"  # On the board; a relative one is in the user's home.
    # What it should run. None is not declared, and constrains nothing.
    torch: str | None = None
    torch_wheel: Path | None = None
    sources: tuple[str, ...] | None = Field(default=None, alias="source")
    build: str | None = None
    packages: tuple[str, ...] | None = Field(default=None, alias="with")
    switches: dict[str, str] | None = Field(default=None, alias="set")
    requirements: tuple[Path, ...] | None = None
    tests: tuple[Path, ...] | None = None
    models: tuple[Model, ...] | None = None
    system_site_packages: bool | None = None
    files: tuple[Path, ...] | None = None
    programs: tuple[Path, ...] | None = None
    env: dict[str, str] | None = Field(default=None, repr=False)
    setup: tuple[str, ...] | None = None
    prefix: str | None = None
    restart: str | None = Field(default=None, repr=False)
    health: str | None = Field(default=None, repr=False)
    ready: float | None = None
    watch: float | None = None
    inventory: Path | None = Field(default=None, exclude=True)  # The file that lists it.

    @property
    def is_local(self) -> bool:
        return self.address == LOCAL

    @property
    def service(self) -> Service | None:
        if not (self.restart or self.health):
            return None
        return Service(**self.model_dump(include=set(Service.model_fields), exclude_none=True))


class Install(Value):
    """A release on a board."""

    build: Text
    environment: Text | None = None  # None if the release has lost its description.
    release: Text = ""  # The name of its folder.
    python: Text = ""
    system_site_packages: bool = False
    sha256: dict[Text, str] = {}  # Of each of its files, under the key ROLE/NAME.
    own: dict[Text, Text] = Field(default={}, validation_alias=AliasChoices("own", "packages"))
    env: dict[Text, str] = Field(default={}, repr=False, exclude=True)
    setup: tuple[Text, ...] = ()
    executables: tuple[Text, ...] = ()
    damage: Text | None = None
    unhealthy: bool = False  # It failed its watch, and there was nothing to return to.

    def changes_to(self, other: "Install") -> list[str]:
        """What differs, for people to read."""
        before, after = self._parts(), other._parts()
        changes = []
        for name in sorted(before | after):
            (was, old_hash), (now, new_hash) = (
                p.get(name, ("(none)", "")) for p in (before, after)
            )
            if was != now and "" not in (was, now):
                changes.append(f"{name} {was} -> {now}")
            elif was != now:
                changes.append(f"{name} is {'new' if name in after else 'gone'}")
            elif old_hash != new_hash:
                changes.append(f"{name} {now} is another file" if now else f"{name} has changed")
        return changes

    def _parts(self) -> dict[str, tuple[str, str]]:
        """The version and hash of each. Wheels and archives are all named PROJECT-VERSION-..."""
        sees_system = "on" if self.system_site_packages else "off"
        parts = {"Python": (self.python, ""), "system_site_packages": (sees_system, "")}
        for key, digest in self.sha256.items():
            role, _, name = key.partition("/")
            if role == "files":
                parts[key] = "", f"{digest} {key in self.executables}"
            elif role in ROLES:
                project, version, *_ = f"{name}-".split("-")
                parts[f"program {project}" if role == "programs" else project] = version, digest
        parts |= {f"env {name}": ("", value) for name, value in self.env.items()}
        parts |= {"setup": ("", repr(self.setup))} if self.setup else {}
        return parts


class Prefix(Value):
    path: str
    disk: int
    current: Install | None
    previous: Install | None
    rollout: Watch | None = None  # The latest.

    @property
    def last_failure(self) -> Watch | None:
        """The latest roll-out, if it was not healthy and nothing has been switched since."""
        watch, release = self.rollout, self.current and self.current.release
        return watch if watch and watch.state == "unhealthy" and watch.release == release else None

    @property
    def was_left_unhealthy(self) -> bool:
        is_marked = bool(self.current and self.current.unhealthy)
        return is_marked or bool(self.last_failure and not self.last_failure.came_back)

    @property
    def kept(self) -> Install | None:
        """The current release, unless the board's own guard has doubts about it."""
        is_unconfirmed = self.rollout and not self.rollout.is_over
        return None if is_unconfirmed or self.was_left_unhealthy else self.current

    @property
    def builds(self) -> list[str]:
        return [each.build for each in (self.current, self.previous) if each]


class BoardState(Value):
    """What farm/onboard/glance.py finds."""

    machine: Text
    compatible: tuple[Text, ...] = ()
    l4t: str | None = None
    capability: Text | None = None
    glibc: str | None = None
    system_python: str
    pythons: dict[str, str]
    prefixes: tuple[Prefix, ...]  # In the order in which they were asked about.


class BoardFacts(Value):
    """What farm/onboard/probe.py found. None means that the board has no such thing."""

    hostname: Text
    machine: Text  # "aarch64"
    system: Text | None = None  # "Ubuntu 20.04.6 LTS"
    kernel: Text
    model: Text | None = None  # The device tree's words, which carrier boards change.
    compatible: tuple[Text, ...] = ()  # The device tree's part numbers, then the SoC.
    l4t: str | None = None
    gpu: bool = False  # A Tegra, or a loaded NVIDIA driver.
    cuda: str | None = None
    cudnn: str | None = None
    capability: str | None = None  # "8.7"
    system_python: str
    pythons: dict[str, str]  # "3.8" -> its path
    glibc: str | None = None
    glibcxx: str | None = None
    cxxabi: str | None = None
    blas: Text | None = None  # "OpenBLAS 0.3.8", or the file of another BLAS.
    compiler: Text | None = None  # "g++ 9.4.0"
    cores: int
    memory_bytes: int
    disk_free_bytes: int  # Where the work folder is.
    power_mode: Text | None = None
    # The SONAMEs that its loader finds: too many for a report.
    libraries: tuple[str, ...] = Field(default=(), exclude=True)

    def describe(self) -> dict[str, str]:
        """The facts that it has, by their label, for people to read."""
        described = {
            "Model": self.model,
            "System": f"{self.system or 'Linux'}, {self.machine}, kernel {self.kernel}",
            "L4T": self.l4t,
            "CUDA": self.cuda,
            "cuDNN": self.cudnn,
            "Compute capability": self.capability,
            "Pythons": ", ".join(self.pythons),
            "glibc": self.glibc,
            "libstdc++": self.glibcxx and f"GLIBCXX_{self.glibcxx}, CXXABI_{self.cxxabi}",
            "BLAS": self.blas,
            "Compiler": self.compiler,
            "Cores": str(self.cores),
            "Memory": f"{self.memory_bytes / 1e9:.1f} GB",
            "Free disk": f"{self.disk_free_bytes / 1e9:.1f} GB",
            "Power mode": self.power_mode,
        }
        return {label: value for label, value in described.items() if value}
