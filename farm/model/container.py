"""What an image of an environment says of itself."""

import json
from collections.abc import Mapping

from pydantic import ValidationError

from farm.errors import InputError
from farm.model.finding import Text
from farm.model.lock import Lock
from farm.model.value import Value

PREFIX = "farm."
PYTHON = "/opt/venv/bin/python"
LIBTORCH = "/opt/libtorch"
HOME = "/home/farm"  # What `~` stands for in `setup`.


class Labels(Value):
    build: Text
    python: Text
    store: Text  # A hash of the store's path, so that `farm clean` leaves the images of another.
    libtorch: bool
    requirements: Lock
    environment: Text | None = None
    system_site_packages: bool = True  # An image without this label sees them.
    setup: tuple[Text, ...] = ()

    def written(self) -> dict[str, str]:
        fields = self.model_dump(mode="json").items()
        return {PREFIX + key: v if isinstance(v, str) else json.dumps(v) for key, v in fields}

    @classmethod
    def read(cls, labels: Mapping[str, str], image: str) -> "Labels":
        fields = {
            key.removeprefix(PREFIX): v for key, v in labels.items() if key.startswith(PREFIX)
        }
        try:
            lists = {
                key: json.loads(fields[key]) for key in fields.keys() & {"requirements", "setup"}
            }
            return cls.model_validate(fields | lists)
        except (ValueError, ValidationError) as error:
            message = f"{image} was not made by `farm image`, nor from such an image."
            raise InputError("unknown-image", message, "Name one that was.") from error
