"""What a board without internet needs brought to it: an interpreter, pip, and wheels."""

from farm.kit.pythons import interpreter, interpreter_archive
from farm.kit.wheels import Destination, dependencies, pip_wheel, resolve

__all__ = [
    "Destination",
    "dependencies",
    "interpreter",
    "interpreter_archive",
    "pip_wheel",
    "resolve",
]
