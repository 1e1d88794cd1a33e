"""Stored builds with small wheels, and their results."""

import platform
import sys
import tarfile

from farm.files import sha256
from farm.model.manifest import Artifact
from farm.model.result import DeviceResult, Validation
from farm.store import Store, results
from tests.validate.samples import manifest_of, suite_of, tiny_wheel

PYTHON = "{}.{}".format(*sys.version_info)
NATIVE = f"py3-none-linux_{platform.machine()}"
ORIN = {"target": "orin", "platform": "jetpack-5.1", "jetpack": "5.1.2", "cuda": "11.4"}
ORIN |= {"cudnn": "8.6", "cuda_archs": ("8.7",)}
XAVIER = ORIN | {"target": "xavier", "cuda_archs": ("7.2",)}


def stored(
    farm,
    build_id,
    verdict="passed",
    source=None,
    tag=NATIVE,
    days_old=0,
    name="torch",
    requires=("six",),
    libtorch=True,
    version="1.0",
    **plan,
):
    """A build whose package has its id in `BUILD`, and needs six. Only torch gets NumPy too."""
    store = Store(farm.store)
    with store.scratch(build_id) as scratch:
        source = source or f"import six\nBUILD = {build_id!r}\n"
        wheel = tiny_wheel(scratch, name, tag, requires=requires, source=source, version=version)
        manifest = manifest_of(build_id, wheel, days_old, **{"python": "3.8", **plan})
        artifacts = (manifest.wheels[0].model_copy(update={"name": name, "version": version}),)
        artifacts += (_libtorch(scratch, build_id),) * libtorch
        manifest = store.add(manifest.model_copy(update={"artifacts": artifacts}), scratch)
    if verdict:
        _record(store, manifest, verdict)
    return manifest


def _libtorch(folder, text):
    (folder / "build-version").write_text(text)
    path = folder / "libtorch-1.0-linux_aarch64.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder / "build-version", "libtorch/build-version")
    return Artifact(kind="libtorch", name="libtorch", version="1.0", path=path, sha256=sha256(path))


def _record(store, manifest, verdict, host="board", **changes):
    """It is dated like its build."""
    cuda = {"partial": "skipped", "incompatible": "skipped"}.get(verdict, verdict)
    result = DeviceResult(
        host=host,
        verdict=verdict,
        reason="",
        gpu=verdict != "partial",
        build=manifest.id,
        files={artifact.path.name: artifact.sha256 for artifact in manifest.artifacts},
        suites={"cuda": suite_of(cuda), "link": suite_of("passed"), "nan": suite_of("passed")},
    )
    result = result.model_copy(update=changes)
    results.save(store, Validation(started=manifest.created, devices=(result,)))
