"""The options by which commands choose boards."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from farm.catalog import Catalog
from farm.devices import inventory
from farm.devices.identity import declared_target
from farm.model.board import Device

PrefixOption = Annotated[
    str | None,
    typer.Option(
        "--prefix", metavar="DIR", help="Where the board's releases are. Default: ~/farm-torch."
    ),
]
AcceptNewKeysFlag = Annotated[
    bool,
    typer.Option(
        "--accept-new-keys", help="Trust and record unknown host keys. Changed ones stay refused."
    ),
]


def choose(
    catalog: Catalog,
    path: Path | None,
    hosts: Sequence[str] | None,
    groups: Sequence[str] | None,
    everything: bool,
    needs_targets: bool = True,
) -> list[Device]:
    check = partial(declared_target, catalog)
    return inventory.select(path, hosts or (), groups or (), everything, check, needs_targets)
