"""The reply to each status: what it claims, and that a stranger's text stays text in it."""

import re
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.assessments import ERROR, assessed, trial

from harness.intake.asks import Ask
from harness.report.model.marks import Status
from harness.triage.quoting import tidied
from harness.triage.reply import reply_to

ANSWERED = [status for status in get_args(Status) if status != "untested"]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def reply(status, **fields):
    return reply_to(assessed(status, **fields))


def test_untested_has_no_reply():
    assert reply("untested", caveats=("The index is down.",)) == ""


@pytest.mark.parametrize("status", ANSWERED)
def test_a_reply_reads_well_with_no_facts_and_has_none_of_our_words(status):
    unknown = dict.fromkeys(["package", "backend", "newest", "symptom", "first_bad", "last_bad"])
    for text in (reply(status), reply(status, **unknown)):
        assert not re.search(r"None|  | [,.]|:\n$|\b(bug|cell|reading|sighting|trial)", text)


def test_open_says_since_when_only_if_an_earlier_release_was_right():
    assert reply("open") == (
        "This still happens on Keras 3.16.0, the newest release, with the JAX backend:\n\n"
        f"```text\n{ERROR}\n```\n\nIt also shows on Keras 3.6.0.\n"
    )
    since = "It first shows on Keras 3.6.0. The same script runs correctly on Keras 3.5.0."
    assert since in reply("open", last_good="3.5.0")
    assert "also" not in reply("open", first_bad="3.16.0")
    assert "backend" not in reply("open", package="tensorflow", backend="tensorflow")


def test_fixed_warns_only_of_the_releases_between_on_the_same_script_and_backend():
    trials = (
        trial("3.12.0", "other", "NameError", script="bug-2"),
        trial("3.12.1", "other", "OSError", backend="torch"),
        trial("3.9.0", "bug"),
        trial("3.11.0", "other", "TypeError"),
        trial("3.10.0", "other", "TypeError"),
        trial("3.2.0", "other", "ImportError"),
        trial("3.12.2", "untested"),
    )
    assert reply("fixed", fixed_in="3.13.0", trials=trials) == (
        "This is fixed as of Keras 3.13.0. "
        "I can reproduce it on Keras 3.6.0 and 3.9.0 with the JAX backend:\n\n"
        f"```text\n{ERROR}\n```\n\n"
        "The same script runs correctly on Keras 3.13.0 and on Keras 3.16.0, the newest release. "
        "In between, on Keras 3.10.0 and 3.11.0, it goes wrong in another way. "
        "Please upgrade to Keras 3.13.0 or later, and let us know if you still see it.\n"
    )


def test_fixed_names_no_fix_that_was_not_found():
    text = reply("fixed")
    assert "fixed" not in text
    assert "Please upgrade to Keras 3.16.0, and" in text
    assert "Please upgrade your packages" in reply("fixed", last_bad="3.16.0")


def test_changed_shows_what_happens_now_and_asks_about_it():
    text = reply("changed", instead="TypeError: use a tuple", expected="[1, 2]")
    assert "gives this instead:\n\n```text\nTypeError: use a tuple\n```" in text
    assert "The report expects `[1, 2]`. Is the new behavior acceptable to you?" in text
    assert "fixed" not in text


def test_not_reproduced_names_each_place_once():
    trials = (
        trial("3.6.0", "other", "NameError", script="bug-2"),
        *(trial(v, "right", backend=b) for b in ("jax", "numpy") for v in ("3.16.0", "3.6.0")),
        trial("3.6.0", "right", device="gpu"),
        trial("3.0.0", "other", "ImportError"),
        trial("3.6.0", "untested", "/srv/cache is full", backend="torch"),
    )
    assert reply("not-reproduced", trials=trials, script="bug.py").split("\n\n")[:4] == [
        "I could not reproduce this. The script runs without showing the problem "
        "on Keras 3.6.0 and 3.16.0 with the JAX and NumPy backends, "
        "and on Keras 3.6.0 with the JAX backend on a GPU.",
        "When I run it on Keras 3.0.0 with the JAX backend, I get:",
        "```text\nImportError\n```",
        "I could not try it on Keras 3.6.0 with the PyTorch backend.",
    ]


@pytest.mark.parametrize("status", ["not-reproduced", "needs-gpu"])
def test_another_reading_that_runs_does_not_hide_that_the_script_fails(status):
    trials = (
        trial("3.6.0", "right"),
        trial("3.16.0", "other", "TypeError"),
        trial("3.16.0", "right", script="bug-2"),
        trial("3.16.0", "other", "TypeError", script="bug-3", backend="numpy"),
        trial("3.16.0", "right", script="bug-4", backend="numpy"),
    )
    first, second, *_ = reply(status, trials=trials, script="out/bug/bug.py").split("\n\n")
    assert first.endswith(" on Keras 3.6.0 with the JAX backend.")
    assert second == "When I run it on Keras 3.16.0 with the JAX and NumPy backends, I get:"


