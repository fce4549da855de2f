"""Twenty reports in the forms that people post, against their known answers on real releases.

The answers are model-labelled, and hold while Keras 3.16.0 and TensorFlow 2.22.1 are the newest.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.acceptance

PASTED = Path(__file__).parent / "pasted"
OUT = Path(os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT", ".nox/acceptance-reports")).absolute()
FEWEST_RIGHT = 18
# These are no answer, which is a miss. Any other status that is not the known one is wrong.
NO_ANSWER = ("needs-info", "untested")

# The statuses that are right, and for `fixed` the release with the fix.
ANSWERS = {
    "k19303": ("fixed", "3.3.0"),
    "k19304": ("fixed", "3.2.0"),
    "k19803": ("fixed", "3.14.0"),
    "k20165": ("fixed", "3.6.0"),
    "k20618": ("open", None),
    "k20680": ("needs-info", None),
    "k22540": ("fixed", "3.16.0"),
    "k23131": ("fixed", "3.16.0"),
    "tf120234": ("fixed", "2.22.0"),
    "tf36686": ("changed", None),
    "tf60239": ("open", None),
    "tf80751": ("changed", None),
    "tfk28": ("fixed", "3.0.0"),
    # Its import is lazy, so as posted it passes even beside Keras 3.0.0.
    "tfp1774": ("not-reproduced needs-info", None),
    "form_actual_expected": ("fixed", "3.16.0"),
    "form_colab": ("fixed needs-info", "3.13.0"),
    "form_dataset_and_plot": ("fixed", "3.16.0"),
    "form_prompt": ("fixed", "3.16.0"),
    "form_pytest": ("fixed", "3.15.0"),
    "form_tf_keras": ("fixed", "3.16.0"),
}


@pytest.fixture(scope="module")
def issues():
    command = [sys.executable, "-m", "harness", "triage", PASTED, "--json", "--out", OUT / "pasted"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return {Path(issue["source"]).stem: issue for issue in json.loads(done.stdout)["issues"]}


def is_right(name, issue):
    statuses, fixed_in = ANSWERS[name]
    has_fix = issue["status"] != "fixed" or fixed_in in (None, issue["fixed_in"])
    return issue["status"] in statuses.split() and has_fix


def test_nearly_all_get_their_answer_and_none_a_wrong_one(issues):
    misses = {name: issues[name] for name in ANSWERS if not is_right(name, issues[name])}
    print({name: issue["reason"] for name, issue in misses.items()})

    assert [name for name, issue in misses.items() if issue["status"] not in NO_ANSWER] == []
    assert len(ANSWERS) - len(misses) >= FEWEST_RIGHT


def test_every_fix_rests_on_one_script_that_showed_the_bug_and_was_then_right(issues):
    for issue in (issue for issue in issues.values() if issue["status"] == "fixed"):
        script = Path(issue["script"]).stem
        own = {t["showing"] for t in issue["trials"] if t["cell"].startswith(f"{script}/")}
        assert {"bug", "right"} <= own, issue["source"]


@pytest.mark.parametrize(("name", "backend"), [("k20165", "jax"), ("k20618", "jax")])
def test_a_bug_on_one_backend_is_found_there(issues, name, backend):
    assert issues[name]["backend"] == backend


def test_torch_is_not_downloaded_for_a_bug_that_a_cheap_backend_shows(issues):
    assert "torch" not in {trial["backend"] for trial in issues["form_actual_expected"]["trials"]}
