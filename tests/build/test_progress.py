"""The share done and the time left that a build shows."""

import runpy
from fractions import Fraction

from farm.cli.progress import Pace
from farm.paths import data_dir
from tests.release.tools import run

RULES = """
rule compile
  command = true
  description = Building an object $out
build light.c.o: compile
build heavy.cpp.o: compile light.c.o
build heaviest.cu.o: compile heavy.cpp.o
build unneeded.cu.o: compile
default heaviest.cu.o
"""


def test_steps_count_by_what_they_compile(tmp_path):
    (tmp_path / "build.ninja").write_text(RULES)
    work = runpy.run_path(str(data_dir("docker") / "steps/work.py"))["Work"]()
    work.weigh(tmp_path)
    assert Fraction(work.after(1, 1, "a nested ninja's last step")) == 1
    lines = run("ninja", "-n", cwd=tmp_path).splitlines()
    first, second, last = (
        Fraction(work.after(done, 3, line)) for done, line in enumerate(lines, start=1)
    )
    assert first < 0.01
    assert 0.1 < second < 0.4
    assert last == 1


def test_the_rush_of_cache_hits_after_a_resume_does_not_shorten_the_time_left():
    pace = Pace()
    for done in range(1, 501):
        said = pace.describe(done, 1000, now=done / 10)
    assert said == "50%"
    for done in range(501, 521):
        said = pace.describe(done, 1000, now=50 + (done - 500) * 30)
    assert said == "52%, about 4:00:00 left"


def test_a_helper_project_built_while_configuring_is_forgotten():
    pace = Pace()
    assert pace.describe(0, 0, now=0) == "0%"
    assert pace.describe(4, 4, now=0) == "100%"
    assert pace.describe(1, 100, now=500) == "1%"
    assert pace.describe(2, 100, now=560) == "2%, about 1:38:00 left"
