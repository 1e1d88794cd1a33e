"""Runs one stage of the Dockerfile with `docker buildx build`, and reads its progress."""

import base64
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Protocol

from farm.engine.builder import Builder
from farm.errors import LabError
from farm.paths import data_dir

DOCKERFILE = data_dir("docker") / "Dockerfile"
# BuildKit hands these to steps but keeps them out of images and cache keys.
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
SECONDS_TO_STOP = 10


class Listener(Protocol):
    def stage(self, name: str) -> None:
        """A step of this Dockerfile stage has begun to print."""

    def line(self, text: str) -> None:
        """A step, or buildx itself, printed a line."""


class StageFailed(Exception):
    """A step failed, or buildx was killed. The listener has heard the details."""

    def __init__(self, killed: bool) -> None:
        self.killed = killed


class Stopped(Exception):
    """Another thread has stopped the builder."""


@dataclass(frozen=True)
class Inputs:
    """What the Dockerfile is given."""

    arguments: Mapping[str, str] = field(default_factory=dict)
    contexts: Mapping[str, Path] = field(default_factory=dict)
    secrets: Mapping[str, Path] = field(default_factory=dict)
    secret_texts: Mapping[str, str] = field(default_factory=dict)  # They touch no disk.

    def __or__(self, more: "Inputs") -> "Inputs":
        return replace(
            self,
            arguments={**self.arguments, **more.arguments},
            contexts={**self.contexts, **more.contexts},
            secrets={**self.secrets, **more.secrets},
            secret_texts={**self.secret_texts, **more.secret_texts},
        )

    @property
    def env(self) -> dict[str, str]:
        return {f"FARM_SECRET_{name}": text for name, text in self.secret_texts.items()}


def command(stage: str, inputs: Inputs, *options: str) -> list[str]:
    words = ["docker", "buildx", "build", "--platform=linux/arm64", f"--target={stage}", *options]
    words += [f"--build-arg={name}={value}" for name, value in inputs.arguments.items()]
    words += [f"--build-context={name}={path}" for name, path in inputs.contexts.items()]
    words += [f"--secret=id={name},{_field('src', path)}" for name, path in inputs.secrets.items()]
    words += [f"--secret=id={name},env=FARM_SECRET_{name}" for name in inputs.secret_texts]
    return [*words, str(DOCKERFILE.parent)]


def export(builder: Builder, stage: str, inputs: Inputs, folder: Path, listener: Listener) -> Path:
    """Build `stage` and copy its files into `folder`."""
    _run(builder, stage, inputs, listener, f"--output=type=local,{_field('dest', folder)}")
    return folder


def load(
    builder: Builder, stage: str, inputs: Inputs, tag: str, listener: Listener, *options: str
) -> None:
    """Build `stage` as an image in the engine."""
    _run(builder, stage, inputs, listener, "--load", f"--tag={tag}", *options)


def _field(name: str, path: Path) -> str:
    """buildx reads these options as CSV, and a path can hold a comma."""
    return '"' + f"{name}={path}".replace('"', '""') + '"'


def _run(builder: Builder, stage: str, inputs: Inputs, listener: Listener, *output: str) -> None:
    if builder.stop and builder.stop.is_set():
        raise Stopped
    options = [*output, "--progress=rawjson", "--provenance=false"]
    # Given by name alone, so that a proxy's password is on no command line.
    options += [f"--build-arg={name}" for name in PROXY_VARIABLES if name in builder.env]
    if builder.shares_images:  # Reaches proxies and caches on loopback, and needs no bridge.
        options.append("--network=host")
    with subprocess.Popen(
        command(stage, inputs, *options),
        env=builder.env | inputs.env | {"BUILDX_GIT_INFO": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=bool(builder.stop),
    ) as process:
        assert process.stderr
        if stop := builder.stop:
            threading.Thread(target=_end_once_set, args=(stop, process), daemon=True).start()
        try:
            _relay(process.stderr, listener)
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    if process.returncode == 0:
        return
    if builder.stop and builder.stop.is_set():
        raise Stopped
    if not builder.answers():
        raise LabError(
            "engine-lost",
            "The connection to the builder was lost.",
            "Bring it back and run the same command, which goes on from the compiler cache.",
        )
    raise StageFailed(killed=not 0 < process.returncode < 125)


def _end_once_set(stop: threading.Event, process: "subprocess.Popen[str]") -> None:
    """buildx misses a signal while it starts, and waits for ever for an engine that is silent."""
    signals = chain([signal.SIGINT] * SECONDS_TO_STOP, repeat(signal.SIGKILL))
    while process.returncode is None:
        if stop.is_set():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, next(signals))
            time.sleep(1)
        stop.wait(0.2)


def _messages(lines: Iterable[str]) -> Iterator[dict[str, Any] | str]:
    """Statuses, which older versions spread over many lines, and buildx's own plain messages."""
    status = ""
    for line in lines:
        if not status and not line.startswith("{"):
            yield line.rstrip("\n")
            continue
        status += line
        if not line.startswith(" ") and line.endswith("}\n"):
            yield json.loads(status)
            status = ""


def _relay(lines: Iterable[str], listener: Listener) -> None:
    stages: dict[str, str] = {}
    unfinished: dict[tuple[str, int], bytes] = defaultdict(bytes)
    for status in _messages(lines):
        if isinstance(status, str):
            listener.line(status)
            continue
        for vertex in status.get("vertexes") or ():
            if named := re.match(r"\[(?:linux/\S+ )?(\S+) +\d+/\d+\]", vertex.get("name", "")):
                stages[vertex["digest"]] = named.group(1)
        for log in status.get("logs") or ():
            if log["vertex"] in stages:
                listener.stage(stages.pop(log["vertex"]))
            stream = (log["vertex"], log.get("stream", 1))
            text = unfinished[stream] + base64.b64decode(log["data"])
            *whole, unfinished[stream] = text.split(b"\n")
            for printed in whole:
                listener.line(printed.decode(errors="replace"))
    for rest in filter(None, unfinished.values()):
        listener.line(rest.decode(errors="replace"))
