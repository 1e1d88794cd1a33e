"""The nearest system to a JetPack that Debian's mirror and PyPI can give.

Its catalog folders change only the base image and the apt repositories. The rest of the recipe,
with every package name that it asks NVIDIA for, stays as it is.
"""

import hashlib
import json
import re
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.onboard.board import cached
from tests.rehearsals.repository import Repository
from tests.rehearsals.toolkits import WHEELS, Toolkit, cudnn

SYSTEMS = Path(__file__).with_name("systems")
NVIDIAS = re.compile(r"cuda-|libcu|libnv")


def debian_with_nearest_cuda(target):
    """None where the toolkit comes from PyPI. Debian 11's CUDA 11.2 does not know Orin."""
    major = int(target.cuda.partition(".")[0])
    if major <= 11:
        return "bookworm" if "8.7" in target.cuda_archs else "bullseye"
    return "trixie" if major == 12 else None


def nvidias_packages(names, architecture, target, folder):
    """None of them brings in another, so the recipe must ask for each that it needs."""
    toolkit, suite = Toolkit(target.cuda), debian_with_nearest_cuda(target)
    packages = {}
    for name in filter(NVIDIAS.match, names):
        root, fields = folder / architecture / name, {}
        root.mkdir(parents=True)
        if re.fullmatch(r"libcudnn\d(-cuda-\d+)?", name):
            cudnn(target.cudnn, root)
            fields = {"Depends": "g++"}
        elif not suite:
            toolkit.package_from_pypi(name, architecture, root)
        else:
            if re.match(r"cuda-(cudart|toolkit)-\d", name):
                toolkit.libraries_from_debian(suite, root)
            if re.match(r"cuda-(nvcc|toolkit)-", name):
                toolkit.compiler_from_debian(suite, architecture, root)
        packages[name] = (root, fields)
    return packages


def _publish(repository, recipe):
    """Returns the repository's folder for this recipe, which is made once."""
    image, target = recipe.image, recipe.target
    arm64, suite = image.stock_packages + image.build_packages, image.repositories[0].suite
    asked = sorted(filter(NVIDIAS.match, arm64 + image.host_packages))
    contents = repr((asked, debian_with_nearest_cuda(target) or WHEELS)).encode()
    path = f"{target.platform}-{hashlib.sha256(contents).hexdigest()[:8]}"

    def make(_):
        with tempfile.TemporaryDirectory(dir=repository.home) as scratch:
            packages = nvidias_packages(arm64, "arm64", target, Path(scratch))
            packages["libjpeg8"] = (None, {"Depends": "libjpeg62-turbo"})  # Ubuntu's name for it.
            repository.publish(f"{path}/arm64", suite, "arm64", packages)
            packages = nvidias_packages(image.host_packages, "amd64", target, Path(scratch))
            repository.publish(f"{path}/amd64", suite, "amd64", packages)

    cached(f"published-{path}", make)
    return path


@contextmanager
def stand_in(recipe, folder):
    """Serves what the recipe asks NVIDIA for, and yields the catalog folders that use it."""
    repository, target = Repository("nvidia"), recipe.target
    path, suite = _publish(repository, recipe), recipe.image.repositories[0].suite
    base, apt = folder / "base", folder / "apt"
    base.mkdir(), apt.mkdir()
    shutil.copy(SYSTEMS / f"jetpack-{target.jetpack[0]}.yaml", base / f"{target.platform}.yaml")
    lines = [
        f"  {key}: !replace {json.dumps([repository.entry(f'{path}/{architecture}', suite)])}"
        for key, architecture in (("repositories", "arm64"), ("host_repositories", "amd64"))
    ]
    (apt / f"{target.platform}.yaml").write_text("\n".join(["image:", *lines]))
    with repository.serving():
        yield base, apt
