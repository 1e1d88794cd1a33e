"""The pytest process that runner.py starts, and the plugin through which it reports.

Its orders are the first line of stdin. Besides the runner's own "start" and "result" it sends
"variables", "tried", "step" (what to blame if it dies outside a test), "progress", "collected"
and "done".
"""

import faulthandler
import io
import json
import math
import os
import signal
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, List, Optional, Tuple

from .blame import LAB_FAULTS, SUITE_BUG, is_suite_bug, lab_fault_in
from .suites.gpu_access import obstacle
from .suites.origins import foreign_library

if TYPE_CHECKING:
    import pytest

HERE = Path(__file__).resolve().parent
MAX_PROPERTIES = 100
PYTEST_OPTIONS = ["-q", "--tb=short", "--color=no", "--continue-on-collection-errors"]


class Reporter:
    __name__ = "farm-reporter"  # By which a fixture finds this plugin.

    def __init__(self, descriptor: int, orders: Dict[str, Any]) -> None:
        os.set_inheritable(descriptor, False)
        self.pipe = os.fdopen(descriptor, "w")
        self.suites: List[str] = orders["suites"]
        self.is_users = self.suites == ["user"]
        self.finished = {(suite, test) for suite, test in orders["finished"]}
        self.reports: List[pytest.TestReport] = []
        self.raised: Optional[BaseException] = None
        self.again = False
        self.progressed_at = 0.0

    def send(self, event: str, **fields: Any) -> None:
        print(json.dumps({"event": event, **fields}), file=self.pipe, flush=True)

    def step(self, name: str) -> None:
        self.send("step", suite=None, test=f"({name})")

    def progress(self) -> None:
        if time.monotonic() > self.progressed_at + 1:
            self.progressed_at = time.monotonic()
            self.send("progress")

    def result(
        self,
        name: Tuple[str, str],
        outcome: str,
        message: str = "",
        detail: str = "",
        code: Optional[str] = None,
        seconds: float = 0,
        **more: Any,
    ) -> None:
        if outcome == "failed":
            code = lab_fault_in(message) or code
        # The user's tests do not say whether they needed the GPU.
        if outcome == "failed" and self.is_users and os.environ["FARM_GPU"] == "1":
            kind, cause = obstacle() or (None, "")
            if kind == "gpu-permission":
                code, message = kind, f"{cause} {message}"
        outcome = "error" if code in LAB_FAULTS else outcome
        fields = {"outcome": outcome, "code": code, "message": message, "detail": detail, **more}
        self.send("result", suite=name[0], test=name[1], seconds=round(seconds, 3), **fields)

    def fail_every_suite(self, step: str, code: Optional[str], message: str, detail: str) -> None:
        for suite in self.suites:
            self.result((suite, f"({step})"), "failed", message, detail, code)

    def take_code(self) -> Optional[str]:
        """That of the exception just raised."""
        raised, self.raised = self.raised, None
        if raised and not self.is_users and is_suite_bug(raised):
            return SUITE_BUG
        return getattr(raised, "fault_code", None)

    def name(self, node_id: str) -> Tuple[str, str]:
        if self.is_users:
            return "user", node_id
        suite, _, test = node_id.partition("/")
        return suite, test

    def pytest_make_collect_report(self, collector: "pytest.Collector") -> Any:
        import pytest
        from _pytest.reports import CollectReport  # Public only from pytest 7.

        if not isinstance(collector, pytest.Module) or collector.nodeid.endswith("__init__.py"):
            return None
        suite, test = self.name(collector.nodeid)
        if (suite, test) in self.finished:  # Importing it failed, or killed an earlier process.
            return CollectReport(collector.nodeid, "passed", None, [])
        self.send("step", suite=suite, test=test)
        return None

    def pytest_collectreport(self, report: "pytest.CollectReport") -> None:
        if not report.passed:
            suite, test = self.name(report.nodeid)
            name = (suite, test) if suite in self.suites else (self.suites[0], report.nodeid)
            self.result(
                name, report.outcome, summary(report), report.longreprtext, self.take_code()
            )
        self.step("collect tests")

    def pytest_collection_finish(self, session: "pytest.Session") -> None:
        tests: Dict[str, List[str]] = {suite: [] for suite in self.suites}
        for item in session.items:
            suite, test = self.name(item.nodeid)
            tests[suite].append(test)
        self.send("collected", tests=tests)
        self.session = session
        session.items = [i for i in session.items if self.name(i.nodeid) not in self.finished]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.reports, self.raised = [], None
        suite, test = self.name(nodeid)
        self.send("start", suite=suite, test=test)

    def pytest_exception_interact(self, call: "pytest.CallInfo[Any]") -> None:
        if call.excinfo and not self.raised:
            raised = call.excinfo.value
            is_wrapped = type(raised).__name__ == "CollectError"
            self.raised = (raised.__cause__ or raised.__context__) if is_wrapped else raised

    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        seconds = sum(report.duration for report in self.reports)
        unpassed = [r for r in self.reports if r.failed] or [r for r in self.reports if r.skipped]
        output = [f"--- {title} ---\n{text}" for title, text in self.reports[-1].sections]
        said: Dict[str, Any] = dict(self.reports[-1].user_properties)
        own: Dict[str, Any] = (
            {"properties": plain(said), "detail": "\n".join(output)} if self.is_users else {}
        )
        if not unpassed:
            said = own or said
            self.result(self.name(nodeid), "passed", said.pop("note", ""), seconds=seconds, **said)
        else:
            report = unpassed[0]
            message = str(self.raised) if hasattr(self.raised, "fault_code") else summary(report)
            code = self.take_code()
            if report.failed:
                own["detail"] = "\n".join([report.longreprtext, *output])
            self.result(
                self.name(nodeid), report.outcome, message, code=code, seconds=seconds, **own
            )
            if report.failed and "CUDA error" in message:
                # Many such errors spoil the context, and would fail every later test.
                self.again = True
                self.session.shouldstop = "CUDA error"
        self.step("between tests")


