import os
import subprocess
from pathlib import Path

from setuptools import Extension, setup

version = os.environ["PYTORCH_BUILD_VERSION"]
prefix = f"-DCMAKE_INSTALL_PREFIX={Path('torch').resolve()}"
# As PyTorch's generators write: in the order of a set, and not again when the build is retried.
generated = Path("src/generated.h")
if not generated.exists():
    generated.write_text("".join(f"extern int {name};\n" for name in set("abcdefghijkl")))
subprocess.run(["cmake", "-GNinja", "-S.", "-Bbuild", prefix], check=True)
subprocess.run(["cmake", "--build", "build", "--target", "install"], check=True)
Path("torch/version.py").write_text(f"__version__ = {version!r}\n")

setup(
    name="torch",
    version=version,
    packages=["torch"],
    package_data={"torch": ["lib/*", "include/*", "share/cmake/Torch/*"]},
    ext_modules=[Extension("torch._C", ["src/module.c"])],
)