def test_needs_gpu_claims_only_that_the_script_ran_on_the_cpu_and_only_if_it_did():
    assert reply("needs-gpu", trials=(trial("3.6.0", "right"),)).startswith(
        "I could try this only on a CPU. The script runs to its end on Keras 3.6.0"
    )
    assert reply("needs-gpu").startswith("I could not test this.")


def test_needs_info_quotes_the_error_that_decided_and_asks_for_each_thing():
    trials = (trial("3.0.0", "other", "ImportError"), trial("3.6.0", "other", "NameError: net"))
    asks = (Ask(kind="whole-script", what="the code of `net`"), Ask(kind="data", what="`x.csv`"))
    text = reply("needs-info", trials=trials, instead="NameError: net", asks=asks)
    assert "on Keras 3.6.0 with the JAX backend, I get:\n\n```text\nNameError: net\n```" in text
    assert text.endswith("Could you post the following?\n\n- the code of `net`\n- `x.csv`\n")


def test_needs_info_quotes_no_error_if_the_script_ran_to_its_end():
    trials = (trial("3.6.0", "right", script="bug-2"), trial("3.6.0", "other", "NameError"))
    ask = Ask(kind="symptom", what="the numbers behind the plot")
    text = reply("needs-info", trials=trials, script="out/bug/bug-2.py", asks=(ask,))
    assert "NameError" not in text
    assert text.endswith("JAX backend.\n\nCould you post the numbers behind the plot?\n")


def test_caveats_and_stand_ins_are_said_and_edits_are_folded():
    text = reply("open", caveats=("On a CPU only",), stand_ins=("MNIST",), edits=("Cut `%`.",))
    assert text.endswith(
        "On a CPU only.\n\nMade-up values stood in for MNIST.\n\n<details>\n"
        "<summary>I edited the script to run it</summary>\n\n- Cut `%`.\n\n</details>\n"
    )
    assert "edited" not in reply("needs-info", edits=("Nothing ran.",))


def test_huge_fields_give_a_reply_that_a_tracker_accepts():
    huge = "<a/" * 30_000
    text = reply("changed", symptom=huge, instead=huge, edits=("`" * 999,) * 500)
    assert len(text) < 65_536
    assert "- and 480 more" in text


@pytest.mark.parametrize(
    ("logged", "shown"),
    [
        ("at <env>/lib/python3.11/site-packages/keras/src/a.py:3", "at keras/src/a.py:3"),
        ("(/srv/cache/envs/1f/lib/python3.9/site-packages/jax/b.py)", "(jax/b.py)"),
        ("No such file: '<work>/data/x.csv'", "No such file: 'data/x.csv'"),
        ("path=/repro-matrix-cell/work/m.keras", "path=m.keras"),
        ("in /tmp/repro-matrix-cell/work, too", "in ., too"),
        ("/home/ada/m.h5 password=hunter2", "~/m.h5 password=<hidden>"),
        ("<class 'int'> in /content/a.csv", "<class 'int'> in /content/a.csv"),
    ],
)
def test_our_folders_are_left_out(logged, shown):
    assert tidied(logged) == shown
    assert f"\n{shown}\n" in reply("open", symptom=logged)


PIECES = ["`", "``", "```", "\n", "\n\n", " ", "\\", "@ada", "#12", "GH-12", "**b**", "![a](b)"]
PIECES += ["https://a.example", "www.a.example", "<img src=x>", "</details>", "# ", "1. ", "\x1b"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), st.sampled_from(ANSWERED))
def test_text_from_a_report_has_no_effect_in_markdown(text, status):
    fields = dict.fromkeys(["symptom", "expected", "instead", "first_bad", "fixed_in"], text)
    fields |= dict.fromkeys(["edits", "stand_ins", "caveats"], (text, text))
    asks, trials = (Ask(kind="data", what=text),), (trial(text, "other", text),)
    blocks = MARKDOWN.parse(reply(status, **fields, asks=asks, trials=trials))
    kinds = {re.sub("_open|_close", "", block.type) for block in blocks}
    assert kinds <= {"paragraph", "inline", "fence", "bullet_list", "list_item", "html_block"}
    assert [block.content for block in blocks if block.type == "html_block"] == [
        "<details>\n<summary>I edited the script to run it</summary>\n",
        "</details>\n",
    ]
    for token in (token for block in blocks for token in block.children or []):
        assert token.type in ("text", "code_inline")
        assert token.type != "text" or not re.search(r"[@#]\w|GH-\d|://|www\.", token.content)
