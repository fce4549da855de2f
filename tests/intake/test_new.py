import json
import textwrap
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from harness.cli.main import verbs
from harness.errors import InputError
from harness.intake.convert import take_in
from harness.intake.symptom import proposals
from harness.intake.thread import Post, Thread
from harness.spec.header import split_header
from harness.spec.patterns import found
from harness.spec.repro import Repro
from harness.spec.script import load_repro

SCRIPT = """\
import keras

def build(units):
    # One layer is enough.
    return keras.Sequential([
        keras.layers.Dense(units),
    ])

build(3).summary()
"""
LOG = """\
Traceback (most recent call last):
  File "/home/me/bug.py", line 9, in <module>
    build(3).summary()
ValueError: Layer 'dense_4' expects 2 inputs, but it received 1 tensors.
"""


@dataclass
class Taken:
    repro: Repro
    code: str
    said: str

    @property
    def symptom(self):
        return self.repro.variants["default"].symptom


@pytest.fixture
def take(tmp_path):
    def take(text, *flags, name="issue.md"):
        (tmp_path / name).write_text(text)
        output = tmp_path / "out" / "bug.py"
        arguments = [str(tmp_path / name), "-o", str(output), *flags]
        result = CliRunner().invoke(verbs, ["new", *arguments], catch_exceptions=False, color=True)
        repro = load_repro(output)
        return Taken(repro, split_header(repro.source, output)[1].lstrip("\n"), result.stderr)

    return take


def fenced(text, language=""):
    return f"```{language}\n{text}```\n"


@pytest.mark.parametrize(
    "pasted",
    [
        fenced(SCRIPT),
        fenced(SCRIPT, "python"),
        fenced(SCRIPT, "python3"),
        fenced(SCRIPT, "shell"),
        f"`{SCRIPT.strip()}`\n",
        SCRIPT,
        textwrap.indent(SCRIPT, "    "),
        fenced(textwrap.indent(SCRIPT, "  ")),
        f"<details>\n<summary>Code</summary>\n{fenced(SCRIPT)}</details>\n",
        f"<details><summary>Code</summary>\n{fenced(SCRIPT)}</details>\n",
        textwrap.indent(fenced(SCRIPT), "> ", lambda line: True),
        fenced(SCRIPT).replace("\n", "\r\n"),
        fenced(SCRIPT).replace(" ", "\xa0"),
        fenced(SCRIPT + "\n" + LOG),
    ],
    ids=lambda pasted: repr(pasted[:14]),
)
def test_the_script_versions_and_symptom_are_found_however_they_were_pasted(take, pasted):
    taken = take(f"Summary is broken\n\nKeras 3.4.1\n\nCode:\n\n{pasted}\nI get:\n\n{fenced(LOG)}")
    assert taken.code == SCRIPT
    assert taken.repro.title == "Summary is broken"
    assert taken.repro.dependencies == ("keras==3.4.1",)
    same = "ValueError: Layer 'a' expects 5 inputs, but it received 3 tensors."
    assert found(taken.symptom.exception, same)
    assert not found(taken.symptom.exception, "ValueError: Layer 'dense_4' is not built")
    assert "In the way" not in taken.said


def test_tensorflows_form_gives_the_version_under_its_heading(take):
    taken = take(
        "### Source\n\nsource\n\n### TensorFlow version\n\ntf 2.16\n\n### Mobile device\n\n"
        f"_No response_\n\n### Standalone code to reproduce the issue\n\n{fenced(SCRIPT, 'shell')}"
    )
    assert taken.repro.dependencies == ("keras", "tensorflow==2.16.*")
    assert taken.repro.title == "bug"
    assert "built from source" in taken.said


def test_the_release_that_fails_is_pinned_and_not_the_one_that_works(take):
    taken = take(f"It was fine on Keras 3.3.3, and fails on 3.4.1.\n\n{fenced(SCRIPT)}")
    assert taken.repro.dependencies == ("keras==3.4.1",)


THREAD = (
    f"Summary is broken\n\n[asker]\n\n{SCRIPT}\n{LOG}\n[answerer]\n\nOn Keras 2.15.0 try:\n\n"
    f"{SCRIPT}print('workaround')\n\nTypeError: a different thing went wrong\n"
)


