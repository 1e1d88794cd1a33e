"""Runs the suites on a board and reports each test as it ends.

Start
    Copy this whole folder (Python, C++, CMake and ini files) to the board under the name
    `onboard`, and run, without a terminal:

        ENVIRONMENT/bin/python onboard/runner.py JOB.json

    Keep stdin open and write nothing to it. When it closes, or on SIGHUP, SIGINT or SIGTERM, the
    tests and all that they started are killed. They die too if the runner itself is killed.

Environment
    torch, pytest (6.2 or later) and NumPy (below 2 for torch before 2.3; not 1.19.5, which dies
    on JetPack 4). `link` also needs cmake, in the environment's bin folder or on PATH, and make.
    `link` and `nan` need g++ (or $CXX). torchvision is tested if it is installed.

Job (paths are absolute; only `work` is required)
    work          a folder for everything that is written, made if absent; the caller removes it
    suites        any of "cuda", "link", "nan" and "perf"; default the first three
    gpu           false if the board is declared to have none; default true
    libtorch      the unpacked archive's `libtorch` folder; default null, the installed wheel's own
    tests         the user's pytest files or folders, reported as the suite "user"
    pytest_options  more arguments for those; default none
    keyword       run only the tests that match it, as with pytest's -k; default all
    release       from trying.py: the tests start through its `run`, and get its tools; default null
    trial         Python code that must work before those tools are seen; default none
    models        [{"path", "inputs", "data", "steps", "state", "half"}], reported as the suite
                  "model" and timed by "perf". Only `path` is required; `inputs` and `state` are as
                  the user typed them. See docs/models.md.
    check_models  false if the models are only to be timed; default true
    test_timeout  seconds for one test, compiling included, or for a model's step; default 900
    timeout       seconds for everything; default 7200

Events (stdout holds one JSON object a line and nothing else)
    {"event": "plan", "suites": {NAME: number of tests}}    once for each suite, maybe in parts
    {"event": "start", "suite", "test"}
    {"event": "result", "suite", "test", "outcome", "code", "message", "detail", "seconds"}
    {"event": "file", ...}                                  what is in $FARM_OUTPUT: see outputs.py
    {"event": "failed trial", "error", "status", "output"}  as the installer would answer
    {"event": "alive"}                                      after 5 seconds of silence
    {"event": "end", "timed_out": bool}                     last; without it the run was cut short

    `outcome` is "passed", "failed", "skipped" or "error". An error is the lab's fault and not the
    build's: blame.py lists them. `code` names the kind of failure ("crash", "hang",
    "missing-gpu", "faulty-library", ...; see docs/suites.md) or is null. `message` is one
    paragraph: the cause, or why the test was skipped. `detail` is the traceback and output, cut
    to 20,000 characters. A test that passed may have a remark as its message. The user's tests
    have their output in `detail` whatever the outcome, and "properties" from `record_property`.
    No event holds a value that `run` set: see masking.py.

    A result of "perf" that passed also has "timing": {"name", "device", "median_ms", "p99_ms",
    "rounds_ms", "reference_ms", "power_mode", "clocks_mhz", "temperature_c"}; see docs/suites.md.

    A result can come without a start or a plan, as when torch cannot be imported. Every suite
    that was due gets at least one. A test that crashes or hangs fails alone, and the rest run in
    a new process. When `timeout` is reached, each suite that is unfinished gets a failure. With
    `gpu` false, every test that needs a GPU is skipped, which is the whole of `cuda`.

Exit status
    0 after "end", whatever the results. Anything else comes with its reason on stderr.
"""

import json
import os
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

if not __package__:  # It was started by its path.
    sys.path[0], __package__ = str(Path(__file__).resolve().parents[1]), "onboard"

from . import outputs
from .launching import QUIETLY
from .masking import Mask
from .processes import failure_of

Event = Dict[str, Any]

