import json

import pytest

from harness.intake.code import read_leniently
from harness.intake.dependencies import dependencies_of
from harness.intake.sources import thread_of_text
from harness.intake.thread import Post, Thread
from harness.intake.versions.find import setup_of

SHORT = {"tensorflow": "tf", "keras": "k"}


def read(text, title="", **fields):
    return setup_of(Thread(title, (Post("me", text),), **fields))


def spelt(mentions):
    return " ".join(f"{SHORT.get(m.package, m.package)}={m.version}" for m in mentions)


def sides(setup):
    """`FAILING | WORKING`, as text, since Version takes 2.16 and 2.16.0 for equal."""
    return f"{spelt(setup.failing)} | {spelt(setup.working)}".strip(" ").removesuffix("|").strip()


def form(version, behavior="It stops."):
    return (
        f"### TensorFlow version\n\n{version}\n\n### Python version\n\n3.10\n\n"
        "### Bazel version\n\n3.1.0\n\n### GCC/compiler version\n\n9.4.0\n\n"
        f"### CUDA/cuDNN version\n\n_No response_\n\n### Current behavior?\n\n{behavior}\n"
    )


OLD_FORM = """\
**System information**
- OS Platform and Distribution (e.g., Linux Ubuntu 16.04): Ubuntu 18.04.2
- TensorFlow installed from (source or binary): binary
- **TensorFlow version (use command below)**: {}
- Python version: 2.7.15
- Bazel version (if compiling from source): 2.0.0
- GPU model and memory:

You can obtain the TensorFlow version with: 1. TF 1.0: `python -c "print(tf.VERSION)"` 2. TF 2.0:
`python -c "import tensorflow as tf; print(tf.version.GIT_VERSION, tf.version.VERSION)"`
"""


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("2.16", "tf=2.16"),
        ("2.16.0", "tf=2.16.0"),
        ("tf2.17.0 tf2.16.1", "tf=2.17.0 tf=2.16.1"),
        ("TF 2.9, 2.10 and 2.11", "tf=2.9 tf=2.10 tf=2.11"),
        ("'2.10.0'", "tf=2.10.0"),
        ("`v2.4.1`", "tf=2.4.1"),
        ("b'v1.8.0-0-g93bc2e2' 1.8.0", "tf=1.8.0"),
        ("r1.13", "tf=1.13"),
        ("2.x", "tf=2"),
        ("2", "tf=2"),
        ("2.0 beta1", "tf=2.0.0b1"),
        ("2.0.0-alpha0", "tf=2.0.0a0"),
        ("tensorflow-gpu==2.2.0rc3", "tf=2.2.0rc3"),
        ("v2.1.0-rc2-17-ge5bf8de 2.1.0", "tf=2.1.0"),
        ("('v1.13.1-0-g6612da8951', '1.13.1')", "tf=1.13.1"),
        ("v2.3.0-rc2-23-gb36436b087", "tf=2.3.0"),
        ("v1.12.1-104097-gabc1234 2.16.0-dev20231210", "tf=2.16.0.dev20231210"),
        ("v1.12.1-104097-gabc1234", ""),
        ("unknown 2.5.0", "tf=2.5.0"),
        ("tf-nightly 2.19", "tf=2.19.dev0"),
        ("tf-nightly-2.0-preview 2.0.0.dev20190501", "tf=2.0.0.dev20190501"),
        ("2.15.0.post1", "tf=2.15.0.post1"),
        ("2.11.0+nv23.1", "tf=2.11.0"),
        ("3.4.1", "k=3.4.1"),
        ("3.10", ""),
        ("2.17.0 (Keras 3.4.1)", "tf=2.17.0 k=3.4.1"),
        ("2.4.1 with CUDA 11.0", "tf=2.4.1"),
        ("2.2.0 (2.1.0 is fine)", "tf=2.2.0 | tf=2.1.0"),
        ("tensorflow/tensorflow:2.14.0-gpu-jupyter", "tf=2.14.0"),
        ("", ""),
        ("_No response_", ""),
        ("e.g., tf 2.8", ""),
    ],
)
def test_the_answer_in_a_form_is_read_and_the_forms_own_words_are_not(answer, expected):
    assert sides(read(form(answer))) == expected
    if answer != "3.10":
        assert sides(read(OLD_FORM.format(answer))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Keras 3.6.0, JAX 0.4.34, Python 3.10, CUDA 12.3", "k=3.6.0 jax=0.4.34"),
        ("Keras version: 2.16.1", "tf=2.16.1"),
        ("tf.keras version: 2.2.4-tf", ""),
        ("PyTorch v2.4.1+cu121 and NumPy 2.0.2", "torch=2.4.1 numpy=2.0.2"),
        ("tf_keras 2.17.0, KerasHub 0.18.1", "tf-keras=2.17.0 keras-hub=0.18.1"),
        ("TensorFlow Probability 0.23", "tensorflow-probability=0.23"),
        ("keras-nightly 3.7.0.dev2024120103", "k=3.7.0.dev20241201"),
        ("keras    3.3.3\nKeras-Applications 1.0.8\ntensorflow-estimator 2.15.0", "k=3.3.3"),
        ("keras==3.3.3\ntensorflow_intel==2.16.1\njax-metal==0.1.0", "k=3.3.3 tf=2.16.1"),
        ("Name: keras\nVersion: 3.0.5\nSummary: Deep learning", "k=3.0.5"),
        ("Name: wrapt\nVersion: 1.14.1", ""),
        ("The script runs in TF 1.15 as I want. In TF 2.1 it raises an error.", "tf=2.1 tf=1.15"),
        ("| Package | Version |\n|---|---|\n| keras | 3.8.0 |\n| Python | 3.12.1 |", "k=3.8.0"),
        ("|Keras|Result|\n|-|-|\n|3.4.1|✅|\n|3.5.0|❌|", "k=3.5.0 | k=3.4.1"),
        ("!pip install -q keras==3.1.0 'numpy<2'", "k=3.1.0"),
        ("Uninstalling keras-2.15.0:\nSuccessfully installed keras-3.0.5 namex-0.0.7", "k=3.0.5"),
        (
            "Requirement already satisfied: keras>=3.2.0 in /lib (from tensorflow) (3.4.1)",
            "k=3.4.1",
        ),
        ("docker run -it tensorflow/tensorflow:2.13.0-gpu bash", "tf=2.13.0"),
        (">>> keras.__version__\n'3.6.0'\n>>> tf.__version__\n'2.17.0'", "k=3.6.0 tf=2.17.0"),
        ("print(tf.__version__, keras.__version__)\nf(x)\n\n2.18.0 3.8.0", "tf=2.18.0 k=3.8.0"),
        ("print(tf.__version__)\nprint(loss)\n\n0.5\n2.3.0\n1.5", "tf=2.3.0"),
        ("print(tf.__version__)  # 2.9.1", "tf=2.9.1"),
        ("import keras  # 3.2.1", "k=3.2.1"),
        ("keras.__version__ = '3.2.1'", "k=3.2.1"),
        ("tensorflow = 2.9\nkeras=2.9", "tf=2.9 k=2.9"),
        ('File "/x/keras-3.4.1-py3.11.egg/keras/src/ops/nn.py", line 3', "k=3.4.1"),
        ('File "/x/tensorflow_core/python/ops/a.py", line 3', "tf=2.1 tf=2.0 tf=1.15"),
        ('TF2 is odd.\nFile "/x/tensorflow_core/python/ops/a.py", line 3', "tf=2.1 tf=2.0"),
        ('File "/x/keras/src/layers/layer.py", line 3', "k=3"),
        ('File "/conda/envs/tf215/lib/python3.10/a.py", line 3', "tf=2.15"),
        ('TF 2.17\nFile "/conda/envs/tf215/lib/python3.10/a.py", line 3', "tf=2.17"),
        ("See https://github.com/keras-team/keras/blob/v3.3.3/keras/src/a.py#L3", "k=3.3.3"),
        ("ValueError: Keras 3 only supports V3 files", ""),
        ("WARNING:tensorflow:From a.py:3: f will be removed in TF 2.0.", ""),
        ("<!-- such as TensorFlow 2.8 -->", ""),
        ("x = tf.constant(2.5)\nif tf.__version__ < '2.4.0':\n    pass", ""),
        ("It returns 2.5 and should return 3.5. It fails with 2.0 as the scale.", ""),
        ("The loss goes from 2.3 to 1.1, and it takes 3.2 GB on macOS 14.2.1.", ""),
        ("Keras gives 2.5, and NumPy gives 1.5.\nkeras: 3.0\nnumpy: 1.0", ""),
        ("It fails on Python 3.11 and 3.12 with Keras 3.5.", "k=3.5"),
        ("The Keras 2 guide has no word on this.", ""),
        ("The torch version I am using is 2.1.2, with _keras==3.0.1_", "torch=2.1.2 k=3.0.1"),
        ("I am on version 3.9.2.", "k=3.9.2"),
        ("I am working with TF 2.3 on a laptop.", "tf=2.3"),
        ("I use Keras 3. To be exact, keras 3.4.1.", "k=3.4.1"),
    ],
    ids=lambda text: text[:40],
)
def test_a_version_is_found_wherever_it_is_and_no_other_number_is(text, expected):
    assert sides(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "This worked on Keras 3.5 and fails on 3.6.",
        "It works in keras 3.5, but not in keras 3.6.",
        "It fails with Keras 3.6 but not with 3.5.",
        "It happens in Keras 3.6 and doesn't happen in 3.5.",
        "Keras 3.5 is fine, 3.6 is not.",
        "It came in with Keras 3.6. Older ones (e.g. 3.5) behave as documented.",
        "The bug was introduced between Keras 3.5 and 3.6.",
        "It runs in Keras 3.5 but gives an error in Keras 3.6.",
        "Keras 3.5 works; Keras 3.6 raises.",
        "After upgrading from Keras 3.5 to 3.6 my model fails to load.",
        "I updated keras from 3.5 to 3.6, and now the loss is zero.",
        "We moved to Keras 3.6 from 3.5 and saving broke.",
        "Regression: keras 3.5 -> 3.6",
        "On Keras 3.6 it crashes. Downgrading to 3.5 fixes it.",
        "Keras 3.6 here. I had to go back to 3.5.",
        "Keras 3.6 here. The error goes away with `pip install keras==3.5`.",
        "Keras 3.6 here. Workaround: use keras 3.5",
        "Downgrading from Keras 3.6 to 3.5 solved the problem.",
        "Broken since Keras 3.6 (3.5 and older are fine).",
        "It was correct up to Keras 3.5, and is wrong from 3.6 on.",
        "No error on Keras 3.5. On Keras 3.6, I get the following.",
        "Keras 3.6 no longer works, though 3.5 did.",
        "With Keras 3.5, this runs without any issues. With Keras 3.6, it doesn't work.",
        "In Keras 3.5 I could load this file, but in Keras 3.6 I cannot.",
        "It used to return a list in Keras 3.5. Keras 3.6 returns a tuple.",
        "I can reproduce it in Keras 3.6, unlike Keras 3.5.",
        "I can't reproduce it with Keras 3.5, only with Keras 3.6.",
        "Keras 3.6 is much slower than Keras 3.5.",
        "Last good version: 3.5\nFirst bad version: 3.6",
        "Works:\n- keras 3.5\n\nFails:\n- keras 3.6",
        "Keras 3.5 (works), Keras 3.6 (fails)",
        "keras 3.5: OK\nkeras 3.6: error",
        "Keras 3.6\n\nExpected behavior:\nThe same as in Keras 3.5.",
        "Keras 3.6. It should work as it did in Keras 3.5.",
    ],
)
def test_the_release_that_fails_is_told_from_the_one_that_works(text):
    assert sides(read(text)) == "k=3.6 | k=3.5"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It works on TF 2.3, 2.4 and 2.5, and crashes on 2.6.", "tf=2.6 | tf=2.3 tf=2.4 tf=2.5"),
        ("TF 2.9 has it. Downgrading to 2.8 did not help.", "tf=2.9 tf=2.8"),
        ("I upgraded from TF 2.8 to 2.9 and it still fails.", "tf=2.8 tf=2.9"),
        ("Upgrading from TF 2.8 to 2.9 fixed it.", "tf=2.8 | tf=2.9"),
        ("It fails in every release from TF 2.8 to 2.10.", "tf=2.8 tf=2.10"),
        ("A model saved with Keras 2.15 does not load in Keras 3.6.", "k=3.6"),
        ("A model saved with Keras 3.6 does not load.", "k=3.6"),
        ("# It stops with KeyError:\n\nI see it at home and at work.\nkeras: 2.10.0", "k=2.10.0"),
        ("Keras 3.6.0\nI looked in Keras 2 docs.", "k=3.6.0"),
        ("It does not raise on TF 2.18.0 for a negative size.", "tf=2.18.0"),
        ("Keras 3.10.0 is correct on JAX but gives NaN on torch.", "k=3.10.0"),
        ("Is this fixed in Keras 3.7? I use 3.6.0.", "k=3.6.0"),
        ("It worked before TF 2.16.", "tf=2.16"),
        ("It fails up to TF 2.12.", "tf=2.12"),
        ("TF 2.8 fails. I have not tried TF 2.9.", "tf=2.8"),
        ("On Keras 3.6.0 it works eagerly, but fails when compiled.", "k=3.6.0"),
        ("Keras 3.6.0\nWith Keras 3.6.0 it works if I drop the mask.", "k=3.6.0"),
        ("With TF 2.17 and Keras 3.4.1, fit works fine and predict crashes.", "tf=2.17 k=3.4.1"),
        ("In TF 2.4 it raises when I pass good weights.", "tf=2.4"),
        ("TF 2.4 accepts a negative size.", "tf=2.4"),
        ("Keras 3.0.4 / 2.15.0\nIt does not occur in Keras 2.", "k=3.0.4 | k=2.15.0"),
        (form("2.8.0, 2.9.1", "2.8.0 is fine."), "tf=2.9.1 | tf=2.8.0"),
        (form("2.15.0", "It works in TF 2.15 without XLA."), "tf=2.15.0"),
        (form("2.17.0", "It has failed since 2.16."), "tf=2.17.0 tf=2.16"),
    ],
    ids=lambda text: text[-50:],
)
def test_words_such_as_fine_and_from_are_read_in_their_sense(text, expected):
    assert sides(read(text)) == expected