def test_the_reporters_own_script_log_and_versions_are_taken(take):
    taken = take(THREAD)
    assert taken.code == SCRIPT
    assert taken.repro.dependencies == ("keras",)
    assert taken.symptom.exception.startswith("ValueError")
    assert "Not taken: block 2 by answerer" in taken.said


def test_another_block_can_be_chosen_and_brings_its_authors_versions(take):
    taken = take(THREAD, "--block", "2")
    assert "workaround" in taken.code
    assert taken.repro.dependencies == ("keras==2.15.0",)
    with pytest.raises(InputError, match="has 2 blocks"):
        take(THREAD, "--block", "3", "--force")


def test_a_script_in_several_blocks_is_joined(take):
    definitions, call = SCRIPT.rsplit("\n\n", 1)
    assert take(f"{fenced(definitions + chr(10))}\nand then\n\n{fenced(call)}").code == SCRIPT


def test_a_later_block_that_carries_on_is_joined_but_printed_output_is_not(take):
    later = fenced("build(0).save('a')\n") + fenced("tf.Tensor(1, shape=(), dtype=int32)\n")
    assert take(f"{fenced(SCRIPT)}\nThis fails:\n{later}").code == SCRIPT + "\nbuild(0).save('a')\n"


def test_a_package_that_is_not_installed_is_no_symptom():
    assert proposals("ModuleNotFoundError: No module named 'jax'", "", SCRIPT) == []
    assert proposals("ModuleNotFoundError: No module named 'keras.engine'", "", SCRIPT)


def test_an_interactive_session_loses_its_prompts_and_output(take):
    taken = take(fenced(">>> import keras\n>>> keras.ops.ones(\n...     1)\narray([1.])\n"))
    assert taken.code == "import keras\nkeras.ops.ones(\n    1)\n"


def test_a_notebook_gives_its_cells_installs_and_error(take):
    error = {"ename": "TypeError", "evalue": "cannot pickle the thing"}
    cells = [
        {"cell_type": "markdown", "source": "# Pickling fails"},
        {"cell_type": "code", "source": ["!pip install -q keras==3.1.0 kerass\n", "!nvidia-smi"]},
        {"cell_type": "code", "source": "%env KERAS_BACKEND=jax"},
        {"cell_type": "code", "source": SCRIPT, "outputs": [error]},
    ]
    taken = take(json.dumps({"cells": cells}), name="bug.ipynb")
    assert taken.repro.dependencies == ("keras==3.1.0", "jax")
    assert taken.repro.title == "Pickling fails"
    assert taken.repro.own_backend == "jax"
    assert found(taken.symptom.exception, "TypeError: cannot pickle the thing")
    assert "kerass" in taken.said
    assert "now a comment: !nvidia-smi" in taken.said
    with pytest.raises(InputError, match="not a notebook"):
        take('{"cells": [', "--force", name="bug.ipynb")


def test_a_script_is_taken_whole_with_versions_from_its_comments(take):
    taken = take(f"# keras 3.2.0\n{SCRIPT}", name="script.py")
    assert taken.code == f"# keras 3.2.0\n{SCRIPT}"
    assert taken.repro.dependencies == ("keras==3.2.0",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SCRIPT.replace("    ", ""), "lost its indentation"),
        (fenced(SCRIPT + "x = = 1\nprint(x)\n"), "does not parse, at `x = = 1`"),
        (fenced(SCRIPT + "x = = 1\n"), "does not parse, at `x = = 1`"),
        (SCRIPT + "model.fit(data)\n", "never defines data, model"),
        (SCRIPT + "print(np.ones(1))\n", "lacks: import numpy as np"),
        (SCRIPT + "keras.datasets.mnist.load_data()\n", "downloads (load_data)"),
        (SCRIPT + "keras.models.load_model('mine.keras')\n", "reads mine.keras"),
        ("import os\nos.environ['KERAS_BACKEND'] = 'torch'\n" + SCRIPT, "its backend to torch"),
        ("import mystery\n" + SCRIPT, "these imports: mystery"),
        ("Keras 3.7.0.dev2024\n\n" + SCRIPT, "nightly, source or unknown"),
        ("!pip install keras-nightly\n" + SCRIPT, "installs keras-nightly"),
        (SCRIPT, "No error or warning was found"),
    ],
    ids=lambda text: text[-24:],
)
def test_what_stands_in_the_way_is_said(take, text, words):
    taken = take(text)
    assert words in taken.said
    assert "keras" in taken.repro.dependencies
    assert "mystery" not in taken.repro.dependencies


