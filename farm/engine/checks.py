"""Whether a builder is fit for a build. The preflight and `farm doctor` both ask here."""

from collections.abc import Iterable

from packaging.version import Version

from farm.engine.builder import Builder, Resources
from farm.errors import LabError
from farm.model.check import Check
from farm.model.recipe import Needs

GB = 10**9
OLDEST_BUILDX = Version("0.12")  # For --progress=rawjson.
OLDEST_ENGINE = 23  # For named build contexts.


def check_builder(builder: Builder, needs: Needs) -> list[Check]:
    return [
        _engine(builder),
        Check(
            name="buildx",
            ok=Version(builder.buildx_version) >= OLDEST_BUILDX,
            found=f"buildx {builder.buildx_version}",
            fix=f"Install buildx {OLDEST_BUILDX} or later: docker-buildx-plugin in Docker's "
            "apt repository, or its binary in ~/.docker/cli-plugins.",
        ),
        _emulation(builder),
        *check_resources(builder.resources(), needs),
    ]


def check_resources(resources: Resources, needs: Needs) -> list[Check]:
    checks = []
    if resources.disk is not None:
        free = resources.disk / GB
        checks.append(
            Check(
                name="disk",
                ok=free >= needs.disk,
                found=f"{free:.0f} GB of disk free, and the build needs {needs.disk:g} GB",
                fix="Free some (`docker system df` shows what Docker holds), "
                "or move Docker's data-root to a larger disk.",
            )
        )
    if resources.memory is not None:
        total = (resources.memory + (resources.swap or 0)) / GB
        # Swap that is not known yet may make up for it, so the verdict waits for that figure.
        if total >= needs.memory or resources.swap is not None:
            checks.append(
                Check(
                    name="memory",
                    ok=total >= needs.memory,
                    found=f"{total:.1f} GB of memory and swap, "
                    f"and the build needs {needs.memory:g} GB",
                    fix=f"Add {needs.memory - total + 0.5:.0f} GB or more of swap on the builder.",
                )
            )
    return checks


def require(checks: Iterable[Check]) -> None:
    for check in checks:
        if not check.ok:
            message = f"The builder is not ready: {check.found}."
            raise LabError(f"preflight-{check.name}", message, check.fix)


def _engine(builder: Builder) -> Check:
    if not builder.shares_images:
        return Check(name="engine", ok=True, found=f"the {builder.driver} builder {builder.name}")
    version = builder.client.version()["Version"]
    return Check(
        name="engine",
        ok=int(version.split(".")[0]) >= OLDEST_ENGINE,
        found=f"Docker {version} on {builder.architecture}",
        fix=f"Install Docker {OLDEST_ENGINE} or later. Or, on that machine itself, run `docker "
        "buildx create --name farm --driver docker-container` and build with `--builder farm`.",
    )


def _emulation(builder: Builder) -> Check:
    runs = "linux/arm64" in builder.platforms
    how = "natively" if builder.architecture == "arm64" else "under QEMU"
    return Check(
        name="emulation",
        ok=runs,
        found=f"arm64 programs run {how}" if runs else "arm64 programs do not run",
        fix="Run `docker run --privileged --rm tonistiigi/binfmt --install arm64`, or install "
        "qemu-user-static if it is 8.2 or later. WSL forgets it at each restart.",
    )
