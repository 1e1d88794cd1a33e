import ctypes
from pathlib import Path

from .version import __version__

__all__ = ["__version__"]

if ctypes.CDLL(str(Path(__file__).parent / "lib/libtorch.so")).signed_answer() != 42:
    raise ImportError("libtorch was not compiled for arm64")
