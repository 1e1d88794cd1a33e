import io
import tracemalloc
from itertools import chain, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farm.explain import explain, log

TYPO = "Blas.cpp:41:7: error: 'alpah' was not declared in this scope"
KILLED = "g++: fatal error: Killed signal terminated program cc1plus"
RETRIED = "farm note: the builder ran out of memory; going on with --jobs 2"
TLS = "OSError: /usr/lib/libgomp.so.1: cannot allocate memory in static TLS block"


def codes(lines):
    return [diagnosis.code for diagnosis in explain(lines).diagnoses]


@pytest.mark.parametrize(
    ("lines", "first"),
    [
        (["FAILED: Blas.o", TYPO, "ninja: build stopped", "farm error: compiling failed"], TYPO),
        (["error: subprocess-exited-with-error", "  KeyError: 'ARCH'"], "KeyError: 'ARCH'"),
        (["farm error: `make` failed"], "farm error: `make` failed"),
        (
            ["CMake Error at a.cmake:3 (message):", "  No such", "  option.", "Call Stack"],
            "CMake Error at a.cmake:3 (message): No such option.",
        ),
        (
            ["CMake Error at a:3 (f):", "  It links to:", "", "    A::B", "", "  which is absent."],
            "CMake Error at a:3 (f): It links to: A::B which is absent.",
        ),
        (
            ["a.c:(.text+0x4): undefined reference to `f'", "collect2: error: ld returned 1"],
            "a.c:(.text+0x4): undefined reference to `f'",
        ),
        (["_configtest.c:5: undefined reference to `cblas_ddot'", TYPO], TYPO),
        (["[rank0]: KeyError: 3"], "KeyError: 3"),
        (["(EngineCore_DP0 pid=41) ERROR 03-02 10:15:42 [core.py:7] KeyError: 3"], "KeyError: 3"),
        (["E0302 10:15:42.525000 41 torch/_inductor/pool.py:196] KeyError: 3"], "KeyError: 3"),
        ([TYPO, "/usr/bin/ld: cannot find -ltorch_cpu"], TYPO),
        ([TYPO, "ModuleNotFoundError: No module named 'torch'"], TYPO),
    ],
)
def test_an_unknown_failure_gives_its_first_real_error(lines, first):
    explanation = explain(lines)
    assert (explanation.diagnoses, explanation.first_error) == ((), first)


def test_the_first_error_is_kept_beside_a_later_known_one():
    assert explain([TYPO, KILLED]).first_error == TYPO
    assert codes([TYPO, KILLED]) == ["out-of-memory"]


def test_errors_come_in_order_and_before_mere_symptoms():
    lines = ["CUDA available: False", KILLED, KILLED, TLS]
    assert codes(lines) == ["out-of-memory", "static-tls", "cuda-unavailable"]


def test_a_build_that_recovered_is_not_blamed_for_it():
    assert explain([KILLED, RETRIED, "[9/9] Linking"]).first_error is None
    assert explain([KILLED, RETRIED, TYPO]).first_error == TYPO
    assert codes([KILLED, *repeat("x" * 99, 20_000), RETRIED, TYPO]) == []
    assert codes([KILLED, RETRIED, KILLED]) == ["out-of-memory"]


def test_an_error_is_found_after_the_same_words_on_a_harmless_line():
    (diagnosis,) = explain([f"  12 | // {TLS}", TLS]).diagnoses
    assert diagnosis.line_number == 2
    assert "LD_PRELOAD=/usr/lib/libgomp.so.1`" in diagnosis.fix


@pytest.mark.parametrize(
    "text",
    [
        "Unexpected error from cudaGetDeviceCount(). Error 500: named symbol not found",
        "Could not fetch URL https://index.example/pip/: 404 Client Error: Not Found - skipping",
        "ModuleNotFoundError: No module named 'my_utils'",
        "AttributeError: module 'torch' has no attribute 'tensro'",
        "/bin/sh: 1: lsb_release: not found",
        "Connecting to a.example:443... failed: No route to host.\nConnecting to b... connected.",
        "E: The repository 'a Release' does not have a Release file.\nRuntimeError: no camera",
        'File "/opt/venv/site-packages/a.py", line 3, in run\nSyntaxError: invalid syntax',
    ],
)
def test_what_only_resembles_a_known_failure_is_not_guessed_at(text):
    assert codes(text) == []


def test_wrong_numbers_alone_are_not_guessed_at():
    assert codes("tensor([0.5000, 0.2689])\nAssertionError: Tensor-likes are not close!") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_the_encoding_does_not_matter(encoding):
    text = f"Killed\r\nr\N{LATIN SMALL LETTER E WITH ACUTE}seau\r\n{TLS}\r\n"
    diagnoses = explain(io.BytesIO(text.encode(encoding))).diagnoses
    assert [(each.line, each.line_number) for each in diagnoses] == [("Killed", 1), (TLS, 3)]


def test_a_progress_bar_is_one_line():
    explanation = explain(f"start\n 10%\r 20%\r{TYPO}\n")
    assert (explanation.first_error, explanation.first_error_line_number) == (TYPO, 2)


def test_a_progress_bar_that_opens_the_log_is_one_line():
    assert explain(" 10%\r" * 2000 + f"{TYPO}\nend\n").first_error_line_number == 1


@pytest.mark.parametrize("lines_before", [2, 400_000])
@pytest.mark.parametrize("end", ["", "\r", "\n"])
def test_carriage_returns_end_the_lines_of_a_log_without_line_feeds(lines_before, end):
    text = "-- fine\r" * lines_before + f"{TYPO}\rninja: build stopped{end}"
    for given_as in (text, io.BytesIO(text.encode())):
        explanation = explain(given_as)
        assert explanation.first_error == TYPO
        assert explanation.first_error_line_number == lines_before + 1


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_where_the_reads_end_does_not_matter(monkeypatch, newline):
    message = b"CMake Error at a.cmake:3 (message):\r\n  \x1b[31mFailed to find nvToolsExt\r\n"
    data = b"-- fine\r\n" * 600 + message + b"-- fine\r\n" * 600
    data = data.replace(b"\r\n", newline)
    whole = explain(io.BytesIO(data))
    assert whole.diagnoses[0].line_number == 602
    for size in (1, 7, 4097, 5440):
        monkeypatch.setattr(log, "CHUNK_BYTES", size)
        assert explain(io.BytesIO(data)) == whole


def test_a_huge_line_is_quoted_around_the_error():
    line = explain("x" * 3_000_000 + f" {TLS} " + "y" * 3_000_000).diagnoses[0].line
    assert "static TLS block" in line
    assert len(line) < 1000


def test_memory_does_not_grow_with_the_log():
    explain("")
    tracemalloc.start()
    explanation = explain(chain(repeat("[1/2] g++ " + "-Werror " * 500, 8000), [TYPO]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert explanation.first_error_line_number == 8001
    assert peak < 10 << 20


@settings(derandomize=True, deadline=None, database=None)
@given(st.binary(), st.binary())
def test_any_bytes_around_an_error_leave_it_found_and_safe_to_print(before, after):
    data = before + f"\n{TLS} ".encode() + after
    (diagnosis,) = explain(io.BytesIO(data)).diagnoses
    assert diagnosis.line.startswith(TLS)
    assert not any(ord(each) < 32 or 127 <= ord(each) < 160 for each in diagnosis.line)
