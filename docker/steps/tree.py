"""Keeps torch's configured tree on the builder, so that the next run starts where this one ends.

A kept tree is used only if configuring and generating code would give the same result again: the
image, the recipe, the names of the files, and every file that those steps read must be the same.
Any other code is only an input of the compiler or of packing, and ninja sees its change.
"""

import filecmp
import hashlib
import json
import os
import shutil
import stat
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Dict, Iterator, List, Set

GIVEN = Path("/source")
WORKING, ASIDE, STATE = Path("/build/src"), Path("/build/aside"), Path("/build/state.json")
# Files that were being written when the power went cannot be trusted, so a restart counts too.
SURROUNDINGS = ("/opt/image-id", "/proc/sys/kernel/random/boot_id")
# setuptools goes by file times alone, and knows nothing of headers.
OF_SETUPTOOLS = ("dist", "*.egg-info", "build/lib.*", "build/temp.*", "build/bdist.*")
# Another kind of file, such as a linker script, may be read by a step that does not declare it.
CODE = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".py", ".pyi")
SHOWN_IN_THE_FILES = ("source", "edits")


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@contextmanager
def given_source() -> Iterator[None]:
    """While the source is patched and prepared, it is at the path where it will be built."""
    if WORKING.is_symlink():  # A killed run left it.
        WORKING.unlink()
    if WORKING.exists():
        WORKING.rename(ASIDE)
    WORKING.symlink_to(GIVEN)
    os.environ["PWD"] = str(WORKING)
    yield
    WORKING.unlink()
    if ASIDE.exists():
        ASIDE.rename(WORKING)


class Tree:
    """Puts the given source at /build/src, in the kept tree if that fits."""

    def __init__(self, package: Dict[str, Any], run: Dict[str, Any]) -> None:
        self._files = {str(path.relative_to(GIVEN)): path.lstat() for path in GIVEN.rglob("*")}
        self._key, self._run = self._key_of(package), run["id"]
        state = json.loads(STATE.read_text(encoding="utf-8")) if STATE.exists() else {}
        fits = (
            state.get("key") == self._key
            and (state["run"] == self._run or not run["rebuild"])
            and all(digest(GIVEN / name) == known for name, known in state["read"].items())
        )
        changed = self._changed(set(state["rewritten"])) if fits else []
        fits = fits and all(name.endswith(CODE) for name in changed)
        self.configuration: Dict[str, Any] = state["configuration"] if fits else {}
        if fits:
            self._update(changed)
        else:
            self._replace()
        os.chdir(str(WORKING))

    def keep(self, configuration: Dict[str, Any], ninja_sees_changes: bool) -> None:
        """Call it once the generators have run."""
        if self.configuration:
            return
        rewritten = list(filter(self._was_rewritten, self._regular()))
        read = [n for n in self._regular() if n in rewritten or (WORKING / n).stat().st_atime_ns]
        if "CMakeLists.txt" not in read or not ninja_sees_changes:  # A noatime disk tells nothing.
            read = list(self._regular())
        state = {
            "key": self._key,
            "run": self._run,
            "read": {name: digest(GIVEN / name) for name in read},
            "rewritten": rewritten,
            "configuration": configuration,
        }
        STATE.with_suffix(".tmp").write_text(json.dumps(state), encoding="utf-8")
        STATE.with_suffix(".tmp").replace(STATE)

    def _key_of(self, package: Dict[str, Any]) -> str:
        recipe = {key: value for key, value in package.items() if key not in SHOWN_IN_THE_FILES}
        outside = [*map(Path, SURROUNDINGS), *sorted(Path(__file__).parent.glob("*.py"))]
        names = {
            name: os.readlink(str(GIVEN / name)) if stat.S_ISLNK(found.st_mode) else found.st_mode
            for name, found in self._files.items()
        }
        parts = [recipe, list(map(digest, outside)), os.environ.get("QEMU_CPU"), names]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _regular(self) -> Iterator[str]:
        return (name for name, found in self._files.items() if stat.S_ISREG(found.st_mode))

    def _replace(self) -> None:
        if STATE.exists():
            STATE.unlink()
        if WORKING.exists():
            shutil.rmtree(str(WORKING))
        shutil.copytree(str(GIVEN), str(WORKING), symlinks=True)
        for name in self._regular():  # The kernel sets the access time when a file is first read.
            os.utime(str(WORKING / name), ns=(0, self._files[name].st_mtime_ns))

    def _was_rewritten(self, name: str) -> bool:
        path = WORKING / name
        return not path.exists() or path.stat().st_mtime_ns != self._files[name].st_mtime_ns

    def _changed(self, rewritten: Set[str]) -> List[str]:
        def is_the_same(name: str) -> bool:
            kept = WORKING / name
            return kept.exists() and filecmp.cmp(str(GIVEN / name), str(kept), shallow=False)

        return [name for name in self._regular() if not (name in rewritten or is_the_same(name))]

    def _update(self, changed: List[str]) -> None:
        for folder in [path for pattern in OF_SETUPTOOLS for path in WORKING.glob(pattern)]:
            shutil.rmtree(str(folder))
        for name in changed:
            (WORKING / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(GIVEN / name), str(WORKING / name))