HERE = Path(__file__).resolve().parent
SUITES = HERE / "suites"
HEARTBEAT_SECONDS = 5
POLL_SECONDS = 0.2
IMPORT_SECONDS = 300
EXIT_SECONDS = 60
DETAIL_CHARACTERS = 20000
PASSING_CHARACTERS = 5 * 10**6  # For the output of all the tests that pass.
OUT_OF_MEMORY = "out-of-memory"


class Job(NamedTuple):
    work: str
    suites: List[str] = ["cuda", "link", "nan"]
    gpu: bool = True
    libtorch: Optional[str] = None
    tests: List[str] = []
    keyword: str = ""
    release: Optional[str] = None
    trial: str = ""
    pytest_options: List[str] = []
    models: List[Dict[str, Any]] = []
    check_models: bool = True
    test_timeout: float = 900
    timeout: float = 7200


class Batch(NamedTuple):
    """Suites that share a pytest process, since importing torch is slow on a board."""

    suites: List[str]
    arguments: List[str]


def built_in(job: Job, suites: List[str]) -> Batch:
    arguments = [str(SUITES / name) for name in suites]
    arguments += [f"--rootdir={SUITES}", f"--work={job.work}"]
    arguments += [] if job.gpu else ["--no-gpu"]
    arguments += [f"--libtorch={job.libtorch}"] if job.libtorch else []
    arguments += [f"--model-entry={json.dumps(model)}" for model in job.models]
    return Batch(suites, arguments)


def batches(job: Job) -> Iterator[Batch]:
    checks = [name for name in job.suites if name != "perf"]
    checks += ["model"] if job.models and job.check_models else []
    if checks:
        yield built_in(job, checks)
    if job.tests:
        # Apart from the others: the user's files may change torch's settings as they are imported.
        folders = [path if Path(path).is_dir() else str(Path(path).parent) for path in job.tests]
        root = os.path.commonpath(folders)
        options = [*job.pytest_options, f"--rootdir={root}", f"--confcutdir={root}"]
        yield Batch(["user"], [*job.tests, *options])
    if "perf" in job.suites:  # In a fresh process, so that timings do not depend on what else ran.
        yield built_in(job, ["perf"])


def environment(job: Job) -> Dict[str, str]:
    """The tests' variables, which keep every cache and temporary file inside the work folder."""
    caches = ("TMPDIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH", "PYTORCH_KERNEL_CACHE_PATH")
    programs = [Path(sys.executable).parent, *[f"{job.release}/tools/env/bin"] * bool(job.release)]
    return {
        **os.environ,
        **dict.fromkeys(caches, job.work),
        "PATH": ":".join([*map(str, programs), os.environ.get("PATH", os.defpath)]),
        "LC_ALL": "C.UTF-8",
        "FARM_GPU": "1" if job.gpu else "0",
        "FARM_OUTPUT": f"{job.work}/output",
        **(QUIETLY if job.release else {}),
    }


def signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def ending(status: Optional[int]) -> str:
    status = -signal.SIGKILL if status is None else status
    return f"killed by {signal_name(-status)}" if status < 0 else f"exit status {status}"


