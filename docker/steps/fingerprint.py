"""What two builders must have in common if one is to use the other's objects.

It is written in the shape of farm.build.agreement.Fingerprint.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Dict, Iterable, List, Tuple

from configured import Configured
from graph import Step
from sample import Sample, work_of
from tree import digest

LARGE_PART = 0.05  # Of the build's work.
PACKAGE = re.compile(r"^Package: (.+)\n(?:.+\n)*?Version: (.+)$", re.MULTILINE)


def write(configured: Configured, out: Path) -> None:
    sample, folder = configured.sample, configured.folder
    probes = _probes(sample)
    configured.make("trying the compilers", probes)
    listed = os.fsdecode(subprocess.check_output([*configured.ninja, "-tdeps", *map(str, probes)]))
    read = {*re.findall(r"(?m)^    (.+)", listed), *(n for step in probes for n in step.inputs)}
    generated = (step.source for step in sample.possible if step.source in sample.graph.makers)
    status = Path("/var/lib/dpkg/status").read_text(encoding="utf-8")
    found = {
        "essentials": {**_compilers(), **_flags(sample), **_digests(folder, read)},
        "generated": _digests(folder, generated),
        "packages": dict(PACKAGE.findall(status)),
    }
    (out / "fingerprint.json").write_text(json.dumps(found), encoding="utf-8")


def _probes(sample: Sample) -> List[Step]:
    """One small file for each language of each large target. Most files read what these read."""
    parts: Dict[Tuple[str, str], List[Step]] = defaultdict(list)
    for step in sample.possible:
        parts[step.target, os.path.splitext(step.source)[1]].append(step)
    least = LARGE_PART * work_of(sample.possible)
    return [min(part, key=sample.source_size) for part in parts.values() if work_of(part) >= least]


def _compilers() -> Dict[str, str]:
    """All that ccache goes by."""
    lines = Path("/opt/compilers.txt").read_text(encoding="utf-8").splitlines()
    versions = {f"the {line.partition(' ')[0]}": line.partition(" ")[2] for line in lines}
    programs = (shutil.which(os.environ.get(name, "")) for name in ("CC", "CXX", "CUDACXX"))
    return {**versions, **_digests(Path(), filter(None, programs))}


def _flags(sample: Sample) -> Dict[str, str]:
    commands: Dict[str, List[str]] = defaultdict(list)
    for step in sample.objects:
        flags = (step.settings.get(name, "") for name in ("DEFINES", "FLAGS", "INCLUDES"))
        commands[f"the flags of {step.target}"] += [step.name, *flags]
    commands["the list of objects"] = list(map(str, sample.objects))
    return {
        name: hashlib.sha256(ascii(all_).encode()).hexdigest() for name, all_ in commands.items()
    }


def _digests(folder: Path, names: Iterable[str]) -> Dict[str, str]:
    paths = (Path(os.path.normpath(str(folder / name))) for name in sorted(names))
    return {str(path): digest(path) for path in paths if path.is_file()}
