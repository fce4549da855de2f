import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.spec import patterns
from harness.spec.patterns import PatternTooSlow, found, parse_pattern, search
from harness.text import plain


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("", "every line"),
        (".*", "every line"),
        ("shape (3,", "Escape"),
        ("one\ntwo", "a line at a time"),
        ("a{99999999}", "limit"),
        ("(a{999}){999}", "limit"),
        ("(" * 6 + "a" + "){9}" * 6, "limit"),
    ],
)
def test_a_pattern_that_cannot_serve_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        parse_pattern(pattern)


@pytest.mark.parametrize("pattern", [r"a[^\n]*b", r"C:\\new", r"\w{12} " * 8, r"(\d{3}\.){3}"])
def test_an_everyday_pattern_is_accepted(pattern):
    assert parse_pattern(pattern) == pattern


def test_a_search_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_PER_SEARCH", 0.05)
    with pytest.raises(PatternTooSlow):
        found("^(a|aa)+$", "a" * 200 + "b")


def test_the_time_limit_covers_all_lines_together(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_PER_SEARCH", 0.05)
    with pytest.raises(PatternTooSlow):
        list(search("b", ("a" for _ in range(10**8))))


def test_colours_go_and_each_redraw_is_a_line():
    assert plain("\x1b[1m1/2\x1b[0m\b\b\b\r2/2\r\nend") == "1/2\n2/2\nend"


@given(st.text("ab.*([\\{9", min_size=1), st.lists(st.text("ab.*([\\{9")))
def test_an_escaped_text_finds_the_lines_that_hold_it(text, lines):
    lines.append(f"<{text}>")
    numbers = [number for number, _ in search(parse_pattern(re.escape(text)), lines)]
    assert numbers == [number for number, line in enumerate(lines) if text in line]


def test_a_plain_pattern_gets_through_the_longest_log_that_is_kept():
    lines = ["x"] * 8_000_000 + ["BUG"]
    assert [number for number, _ in search("^BUG", lines)] == [8_000_000]


@pytest.mark.parametrize("pattern", [r"\ABUG\Z", r"BUG(?!\s)", r"(?-m:^BUG)", r"BUG\s*+$"])
def test_a_line_matches_among_others_as_it_does_alone(pattern):
    assert [number for number, _ in search(pattern, ["one", "BUG", "two"])] == [1]
