"""The reports for people. Every value is escaped, since most come from boards."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from farm.model.result import Validation

EMBEDDED_BYTES = 10 * 10**6
# Any other file is only offered for download, since a page or an SVG can hold a script.
_PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif"}
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def html(validation: Validation) -> str:
    return render_html("report.html", run=validation, embedded=dict(_embedded(validation)))


def _embedded(validation: Validation) -> Iterator[tuple[Path, str]]:
    """The smallest of the tests' files, each as an address that holds it."""
    left = EMBEDDED_BYTES
    outputs = (output for device in validation.devices for output in device.outputs)
    for output in sorted(outputs, key=lambda output: output.bytes):
        if output.path and output.path.is_file() and (left := left - output.bytes) >= 0:
            kind = _PICTURES.get(output.path.suffix.lower(), "application/octet-stream")
            content = base64.b64encode(output.path.read_bytes()).decode()
            yield output.path, f"data:{kind};base64,{content}"


def render_html(template: str, **values: object) -> str:
    return _TEMPLATES.overlay(autoescape=True).get_template(template).render(values)


def markdown(validation: Validation) -> str:
    return _TEMPLATES.overlay(finalize=_as_text).get_template("summary.md").render(run=validation)


def _as_text(value: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#!$@]|:(?=//)", r"\\\g<0>", str(value))
