"""What is added to a script so that it runs, and what may still stop it."""

import re
import subprocess
import sys

import pytest

from harness.intake.readings.backend import with_backend
from harness.intake.readings.reading import Reading
from harness.spec.suites.recognising import is_suite
from harness.spec.suites.settings import PytestSettings
from tests.support.readings import best, fenced, lines_of


@pytest.mark.parametrize(
    ("version", "keras", "home"),
    [
        ("Keras 3.6.0", "import keras", "keras"),
        ("TensorFlow 2.16", "import keras", "keras"),
        (
            "TensorFlow version (use command below): 2.3.0",
            "from tensorflow import keras",
            "tensorflow.keras",
        ),
    ],
)
def test_lost_imports_are_of_the_keras_that_was_reported(version, keras, home):
    reading = best(version, fenced("m = keras.Sequential([Dense(math.floor(K.epsilon()))])"))
    assert set(lines_of(reading)[:-1]) == {
        *("import math", keras),
        *(f"from {home} import backend as K", f"from {home}.layers import Dense"),
    }


def test_a_lost_import_comes_after_the_backends_setting():
    code = ['os.environ.setdefault("KERAS_BACKEND", "jax")', "x = ops.ones(1)"]
    expected = ["import os", code[0], "from keras import ops", code[1]]
    assert lines_of(best(fenced("\n".join(code)))) == expected


def test_what_may_stop_it_is_named_exactly():
    code = "import keras, mine, idle\nx = np.load('x.npy')\nprint(mine.go(x, layers, size))"
    reading = best(fenced(code))
    assert [(doubt.kind, doubt.what) for doubt in reading.doubts] == [
        ("whole-script", "the definitions of `layers` and `size`"),
        ("data", "a script that makes its own data, in place of reading `x.npy`"),
        ("package", "a script that does not need `mine`"),
    ]
    assert "Dropped `import idle`, which the script never uses." in reading.edits


def test_an_unused_import_stays_if_the_report_is_about_it():
    code = "import mine\nimport keras\nprint(keras.ops.ones(1))"
    assert best("It breaks once mine is loaded.", fenced(code)).code == code + "\n"


@pytest.mark.parametrize("place", ["path/to/m.keras", "/your/folder/m.keras", "<dir>/m.keras"])
def test_a_placeholder_that_is_written_to_becomes_a_local_file(place):
    code = "import keras\nkeras.Model().save({0})\nm = keras.saving.load_model({0})"
    reading = best(fenced(code.format(repr(place))))
    assert (reading.code, reading.doubts) == (code.format('"m.keras"') + "\n", ())


@pytest.mark.parametrize(
    "code",
    [
        "def main():\n    assert math.pi == 3, 'it ran'",
        "def show_it():\n    assert math.pi == 3, 'it ran'",
        "def test_pi():\n    assert math.pi == 3, 'it ran'",
        "def test_pi(self):\n    self.assertEqual(math.pi, 3, 'it ran')",
        "@pytest.mark.parametrize('n', [3])\ndef test_pi(n):\n    assert math.pi == n, 'it ran'",
    ],
)
def test_what_nothing_calls_is_run_by_a_plain_script(code, tmp_path):
    reading, file = best(fenced(f"import packaging\n{code}")), tmp_path / "bug.py"
    file.write_text(reading.code)
    assert not is_suite(file, reading.code, PytestSettings(), in_project=False)
    assert ("pytest.main" in reading.code) == ("pytest" in code)
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, file], capture_output=True, text=True, env=variables)
    assert done.returncode == 1
    assert re.search("AssertionError.*it ran", done.stdout + done.stderr)


SET = 'import os\nos.environ["KERAS_BACKEND"] = {}\n'
JAX = SET.format('"jax"')


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import keras\n", JAX + "import keras\n"),
        (SET.format("'torch'") + "import keras\n", JAX + "import keras\n"),
        (SET.format("...") + "import keras\n", JAX + "import keras\n"),
        ("b = 'torch'\n" + SET.format("b"), 'b = "jax"\n' + SET.format("b")),
        ("import keras\n" + JAX, JAX + "import keras\n" + JAX),
        (
            "from __future__ import division\nimport keras\nkeras.config.set_backend('torch')\n",
            f"from __future__ import division\n{JAX}"
            'import keras\nkeras.config.set_backend("jax")\n',
        ),
    ],
)
def test_a_script_is_put_on_a_backend(before, after):
    reading = with_backend(Reading(before), "jax")
    assert reading.code == after
    assert reading.edits


@pytest.mark.parametrize(
    ("code", "backend"),
    [
        (JAX + "import keras\n", "jax"),
        ("import keras\n", "tensorflow"),
        ("import jax\n", "jax"),
        ("import keras\nfor b in ('jax', 'torch'):\n    keras.config.set_backend(b)\n", "jax"),
    ],
)
def test_a_script_that_needs_no_setting_is_unchanged(code, backend):
    assert with_backend(Reading(code), backend) == Reading(code)


@pytest.mark.parametrize("placeholder", ["...", "<your backend>", '"<backend>"', "BACKEND"])
def test_a_placeholder_for_the_backend_is_filled_in(placeholder):
    reading = best(fenced(SET.format(placeholder) + "import keras\nprint(keras.ops.ones(1))"))
    assert not reading.doubts
    assert with_backend(reading, "jax").code.startswith(JAX + "import keras\n")
