from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from farm.catalog import Catalog
from farm.cli.boards import AcceptNewKeysFlag, choose
from farm.cli.common import (
    CatalogOption,
    GroupsOption,
    HostsOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    out,
    print_json,
    print_table,
)
from farm.devices import adding
from farm.devices.identity import differences
from farm.devices.inventory import DEFAULT_PATH
from farm.devices.route import route_to
from farm.errors import FarmError, InputError, LabError
from farm.model.board import BoardFacts, Device
from farm.model.finding import printable
from farm.paths import expand_home

_LISTED = {"name", "address", "port", "user", "target", "jetpack", "python", "groups", "gpu"}


@dataclass(frozen=True)
class _Answer:
    facts: BoardFacts | None = None
    differences: tuple[str, ...] = ()
    error: FarmError | None = None


def command(
    context: typer.Context,
    probe: Annotated[bool, typer.Option("--probe", help="Ask each board what it is.")] = False,
    hosts: HostsOption = None,
    groups: GroupsOption = None,
    accept_new_keys: AcceptNewKeysFlag = False,
    inventory: InventoryOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the boards in the inventory, or ask them what they are.

    Example: farm devices --probe
    """
    if name := context.invoked_subcommand:
        sources = map(context.get_parameter_source, context.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise InputError("usage", f"An option stands before `{name}`.", "Put it at the end.")
        return
    catalog = Catalog.load(catalogs or ())
    everything = not (hosts or groups)
    chosen = choose(catalog, inventory, hosts, groups, everything, needs_targets=not probe)
    devices = [_as_ssh_sees_it(device) for device in chosen]
    if probe:
        _report(devices, _ask(catalog, chosen, accept_new_keys), as_json)
    elif as_json:
        print_json({"devices": [device.model_dump(include=_LISTED) for device in devices]})
    else:
        headings = ("Name", "Address", "Target", "JetPack", "Python", "Groups")
        print_table(headings, map(_row, devices))


def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What --host will call the board.")],
    address: Annotated[
        str,
        typer.Argument(metavar="ADDRESS", help="A host, user@host:port, or an alias of your ssh."),
    ],
    groups: Annotated[
        list[str] | None, typer.Option("--group", metavar="NAME", help="A group that it joins.")
    ] = None,
    identity_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The private key to log in with.")
    ] = None,
    known_hosts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file for its host key.")
    ] = None,
    jump: Annotated[
        str | None, typer.Option(metavar="HOST", help="A jump host, as for `ssh -J`.")
    ] = None,
    accept_new_keys: AcceptNewKeysFlag = False,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="What it is, if the probe cannot tell.")
    ] = None,
    jetpack: JetpackOption = None,
    inventory: InventoryOption = None,
    catalogs: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask a board what it is, and write its entry. The inventory is made if there is none.

    Example: farm devices add orin-01 nvidia@orin-01.local --accept-new-keys
    """
    catalog = Catalog.load(catalogs or ())
    path = expand_home(inventory or DEFAULT_PATH)

    def probe(device: Device) -> BoardFacts:
        (answer,) = _ask(catalog, [device], accept_new_keys)
        if answer.error:
            raise answer.error
        assert answer.facts
        return answer.facts

    board = adding.NewBoard(
        name, address, groups or (), identity_file, known_hosts, jump, target, jetpack
    )
    added = adding.add(catalog, path, board, probe)
    device = added.device
    answer = _Answer(added.facts, differences(catalog, device, added.facts))
    _report([_as_ssh_sees_it(device)], [answer], as_json)
    if not as_json:
        kind = f"{device.target}" + (f" with JetPack {device.jetpack}" if device.jetpack else "")
        done = f"Added {name} to {path}" if added.is_new else f"{path} already lists {device.name}"
        out.print(f"{done}, as {kind}{'' if device.gpu else ' (no GPU)'}.")


SUBCOMMANDS = (add,)


def _report(devices: list[Device], answers: list[_Answer], as_json: bool) -> None:
    if as_json:
        print_json({"devices": list(map(_document, devices, answers))})
    else:
        for device, answer in zip(devices, answers, strict=True):
            _print_answer(device, answer)
    if any(answer.error for answer in answers):
        raise typer.Exit(LabError.exit_code)


def _as_ssh_sees_it(device: Device) -> Device:
    if device.is_local or (device.user and device.port):
        return device
    route = route_to(device)
    return device.model_copy(update={"user": route.user, "port": route.port})


def _ask(catalog: Catalog, devices: list[Device], accept_new_keys: bool) -> list[_Answer]:
    # Imported here, because fabric is slow to load and listing needs none of it.
    from farm.devices.parallel import on_each
    from farm.devices.probe import probe
    from farm.devices.ssh import Network

    network = Network(accept_new_keys)

    def ask(device: Device) -> _Answer:
        try:
            with closing(network.open(device)) as shell:
                facts = probe(shell)
        except FarmError as error:
            return _Answer(error=error)
        return _Answer(facts, differences(catalog, device, facts))

    return on_each(network, devices, ask)


def _document(device: Device, answer: _Answer) -> dict[str, object]:
    error = answer.error
    return {
        **device.model_dump(include=_LISTED),
        "facts": answer.facts,
        "differences": answer.differences,
        "error": error and error.document,
    }


def _address(device: Device) -> str:
    if device.is_local:
        return device.address
    host = f"[{device.address}]" if ":" in device.address else device.address
    return f"{device.user}@{host}" + ("" if device.port == 22 else f":{device.port}")


def _row(device: Device) -> list[str]:
    target = (device.target or "-") + ("" if device.gpu else " (no GPU)")
    versions = [device.jetpack or "-", device.python or "-"]
    return [device.name, _address(device), target, *versions, printable(", ".join(device.groups))]


def _print_answer(device: Device, answer: _Answer) -> None:
    out.print(Text.assemble((device.name, "bold"), f"  {_address(device)}"))
    facts = answer.facts.describe() if answer.facts else {}
    lines = [(label, value, "dim") for label, value in facts.items()]
    lines += [("Differs", difference, "yellow") for difference in answer.differences]
    if answer.error:
        lines += [("Error", answer.error.message, "red"), ("Fix", answer.error.fix, "bold")]
    for label, value, style in lines:
        out.print(Text.assemble((f"  {label:<20}", style), printable(value)))