def test_the_title_and_labels_give_versions_too():
    assert sides(read("It works on Keras 3.3.3.", "Keras 3.4 regression")) == "k=3.4 | k=3.3.3"
    assert sides(read("It stops.", "[TF2.0] fit stops")) == "tf=2.0"
    assert sides(read("It stops.", labels=("type:bug", "TF 2.13"))) == "tf=2.13"
    assert sides(read("TF 2.12.1", labels=("TF 2.13",))) == "tf=2.12.1"


def test_only_the_reporters_own_words_count():
    posts = (
        Post("me", "Keras 3.4.1"),
        Post("you", "Same on Keras 3.9.0"),
        Post("me", "> Same on Keras 3.9.0\n\nIt is still there in 3.5.0."),
        Post("me", "Upgrading to Keras 3.6.0 fixed it."),
    )
    assert sides(setup_of(Thread("", posts))) == "k=3.4.1 k=3.5.0 | k=3.6.0"


def test_a_notebooks_output_answers_its_question():
    output = {"output_type": "stream", "text": ["0.4.30\n"]}
    cells = [{"cell_type": "code", "source": "print(jax.__version__)", "outputs": [output]}]
    assert sides(setup_of(thread_of_text(json.dumps({"cells": cells}), "a.ipynb"))) == "jax=0.4.30"


