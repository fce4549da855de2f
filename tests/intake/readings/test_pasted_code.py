"""One script, however it was pasted."""

import pytest

from tests.support.readings import best, fenced, lines_of, read

SCRIPT = 'import keras\nif 1 < 2:\n    x = keras.ops.ones(2, "int32")\nprint(x)'
LINES = SCRIPT.split("\n")
TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line 4, in <module>\n    y = grow(x)\n'
    "ValueError: too small\nlimit = 3"
)


def each_line(form):
    return "\n".join(form.format(line=line, n=n) for n, line in enumerate(LINES, 1))


FORMS = {
    "fenced": fenced(SCRIPT),
    "called shell": fenced(SCRIPT, "shell"),
    "unfenced": f"I ran this\n{SCRIPT}\nand was surprised by it",
    "indented": each_line("    {line}"),
    "single backticks": f"`{SCRIPT}`",
    "each line in backticks": each_line("`{line}`"),
    "unclosed": f"```python\n{SCRIPT}\n\nThank you for looking.",
    "fences on the code's lines": f"See: ```{SCRIPT}```",
    "nested fences": fenced(fenced(SCRIPT), "shell"),
    "details": f"<details><summary>Code</summary>\n{fenced(SCRIPT)}\n</details>",
    "html": "<pre><code>" + SCRIPT.replace("<", "&lt;").replace('"', "&quot;") + "</code></pre>",
    "smart quotes": SCRIPT.replace('"int32"', "“int32”"),
    "quoted": "> ```\n" + each_line("> {line}") + "\n> ```",
    "numbered": fenced(each_line("{n}  {line}")),
    "tabs": fenced(SCRIPT.replace("    ", "\t")),
    "first line at the margin": fenced(each_line("    {line}").strip()),
    "its error inside": fenced(f"{SCRIPT}\n{TRACEBACK}"),
    "its error after": f"{fenced(SCRIPT)}\n{fenced(TRACEBACK)}",
    "its output inside": fenced(f"{SCRIPT}\ntf.Tensor(1, shape=(), dtype=int32)\n[1, 1]"),
    "its output after a prompt": fenced(f"{SCRIPT}\n>>> [1 1]"),
    "a file name above": f"bug.py\n{fenced(SCRIPT)}",
    "prose inside": fenced(SCRIPT.replace("print", "and then I look at it\nprint")),
    "a warning after": f"{SCRIPT}\n\nUserWarning: odd\n  layer.build(shape)",
    "python -c": fenced(f"$ python3 -c '{SCRIPT}'\n[1 1]", "console"),
    "here-document": fenced(f"python - <<'END'\n{SCRIPT}\nEND", "bash"),
    "cat": fenced(f"$ cat bug.py\n{SCRIPT}\n$ python bug.py\n[1 1]", ""),
    "beside a form's command": f"{fenced(SCRIPT)}\n"
    + fenced('python -c "import tensorflow as tf; print(tf.version.VERSION)"', "bash"),
    "beside a diff": f"{fenced(SCRIPT)}\n" + fenced("- x = f(1)\n+ x = f(2)\n  g(x)", "diff"),
    "beside a fix": f"{fenced(SCRIPT)}\nMy workaround:\n" + fenced("print(x.numpy())"),
    "beside source": f"{fenced(SCRIPT)}\n" + fenced("def call(self, x):\n    return x"),
    "beside its own line": f"{fenced(SCRIPT)}\nThis line fails:\n" + fenced("print(x)"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_script_and_no_other(form):
    (reading,) = read(FORMS[form]).scripts
    assert lines_of(reading) == LINES
    assert not (reading.doubts or reading.is_unsure or reading.is_control)


def test_a_script_that_is_whole_has_no_edit():
    code = 'import keras\nclass A:\n    """Doc.\n\n    >>> A()\n    """\n    n: int\nprint(A())'
    reading = best(fenced(code))
    assert (reading.code, reading.edits) == (code + "\n", ())


def run(reading, capsys):
    """What a reading that needs no framework prints."""
    exec(reading.code, {"__name__": "__main__"})
    return capsys.readouterr()


def test_a_session_prints_what_the_prompt_did_and_goes_on_after_an_error(capsys):
    session = (
        ">>> import math, packaging\n"
        ">>> def half(n):\n...     return n / 2\n...\n>>> half(3), 'é'\n(1.5, 'é')\n"
        f">>> math.sqrt(-1)\n{TRACEBACK}\n>>> [].sort()\n>>> math.floor(2.5)\n2\n>>> exit()"
    )
    printed = run(best(fenced(session)), capsys)
    assert printed.out == "(1.5, 'é')\n2\n"
    assert "ValueError" in printed.err


def test_a_sessions_last_error_ends_the_script():
    reading = best(fenced(f">>> import keras\n>>> keras.ops.ones(-1)\n{TRACEBACK}"))
    assert lines_of(reading) == ["import keras", "_echo(keras.ops.ones(-1))"]


def test_ipythons_prompts_and_magics(capsys):
    session = (
        "In [1]: import packaging\n\nIn [2]: x = (1 +\n   ...:      2)\n\n"
        "In [3]: %time print(x)\n3\n\nIn [4]: x + 1\nOut[4]: 4\n\nThat is not right at all."
    )
    assert run(best(session), capsys).out == "3\n4\n"


def test_only_a_blocks_last_expression_is_printed(capsys):
    assert run(best(fenced("import packaging\nx = 2\nx + 1\nx == 2")), capsys).out == "True\n"


def test_an_expression_whose_value_is_in_a_comment_is_printed_too(capsys):
    assert run(best(fenced("import packaging\nabs(-2)  # -> 3\nabs(-4)")), capsys).out == "2\n4\n"


def test_a_commands_variables_are_set_before_its_imports():
    reading = best(fenced("KERAS_BACKEND=jax HOME=/x python -c 'import keras'", "bash"))
    assert lines_of(reading) == ["import os", "os.environ['KERAS_BACKEND'] = 'jax'", "import keras"]


def test_lost_indentation_is_guessed_in_two_ways_and_neither_is_sure():
    start = [
        "import keras",
        "class Twice(keras.Layer):",
        "    def __init__(self):",
        "        super().__init__()",
        "    def call(self, x):",
        "        if x is None:",
        "            return 0",
        "        return x * 2",
        "for n in range(3):",
        "    y = Twice()(n)",
    ]
    flat = "\n".join(line.strip().replace("__", "") for line in [*start, "print(y)"])
    readings = read(flat).scripts
    assert [lines_of(r) for r in readings] == [[*start, "print(y)"], [*start, "    print(y)"]]
    assert all(reading.is_unsure for reading in readings)


def test_a_line_with_a_typo_is_named_and_not_cut_out():
    found = read(fenced("import keras\nx = keras.ops.ones((2, 3)\nprint(x)"))
    assert found.scripts == ()
    assert "`x = keras.ops.ones((2, 3)`" in found.asks[0].what


def test_a_script_with_lines_left_out_is_unsure():
    assert best(fenced("import keras\n...\nprint(keras.ops.ones(1))")).is_unsure
