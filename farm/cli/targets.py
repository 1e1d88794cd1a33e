from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import typer

from farm.catalog import Catalog, Offer
from farm.catalog.versions import span
from farm.cli.common import CatalogOption, JsonFlag, out, print_json, print_table

LEGEND = """Evidence: "built" was compiled whole and run under QEMU. "checked" passed `--check`
with that release's source, or a tree near it. "rehearsed" went through the engine with stand-ins.
"published facts" was not tried with its own source. Nothing here has run on a Jetson."""


def command(
    target: Annotated[
        str | None, typer.Argument(help="Show every PyTorch and Python for this one.")
    ] = None,
    catalog: CatalogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the boards and JetPacks, what can be built for each, and the evidence for it.

    Example: farm targets xavier
    """
    offers = Catalog.load(catalog or ()).targets(target)
    if as_json:
        print_json({"targets": offers})
        return
    if target:
        for offer in offers:
            _print_details(offer)
    else:
        _print_overview(offers)
    out.print(LEGEND)


def _print_overview(offers: Sequence[Offer]) -> None:
    print_table(
        ("Target", "JetPack", "CUDA", "PyTorch", "Python", "Default", "Evidence"),
        (
            (
                offer.target + ("*" if offer.default else ""),
                span(offer.jetpacks) or "-",
                offer.cuda or "-",
                span(each.torch for each in offer.combinations),
                span(each.python for each in offer.combinations),
                f"{offer.default_torch}, {offer.default_python}",
                offer.evidence,
            )
            for offer in offers
        ),
    )
    out.print("\n* What you get without --jetpack.")
    out.print("Default is what you get without --torch and --python. Evidence is for that default.")
    for family, aliases in {offer.target: offer.aliases for offer in offers}.items():
        if aliases:
            out.print(f"Builds for {family} also serve: {', '.join(aliases)}.")
    for offer in offers:
        for torch, pythons, evidence in _detail_rows(offer):
            if evidence.startswith(("built", "checked")) and evidence != offer.evidence:
                python = f" and Python {pythons}" if evidence == "built" else ""
                out.print(
                    f"Also {evidence}: {offer.target} on {_system(offer)}, "
                    f"with PyTorch {torch}{python}."
                )
    out.print("`farm targets NAME` lists every combination.\n")


def _system(offer: Offer) -> str:
    return f"JetPack {span(offer.jetpacks)}" if offer.jetpacks else offer.platform


def _print_details(offer: Offer) -> None:
    out.print(f"{offer.target} on {_system(offer)}", style="bold")
    defaults = f"--torch {offer.default_torch} --python {offer.default_python}"
    if offer.default and offer.default_jetpack:
        defaults = f"--jetpack {offer.default_jetpack} {defaults}"
    out.print(f"Defaults: {defaults}")
    if offer.jetpacks:
        out.print(f"L4T: {span(l4t for l4ts in offer.jetpacks.values() for l4t in l4ts)}")
    if offer.cuda:
        out.print(f"CUDA: {offer.cuda}, compute capability {', '.join(offer.cuda_archs)}")
    out.print(f"Base image: {offer.base_image}")
    out.print(f"Needs: {offer.needs.disk:g} GB of disk, {offer.needs.memory:g} GB of RAM and swap")
    print_table(("PyTorch", "Python", "Evidence"), _detail_rows(offer))
    out.print()


def _detail_rows(offer: Offer) -> list[tuple[str, ...]]:
    """One row for each run of releases that have the same Pythons and the same evidence."""
    rows = []
    for (torch, evidence, on_paper), alike in groupby(
        offer.combinations, lambda each: (each.torch, each.evidence, each.on_paper)
    ):
        note = ", possible on paper only" if on_paper else ""
        rows.append((torch, ", ".join(each.python for each in alike), evidence + note))
    return [
        (span(row[0] for row in run), *rest) for rest, run in groupby(rows, lambda row: row[1:])
    ]
