from datetime import datetime, timezone
from html.parser import HTMLParser
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from farm.model.result import DeviceResult, Validation
from farm.validate import reports
from tests.validate.samples import facts_of, suite_of

HOSTILE = "<script>alert(1)</script> ![x](//x) | \x1b[2J\x00\udc80 ]]>"
RUN = Validation(
    started=datetime(2026, 1, 2, tzinfo=timezone.utc),
    devices=(
        DeviceResult(
            host="orin",
            verdict="failed",
            reason=HOSTILE,
            facts=facts_of(model=HOSTILE.replace("\udc80", ""), l4t="35.4.1"),
            suites={
                "link": suite_of("passed", "skipped"),
                "nan": suite_of("failed", message=HOSTILE, detail=f"one\n{HOSTILE}", code="crash"),
            },
        ),
        DeviceResult(host="nano", verdict="unreachable", reason="Cannot reach it.", fix="Plug in."),
    ),
)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def having(self, attribute):
        return {found[attribute] for _, found in self.elements if attribute in found}

    def count(self, *tags):
        return sum(tag in tags for tag, _ in self.elements)


def test_junit_has_the_facts_and_a_case_for_a_board_that_never_ran():
    root = ElementTree.fromstring(reports.junit(RUN))
    totals = [root.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["4", "1", "1", "1"]
    nan = root.find("testsuite[@name='orin.nan']")
    assert nan.find("properties/property[@name='l4t']").get("value") == "35.4.1"
    assert nan.find("testcase/failure").text.startswith("one\n<script>")
    assert root.find("testsuite[@name='nano.board']/testcase/error").text == "Plug in."


def test_the_page_stands_alone_and_each_cell_leads_to_its_detail():
    page = Page(reports.html(RUN))
    assert page.having("href") == {"#orin", "#orin/link", "#orin/nan", "#nano"}
    assert {link[1:] for link in page.having("href")} == page.having("id")
    assert not page.having("src")
    assert page.count("script") == 0
    assert "<script>alert(1)</script>" in page.text


def test_markdown_keeps_its_table_and_a_boards_words_as_text():
    page = Page(MarkdownIt("commonmark").enable("table").render(reports.markdown(RUN)))
    assert (page.count("td"), page.count("script", "img", "a")) == (10, 0)
    assert "<script>alert(1)</script> ![x](//x) |" in page.text


def test_no_report_can_steer_a_terminal():
    for text in (
        reports.junit(RUN),
        reports.html(RUN),
        reports.markdown(RUN),
        RUN.devices[0].reason,
    ):
        assert "\\x1b[2J" in text or "x1b\\[2J" in text
        assert "\x1b" not in text
