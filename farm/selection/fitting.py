"""Which stored builds are for a board. What the inventory does not declare constrains nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from farm.catalog import Catalog
from farm.catalog.switches import as_key
from farm.catalog.versions import numbers, padded
from farm.errors import InputError, without_secrets
from farm.model.manifest import Manifest, PinnedSource
from farm.model.spec import Spec
from farm.model.target import Target
from farm.onboard.suites.gpu_rules import has_kernels, machine_code
from farm.selection.packages import build_switches
from farm.selection.specs import request_of
from farm.sources import trees


@dataclass(frozen=True)
class Need:
    target: Target
    machine: str = "aarch64"
    python: str | None = None
    torch: str | None = None
    packages: tuple[PinnedSource, ...] | None = None
    sources: tuple[PinnedSource, ...] = ()  # Of torch, if a wheel or a source is declared.
    declared: Spec | None = None  # If it has switches.

    def unmet(self, host: str | None, otherwise: str = "") -> InputError:
        target = self.target
        is_declared = self.torch or self.sources or self.declared or self.packages is not None
        host = host if is_declared else None
        system = f" on JetPack {target.jetpack}" if target.jetpack else ""
        system += f" with Python {target.python}"
        system += f" on {self.machine}" if self.machine != "aarch64" else ""
        system += f" and what the inventory declares for {host}" if host else ""
        command = f"farm build --host {host}" if host else target.build_command()
        message = f"No stored build fits {target.name}{system}."
        return InputError("no-build", message, f"Run `{command}`{otherwise}.")


def need_of(catalog: Catalog, spec: Spec, target: Target, machine: str = "aarch64") -> Need:
    """`target` is what the board is, which its entry may have wrong."""
    python = spec.python and target.python
    need = Need(
        target, machine, python, spec.torch, declared=None if spec.switches is None else spec
    )
    if spec.packages is None and not (spec.torch_wheel or spec.sources):
        return need
    request = request_of(catalog, spec, offline=True)
    sources = request.own | request.sources
    pins = [trees.pin(name, sources[name], offline=True) for name in sources]
    need = replace(need, sources=tuple(pin for pin in pins if pin.package == "torch"))
    if spec.packages is None:
        return need
    asked = {name: source.location for name, source in sources.items() if source.kind == "sdist"}
    asked |= {name: name for name in request.from_the_catalog if name not in sources}
    pins = [pin for pin in pins if pin.package not in (*asked, "torch")]
    pins += [PinnedSource(package=n, kind="sdist", location=asked[n], pin="") for n in asked]
    return replace(need, packages=tuple(pins))


def fitting(builds: Sequence[Manifest], need: Need) -> list[Manifest]:
    """Newest first, as given. Unless a Python is asked for, the board's own comes before others."""
    found = [build for build in builds if _runs_on(build, need) and _is_as_declared(build, need)]
    return sorted(found, key=lambda build: build.plan.python != need.target.python)


def _runs_on(build: Manifest, need: Need) -> bool:
    plan, target = build.plan, need.target
    codes = machine_code(plan.cuda_archs)
    return (
        plan.platform == target.platform
        and need.python in (None, plan.python)
        and all(has_kernels(codes, gpu, plan.cuda, target.cuda) for gpu in target.cuda_archs)
        and all(wheel.path.stem.endswith((need.machine, "-any")) for wheel in build.wheels)
    )


def _is_as_declared(build: Manifest, need: Need) -> bool:
    release = numbers(need.torch or "")
    return (
        padded(build.plan.torch)[: len(release)] == release
        and all(_has(build, pin) for pin in need.sources)
        and (need.declared is None or _has_switches(build, need.declared))
        and (need.packages is None or _has_packages(build, need.packages))
    )


def _has_switches(build: Manifest, spec: Spec) -> bool:
    """It has these switches and no others. An early manifest does not list its others."""
    plan = build.plan
    switches = build_switches(spec, plan.packages)
    wanted = {as_key(key): without_secrets(value) for key, value in switches.items()}
    others = (plan.switches or {}).keys() - wanted.keys()
    return wanted.items() <= (plan.env | plan.package_env).items() and not others


def _has_packages(build: Manifest, packages: Sequence[PinnedSource]) -> bool:
    return len(build.wheels) == len(packages) + 1 and all(_has(build, pin) for pin in packages)


def _has(build: Manifest, wanted: PinnedSource) -> bool:
    if wanted.kind == "git-ref" and wanted.location in (pin.location for pin in build.sources):
        return True  # At whichever commit: only a build looks the ref up.
    if wanted.kind == "git" and wanted.location.endswith(f"#tag={wanted.pin}"):
        return wanted.location in (pin.location for pin in build.sources)  # Never looked up here.
    if wanted.kind != "sdist":
        return any(pin.pin == wanted.pin for pin in build.sources)
    requirement = Requirement(wanted.location)
    name = canonicalize_name(requirement.name)
    return any(
        canonicalize_name(wheel.name) == name
        and requirement.specifier.contains(wheel.version, True)
        for wheel in build.wheels
    )
