import ast
import contextlib
import io
import random
import re
import sys
from functools import partial
from pathlib import Path
from textwrap import dedent, indent

import pytest

from harness.draft.flatten.metrics import with_marks
from harness.draft.flatten.passes import Choices, flat_scripts
from harness.shrink.formatting import format_script
from harness.spec.header import split_header

PARSER = """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--mode", choices=["a", "b", "c"], default="a")
parser.add_argument("--size", type=int, default=2)
parser.add_argument("--fast", action="store_true")
args = parser.parse_args()
"""


def forms(code, *arguments, **choices):
    """Each flat form, without blank lines. The formatter is left out, since it is slow to start."""

    def lay_out(text):
        return re.sub(r"(?m)^\n", "", text)

    return list(flat_scripts(dedent(code), Choices("bug.py", arguments, **choices), lay_out))


def flat(code, *arguments, **choices):
    return forms(code, *arguments, **choices)[0].code


def with_parser(code):
    return PARSER + dedent(code)


@pytest.mark.parametrize(
    ("code", "arguments", "expected"),
    [
        ("f(args.size * 4, args.mode)", "--size 3", "f(12, 'a')"),
        ("f(args.size ** n)", "--size -3", "f((-3) ** n)"),
        ("f((a + b if args.fast else c) * 2)", "", "f(c * 2)"),
        ("f((a + b if args.fast else c) * 2)", "--fast", "f((a + b) * 2)"),
        ("f(g() or args.fast)", "", "f(g() or False)"),
        ("if g() or args.fast:\n    f()", "", "if g():\n    f()"),
        ("if g() and args.fast:\n    f()", "", "if g() and False:\n    f()"),
        ('f(f"{args.mode}: {n}", f"é{args.size}")', "", "f(f'a: {n}', 'é2')"),
        ('f("é", getattr(m, args.mode))', "", 'f("é", m.a)'),
        ('more = {"k": 1} if args.fast else {}\nf(1, **more)', "", "f(1)"),
        ('more = {"k": 1} if args.fast else {}\nf(1, **more)', "--fast", "f(1, k=1)"),
        ("more = [1] if args.fast else []\nf(more)\ng(more)", "", "more = []\nf(more)\ng(more)"),
    ],
)
def test_an_option_becomes_its_value(code, arguments, expected):
    assert flat(with_parser(code), *arguments.split()) == expected


CHAIN = '''
    if first():
        one()
    elif args.mode == "a":
        # Why two.
        two("""
        kept as it is""")
    elif args.mode == "b":
        three()
    else:
        four()
'''


@pytest.mark.parametrize(
    ("mode", "rest"),
    [
        ("a", '    # Why two.\n    two("""\n    kept as it is""")\n'),
        ("b", "    three()\n"),
        ("c", "    four()\n"),
    ],
)
def test_only_the_branch_that_is_taken_stays_with_its_comments(mode, rest):
    assert flat(with_parser(CHAIN), "--mode", mode) == f"if first():\n    one()\nelse:\n{rest}"


def test_what_only_another_variant_used_goes_and_what_nothing_used_stays():
    code = """
        import json, os
        import plugin
        @register
        class Loaded: pass
        def other():
            return json.dumps(1)
        other() if args.fast else os.getpid()
    """

    assert flat(with_parser(code)) == (
        "import os\nimport plugin\n@register\nclass Loaded: pass\nos.getpid()\n"
    )


def test_an_attribute_that_only_the_framework_reads_stays():
    code = """
        class Net(Model):
            def __init__(self):
                self.fast = args.fast
                self.spare = Dense()
            def call(self, x):
                return self.spare(x) if args.fast else x
    """

    assert "self.fast = False\n        self.spare = Dense()\n" in flat(with_parser(code))


def test_a_switch_in_argv_or_in_a_variants_variable_is_settled():
    code = """
        import os, sys
        mode = sys.argv[1] if len(sys.argv) > 1 else "plain"
        if mode == "cast" and os.environ.get("EAGER", "0") == "1":
            f(os.environ.get("HOME"))
    """
    [form] = forms(code, "cast", variables={"EAGER": "1"})

    assert (form.code, form.takes_arguments) == ('import os\nf(os.environ.get("HOME"))\n', False)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("import keras\nif False:\n    unused = 2 * 3\n", id="nothing of ours"),
        pytest.param(with_parser("f(vars(args))"), id="the whole namespace"),
        pytest.param(with_parser("args.size += 1"), id="a changed option"),
        pytest.param(PARSER.replace("type=int", "type=Path") + "f(args.size)", id="a type"),
        pytest.param(PARSER.replace('"--size"', '"size"') + "f(args.size)", id="a missing one"),
        pytest.param("import sys\napp.run(sys.argv)\n", id="argv handed on"),
        pytest.param("import sys\nprint sys.argv\n", id="not our Python"),
    ],
)
def test_a_script_that_is_plain_or_cannot_be_settled_is_left_alone(code, capsys):
    assert forms(code) == []
    assert capsys.readouterr() == ("", "")


def test_a_script_with_steps_keeps_its_arguments():
    code = 'import sys\nf(sys.argv[1])\nprint("METRIC a=1")\n'
    form = next(flat_scripts(code, Choices("bug.py", None), str))

    assert (form.code, form.takes_arguments) == ("import sys\nf(sys.argv[1])\n", True)


