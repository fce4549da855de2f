import contextlib
import io
import textwrap
import traceback
import warnings

import pytest
from support.shrinking import FILLER, same_code

from harness.shrink.clues import Clues
from harness.shrink.reducer import Reducer, Reproducer


class Model:
    def __init__(self, layers=(), **options):
        self.layers = list(layers)

    def add(self, layer):
        self.layers.append(layer)

    def fit(self, rows=1, **options):
        if "lstm" in self.layers and rows >= 2:
            raise ValueError("BUG in the library")


def layer(name):
    return name


def link(name):
    return lambda before: [*before, name]


def execute(source, answer):
    """Its output with any error, and the lines of its traceback."""
    names = {"Model": Model, "layer": layer, "link": link, "answer": lambda *_: answer}
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            exec(compile(source, "bug.py", "exec"), names)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = tuple(frame.lineno for frame in frames if frame.filename == "bug.py")
            return f"{out.getvalue()}{error!r}", lines
    return out.getvalue(), ()


def shrunk(source, *, good=False, width=1, symptom="BUG"):
    """The result, and the output of every candidate. `answer()` is 41, and 42 where it is good."""
    source, outputs = textwrap.dedent(source), []

    def test_one(candidate):
        output, lines = execute(candidate, 41)
        outputs.append(output)
        if symptom not in output:
            return None
        if good and (symptom in (other := execute(candidate, 42))[0] or other[1]):
            return None
        return Reproducer(candidate, lines)

    reducer = Reducer(
        Reproducer(source, execute(source, 41)[1]),
        Clues(is_symptom_text=lambda text: "BUG" in text, has_control=good),
        render=lambda code: code + "\n",
        test=lambda sources: [test_one(source) for source in sources],
        on_gain=lambda script: None,
        width=width,
    )
    reducer.run()
    return reducer.best.source, outputs


def test_unrelated_code_goes_in_the_first_candidate():
    core = "m = Model()\nm.add('lstm')\nm.fit(2)\n"
    result, outputs = shrunk(FILLER + core + FILLER)
    assert result == core
    assert outputs[0] == "ValueError('BUG in the library')"
    assert len(outputs) <= 4


def test_the_body_of_main_is_sliced_too():
    body = textwrap.indent(FILLER + "Model(['lstm']).fit(2)\n", "    ")
    result, outputs = shrunk(f"def main():\n{body}main()\n")
    assert same_code(result, "def main():\n Model(['lstm']).fit(2)\nmain()")
    assert len(outputs) <= 4


@pytest.mark.parametrize("width", [1, 3])
def test_layers_arguments_loops_and_sizes_shrink(width):
    result, _ = shrunk(
        """
        m = Model([layer('dense'), layer('lstm'), layer('norm'), layer('head')], name='net')
        for _ in range(3):
            m.fit(4096, epochs=10, verbose=0)
        """,
        width=width,
    )
    assert result == "m = Model([layer('lstm')])\nm.fit(2, verbose=0)\n"


def test_a_link_goes_and_its_neighbours_are_joined():
    result, _ = shrunk(
        """
        a = []
        b = link('dense')(a)
        c = link('lstm')(b)
        d = link('head')(c)
        Model(d).fit(2)
        """
    )
    assert result == "a = []\nc = link('lstm')(a)\nModel(c).fit(2)\n"


def test_a_definition_goes_with_its_uses_and_no_candidate_has_an_undefined_name():
    result, outputs = shrunk(
        """
        def extra():
            name = 'dense'
            return name
        m = Model(['lstm'])
        spare = extra()
        m.add(spare)
        m.fit(2)
        """
    )
    assert result == "m = Model(['lstm'])\nm.fit(2)\n"
    assert not [output for output in outputs if "NameError" in output or "Unbound" in output]


@pytest.mark.parametrize("good", [False, True])
@pytest.mark.parametrize(
    "check",
    [
        "assert answer() == 42, 'BUG'",
        "if answer() != 42:\n    raise ValueError('BUG')",
        "if answer() != 42:\n    print('BUG')",
        "text = 'BUG'\nif answer() != 42:\n    print(text)",
        "ok = False\nif answer() == 42:\n    ok = True\nassert ok, 'BUG'",
        "got = []\ngot.append(answer())\nassert 42 in got, 'BUG'",
        "got = []\nsame = got\nsame.append(answer())\nassert 42 in got, 'BUG'",
        "try:\n    1 / (answer() - 41)\nexcept ZeroDivisionError:\n    print('BUG')",
        "def check():\n    if answer() == 42:\n        return\n    print('BUG')\ncheck()",
        "got = []\ndef fill():\n    got.append(answer())\nfill()\nassert 42 in got, 'BUG'",
    ],
)
def test_the_scripts_own_check_is_never_hollowed_out(check, good):
    result, _ = shrunk(f"{FILLER}{check}\n{FILLER}", good=good)
    assert "BUG" in execute(result, 41)[0]
    assert execute(result, 42) == ("", ())
    assert same_code(result, check)


def test_one_bare_assertion_does_not_stand_in_for_another():
    source = "m = Model()\nm.add(1)\nassert m.layers\nassert answer(m) == 42\n"
    result, _ = shrunk(source, symptom="AssertionError")
    assert execute(result, 42) == ("", ())


def test_what_runs_between_two_readings_stays():
    core = "a = answer()\nm = Model()\nassert answer() - a > 0, 'BUG'\n"
    assert shrunk(FILLER + core)[0] == core


@pytest.mark.parametrize(
    "core",
    [
        "used = (42 - answer()) * 500000 / 1024\nassert used < 480, 'BUG'\n",
        "limit = 480\nassert (42 - answer()) * 999 < limit, 'BUG'\n",
    ],
)
def test_units_and_thresholds_are_not_sizes(core):
    assert shrunk(core, good=True)[0] == core


def test_the_choice_of_backend_is_kept():
    core = "env = {}\nenv['KERAS_BACKEND'] = 'jax'\nModel(['lstm']).fit(2)\n"
    assert shrunk(FILLER + core)[0] == core


def test_a_candidate_that_the_compiler_refuses_is_not_run():
    _, outputs = shrunk("for _ in range(3):\n    Model(['lstm']).fit(2)\n    break\n")
    assert outputs
    assert not [output for output in outputs if "SyntaxError" in output]


def test_the_compilers_warnings_neither_show_nor_cost_a_candidate():
    reducer = Reducer(
        Reproducer("spare = 1\nprint(len('BUG') is 3)\n"),
        Clues(),
        render=lambda code: code + "\n",
        test=lambda sources: [Reproducer(s) if "is 3" in s else None for s in sources],
        on_gain=lambda script: None,
    )
    with warnings.catch_warnings(action="error"):
        reducer.run()
    assert reducer.best.source == "print(len('BUG') is 3)\n"
