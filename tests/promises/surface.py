"""Prints, a line each, what the user docs promise of the farm in the current folder."""

import inspect
import sys
from contextlib import suppress
from importlib import import_module

import typer.main
from pydantic import BaseModel

sys.path.insert(0, "")
cli = import_module("farm.cli")
NAMES = {"farm.audit": ("audit", "read"), "farm.catalog": ("Catalog",)}
METHODS = ("load", "target")
# What users write, and what commands print as JSON.
DOCUMENTS = {
    "farm.model.board": ("Device", "BoardFacts"),
    "farm.model.coverage": ("Coverage",),
    "farm.model.finding": ("Finding",),
    "farm.model.manifest": ("Manifest", "Artifact", "PinnedSource", "Usage"),
    "farm.model.plan": ("Plan",),
    "farm.model.result": ("Validation", "DeviceResult", "SuiteResult", "CaseResult", "Timing"),
}


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name} takes {each.name}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name} takes {each.name} in place {place}"
        yield f"{name} {'requires' if each.default is each.empty else 'can do without'} {each.name}"


def keys(name, model):
    for field, info in model.model_fields.items():
        if not info.exclude:
            yield f"{name} has the key {info.alias or field}"
            yield f"{name} {'requires' if info.is_required() else 'can do without'} {field}"
    yield from (f"{name} has the key {field}" for field in model.model_computed_fields)


def found(listed):
    for module, names in listed.items():
        with suppress(ModuleNotFoundError):  # An earlier release lacks it.
            things = vars(import_module(module))
            yield from ((f"{module}.{name}", things[name]) for name in names if name in things)


def lines():
    for name, thing in found(NAMES):
        if inspect.isclass(thing):
            for method in METHODS:
                yield from parameters(f"{name}.{method}", getattr(thing, method))
        else:
            yield from parameters(name, thing)
    for name, model in found(DOCUMENTS):
        yield from keys(name, model)
    for name, model in vars(import_module("farm.catalog.schema")).items():
        if inspect.isclass(model) and issubclass(model, BaseModel):
            yield from keys(f"the catalog's {name}", model)
    application = getattr(cli, "application", None) or cli._app
    for name, command in typer.main.get_command(application([])).commands.items():
        for parameter in command.params:
            yield from (f"farm {name} {flag}" for flag in parameter.opts + parameter.secondary_opts)
            yield from [f"farm {name} requires {parameter.opts[0]}"] * parameter.required


print("\n".join(lines()))
