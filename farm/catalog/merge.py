"""How one file, or one rule, changes what came before it."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from farm.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
VARIABLE = re.compile(r"<(\w+)>")


class WholeList(list[Any]):
    """Takes the place of the earlier list instead of adding to it."""


class WholeMapping(dict[str, Any]):
    """Takes the place of the earlier mapping instead of changing it."""


def merge(earlier: Any, later: Any) -> Any:
    """Mappings merge, lists add what is new, null removes a key, and the rest replaces."""
    if isinstance(later, dict):
        keeps = isinstance(earlier, dict) and not isinstance(later, WholeMapping)
        merged = dict(earlier) if keeps else {}
        for key, value in later.items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = merge(merged.get(key), value)
        return merged
    if isinstance(later, list):
        kept = earlier if isinstance(earlier, list) and not isinstance(later, WholeList) else []
        return [*kept, *(item for item in later if item not in kept)]
    return later


def fill(value: Any, variables: Mapping[str, str]) -> Any:
    """Put in each <variable>. Other words in angle brackets stay, as in `#include <vector>`."""
    if isinstance(value, str):
        return VARIABLE.sub(lambda match: variables.get(match[1], match[0]), value)
    if isinstance(value, dict):
        return {key: fill(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, variables) for item in value]
    return value


def whole(model: type[Model], merged: Mapping[str, Any], origin: str) -> Model:
    """Once everything is merged, no required key may be missing."""
    try:
        return model.model_validate(merged)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        problem = "is missing" if first["type"] == "missing" else f"is wrong: {first['msg']}"
        raise InputError(
            "bad-catalog", f"{origin}: {key} {problem}.", "docs/extending.md describes every key."
        ) from error
