"""Makes one text of a script and the modules that it imports, for a board that has none of them."""

import re
import sys
from typing import Callable, Dict

LOADER = """\
import sys, types
package = sys.modules["onboard"] = types.ModuleType("onboard")
package.SOURCES = dict({modules!r})
for name, source in package.SOURCES.items():
    module = sys.modules["onboard." + name] = types.ModuleType("onboard." + name)
    module.__package__ = "onboard"
    exec(source, vars(module))
exec({main!r}, {{"__name__": "__main__", "__package__": "onboard"}})
"""


def loaded_source(name: str) -> str:
    """On a board, the source of a module that the running script has imported."""
    return str(vars(sys.modules["onboard"])["SOURCES"][name])


def program_of(script: str, read: Callable[[str], str] = loaded_source) -> str:
    *modules, (_, main) = _with_imports(script, read).items()
    return LOADER.format(modules=modules, main=main)


def _with_imports(name: str, read: Callable[[str], str]) -> Dict[str, str]:
    sources, source = {}, read(name)
    for imported in re.findall(r"^from \.([\w.]+) import", source, re.MULTILINE):
        sources.update(_with_imports(imported, read))
    return dict(sources, **{name: source})
