"""as_arm.py setup.py ARGUMENT...: run it in the x86 Python, which answers as the build's own would.

Once CMake has configured, setup.py only starts other programs and copies some 10,000 files. Both
Pythons are of one release, so the build's setuptools and its settings for arm64 work here too.
"""

import json
import os
import runpy
import subprocess
import sys

ARM_PYTHON = "/opt/venv/bin/python"
PLACES = ("executable", "prefix", "exec_prefix", "base_prefix", "base_exec_prefix", "path")
QUESTION = f"import json, sys; print(json.dumps({{n: getattr(sys, n) for n in {PLACES}}}))"

if __name__ == "__main__":
    arm = json.loads(subprocess.check_output([ARM_PYTHON, "-c", QUESTION]))
    # The x86 standard library comes before arm64's, since its compiled modules can be loaded.
    arm["path"] = [os.getcwd(), *sys.path[1:], *arm["path"][1:]]
    vars(sys).update(arm, argv=sys.argv[1:])
    vars(sys.implementation)["_multiarch"] = "aarch64-linux-gnu"  # sysconfig goes by it.
    machine = os.uname_result((*os.uname()[:4], "aarch64"))
    os.uname = lambda: machine
    runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
