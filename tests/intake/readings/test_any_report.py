"""What holds for the readings of any text."""

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.intake.readings.backend import with_backend
from harness.intake.readings.find import MAX_READINGS, readings_of
from harness.intake.sources import thread_of_text
from harness.spec.user_files import text_of

PIECES = [
    *("```", "```python", "`", "", "", "### Code", "This works:", "This fails:", "[ann]", "..."),
    *("import keras", "import mine; import os", "from __future__ import division", "import os"),
    *("from keras.layers import *", "x = keras.ops.ones(2)", "x = f(x)", "x", "print(x); x"),
    *("def f(x):", "def main():", "def test_a(self):", "class A:", "if x:", "else:", "try:"),
    *("    return x", "    pass", "  y = 1", "@tf.function", "f(", ")", '"""', "x = 'é\\", "é"),
    *(">>> x", ">>> def g():", "...     pass", "In [1]:", "ValueError: no", "E   assert 0"),
    *("# f(x)  # fails", "%env A=b", "!ls", "python -c 'import keras'", "python - <<E", "E"),
    *("os.environ['KERAS_BACKEND'] = ...", "x.save('/a/b')", "display(x)", "> x = 1", "1 import a"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=25).map("\n".join)


@settings(max_examples=80, deadline=None)
@given(texts, st.sampled_from(["a.md", "a.py"]))
def test_any_text_gives_scripts_that_compile_or_else_something_to_ask(text, name):
    found = readings_of(thread_of_text(text, name))
    assert bool(found.scripts) != bool(found.asks)
    assert len({reading.code for reading in found.scripts}) == len(found.scripts) <= MAX_READINGS
    for reading in found.scripts:
        compile(with_backend(reading, "jax").code, "<script>", "exec", dont_inherit=True)


def test_a_report_reads_the_same_however_it_was_saved():
    text = "# Sums\n\nIt fails:\n\n```\nfor n in [1, \\\n  2]:\n    print(keras.ops.sum(n))\n```\n"
    saved = [
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        text.replace("\n", " \t\n").encode(),
        text.replace("    ", "\t").encode(),
        text.replace(" ", "\xa0").encode(),
    ]
    expected = readings_of(thread_of_text(text, "a.md"))
    assert expected.scripts
    assert {readings_of(thread_of_text(text_of(x, "a"), "a.txt")) for x in saved} == {expected}
