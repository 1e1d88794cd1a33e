"""Reads a catalog file against its schema, so that every mistake is reported with its line."""

from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from farm.catalog.merge import WholeList, WholeMapping
from farm.catalog.schema import PartOf
from farm.errors import InputError, suggest
from farm.model.recipe import BaseImage, PinnedFile, Repository, Source

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000  # Aliases can multiply a small file.
NULL, REPLACE = "tag:yaml.org,2002:null", "!replace"
SEE_DOCS = "docs/extending.md describes every key."
# Half of one of these and half of another would make no sense.
INDIVISIBLE = (Source, BaseImage)
MAYBE_PATHS = {(Source, "location"), (PinnedFile, "location"), (Repository, "key")}


def read(path: Path, shape: object) -> dict[str, Any]:
    """Scalars stay text, so 3.10 is not 3.1. Keys may be absent: another file can supply them."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError("bad-catalog", f"{path} is larger than 1 MB.", SEE_DOCS)
        root = yaml.compose(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = f"{path}:{line}: {error.problem}."
        raise InputError("bad-catalog", message, "Correct the YAML there.") from error
    except (OSError, yaml.YAMLError) as error:
        message = f"Cannot read {path}: {error}"
        raise InputError("bad-catalog", message, "Make it a readable UTF-8 file.") from error
    return (_Reader(path).value(root, shape) if root else None) or {}


@cache
def _fields(model: type[BaseModel]) -> dict[str, Any]:
    hints = get_type_hints(model, include_extras=True)
    return {name: hints[name] for name in model.model_fields}


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _plain(shape: Any) -> Any:
    """Without `| None`, and with a part in place of its whole."""
    if get_origin(shape) in (Union, UnionType):
        (shape,) = (option for option in get_args(shape) if option is not NoneType)
    if get_origin(shape) is Annotated and isinstance(mark := get_args(shape)[1], PartOf):
        return mark.model
    return shape


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0

    def error(self, node: yaml.Node, problem: str, fix: str = SEE_DOCS) -> InputError:
        return InputError("bad-catalog", f"{self.path}:{node.start_mark.line + 1}: {problem}", fix)

    def value(self, node: yaml.Node, shape: Any) -> Any:
        self.count += 1
        if self.count > MAX_VALUES:
            raise self.error(node, f"the file has more than {MAX_VALUES} values.")
        if node.tag == NULL:
            return None
        if node.tag.startswith("!") and node.tag != REPLACE:
            raise self.error(node, f"unknown tag {node.tag}.", f"The only tag is {REPLACE}.")
        shape = _plain(shape)
        if get_origin(shape) is tuple:
            return self.sequence(node, get_args(shape)[0])
        if get_origin(shape) is dict or isinstance(shape, type(BaseModel)):
            return self.mapping(node, shape)
        return self.scalar(node, shape)

    def sequence(self, node: yaml.Node, shape: Any) -> list[Any]:
        nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
        items = [self.value(item, shape) for item in nodes if item.tag != NULL]
        return WholeList(items) if node.tag == REPLACE else items

    def mapping(self, node: yaml.Node, shape: Any) -> dict[str, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, "expected `key: value` pairs here.")
        entries = WholeMapping() if node.tag == REPLACE or shape in INDIVISIBLE else {}
        for key_node, value_node in node.value:
            key, value_shape = self.key(key_node, shape)
            if key in entries:
                raise self.error(key_node, f"{key} is given twice.", "Keep one of them.")
            value = self.value(value_node, value_shape)
            entries[key] = self.locate(value) if value and (shape, key) in MAYBE_PATHS else value
        return entries

    def key(self, node: yaml.Node, shape: Any) -> tuple[str, Any]:
        if get_origin(shape) is dict:
            key_shape, value_shape = get_args(shape)
            return self.scalar(node, key_shape), value_shape
        key, fields = self.scalar(node, str), _fields(shape)
        if key not in fields:
            raise self.error(node, f"unknown key {key}.", suggest(key, fields))
        return key, fields[key]

    def scalar(self, node: yaml.Node, shape: Any) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(node, "expected a single value here.", "Quote it if it is text.")
        if shape is str:
            return node.value
        if shape is Path:
            if not (path := self.beside(node.value)).is_file():
                raise self.error(node, f"there is no file {path}.", "Paths start at this file.")
            return path
        try:
            return _adapter(shape).validate_python(node.value)
        except ValidationError as error:
            problem = f"{node.value!r} does not fit here: {error.errors()[0]['msg']}."
            raise self.error(node, problem) from error

    def beside(self, path: str) -> Path:
        return (self.path.parent / Path(path).expanduser()).resolve()

    def locate(self, location: str) -> str:
        is_remote = ":" in location or location.startswith(("pool/", "<"))
        return location if is_remote else str(self.beside(location))
