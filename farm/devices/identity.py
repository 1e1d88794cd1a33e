"""What a probed board is in the catalog's terms, and how that differs from its inventory entry."""

from collections.abc import Iterator

from farm.catalog import Catalog
from farm.devices.inventory import NO_JETPACK, Settings
from farm.errors import InputError
from farm.model.board import BoardFacts, BoardState, Device
from farm.model.spec import Spec
from farm.model.target import Target

PLAIN_LINUX = "debian"


def declared_target(catalog: Catalog, device: Device | Spec) -> Target:
    return catalog.target(device.target or PLAIN_LINUX, device.jetpack, device.python)


def actual_target(
    catalog: Catalog, device: Device | Spec, facts: BoardFacts | BoardState
) -> Target:
    """A Jetson is what it says it is; any other board is what the inventory says."""
    found = catalog.identify(facts.compatible, facts.l4t)
    if found.target and found.jetpack:
        return catalog.target(found.target, found.jetpack, device.python)
    return declared_target(catalog, device)


def description(
    catalog: Catalog,
    facts: BoardFacts,
    target: str | None = None,
    jetpack: str | None = None,
    inherited: str | None = None,
) -> Settings:
    """The keys that say what a board is. `target` and `jetpack` are the user's, and win."""
    found = catalog.identify(facts.compatible, facts.l4t)
    kind = catalog.target(target or found.target or _plain_target(catalog, facts, inherited))
    if jetpack:
        catalog.target(kind.name, jetpack)
    elif not kind.jetpack:
        jetpack = NO_JETPACK
    elif facts.l4t:
        is_found = found.target and kind.name in _names_for(catalog, found.target)
        jetpack = (is_found and found.jetpack) or _jetpack_of(catalog, kind.name, facts.l4t)
    return {"target": kind.name, **({"jetpack": jetpack} if jetpack else {}), "gpu": facts.gpu}


def _plain_target(catalog: Catalog, facts: BoardFacts, inherited: str | None) -> str:
    """For a board that the catalog does not identify. An inherited target stays if it can fit."""
    if facts.l4t or any(entry.startswith("nvidia,tegra") for entry in facts.compatible):
        raise InputError(
            "unknown-target",
            f"The board is a Jetson that the catalog does not know: {facts.model or 'no model'}.",
            "Give `farm devices add` a --target from `farm targets`, or a --catalog that has it.",
        )
    usual = catalog.target(inherited or PLAIN_LINUX)
    return PLAIN_LINUX if usual.jetpack or (usual.cuda and not facts.gpu) else usual.name


def _jetpack_of(catalog: Catalog, target: str, l4t: str) -> str | None:
    try:
        return catalog.target(target, l4t).jetpack
    except InputError as error:
        fix = "Give `farm devices add` a --jetpack from `farm targets`, or a --catalog that has it."
        raise InputError(error.code, error.message, fix) from error


def differences(catalog: Catalog, device: Device, facts: BoardFacts) -> tuple[str, ...]:
    if device.target:
        return tuple(_differences(catalog, device, facts))
    return (_what_to_write(catalog, device, facts),) if device.inventory else ()


def _what_to_write(catalog: Catalog, device: Device, facts: BoardFacts) -> str:
    try:
        keys = description(catalog, facts)
    except InputError as error:
        return f"Its entry has no target. {error.message} `farm targets` lists what it knows."
    now = {"jetpack": device.jetpack or NO_JETPACK, "gpu": device.gpu}
    lines = [f"`{key}: {str(new).lower()}`" for key, new in keys.items() if new != now.get(key)]
    return f"Its entry has no target. Write {', '.join(lines)}."


def _differences(catalog: Catalog, device: Device, facts: BoardFacts) -> Iterator[str]:
    declared = declared_target(catalog, device)
    found = catalog.identify(facts.compatible, facts.l4t)
    if facts.machine != "aarch64":
        yield f"It is {facts.machine}, and {declared.name} is aarch64."
    elif found.target and declared.name not in _names_for(catalog, found.target):
        yield f"The inventory says {declared.name}, but it is {found.target}."
    elif declared.jetpack and device.gpu and not found.target:
        yield f"The inventory says {declared.name}, but it is no Jetson that farm knows."

    if (
        declared.jetpack
        and facts.l4t
        and not _is_release(device, declared, found.jetpack, facts.l4t)
    ):
        source = "The inventory says" if device.jetpack else "With no `jetpack`, farm assumes"
        runs = f"JetPack {found.jetpack} (L4T {facts.l4t})" if found.exact else f"L4T {facts.l4t}"
        yield f"{source} JetPack {declared.jetpack}, but it runs {runs}."
    if device.gpu and not facts.gpu:
        yield "It shows no GPU, and is not declared `gpu: false`."
    elif device.gpu and declared.cuda and facts.cuda != declared.cuda:
        yield f"It has {f'CUDA {facts.cuda}' if facts.cuda else 'no CUDA'}, not {declared.cuda}."
    if device.python and device.python not in facts.pythons:
        yield f"It has no Python {device.python}, only {', '.join(facts.pythons)}."


def _names_for(catalog: Catalog, module: str) -> set[str]:
    """An Orin NX is an `orin` too; an Orin whose module is unknown may be any of them."""
    names = {module}
    for offer in catalog.targets():
        if module in offer.aliases:
            names.add(offer.target)
        elif module == offer.target:
            names.update(offer.aliases)
    return names


def _is_release(device: Device, declared: Target, jetpack: str | None, l4t: str) -> bool:
    """`jetpack: 5` covers every 5.x, and no `jetpack` covers the default's whole generation."""
    typed = device.jetpack or (declared.jetpack or "").partition(".")[0]
    covered = any(f"{version}.".startswith(f"{typed}.") for version in (jetpack, l4t))
    return covered or jetpack == declared.jetpack
