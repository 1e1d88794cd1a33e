"""Reads a stored JSON document. Its schema comes first, since a later one may have any keys."""

from pathlib import Path
from typing import TypeVar

from pydantic import Field, ValidationError

from farm.model.value import Value

Document = TypeVar("Document", bound=Value)


class Unreadable(Exception):
    """With the reason."""


class Newer(Unreadable):
    """With the number of its schema."""


class _Heading(Value):
    schema_version: int = Field(default=1, alias="schema")


def read_document(path: Path, model: type[Document], schema: int) -> Document:
    try:
        return parse_document(path.read_bytes(), model, schema)
    except OSError as error:
        raise Unreadable(error.strerror) from error


def parse_document(content: bytes, model: type[Document], schema: int) -> Document:
    try:
        if (found := _Heading.model_validate_json(content).schema_version) > schema:
            raise Newer(found)
        return model.model_validate_json(content)
    except ValidationError as error:
        raise Unreadable(error.errors()[0]["msg"]) from error