class Worker:
    """One pytest process, in a process group of its own."""

    def __init__(self, job: Job, batch: Batch, finished: Set[Tuple[str, str]]) -> None:
        self._log = Path(job.work) / "pytest.log"
        self._unread = b""
        self._events, theirs = os.pipe()
        worker = [sys.executable, "-m", f"{HERE.name}.worker"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*[f"{job.release}/run"] * bool(job.release), *worker, str(theirs)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs],
                cwd=str(HERE.parent),
                env=environment(job),
                start_new_session=True,
            )
        os.close(theirs)
        orders = {**batch._asdict(), "finished": sorted(finished), "work": job.work}
        orders["arguments"] = [*batch.arguments, *["-k", job.keyword] * bool(job.keyword)]
        orders.update(release=job.release, trial=job.trial)
        orders["addopts"] = os.environ.get("PYTEST_ADDOPTS", "")
        assert self._process.stdin
        self._lifeline = self._process.stdin
        with suppress(BrokenPipeError):  # `run` has refused, and the log says why.
            os.write(self._lifeline.fileno(), json.dumps(orders).encode() + b"\n")

    def read(self) -> Optional[List[Event]]:
        """The events of the next moment, or None once the process is gone and has no more."""
        gone = self._process.poll() is not None
        ready = select.select([sys.stdin, self._events], [], [], 0 if gone else POLL_SECONDS)[0]
        if sys.stdin in ready and not os.read(sys.stdin.fileno(), 4096):
            sys.exit("Stopped: stdin was closed.")
        if self._events not in ready:
            return None if gone else []
        data = os.read(self._events, 1 << 16)
        if not data:
            return None
        *lines, self._unread = (self._unread + data).split(b"\n")
        return [json.loads(line) for line in lines]

    def interrupt(self) -> None:
        self._process.terminate()  # It prints where it is stuck, then dies.

    def stop(self, patience: float) -> Optional[int]:
        """Kill the whole group. Returns pytest's status, if it had ended by itself."""
        try:
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(patience)
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._lifeline.close()
            os.close(self._events)

    def output(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - DETAIL_CHARACTERS))
            return log.read().decode(errors="replace")