def test_a_metric_that_shows_the_bug_is_printed_plainly_and_can_be_judged_again():
    code = """
        for stage in "ab":
            print("METRIC steps_%s=%d" % (stage, n))
            print(f"METRIC size_{stage}={m}")  # Read by repro-matrix.
    """

    assert flat(code, metrics=["steps_a"]) == (
        'for stage in "ab":\n    print("steps_%s=%d" % (stage, n))\n'
    )
    assert with_marks(b"a=1 b=2\nno a=3\n", ["a", "b"]) == b"METRIC a=1 METRIC b=2\nno a=3\n"


def test_measurements_go_boldly_first_and_then_with_their_calls_kept():
    code = """
        import time
        class Timer(Callback):
            def on_end(self):
                self.end = time.perf_counter()
        timer = Timer()
        history = fit(x, callbacks=[timer]).history
        print("METRIC end=%f" % timer.end)
        print("METRIC loss=%f" % history["loss"])
        done()
    """
    bold, careful, printed = (form.code for form in forms(code))

    assert (bold, careful) == ("done()\n", "fit(x)\ndone()\n")
    assert printed == dedent(code).lstrip().replace("METRIC ", "")


def test_wrappers_that_only_allowed_a_choice_are_written_out():
    code = """
        def build():
            model = Fast() if args.fast else Slow()
            model.compile()
            return model
        def caller(model):
            if args.fast:
                return model
            return lambda x: model.predict(x)
        call = None
        for n in range(3):
            if call is None or args.fast:
                call = caller(build())
            call(n)
    """

    assert flat(with_parser(code)) == (
        "model = Slow()\nmodel.compile()\nfor n in range(3):\n    model.predict(n)\n"
    )


@pytest.mark.parametrize("name", ["retracing_predict", "where_breaks_loading"])
def test_a_bundled_repro_comes_out_short_and_in_the_syntax_of_python_3_6(name):
    path = Path(__file__).parents[2] / "repros" / f"{name}.py"
    choices = Choices(path.name, metrics=["iterations_saved"])
    written = split_header(path.read_text(), path)[1]
    code = next(flat_scripts(written, choices, partial(format_script, ""))).code

    assert code.count("\n") < 48
    assert not re.search(r"argparse|\bargs\b|METRIC|Counter", code)
    ast.parse(code, feature_version=(3, 6))


class RandomScript:
    """Scripts of options, branches, loops, functions and metrics, which reuse a few names."""

    def __init__(self, seed):
        self.choice = random.Random(seed).choice
        self.functions = []

    def number(self, depth=2):
        leaves = ["args.size", "x", "y", "z", "1", "0", "len(seen)"]
        if not depth:
            return self.choice(leaves)
        a, b = self.number(depth - 1), self.number(depth - 1)
        calls = [call.format(a) for call in self.functions]
        choice = f"({a} if {self.test(depth - 1)} else {b})"
        return self.choice([*leaves, *calls, f"({a} - {b})", f"say({a})", choice, f"({a} or {b})"])

    def test(self, depth=1):
        leaves = ["args.fast", "not args.fast", 'args.mode == "b"', 'args.mode in ("a", "c")']
        if not depth:
            return self.choice(leaves)
        a, b = self.test(depth - 1), f"{self.number(depth - 1)} > 1"
        return self.choice([a, a, b, f"{a} and {b}", f"{b} or {a}", f"{b} and {a}"])

    def block(self, depth, names):
        return "".join(self.statement(depth, names) for _ in range(self.choice([1, 2, 3])))

    def statement(self, depth, names):
        value, name = self.number(), self.choice(names)
        if depth and self.choice([True, False]):
            blocks = (indent(self.block(depth - 1, names), "    ") for _ in range(3))
            parts = [f"if {self.test()}:\n", f"elif {self.test()}:\n", "else:\n"]
            parts = self.choice([parts, parts[:1], parts[::2], ["for _ in range(2):\n"]])
            return "".join(part + block for part, block in zip(parts, blocks, strict=False))
        simple = [f"{name} = {value}", f"{name} += {value}", f"seen.append({value})"]
        simple += [f"say({value})", f'print("METRIC other=%d" % {value})']
        return self.choice([*simple, f'print(f"METRIC kept={{{name}}}")']) + "\n"

    def text(self):
        text = PARSER + "def say(value):\n    print(value)\n    return value\n"
        text += "seen = []\nx, y = 1, args.size\nz = 3 if args.fast else 0\n"
        for name in "fg":
            own = self.choice(["x", "y", ""])
            body = self.choice(["", f"{own or 'w'} = 1\n" + self.block(1, [own or "w"])])
            text += f"def {name}({own}):\n" + indent(f"{body}return {self.number()}\n", "    ")
            self.functions.append(name + ("({})" if own else "()"))
        return text + self.block(2, ["x", "y"]) + f"y = {self.choice(self.functions).format('x')}\n"


def printed_by(code, arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["bug.py", *arguments])
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    return re.sub(r"other=.*\n", "", output.getvalue().replace("METRIC ", ""))


@pytest.mark.parametrize("seed", range(16))
def test_the_careful_forms_of_a_random_script_print_what_it_prints(seed, monkeypatch):
    code = RandomScript(seed).text()
    arguments = ["--mode", "abc"[seed % 3], "--size", str(seed % 4), *["--fast"] * (seed % 2)]
    choices = Choices("bug.py", arguments, metrics=["kept"])
    found = list(flat_scripts(code, choices, str, ["careful", "printed"]))

    assert found
    for form in found:
        assert "args" not in form.code
        assert printed_by(form.code, [], monkeypatch) == printed_by(code, arguments, monkeypatch)
