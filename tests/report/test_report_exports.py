import csv
import io

import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from support.stored import CLEAN, HEADER, StoredRun, ran

from harness.report.formats.answers import answer_text, shared_answer
from harness.report.formats.markdown import report_markdown
from harness.report.formats.markup import code_block, escaped
from harness.report.formats.terminal import print_results
from harness.report.frames import Frames
from harness.report.privacy import scrub, scrub_code
from harness.store.answer import Answer

HOSTILE = "a | b ``` <img src=x> [click](http://example.invalid) @someone #12 **bold** [red]x[/red]"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ann/a.py", line 3', 'File "~/a.py", line 3'),
        ("/Users/ann.lee/a.py:3 /root/.cache", "~/a.py:3 ~/.cache"),
        ("file:///home/ann/a", "file://~/a"),
        (r"C:\Users\Ann Lee\a.py", r"~\a.py"),
        (r"'c:\\users\\ann\\a.py'", r"'~\\a.py'"),
        ("https://ann:p@ss@example.invalid/a", "https://<hidden>@example.invalid/a"),
        ("got ghp_" + "a1" * 18, "got <hidden>"),
        ("HF_TOKEN=abcdef123456 next", "HF_TOKEN=<hidden> next"),
        ('KAGGLE_KEY = "' + "0a" * 16 + '"', 'KAGGLE_KEY = "<hidden>"'),
        ('login(key="' + "0a" * 20 + '")', 'login(key="<hidden>")'),
        ("{'password': 'pw'}", "{'password': '<hidden>'}"),
        ("Authorization: Bearer " + "x" * 20, "Authorization: Bearer <hidden>"),
    ],
)
def test_private_text_is_replaced_once_and_for_all(text, expected):
    assert scrub(text) == expected == scrub(expected)


@pytest.mark.parametrize(
    "text",
    [
        "https://example.invalid/home/page",
        "pad_token=0",
        "/rootfs/a",
        "bad token: 'x'",
        'key="conv2d_1/kernel"',
    ],
)
def test_ordinary_text_is_kept(text):
    assert scrub(text) == text


def test_an_options_default_is_hidden_by_the_options_name():
    code = 'add("--api-key", type=str, default="{}")\nadd("--model", default="functional")\n'
    assert scrub_code(code.format("s3cr3tvalue")) == code.format("<hidden>")


def test_the_users_name_goes_only_where_it_is_a_name(monkeypatch):
    monkeypatch.setenv("LOGNAME", "max")
    monkeypatch.setenv("HOME", "/srv/people/m1")
    assert scrub("max of tf.max in /scratch/max/a, max@box, USER=max, /srv/people/m1/x") == (
        "max of tf.max in /scratch/<user>/a, <user>@box, USER=<user>, ~/x"
    )


@pytest.mark.parametrize("piece", ["a", "://", "eyJ-", "token", "C:\\", "/home", "secret: "])
def test_a_very_long_line_is_scrubbed_to_its_end(piece):
    assert scrub(piece * 50_000 + " . /home/ann/a").endswith(" ~/a")


@pytest.mark.parametrize("text", [HOSTILE, "# a", "1. a", "- a", "_a_ ~~b~~ &amp; \\", "> `a`"])
def test_escaped_markdown_reads_as_it_was_written(text):
    _, inline, _ = MARKDOWN.parse(escaped(text))
    assert {token.type for token in inline.children} == {"text"}
    assert "".join(token.content for token in inline.children).replace("\u2060", "") == text


def test_a_fence_cannot_be_closed_from_inside():
    (token,) = MARKDOWN.parse(code_block("a\n```\n````\n# b", "text"))
    assert token.content == "a\n```\n````\n# b\n"


@pytest.fixture
def hostile(tmp_path):
    header = HEADER.replace("State is lost", HOSTILE).replace("3.7 fixes it", "=1+1 " + HOSTILE)
    run = StoredRun(tmp_path, header).add("3.7.0", CLEAN)
    run.add("3.6.0", ran(stderr=f"WARNING:absl:@SUM(1) BUG /home/ann/a {HOSTILE}\n"))
    return run.add("3.5.0", ran(raises=f"\x1b]0;title\x07\x1b[2J\x9b/home/ann/a {HOSTILE}"))


def test_hostile_text_stays_text_in_markdown(hostile):
    text = report_markdown(hostile.results())
    html = MARKDOWN.render(text)
    assert "<img" not in html
    assert "<a " not in html
    assert "<td>confirmed</td>" in html
    assert "/home/ann" not in text
    prose = "".join(t.content for t in MARKDOWN.parse(text) if t.type == "inline")
    assert "someone" in prose
    assert not any(live in prose for live in ("@someone", "#12", "://"))


def test_hostile_text_stays_text_in_the_terminal(hostile):
    console = Console(file=io.StringIO(), width=300)
    print_results(console, hostile.results())
    answer = Answer(repro="bug", question="q", command="c", notes=("a\x1b[2J\nRepeat: b",))
    shown = console.file.getvalue() + answer_text(answer)
    assert HOSTILE in shown
    assert not set(shown) & set("\x1b\x07\x9b")
    assert shown.count("\nRepeat:") == 1


def test_hostile_text_stays_text_in_a_spreadsheet(hostile):
    paths = Frames(hostile.results()).to_csv(hostile.out)
    fields = [f for p in paths for row in csv.reader(io.StringIO(p.read_text())) for f in row]
    assert "'=1+1 " + HOSTILE in fields
    assert "'@SUM(1) BUG ~/a " + HOSTILE in fields
    assert not [field for field in fields if field.startswith(("=", "+", "-", "@"))]


def test_a_searchs_command_loses_the_folders_of_this_machine():
    answer = Answer(
        repro="bug", question="q", command="repro-matrix bisect /a/bug.py 'k>=3' --out /a/b"
    )
    assert shared_answer(answer).command == "repro-matrix bisect bug.py 'k>=3' --out b"
