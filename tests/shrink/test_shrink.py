import ast
import contextlib
import io
import json
import signal
import textwrap
import traceback

import pytest

from harness.shrink.checks import Clues
from harness.shrink.reducer import Script, Shrinker

HEADER = """\
# /// script
# dependencies = ["widget==1.2.0"]
#
# [tool.repro]
# symptom = { exception = "widget is broken" }  # as reported
# ///
"""
FILLER = "".join(f"n{i} = [{i}]\nn{i}.append(1)\nprint(n{i})\n" for i in range(15))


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


def shrunk(source, *, good=False, jobs=1, symptom="BUG"):
    """The result, and the output of every candidate. `answer()` is 41, and 42 where it is good."""
    source, outputs = textwrap.dedent(source), []

    def test_one(candidate):
        output, lines = execute(candidate, 41)
        outputs.append(output)
        if symptom not in output:
            return None
        if good and (symptom in (other := execute(candidate, 42))[0] or other[1]):
            return None
        return Script(candidate, lines)

    shrinker = Shrinker(
        Script(source, execute(source, 41)[1]),
        Clues(tells=lambda text: "BUG" in text, controlled=good),
        render=lambda code: code + "\n",
        test=lambda sources: [test_one(source) for source in sources],
        gained=lambda script: None,
        jobs=jobs,
    )
    shrinker.run()
    return shrinker.best.source, outputs


def same_code(one, other):
    return ast.unparse(ast.parse(textwrap.dedent(one))) == ast.unparse(ast.parse(other))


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


@pytest.mark.parametrize("jobs", [1, 3])
def test_layers_arguments_loops_and_sizes_shrink(jobs):
    result, _ = shrunk(
        """
        m = Model([layer('dense'), layer('lstm'), layer('norm'), layer('head')], name='net')
        for _ in range(3):
            m.fit(4096, epochs=10, verbose=0)
        """,
        jobs=jobs,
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


def test_a_script_shrinks_keeps_its_header_and_only_the_result_is_stored(project):
    source = f"{HEADER}import os, widget\n{FILLER}widget . work( )\n{FILLER}"
    original = project.write("bug.py", source)

    done = project.cli("shrink", "bug.py", "-o", "small.py", "--good", "widget==1.1.0", "--json")

    assert done.returncode == 0, done.stderr
    assert (project.path / "small.py").read_text() == f"{HEADER}import widget\n\nwidget.work()\n"
    assert original.read_text() == source
    cells = [(c["repro"], c["verdict"]) for c in json.loads(done.stdout)["cells"]]
    assert cells == [("small", "reproduced"), ("small", "clean")]
    assert len(list((project.path / "reports").rglob("*stderr*"))) == 2


def test_with_no_symptom_the_signature_holds(project):
    core = "import json\nparts = ['[1']\nparts.append(',}')\njson.loads(''.join(parts))\n"
    project.write("bug.py", FILLER + core)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--env", "widget==1.0.0")
    assert done.returncode == 0, done.stderr
    assert same_code((project.path / "small.py").read_text(), core)


def test_a_key_that_the_bug_loses_is_not_lost_by_a_cut_instead(project):
    core = "import widget\nlogs = {}\nlogs[widget.__version__] = 1\nlogs['1.1.0']\n"
    project.write("bug.py", FILLER + core)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--env", "widget==1.2.0")
    assert done.returncode == 0, done.stderr
    assert same_code((project.path / "small.py").read_text(), core)


def test_an_original_that_is_clean_where_bad_or_not_where_good_is_refused(project):
    project.write("bug.py", f"{HEADER}import widget\nwidget.work()\n")
    for flags, words in [
        (("--env", "widget==1.1.0"), "does not reproduce on widget-1.1.0: it is clean"),
        (("--good", "widget==1.3.0"), "is not clean on --good widget-1.3.0: it is reproduced"),
    ]:
        done = project.cli("shrink", "bug.py", "-o", "small.py", *flags)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
        assert not (project.path / "small.py").exists()


@pytest.mark.parametrize("make", ["symlink_to", "hardlink_to"])
def test_the_output_may_not_be_a_link_to_the_original(project, make):
    original = project.write("bug.py", "1 / 0\n")
    getattr(project.path / "link.py", make)(original)
    done = project.cli("shrink", "bug.py", "-o", "link.py")
    assert (done.returncode, "is bug.py itself" in done.stderr) == (2, True)


def test_a_spent_budget_still_gives_a_confirmed_script(project):
    source = f"{HEADER}import widget\n{FILLER}widget.work()\n"
    project.write("bug.py", source)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--budget", "0.001", "--json")
    answer = json.loads(done.stdout)
    assert (answer["candidates"], answer["out_of_time"], answer["confirmed"]) == (0, True, True)
    assert (project.path / "small.py").read_text() == source


def test_ctrl_c_keeps_the_best_so_far(project):
    # Every candidate after the first hangs, so the shrink is still going when the signal comes.
    core = "import time, widget\nn = [600]\nn[0] = 0\nwidget.work(*[time.sleep(n[0])][:0])\n"
    project.write("bug.py", HEADER + FILLER + core)
    process = project.start("shrink", "bug.py", "-o", "small.py")
    next(line for line in process.stderr if "after 1 candidates" in line)

    process.send_signal(signal.SIGINT)

    assert "best so far" in process.communicate()[0]
    assert process.returncode == 130
    assert same_code((project.path / "small.py").read_text(), core)
