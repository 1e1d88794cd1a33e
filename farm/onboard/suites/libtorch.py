"""What a libtorch folder says about itself."""

import re
import shlex
from pathlib import Path
from typing import List, Optional

from .faults import Fault

ABI_MACRO = "-D_GLIBCXX_USE_CXX11_ABI"


class Libtorch:
    """An unpacked archive or an installed torch package: both have include, lib and share."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.lib = root / "lib"
        config = root / "share/cmake/Torch/TorchConfig.cmake"
        for needed in (config, self.lib / "libc10.so", root / "include/torch/script.h"):
            if not needed.exists():
                raise Fault(
                    "incomplete-libtorch", f"This is no whole libtorch: {needed} is absent."
                )
        self._config = config.read_text(encoding="utf-8")
        self.has_cuda = (self.lib / "libtorch_cuda.so").exists()

    @property
    def standard(self) -> str:
        """A property of the target up to torch 2.14, and then a feature that it asks for."""
        return str(re.findall(r"(?:CXX_STANDARD |cxx_std_)(\d+)", self._config)[0])

    @property
    def declared_abi(self) -> int:
        """What CMake tells a program to use. Recent releases leave it to the compiler's default."""
        return abi_in(self._config)

    @property
    def built_abi(self) -> int:
        """What the library was compiled with: the new ABI shows in the names of its symbols."""
        symbols = (self.lib / "libc10.so").read_bytes()
        return int(bool(re.search(rb"_ZN3c105ErrorC[12]E\w*__cxx11", symbols)))

    @property
    def search_path(self) -> List[Path]:
        """Where its libraries find each other. Published wheels bundle some beside the package."""
        return [self.lib, *self.root.parent.glob("torch.libs")]

    def compile_flags(self) -> List[str]:
        include = self.root / "include"
        return self._pkg_config("Cflags") or [
            f"-I{include}",
            f"-I{include}/torch/csrc/api/include",
            f"-std=c++{self.standard}",
            f"{ABI_MACRO}={self.declared_abi}",
        ]

    def link_flags(self) -> List[str]:
        # No program names a symbol of libtorch_cuda, so --as-needed would drop it.
        cuda = ["-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state"] if self.has_cuda else []
        folder = [f"-L{self.lib}", f"-Wl,-rpath,{self.lib}"]
        return self._pkg_config("Libs") or [*folder, *cuda, "-ltorch", "-ltorch_cpu", "-lc10"]

    def _pkg_config(self, field: str) -> Optional[List[str]]:
        """A field of the archive's torch.pc, read here since a board may have no pkg-config."""
        path = self.lib / "pkgconfig/torch.pc"
        if not path.exists():
            return None
        text = path.read_text(encoding="utf-8")
        variables = {"pcfiledir": shlex.quote(str(path.parent))}

        def expand(value: str) -> str:
            return re.sub(r"\$\{(\w+)\}", lambda match: variables[match.group(1)], value)

        for name, value in re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE):
            variables[name] = expand(value)
        return shlex.split(expand(" ".join(re.findall(rf"^{field}:(.*)$", text, re.MULTILINE))))


def abi_in(flags: str) -> int:
    return 0 if f"{ABI_MACRO}=0" in flags else 1