def plain(properties: Dict[Any, Any]) -> Dict[str, Any]:
    """As JSON can hold them."""

    def is_plain(value: Any) -> bool:
        return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))

    first = list(properties.items())[:MAX_PROPERTIES]
    return {str(key): value if is_plain(value) else str(value) for key, value in first}


def summary(report: Any) -> str:
    """Why a test or a file failed or was skipped, without the traceback."""
    if hasattr(report, "wasxfail"):
        return f"Expected to fail. {report.wasxfail}".strip()
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    if hasattr(report.longrepr, "reprcrash"):
        return str(report.longrepr.reprcrash.message)
    return cause_in(report.longreprtext)


def cause_in(text: str) -> str:
    raised = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return raised[-1] if raised else text.strip()


def die_with_runner(events: int) -> None:
    """Leave a process that kills this group when stdin closes. A thread could be held up."""
    if os.fork() == 0:
        os.close(events)
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def try_apart(reporter: Reporter, trial: str) -> None:
    """In a copy of this process, so that the tests meet nothing that it imports or starts."""
    reporter.step("try torch")
    with tempfile.TemporaryFile() as output:
        child = os.fork()
        if not child:
            status = 1
            try:
                for stream in (1, 2):
                    os.dup2(output.fileno(), stream)
                exec(trial, {})
                status = 0
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(status)
        ending = os.waitpid(child, 0)[1]
        output.seek(0)
        said = output.read().decode(errors="replace")[-100000:]
    status = -os.WTERMSIG(ending) if os.WIFSIGNALED(ending) else os.WEXITSTATUS(ending)
    reporter.send("tried", status=status, output=said)


def add_tools(release: Path) -> None:
    """Only after the trial, or what pytest needs could hide what the environment lacks."""
    for tools in release.glob("tools/env/lib/*/site-packages"):
        own = release / tools.relative_to(release / "tools")
        (own / "tools.pth").write_bytes(os.fsencode(tools))
        if str(tools) not in sys.path:
            after_own = [os.path.realpath(each) for each in sys.path].index(str(own.resolve())) + 1
            sys.path.insert(after_own, str(tools))  # And so before the system's own pytest.


def run(reporter: Reporter, orders: Dict[str, Any]) -> None:
    reporter.step("import torch")
    try:
        import torch
    except Exception as error:
        message = f"torch cannot be imported: {str(error) or repr(error)}"
        reporter.fail_every_suite("import torch", "import-failed", message, traceback.format_exc())
        return
    if orders["trial"]:
        try_apart(reporter, orders["trial"])
    if orders["release"]:
        add_tools(Path(orders["release"]))
    package = Path(torch.__file__).parent
    if loads_its_own_libraries(reporter, package):
        run_pytest(reporter, orders["arguments"])
        loads_its_own_libraries(reporter, package)  # Some are loaded at their first use.


def loads_its_own_libraries(reporter: Reporter, package: Path) -> bool:
    foreign = foreign_library(os.fsdecode(Path("/proc/self/maps").read_bytes()), package)
    if foreign:
        reporter.fail_every_suite("libraries", "foreign-library", foreign, "")
    return not foreign


def run_pytest(reporter: Reporter, arguments: List[str]) -> None:
    reporter.step("start pytest")
    import pytest

    settings = ["-c", str(HERE / "suites/pytest.ini"), *PYTEST_OPTIONS]
    complaints = io.StringIO()
    with redirect_stderr(complaints):
        status = pytest.main([*settings, *arguments], plugins=[reporter])
    if status == pytest.ExitCode.USAGE_ERROR:
        said = complaints.getvalue()
        reporter.fail_every_suite("start pytest", None, cause_in(said), said)
    elif status == pytest.ExitCode.INTERNAL_ERROR:
        sys.exit(status)  # The runner reports it, with pytest's output.


def main(events: int) -> None:
    orders = json.loads(sys.stdin.readline())
    die_with_runner(events)
    del sys.path[0]  # The folder that it was started in.
    os.chdir(orders["work"])
    stderr = os.dup(2)  # pytest redirects the original.
    faulthandler.enable(stderr)
    faulthandler.register(signal.SIGTERM, stderr, chain=True)
    reporter = Reporter(events, orders)
    reporter.send("variables", variables=dict(os.environ))
    # Neither `setup` nor `env` may leave out tests, or add plugins such as ROS's to farm's suites.
    os.environ["PYTEST_ADDOPTS"] = orders["addopts"]
    if not reporter.is_users:
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    run(reporter, orders)
    reporter.send("done", again=reporter.again)


if __name__ == "__main__":
    main(int(sys.argv[1]))