def test_a_colab_link_alone_writes_nothing(take, tmp_path):
    with pytest.raises(InputError, match=r"only a link.*\.ipynb"):
        take(fenced("https://colab.research.google.com/drive/abc\n", "shell") + fenced(LOG))
    assert not (tmp_path / "out").exists()


def test_an_existing_file_is_replaced_only_by_force(take, tmp_path):
    take(SCRIPT)
    with pytest.raises(InputError, match="exists"):
        take(SCRIPT + "print(1)\n")
    assert "print" not in (tmp_path / "out" / "bug.py").read_text()
    assert "print" in take(SCRIPT + "print(1)\n", "--force").code


def test_pasted_headers_options_and_control_codes_have_no_effect(take):
    header = '# /// script\n# dependencies = ["evil"]\n# [tool.repro]\n# network = true\n# ///\n'
    pip = "!pip install -i https://a.invalid/ keras@https://a.invalid/k.whl evil\x1b]0;x\x07\n"
    taken = take('It "breaks" \\ \x1b[2J here\n\n' + fenced(header + pip + SCRIPT))
    assert taken.repro.dependencies == ("keras",)
    assert not taken.repro.variants["default"].network
    assert taken.repro.title == 'It "breaks" \\ here'
    assert "evil" in taken.said
    assert not {"\x1b", "\x07"} & set(taken.said + taken.repro.source)


@given(st.text(), st.text())
def test_no_title_or_message_breaks_out_of_the_header(title, message):
    post = Post("", f"ValueError: it broke {message}", SCRIPT)
    header, code = split_header(take_in(Thread(title, (post,))).text, "bug.py")
    assert header.dependencies == ("keras",)
    assert code == "\n" + SCRIPT


@pytest.mark.parametrize(
    ("log", "same", "other"),
    [
        (
            "/a/b.py:3: UserWarning: Dropping state of 'adam', as it has 2 slots and not 6.",
            "UserWarning: Dropping state of 'sgd', as it has 10 slots and not 4.",
            "UserWarning: Dropping state of 'adam' on request",
        ),
        (
            "W0000 00:00:1705.4735    16 launch.cc:671] Gave up on /tmp/x1 after 3.2s of waiting",
            "Gave up on /var/y after 10ms of waiting",
            "Gave up on it",
        ),
        (
            "AttributeError: module 'keras.ops' has no attribute 'fold'",
            "AttributeError: module 'keras.ops' has no attribute 'fold'",
            "AttributeError: module 'keras' has no attribute 'ops'",
        ),
        (
            "TypeError: Exception encountered when calling Dense.call().\n\nShape (2, 3) is odd",
            "TypeError: Exception encountered when calling Mine.call().\n\nShape (1,) is odd",
            "TypeError: Exception encountered when calling Dense.call().\n\nNo kernel",
        ),
        (
            "KeyError: 'a'\n\nDuring handling of the above exception, another one occurred:\n\n"
            "Traceback (most recent call last):\nOSError: the file is gone",
            "OSError: the file is gone",
            "KeyError: 'a'",
        ),
        ("KeyError: 'x'", "KeyError: 'x'", "KeyError: 'y'"),
    ],
    ids=lambda text: text[:12],
)
def test_a_symptom_outlives_names_and_counts_but_fits_no_other_failure(log, same, other):
    pattern = proposals(log, "", SCRIPT)[0].value
    assert found(pattern, same)
    assert not found(pattern, other)


def test_a_crash_is_a_signal_and_start_up_noise_is_nothing():
    noise = "E0000 00:00:1705.47 16 cuda_dnn.cc:8310] Unable to register cuDNN factory: again\n"
    assert proposals(noise, "", SCRIPT) == []
    [crash] = proposals(noise + "Segmentation fault (core dumped)", "", SCRIPT)
    assert crash.key == "signal"
    assert crash.value == "SIGSEGV"


def test_a_warning_that_the_script_itself_spells_out_is_no_symptom():
    assert proposals("UserWarning: this looks wrong", "", "warn('this looks wrong')") == []
