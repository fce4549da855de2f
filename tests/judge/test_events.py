import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.judge.events import MAX_MESSAGE, Progress, parse_events
from harness.text import decode

MEMSET = "Fallback to op-by-op mode because memset node breaks graph update"
ABSL = f"W0000 00:00:1705909028.941317    1643 graph_launch.cc:671] {MEMSET}"
OLD = "2019-07-05 19:20:02.138247: W tensorflow/core/selector.cc:199] Skipping optimization"
BAR = "932/938 ━━━━━━━━━━━━━━━━━━━━ 0s 8ms/step - accuracy: 0.8086 - loss: 0.6093"
WARNING = "<env>/keras/saving.py:719: UserWarning: Skipping variable loading"
RETRACING = "WARNING:tensorflow:5 out of the last 5 calls to <function f at {}> triggered"

FORMS = {
    ABSL: ("native", "warning", "graph_launch.cc:671", MEMSET),
    OLD: ("native", "warning", "tensorflow/core/selector.cc:199", "Skipping optimization"),
    "I0705 19:20:02.138247 140213 train.py:12] begun": ("logging", "info", "train.py:12", "begun"),
    "ERROR:absl:no good": ("logging", "error", "absl", "no good"),
    "WARNING:tensorflow:UserWarning: x": ("logging", "warning", "tensorflow", "UserWarning: x"),
    "WARNING: All log messages before absl::InitializeLog()": (
        *("logging", "warning", "absl"),
        "All log messages before absl::InitializeLog()",
    ),
    WARNING: (
        *("warning", "warning", "<env>/keras/saving.py:719"),
        "UserWarning: Skipping variable loading",
    ),
    "UserWarning: bare": ("warning", "warning", "", "UserWarning: bare"),
}

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def events(text):
    return list(parse_events(text))


def told(event):
    return event.kind, event.level, event.source, event.message


@pytest.mark.parametrize("line", FORMS)
def test_each_form_of_line_is_taken_apart(line):
    assert [(told(e), e.line) for e in events(f"noise\n\n{line}\n")] == [(FORMS[line], 3)]


@pytest.mark.parametrize("line", [ABSL, OLD, WARNING, "ERROR:absl:no good"])
def test_a_message_in_the_middle_of_a_bar_leaves_both_whole(line):
    bar, message = events(BAR + line)
    assert bar.progress == Progress(932, 938, 8, {"accuracy": 0.8086, "loss": 0.6093})
    assert told(message) == FORMS[line]


@pytest.mark.parametrize(
    ("line", "progress"),
    [
        ("313/313 [======] - 2s 8ms/step - loss: 0.03", Progress(313, 313, 8, {"loss": 0.03})),
        (" 1/8 [==>.....] - ETA: 3s - loss: 1.5e-04", Progress(1, 8, None, {"loss": 1.5e-4})),
        ("8/8 - 1s - 500us/step - loss: inf", Progress(8, 8, 0.5, {"loss": math.inf})),
        ("      3/Unknown - 4s 2s/step", Progress(3, None, 2000)),
        ("64/64 [======] - 1s 9ms/sample", Progress(64, 64)),
        ("\x1b[1m1/8\x1b[0m \x1b[32m━━\x1b[0m\x1b[37m━━\x1b[0m 0s 20ms/step", Progress(1, 8, 20)),
    ],
)
def test_bars_of_keras_2_and_3_give_their_numbers(line, progress):
    assert [event.progress for event in events(line)] == [progress]


def test_a_bar_that_is_redrawn_stays_on_its_line():
    found = events(f"1/2 [=>.]\b\b\b\r2/2 [===]\n{OLD}")
    assert [event.line for event in found] == [1, 1, 2]


def test_lines_that_only_look_like_events_give_none():
    assert events("Epoch 1/5\n3/4 of them\n    warnings.warn(UserWarning: x)\nW0000 alone") == []


def test_a_traceback_gives_its_last_frame_and_its_error():
    log = (
        f'{BAR}Traceback (most recent call last):\n  File "<work>/a.py", line 3, in <module>\n'
        f'    f()\n{ABSL}\n  File "<env>/b.py", line 9, in f\n    raise\nValueError: no\nafter\n'
    )
    _, interruption, traceback = events(log)
    assert interruption.message == MEMSET
    assert told(traceback) == ("traceback", "error", "<env>/b.py:9", "ValueError: no")
    assert traceback.line == 1


def test_a_traceback_that_is_cut_short_still_counts():
    (event,) = events('Traceback (most recent call last):\n  File "a.py", line 3')
    assert event.kind == "traceback"
    assert event.source == "a.py:3"


def test_messages_that_differ_only_in_an_address_group_together():
    first, second = events(RETRACING.format("0x7f00") + "\n" + RETRACING.format("0x7fe3"))
    assert first.message != second.message
    assert first.normalised == second.normalised


@pytest.mark.parametrize("unit", ["1", " ", "a:1", "W0000 00:00:1", " - a", "Warning: ", "\x1b["])
def test_a_very_long_line_gives_one_short_event(unit):
    # A pattern that backtracked over the line would not come back from this.
    (event,) = events("1/2 [=>.] " + unit * 200_000)
    assert len(event.message) <= MAX_MESSAGE


@seeded
@given(st.lists(st.sampled_from([*FORMS, "noise", ""])))
def test_every_known_line_is_found_at_its_place(lines):
    expected = [(FORMS[line], n) for n, line in enumerate(lines, 1) if line in FORMS]
    assert [(told(event), event.line) for event in events("\n".join(lines))] == expected


@seeded
@given(st.lists(st.binary() | st.sampled_from([BAR, *FORMS, "\n", "\r"]).map(str.encode)))
def test_any_bytes_give_events_that_lie_within_the_log(pieces):
    log = b"".join(pieces)
    for event in parse_events(decode(log)):
        assert 1 <= event.line <= log.count(b"\n") + 1
        assert "\n" not in event.normalised
