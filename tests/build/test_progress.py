"""The share done and the time left that a build shows."""

import runpy
from fractions import Fraction

import pytest

from farm.cli.progress import Line, Pace
from farm.paths import data_dir
from tests.release.tools import run

RULES = """
rule compile
  command = true -o $out -c source
  description = Building an object $out
build light.c.o: compile
build heavy.cpp.o: compile light.c.o
build heaviest.cu.o: compile heavy.cpp.o
build unneeded.cu.o: compile
default heaviest.cu.o
"""


def step_class(name):
    return runpy.run_path(str(data_dir("docker") / f"steps/{name}.py"))[
        name.title().replace("_", "")
    ]


@pytest.mark.parametrize("options", [[], ["--verbose"]])
def test_steps_count_by_what_they_compile(tmp_path, options):
    (tmp_path / "build.ninja").write_text(RULES)
    work = step_class("work")()
    work.weigh(tmp_path)
    assert Fraction(work.after(1, 1, "a nested ninja's last step", hits=0)) < 0.01
    lines = run("ninja", "-n", *options, cwd=tmp_path).splitlines()
    first, second, last = (
        Fraction(work.after(done, 3, line, hits=0)) for done, line in enumerate(lines, start=1)
    )
    assert first < 0.01
    assert 0.1 < second < 0.4
    assert last == 1


def test_a_resumed_build_gives_no_time_left_until_it_compiles_again():
    work, pace = step_class("work")(), Pace()

    def said(done, hits, now):
        return pace.seconds_left(*map(int, work.after(done, 1000, "", hits).split("/")), now)

    assert not any(said(done, hits=done, now=done) for done in range(1, 501))
    compiled = [said(500 + count, hits=500, now=500 + count * 30) for count in range(1, 21)]
    assert (compiled[8], compiled[-1]) == (None, 4 * 3600)


def test_one_command_has_one_share_done_which_never_goes_down(capsys):
    line, seen = Line(), []
    line.expect("torch", "torchvision")
    for part, runs in (("torch", [100]), ("torchvision", [9, 3]), ("an unforeseen program", [2])):
        line.begin(part)
        for total in runs:  # Each extension of a package has a ninja of its own.
            for done in range(1, total + 1):
                line.step(done, total)
                seen.append(line.done)
    assert seen == sorted(seen)
    assert (round(seen[49], 1), seen[99] < seen[108] < 1, seen[-1] < 1) == (0.5, True, True)
    line.phase("auditing")
    assert capsys.readouterr().err.endswith("] auditing: 99%\n")


def test_the_cache_log_is_counted_as_it_grows(tmp_path, monkeypatch):
    path = tmp_path / "ccache.log"
    monkeypatch.setenv("CCACHE_STATSLOG", str(path))
    log = step_class("cache_log")()
    text = (
        "# /build/CMakeTmp/probe.c\ncache_miss\n# a.cpp\ndirect_cache_miss\ncache_miss\n"
        "# b.cpp\ndirect_cache_hit\n# c.cu\ndirect_cache_miss\npreprocessed_cache_hit\n"
    )
    for length in range(len(text) + 1):
        path.write_text(text[:length])
        log.catch_up()
    assert (log.hits, log.misses) == (2, 1)
