"""What each of torch's objects was measured to cost. docker/steps/costs.py has the unit."""

import json
from contextlib import suppress
from pathlib import Path

from pydantic import PositiveInt, TypeAdapter

from farm.errors import InputError
from farm.files import write_whole

MAX_BYTES = 20 * 10**6  # A whole PyTorch takes 0.4 MB.
Costs = dict[str, PositiveInt]


def read(path: Path) -> Costs:
    fix = "Give a copy of costs.json from the compiler cache's folder, which `farm cache` shows."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError("usage", f"{path} is larger than {MAX_BYTES // 10**6} MB.", fix)
        return TypeAdapter(Costs).validate_python(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError("usage", f"Cannot read {path}: {error.strerror}.", fix) from error
    except ValueError as error:
        raise InputError("usage", f"{path} is no list of objects' costs.", fix) from error


def read_if_sound(path: Path) -> Costs:
    """For the cache's own files, which may be absent, or cut short by a kill."""
    with suppress(InputError):
        return read(path)
    return {}


def add(path: Path, newer: Path) -> None:
    costs = read_if_sound(path) | read_if_sound(newer)
    write_whole(path, json.dumps(costs, indent=0, sort_keys=True))
