"""What differs between two stored builds, and whether the new one is worse."""

from collections.abc import Iterator

from farm.compare.speed import Speed, judge
from farm.errors import ArtifactError, InputError, LabError
from farm.model.manifest import Manifest
from farm.model.result import Verdict
from farm.model.value import Value
from farm.store import Store, results, timings


class Difference(Value):
    name: str
    old: str | None
    new: str | None


class Verdicts(Value):
    host: str
    old: Verdict | None  # The last, on that board.
    new: Verdict | None
    worse: bool


class Comparison(Value):
    old: str
    new: str
    worse: bool
    differences: tuple[Difference, ...]
    verdicts: tuple[Verdicts, ...]
    timings: tuple[Speed, ...]

    @property
    def exit_code(self) -> int:
        """Only a new build that was really tried can be called no worse."""
        if self.worse:
            return ArtifactError.exit_code
        if any(each.new == "error" for each in self.verdicts):
            return LabError.exit_code
        was_tried = self.timings or any(each.new for each in self.verdicts)
        return 0 if was_tried else InputError.exit_code

    @property
    def conclusion(self) -> str:
        if self.worse:
            return f"{self.new} is worse than {self.old}"
        if hosts := [each.host for each in self.verdicts if each.new == "error"]:
            return f"The last run of {self.new} on {', '.join(hosts)} ended in an error"
        if self.exit_code:
            return f"No board has run {self.new}. Run `farm validate --build {self.new}`"
        if self.timings or any(each.old and each.new for each in self.verdicts):
            return f"{self.new} is no worse than {self.old}"
        return f"No board has run both {self.new} and {self.old}"


def compare(store: Store, old: Manifest, new: Manifest, host: str | None) -> Comparison:
    before, after = _facts(old), _facts(new)
    differences = (
        Difference(name=name, old=before.get(name), new=after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    )
    verdicts = tuple(each for each in _verdicts(store, old, new) if _is_meant(each.host, host))
    speeds = tuple(each for each in _speeds(store, old.id, new.id) if _is_meant(each.host, host))
    return Comparison(
        old=old.id,
        new=new.id,
        worse=any(each.worse for each in verdicts) or any(each.regression for each in speeds),
        differences=tuple(differences),
        verdicts=verdicts,
        timings=speeds,
    )


def _is_meant(host: str, named: str | None) -> bool:
    return not named or host.lower() == named.lower()


def _facts(build: Manifest) -> dict[str, str]:
    plan = build.plan
    facts = plan.model_dump(include={"platform", "python", "cuda", "cudnn", "compiler"})
    facts |= {"GPUs": ", ".join(plan.cuda_archs), "patches": ", ".join(plan.patches)}
    facts |= {wheel.name: wheel.version for wheel in build.wheels}
    facts |= {f"source of {pin.package}": pin.pin for pin in build.sources}
    facts |= plan.env | (plan.switches or {})
    facts |= {f"{name}, as built": "on" if on else "off" for name, on in build.features.items()}
    facts.pop("PYTORCH_BUILD_VERSION", None)  # It is torch's version.
    return {name: value for name, value in facts.items() if value}


def _verdicts(store: Store, *builds: Manifest) -> Iterator[Verdicts]:
    summaries = [results.summary(store, build) for build in builds]
    old, new = ({run.host: run.verdict for run in _validations(each)} for each in summaries)
    for host in sorted(old | new):
        was_bad, is_bad = (_is_bad(each, host) for each in summaries)
        yield Verdicts(
            host=host, old=old.get(host), new=new.get(host), worse=is_bad and not was_bad
        )


def _validations(summary: results.Summary) -> list[results.Run]:
    return [run for run in summary.runs if run.is_a_whole_validation]


def _is_bad(summary: results.Summary, host: str) -> bool:
    """A failure in an environment that the board has since left does not count."""
    last = [run.environment for run in _validations(summary) if run.host == host][-1:]
    failures = summary.evidence.failures.get(host, ())
    has_failed = any(each.environment in (None, *last) for each in failures)
    return has_failed or host in summary.evidence.incompatible


def _speeds(store: Store, old: str, new: str) -> Iterator[Speed]:
    """The last timing of each thing. For a build against itself, the last two."""
    for host in sorted(timings.hosts(store, old) & timings.hosts(store, new)):
        runs = [timings.runs(store, host, build) for build in (old, new)]
        if old == new:
            runs[0] = runs[0][:-1]
        before, after = ({(t.name, t.device): t for run in each for t in run} for each in runs)
        yield from (judge(host, before[key], after[key]) for key in after if key in before)
