"""The flags of `farm build` that say where it compiles."""

import re
from collections.abc import Sequence
from pathlib import Path

from farm.build import Place, costs
from farm.build.power import modes_of
from farm.catalog import Catalog
from farm.devices.inventory import select
from farm.errors import InputError
from farm.model.share import MAX_SHARES, Shares

MAX_BUILDERS = 128


def places(
    catalog: Catalog,
    inventory: Path | None,
    builders: Sequence[str],
    hosts: Sequence[str],
    max_power: bool,
) -> tuple[Place, ...]:
    names = dict.fromkeys(filter(None, map(str.strip, builders)))
    boards = select(inventory, hosts) if "".join(hosts).strip() else []
    if max_power and not boards:
        raise InputError("usage", "--max-power is for --on.", "Name a Jetson to build on.")
    found = (
        *(Place(builder=name) for name in names),
        *(Place(None, board, modes_of(catalog, board) if max_power else ()) for board in boards),
    )
    if len(found) > MAX_BUILDERS:
        message = f"There are {len(found)} builders, and one command takes {MAX_BUILDERS} at most."
        raise InputError("usage", message, "Name fewer, or give each machine a --shard.")
    return found or (Place(),)


def share_of(text: str | None, measured: Path | None) -> Shares | None:
    if text is None:
        if measured:
            fix = "Leave it out: several builders use this machine's measurements by themselves."
            raise InputError("usage", "--costs is for --shard.", fix)
        return None
    found = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    number, count = map(int, found.groups()) if found else (0, 0)
    if not 1 <= number <= count <= MAX_SHARES:
        fix = f"Give I/N, such as 2/4. I counts from 1 to N, and N is at most {MAX_SHARES}."
        raise InputError("usage", f"--shard {text!r} names no share.", fix)
    return Shares(numbers=(number,), count=count, costs=costs.read(measured) if measured else {})
