import io
import random
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest
from support.noise import CHANGES, NOISE, PRELUDE, composed

from harness.judge.output_change import Sample, changed_lines
from harness.judge.printed import MOST_LINES, printed
from harness.spec.repro import Tolerance

WARNINGS = SimpleNamespace(
    warn=lambda text, kind: sys.stderr.write(warnings.formatwarning(text, kind, __file__, 1))
)
MODULES = {}
exec(PRELUDE.replace("import gauge", ""), MODULES)


def sample(script, generator, new, runs=10):
    """Runs a script here, with its randomness seeded. Its warnings go to stderr, not to pytest."""
    version = "1.1.0" if new else "1.0.0"
    gauge = SimpleNamespace(NEW=new, __version__=version, __file__=f"<env>/gauge-{version}/a.py")
    code = compile(script.removeprefix(PRELUDE), "bug.py", "exec")
    outputs = []
    for _ in range(runs):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            exec(code, MODULES | {"gauge": gauge, "random": generator, "warnings": WARNINGS})
        outputs.append(printed(out.getvalue(), err.getvalue()))
    return Sample(outputs, {"gauge": version})


def compare(script, generator, runs=10):
    sides = (sample(script, generator, new, runs) for new in (False, True))
    return changed_lines(*sides, Tolerance())


def between(before, after, stream="stdout", runs=2):
    sides = (Sample([printed(**{"stdout": "", stream: text})] * runs) for text in (before, after))
    return changed_lines(*sides, Tolerance())


@pytest.mark.parametrize("name", NOISE)
def test_one_kind_of_noise_is_no_change(name):
    assert compare(PRELUDE + NOISE[name], random.Random(name)) is None


def test_no_mixture_of_noise_is_a_change():
    generator = random.Random(1)
    for _ in range(200):
        script = composed(generator)
        assert compare(script, generator) is None, script


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_value_among_any_noise_is_a_change(name):
    generator = random.Random(name)
    for _ in range(15):
        script = composed(generator, name)
        assert compare(script, generator), script


def test_only_the_lines_that_differ_are_given_as_they_were_printed():
    before = "keras: 3.15.1\nactual: [nan, 5.0]\nexpected: [inf, 5.0]\n"
    after = "keras: 3.16.0\nactual: [inf, 5.0]\nexpected: [inf, 5.0]\n"
    assert between(before, after) == (["actual: [nan, 5.0]"], ["actual: [inf, 5.0]"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1000000", "1000001"),
        ("5", "5.0"),
        ("0.5", "0.6"),
        ("0.125", "0.126"),
        ("-inf", "inf"),
        ("0xff", "0xfe"),
        ("(1+2j)", "(1+3j)"),
        ("time_steps: 4", "time_steps: 5"),
        ("conversion 3", "conversion 4"),
        ("it took 3 steps", "it took 5 steps"),
        ("3/4", "3/5"),
        ("first\nsecond", "second\nfirst"),
        ("same\nsame", "same"),
        ("", "0"),
        ("placed on /gpu:0", "placed on /cpu:0"),
        ("predicted class_3", "predicted class_7"),
        ("['output_1', 'output_2']", "['output_2', 'output_1']"),
        ("hash 12e4567", "hash 98e3210"),
        ("1e400", "5.0"),
        ("ok", "ok\nWarning: the outputs differ"),
        tuple(f"Warning: no GPU\nsum {n}\n  done" for n in (1, 2)),
        tuple(f"<string>:1: UserWarning: old\nsum {n}\n  done" for n in (1, 2)),
        tuple(f"4/4 - 0s - loss: {first}\n4/4 - 0s - loss: 0.1" for first in ("0.5", "nan")),
        ("1/1 ━━━━ 0s 9ms/step - loss: 0.5000", "1/1 ━━━━ 0s 9ms/step - loss: nan"),
        ("a\n" * 3000 + "1\n" + "b\n" * 3000, "a\n" * 3000 + "2\n" + "b\n" * 3000),
    ],
    ids=lambda text: text[:20],
)
def test_these_differ(before, after):
    assert between(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[1.  2.5]", "[1.0 2.5]"),
        ("run on 2026-12-26 with v3.5", "run on 2026-12-27 with v3.6"),
        ("it took 3 minutes", "it took 5 minutes"),
        ("the mean is 0.30000001.", "the mean is 0.29999998."),
        ("[1. 2.\n 3.]", "[1.\n 2. 3.]"),
        ("\x1b[1mbold\x1b[0m\r\n", "bold\n"),
        ("2.17.0 v2.17.0-rc1-2-gad6d8cc177d", "2.18.0-dev20240710 v2.18.0-0-g6550e4bd802"),
        ("1/1 [====] - 0s 31ms/step - loss: 0.5000", "1/1 ━━━━ 1s 2s/step - loss: 0.5000"),
        ("100%|████| 9/9 [00:00<00:00, 91.2it/s]", "100%|████| 9/9 [00:01<00:00, 8.1it/s]"),
        ("a\n" * MOST_LINES + "a\nend", "a\n" * MOST_LINES + "a\na\nend"),
    ],
    ids=lambda text: text[:20],
)
def test_these_do_not_differ(before, after):
    assert between(before, after) is None


def test_on_stderr_only_the_values_of_lines_that_both_sides_print_count():
    trace = 'Traceback (most recent call last):\n  File "a.py", line {}\nKeyError: 1\n'
    assert between("", "a library's banner", "stderr") is None
    assert between(trace.format(3), trace.format(4), "stderr") is None
    assert between("INFO:root:sum 1", "INFO:root:sum 2", "stderr")


def test_a_version_of_two_parts_is_known_by_the_two_sides_packages():
    old, new = (Sample([printed(v)], {"gauge": v}) for v in ("1.0", "1.1"))
    assert changed_lines(old, new, Tolerance()) is None
    assert changed_lines(old, Sample([printed("2.5")], new.versions), Tolerance())


def test_what_varies_in_another_release_spares_a_second_run():
    old, new = Sample([printed("loss 0.3\nn 1")]), Sample([printed("loss 0.4\nn 1")])
    other = Sample([printed("loss 0.1\nn 1"), printed("loss 0.2\nn 1")])

    assert changed_lines(old, new, Tolerance())
    assert changed_lines(old, new, Tolerance(), [other]) is None
    changed = Sample([printed("loss 0.4\nn 2")])
    assert changed_lines(old, changed, Tolerance(), [other]) == (["n 1"], ["n 2"])
