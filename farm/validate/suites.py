"""Follows farm/onboard/runner.py on a board, and collects what it reports."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from farm.devices.shell import Completed
from farm.devices.workspace import Workspace, disk_full, is_out_of_space
from farm.environment.outputs import Inbox
from farm.errors import LabError
from farm.model.result import CaseResult, SuiteResult, Timing

GRACE_SECONDS = 120  # The runner keeps the time limit itself; this is for when it cannot.


class Collector:
    """What has been reported so far, which a lost link does not take away."""

    def __init__(
        self, suites: Sequence[str], on_progress: Callable[[str], None], inbox: Inbox
    ) -> None:
        self.inbox = inbox
        self._results: dict[str, list[CaseResult]] = {name: [] for name in suites}
        self._on_progress = on_progress
        self._planned = 0
        self.running: str | None = None
        self.ended = False
        self.failed_trial: dict[str, Any] | None = None
        self.timings: list[Timing] = []
        self.noise: list[str] = []

    @property
    def suites(self) -> dict[str, SuiteResult]:
        return {name: SuiteResult(tests=tuple(tests)) for name, tests in self._results.items()}

    def read(self, line: str) -> None:
        if not line:
            return
        try:
            self._take(json.loads(line))
        except (ValueError, KeyError, TypeError):
            self.noise = [*self.noise[-99:], line[-2000:]]

    @property
    def has_crashes(self) -> bool:
        return any(test.code == "crash" for tests in self._results.values() for test in tests)

    def blame_the_disk(self) -> None:
        """On a full disk pytest dies without being able to write why."""
        excuse = {"outcome": "error", "code": "disk-full", "message": "The disk filled up."}
        for tests in self._results.values():
            tests[:] = [t.model_copy(update=excuse) if t.code == "crash" else t for t in tests]

    def _take(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "plan":
                self._planned += sum(event["suites"].values())
            case "start":
                self.running = f"{event['suite']}: {event['test']}"
                done = sum(map(len, self._results.values()))
                self._on_progress(f"{done + 1}/{self._planned} {self.running}")
            case "result":
                self.running = None
                self._results[event["suite"]].append(CaseResult.model_validate(event))
                if event.get("timing") and event["outcome"] == "passed":
                    self.timings.append(Timing.model_validate(event["timing"]))
            case "failed trial":
                self.failed_trial = event
            case "file":
                self.inbox.take(event)
            case "end":
                self.ended = True


def run_suites(
    workspace: Workspace, release: str, job: dict[str, Any], collector: Collector
) -> None:
    """`job` is as the runner's docstring describes it. Raises LabError if the run is cut short."""
    device, python = workspace.shell.device, f"{release}/env/bin/python"
    workspace.run(["sh", "-c", "cat >job.json"], stdin=json.dumps(job).encode())
    deadline = time.monotonic() + job["timeout"] + GRACE_SECONDS
    with closing(workspace.start([python, "onboard/runner.py", "job.json"])) as runner:
        try:
            for line in runner.lines(deadline):
                collector.read(line)
                if collector.ended:
                    if collector.has_crashes and workspace.is_full():
                        collector.blame_the_disk()
                    return
            done = Completed(runner.finish(deadline).code, "\n".join(collector.noise))
        except TimeoutError:
            done = Completed(0, "it stopped reporting")
    if is_out_of_space(done.output):
        raise disk_full(device, "it filled up during the tests.")
    raise LabError(
        "runner-died",
        f"The test runner on {device.name} ended early: {done.last_line or 'it was killed'}",
        "Look in its `dmesg` for the out-of-memory killer.",
    )
