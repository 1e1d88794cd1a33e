from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from farm.cli.common import (
    InventoryOption,
    JsonFlag,
    StoreOption,
    out,
    print_error,
    print_json,
    print_table,
)
from farm.cli.transfers import RepositoryArgument, declared_sharing, meter, repository_of
from farm.errors import FarmError, InputError, LabError
from farm.registry.client import Client
from farm.registry.push import Pushed, Pusher
from farm.registry.signing import fingerprint, private_key, trusted_keys
from farm.store import Store


def command(
    key_file: Annotated[
        Path, typer.Option("--key", metavar="FILE", help="A PEM private key: Ed25519 or P-256.")
    ],
    named: RepositoryArgument = None,
    builds: Annotated[
        list[str] | None,
        typer.Option("--build", metavar="ID", help="Default: every stored build. Repeatable."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the registry's files and results for them.")
    ] = False,
    only_check: Annotated[
        bool, typer.Option("--check", help="Try the key and the login, and send nothing.")
    ] = False,
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Sign builds, and send them with their results to an OCI registry.

    Example: farm push ghcr.io/TEAM/builds --key farm.key
    """
    declared, store = declared_sharing(inventory), Store(store_path)
    repository, key = repository_of(named, declared), private_key(key_file)
    trust = declared.trust if declared and declared.repository == repository else ()
    if trust and fingerprint(key.public_key()) not in trusted_keys(trust):
        message = f"The inventory does not trust {key_file}, so nobody could pull what it signs."
        raise InputError("bad-key", message, "Add its public key to `trust`, or give another key.")
    if only_check:
        Client(repository, writes=True).begin_upload()
        print_json({"pushed": []}) if as_json else out.print(f"You can push to {repository}.")
        return
    if replace and not builds:
        raise InputError("usage", "--replace needs the builds to replace.", "Add --build ID.")
    chosen = {each.id: each for each in [*map(store.get, builds or ())] or store.builds()[::-1]}
    if not chosen:
        raise InputError("no-build", f"There are no builds in {store.root}.", "Run `farm build`.")

    pusher = Pusher(repository, key, store, meter, replace)
    pushed: list[Pushed] = []
    errors: list[FarmError] = []
    for build in chosen.values():
        try:
            pushed.append(pusher.push(build))
        except FarmError as error:
            errors.append(error)
            if isinstance(error, LabError):  # The others would fail too.
                break
    if pushed and not as_json:
        rows = ((each.build, each.reference, _news(each)) for each in pushed)
        print_table(("Build", "Reference", "Sent"), rows)
    if errors:
        for earlier in errors[:-1]:
            print_error(earlier)
        errors[-1].details["pushed"] = pushed
        raise errors[-1]
    if as_json:
        print_json({"pushed": pushed})


def _news(pushed: Pushed) -> str:
    return decimal(pushed.bytes) if pushed.changed else "nothing"