class Run:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.deadline = time.monotonic() + job.timeout
        self.timed_out = False
        self.spoke_at = time.monotonic()
        self.planned: Dict[str, Set[str]] = {}
        self.finished: Set[Tuple[str, str]] = set()
        self.mask = Mask()
        self.passing_characters = 0

    def emit(self, event: Event) -> None:
        if event["event"] == "result":
            self.finished.add((event["suite"], event["test"]))
            event = self.fit_to_send(event)
        if event.get("suite") == "user":  # A test's parameters may come from a variable.
            name, bracket, parameters = event["test"].partition("[")
            event = dict(event, test=name + bracket + self.mask.text(parameters))
        print(json.dumps(event), flush=True)
        self.spoke_at = time.monotonic()

    def fit_to_send(self, result: Event) -> Event:
        def cut(text: str, limit: int = DETAIL_CHARACTERS // 10) -> str:
            return shorten(self.mask.text(shorten(text, 2 * limit)), limit)

        def cut_value(value: Any) -> Any:
            return value if cut(str(value)) == str(value) else cut(str(value))

        detail = cut(result["detail"], DETAIL_CHARACTERS)
        if result["outcome"] in ("passed", "skipped") and detail:
            self.passing_characters += len(detail)
            if self.passing_characters > PASSING_CHARACTERS:
                detail = (
                    f"[Left out: only {PASSING_CHARACTERS:,} characters are kept of such tests.]"
                )
        properties = {cut(key): cut_value(v) for key, v in result.get("properties", {}).items()}
        return dict(result, message=cut(result["message"]), detail=detail, properties=properties)

    def fail(
        self, suite: str, test: str, code: str, message: str, detail: str = "", seconds: float = 0
    ) -> None:
        outcome = "error" if code == OUT_OF_MEMORY else "failed"
        result = {"event": "result", "suite": suite, "test": test, "outcome": outcome}
        cause = {"code": code, "message": message, "detail": detail}
        self.emit({**result, **cause, "seconds": round(seconds, 3)})

    def run(self, batch: Batch) -> None:
        while not self.timed_out and self.attempt(batch):
            pass
        for suite in batch.suites:
            done = {test for name, test in self.finished if name == suite}
            left = self.planned.get(suite, set()) - done
            if self.timed_out and (left or not done):
                message = f"The run's {self.job.timeout:g} s were up before this suite ended."
                self.fail(suite, "(unfinished)", "timeout", message, "\n".join(sorted(left)))
            elif left and not any(step.startswith("(") for step in done):  # Or that says why.
                message = f"pytest stopped with {len(left)} of the tests not run."
                self.fail(suite, "(unfinished)", "no-tests", message, "\n".join(sorted(left)))
            elif not (done or self.job.keyword):
                self.fail(suite, "(no tests)", "no-tests", "pytest found no test to run.")

    def attempt(self, batch: Batch) -> bool:
        """Run what is left of the batch in one process. True if another should carry on."""
        worker = Worker(self.job, batch, self.finished)
        patience = 0
        try:
            last, seconds, hung = self.follow(worker)
            if hung:
                worker.interrupt()
            patience = 5 if hung else EXIT_SECONDS
        finally:
            status = worker.stop(patience)
        if last["event"] == "done":
            if last["again"] or status == 0:
                return bool(last["again"])
            last, seconds = {"suite": None, "test": "(exit)"}, 0

        output = worker.output()
        if self.timed_out:
            code, message = "timeout", f"The run's {self.job.timeout:g} s were up"
        elif hung or status is None:
            code, message = "hang", f"No result after {self.limit(last) if hung else patience:g} s"
        # Only the kernel sends SIGKILL unasked, and JetPack 4's keeps no count of it.
        elif status == -signal.SIGKILL or "instance of 'std::bad_alloc'" in output:
            code, message = OUT_OF_MEMORY, "The board ran out of memory"
        else:
            code, message = "crash", "The process died"
        # Outside any one test or file, a new process would only end the same way.
        for suite in [last["suite"]] if last["suite"] else batch.suites:
            self.fail(suite, last["test"], code, f"{message}: {ending(status)}.", output, seconds)
        return bool(last["suite"])

    def follow(self, worker: Worker) -> Tuple[Event, float, bool]:
        """Relay events. Returns what the worker was last doing, for how long, and if it hung."""
        last: Event = {"event": "step", "suite": None, "test": "(start Python)"}
        since = time.monotonic()
        while last["event"] != "done":
            events = worker.read()
            now = time.monotonic()
            if events is None:
                break
            for event in events:
                self.relay(event)
                if event["event"] in ("step", "start", "done"):
                    last, since = event, now
                elif event["event"] == "progress":
                    since = now
            self.timed_out = now > self.deadline and last["event"] != "done"
            if self.timed_out or now - since > self.limit(last):
                return last, now - since, True
            if now - self.spoke_at > HEARTBEAT_SECONDS:
                self.emit({"event": "alive"})
        return last, time.monotonic() - since, False

    def limit(self, activity: Event) -> float:
        """Imports are slow on a board, so a short limit for tests does not apply to them."""
        floor = 0 if activity["event"] == "start" else IMPORT_SECONDS
        return max(self.job.test_timeout, floor)

    def relay(self, event: Event) -> None:
        if event["event"] in ("start", "result"):
            self.emit(event)
        elif event["event"] == "variables" and self.job.release:
            self.mask.learn(environment(self.job), event["variables"])
        elif event["event"] == "tried":
            self.job = self.job._replace(trial="")
            if event["status"]:
                failure = failure_of(
                    "Trying torch", event["status"], self.mask.text(event["output"])
                )
                self.emit({"event": "failed trial", **failure.answer})
        elif event["event"] == "collected":
            new = {
                name: set(ids) for name, ids in event["tests"].items() if name not in self.planned
            }
            self.planned.update(new)
            if new:
                self.emit({"event": "plan", "suites": {name: len(new[name]) for name in new}})


def shorten(text: str, limit: int) -> str:
    half = limit // 2 - 4
    return text if len(text) <= limit else f"{text[:half]}\n[...]\n{text[-half:]}"


def main(job_file: str) -> None:
    job = Job(**json.loads(Path(job_file).read_bytes()))
    Path(job.work, "output").mkdir(parents=True, exist_ok=True)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # One core file of torch can fill the disk.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(f"Stopped by {signal_name(number)}."))
    signal.alarm(int(job.timeout) + 60)  # In case a dead link blocks a write to stdout.

    run = Run(job)
    for batch in batches(job):
        run.run(batch)
    for event in outputs.events(Path(job.work, "output"), outputs.MAX_BYTES, run.mask):
        run.emit(event)
    run.emit({"event": "end", "timed_out": run.timed_out})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python runner.py JOB.json")
    main(sys.argv[1])
