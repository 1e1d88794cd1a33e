"""Hands PyTorch's code generators to the x86 Python, where they run 15 times faster.

CMake starts them through sys.executable, so a shim on PATH would miss them. A .pth file in the
build's environment imports this module as every Python starts.
"""

import os

GENERATORS = (
    b"torchgen.gen",
    b"tools.codegen.gen",
    b"tools.pyi.gen_pyi",
    b"generate_code.py",
)

if os.path.isdir("/opt/host/usr"):
    with open("/proc/self/cmdline", "rb") as file:
        arguments = file.read().split(b"\0")[1:-1]
    if any(argument.endswith(GENERATORS) for argument in arguments[:2]):
        os.execv(b"/opt/farm/host-python", [b"host-python", *arguments])
