"""A published torch that runs on this machine's processor, as a stored build."""

import platform
import shutil

from farm.store import Store
from tests.support.published import published_wheel
from tests.validate.samples import manifest_of

VERSION, PYTHON = "2.13.0", "3.11"


def store_real_torch(farm, build_id="real"):
    """It has no libtorch, and is not validated. It fits a `debian` board with Python 3.11."""
    wheel = published_wheel(f"torch=={VERSION}", PYTHON, platform.machine())
    store = Store(farm.store)
    with store.scratch(build_id) as scratch:
        shutil.copy(wheel, scratch)
        manifest = manifest_of(build_id, scratch / wheel.name, torch=VERSION, python=PYTHON)
        torch = manifest.wheels[0].model_copy(update={"version": wheel.name.split("-")[1]})
        return store.add(manifest.model_copy(update={"artifacts": (torch,)}), scratch)