NIGHTLY = "### Have you reproduced the bug with TensorFlow Nightly?\n\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NIGHTLY + "Yes", ("tensorflow",)),
        (NIGHTLY + "No", ()),
        (NIGHTLY + "### Source\n\nbinary", ()),
        (form("nightly"), ("tensorflow",)),
        (form("v1.12.1-104097-gabc1234"), ("tensorflow",)),
        ("Keras 3.6.0. It is also in the nightly.", ("keras",)),
        ("I use the latest Keras, with JAX.", ("keras",)),
        ("!pip install keras-nightly", ("keras",)),
        ("Keras 3.6.0. It works on master.", ()),
        ("Keras 3.6.0. I have not tried tf-nightly.", ()),
        ("Keras 3.6.0, and the latest checkpoint. The master node stops.", ()),
        ("- [ ] Check that you are up-to-date with the master branch of Keras.", ()),
    ],
    ids=lambda text: str(text)[-40:],
)
def test_a_nightly_without_a_number_is_the_newest(text, expected):
    assert read(text).at_newest == expected


def test_the_subject_is_the_trackers_or_else_the_forms():
    url = "https://github.com/keras-team/tf-keras/issues/1"
    assert read(form("2.9"), url=url).subject == "tf-keras"
    assert read(form("2.9")).subject == read(OLD_FORM.format("")).subject == "tensorflow"
    assert read("TensorFlow version: 2.9", url="https://github.com/a/b/issues/1").subject is None


@pytest.mark.parametrize(
    "text",
    [
        "Is this fixed in Keras 3.6.0? I still see it.",
        "The docs of Keras 3.6.0 say this should work.",
        "Keras 3.6.0 works badly here.",
    ],
)
def test_new_pins_the_only_version_that_a_report_has(text):
    requirements, _, _ = dependencies_of(read_leniently("import keras"), text)
    assert "keras==3.6.0" in requirements
