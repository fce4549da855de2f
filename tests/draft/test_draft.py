import json
import re
import tomllib
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from support.drafts import blocks
from support.stored import BUG, CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

from harness.draft.case import case_of, results_of
from harness.draft.flatten.passes import FlatScript
from harness.draft.proving import Prover
from harness.draft.render import draft_of
from harness.errors import InputError, Unavailable
from harness.frameworks.trackers import TENSORFLOW_FORM
from harness.spec.environment import from_argument
from harness.spec.script import load_repro
from harness.store.answer import Answer, Blame, Change, Swap
from harness.store.store import Store

TOKEN = "ghp_" + "a1" * 18


def case(run):
    run.results()
    repro = load_repro(run.out.parent / "bug.py", "bug.py")
    return case_of(*results_of(repro, Store(run.out, pytest.fail)))


def drafted(run, to=None, kind="issue"):
    return draft_of(case(run), to, kind)


def with_code(folder, code, header=HEADER):
    script = folder / "bug.py"
    lines = ["/// script", *header.strip().split("\n"), "///"]
    script.write_text("".join(f"# {line}\n" for line in lines) + code)
    return StoredRun(folder, script=script)


def seeing(attempt, **packages):
    return attempt.replace(seen=attempt.seen.replace(packages=packages))


def header_of(draft):
    lines = blocks(draft.text)["python"].split("# ///")[1].split("\n")[1:]
    return tomllib.loads("\n".join(line[2:] for line in lines))


def test_the_script_carries_the_lock_and_nothing_of_ours(tmp_path):
    note = "keras==3.6.0 overrides another package's bound"
    run = StoredRun(tmp_path).add("3.5.0", BUG, backend="jax")
    draft = drafted(run.add("3.6.0", BUG, backend="jax", as_of="2024-10-07", notes=(note,)))

    assert header_of(draft) == {
        "requires-python": "==3.11.*",
        "dependencies": ["keras==3.6.0"],
        "tool": {
            "uv": {
                "exclude-newer": "2024-10-08T00:00:00Z",
                # This lock has no day of upload for it.
                "exclude-newer-package": {"keras": False},
                "override-dependencies": ["keras==3.6.0"],
            }
        },
    }
    assert (
        blocks(draft.text)["shell"] == "KERAS_BACKEND=jax CUDA_VISIBLE_DEVICES=-1 uv run bug.py\n"
    )


@pytest.mark.parametrize("attempt", [CLEAN, CRASH, NO_GPU])
def test_a_bug_that_was_not_reproduced_is_refused(tmp_path, attempt):
    run = StoredRun(tmp_path).add("3.6.0", attempt).add("3.6.0", BUG, variant="cast")

    with pytest.raises(InputError, match=r"not reproduced.*`repro-matrix run bug\.py"):
        case(run)


def test_results_of_an_edited_script_do_not_count_until_the_edit_is_undone(tmp_path):
    first = with_code(tmp_path, "import keras\n").add("3.6.0", BUG)
    first.results()
    edited = with_code(tmp_path, "import keras, os\n")
    with pytest.raises(InputError, match="no results of the script as it is now"):
        case(edited)
    edited.add("3.7.0", BUG).results()

    assert case(with_code(tmp_path, "import keras\n")).example.packages == {"keras": "3.6.0"}


def test_an_edited_symptom_judges_again(tmp_path):
    StoredRun(tmp_path).add("3.6.0", BUG).results()

    with pytest.raises(InputError, match=r"not reproduced \(1 clean\)"):
        case(StoredRun(tmp_path, HEADER.replace('"BUG"', '"OTHER"')))


def test_with_no_symptom_a_failure_needs_a_clean_cell_beside_it(tmp_path):
    run = StoredRun(tmp_path, header="").add("3.6.0", CRASH)
    with pytest.raises(InputError, match="--symptom"):
        case(run)

    text = drafted(StoredRun(tmp_path, header="").add("3.5.0", CLEAN)).text

    assert "the script fails: `ValueError: something else`" in text
    assert "reproduces" not in text


def test_another_variant_stands_in_for_one_that_needs_a_gpu(tmp_path):
    header = HEADER.replace('args = ["forced"]', 'args = ["a b"], env = { XLA_FLAGS = "-x -y" }')
    run = StoredRun(tmp_path, header).add("3.6.0", NO_GPU).add("3.6.0", BUG, variant="forced")

    assert blocks(drafted(run).text)["shell"].endswith(" XLA_FLAGS='-x -y' uv run bug.py 'a b'\n")


@pytest.mark.parametrize("kind", ["issue", "comment", "notebook"])
def test_what_to_do_next_goes_to_the_notes_and_not_into_the_text(tmp_path, kind):
    draft = drafted(StoredRun(tmp_path).add("3.4.0", CLEAN).add("3.6.0", BUG), kind=kind)
    notes = "\n".join(draft.notes)

    assert (
        "newest release was not run. To try it: repro-matrix run bug.py --env keras==lat" in notes
    )
    assert "nightly was not run. To try it: repro-matrix run bug.py --env keras==nightly" in notes
    assert "repro-matrix bisect bug.py 'keras>=3.4.0,<=3.6.0' --backend tensorflow" in notes
    assert not re.search("repro-matrix|not run|bisect|symptom|variant", draft.text)


def test_it_gives_the_range_of_releases_and_says_only_what_was_run(tmp_path):
    run = StoredRun(tmp_path).add("3.3.0", CRASH).add("3.4.0", BUG).add("3.5.0", BUG)
    text = drafted(run.add("3.6.0", BUG).add("3.7.0", CLEAN).add("3.8.0", BUG)).text

    assert "the bug shows on Keras 3.4.0 to 3.6.0 and 3.8.0." in text
    assert "3.3.0 fails in another way, so the bug may be older" in text


THREAD = "https://github.com/keras-team/keras/issues/1"


@pytest.mark.parametrize(
    ("upstream", "newest", "where"),
    [
        pytest.param(THREAD, BUG, f"Post it at {THREAD}", id="a thread"),
        pytest.param("", CLEAN, "keras-team/keras/issues?q=State+is+lost", id="a fix"),
        pytest.param("", BUG, "", id="a new bug"),
        pytest.param("", CRASH, "", id="another failure is no fix"),
    ],
)
def test_a_bug_that_is_fixed_or_has_a_thread_gets_a_comment(tmp_path, upstream, newest, where):
    header = HEADER.replace("title =", f'upstream = "{upstream}"\ntitle =') if upstream else HEADER
    own = case(StoredRun(tmp_path, header).add("3.6.0", BUG).add("3.7.0", newest))
    chosen, issue = draft_of(own), draft_of(own, kind="issue")

    assert chosen.text == (draft_of(own, kind="comment") if where else issue).text
    assert issue.text.startswith("# State is lost\n")
    assert ("So this is a comment" in chosen.notes[0]) == bool(where)
    assert where in chosen.notes[-1]


def test_with_no_symptom_a_failure_that_a_later_release_lacks_gets_a_comment(tmp_path):
    run = StoredRun(tmp_path, header="").add("3.6.0", CRASH).add("3.7.0", CLEAN)

    assert draft_of(case(run)).notes[0].startswith("The script works on Keras 3.7.0. So this is a")


@pytest.mark.parametrize(
    ("symptom", "attempt", "title"),
    [
        ('"BUG"', ran(stderr="a.py:3: BUG in <f at 0x7f12>"), "BUG in <f> (Keras 3.6.0)"),
        ('{ exception = "BUG" }', ran(raises="a BUG"), "ValueError: a BUG (Keras 3.6.0)"),
        ('{ metric = "gap > 1" }', ran("METRIC gap=3"), "A script reports gap=3 (Keras 3.6.0)"),
    ],
)
def test_with_no_title_in_the_header_it_says_what_went_wrong(tmp_path, symptom, attempt, title):
    run = StoredRun(tmp_path, f"[tool.repro]\nsymptom = {symptom}").add("3.6.0", attempt)
    link = drafted(run).notes[-1].split("\n")[-1]

    assert parse_qs(urlsplit(link).query)["title"] == [title]


def test_keras_2_gets_the_headings_of_its_template(tmp_path):
    attempt = seeing(BUG, keras="2.15.0", tensorflow="2.15.0")
    text = drafted(StoredRun(tmp_path).add("2.15.0", attempt)).text

    assert "- TensorFlow version (use command below): 2.15.0\n" in text
    assert re.findall(r"(?m)^\*\*(.*)\*\*\.$", text) == [
        "System information",
        "Describe the problem",
        "Describe the current behavior",
        "Describe the expected behavior",
        "Standalone code to reproduce the issue",
        "Source code / logs",
    ]


@pytest.mark.parametrize(
    ("nightly", "attempt", "said"),
    [
        ("3.6.0.dev2024090103", CLEAN, "is older than 3.6.0, so that is no evidence of a fix"),
        ("3.7.0.dev2024110103", CLEAN, "2024110103 does not show the bug."),
        ("3.7.0.dev2024110103", BUG, "2024110103 still has the bug."),
        ("3.7.0.dev2024110103", CRASH, "says nothing about this bug"),
    ],
)
def test_what_a_nightly_shows(tmp_path, nightly, attempt, said):
    run = StoredRun(tmp_path).add("3.6.0", BUG, environment=from_argument("keras==latest"))
    draft = drafted(run.add(nightly, attempt))

    assert said in draft.text
    assert "Keras 3.6.0, the newest release, still has the bug." in draft.text
    assert header_of(draft)["dependencies"] == ["keras==3.6.0"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ('"loaded < saved"', "`loaded` should not be less than `saved` (8)"),
        ('"saved - loaded >= 1"', "`saved - loaded` should be less than 1"),
        ('"loaded < 1 or saved < 1"', "`loaded < 1 or saved < 1` should be false"),
        ('["loaded < 1", "saved > 1"]', "`loaded < 1` and `saved > 1` should not hold together"),
    ],
)
def test_the_expected_behavior_is_the_opposite_of_the_symptom(tmp_path, metric, expected):
    run = StoredRun(tmp_path, f'[tool.repro]\nsymptom = {{ output = "BUG", metric = {metric} }}')
    run.add("3.5.0", CLEAN.replace(stdout=b"METRIC loaded=8\nMETRIC saved=8\n"))
    run.add("3.6.0", ran("METRIC loaded=0\nMETRIC saved=8\n", "BUG"))

    assert (
        f"The script should finish without this message, and {expected}. "
        "That is what it does on Keras 3.5.0, with `"
    ) in drafted(run).text


def test_only_workarounds_that_hold_where_the_bug_shows_are_listed(tmp_path):
    run = StoredRun(tmp_path).add("3.5.0", CLEAN).add("3.6.0", BUG)
    run.add("3.6.0", CLEAN, variant="cast").add("3.6.0", BUG, variant="ops")
    text = drafted(run.add("3.5.0", CLEAN, variant="eager")).text

    assert re.findall(r".*Checked on.*", text) == ["- Run it with `cast`. Checked on Keras 3.6.0."]


def test_a_workaround_names_no_flag_that_the_flat_script_has_lost(tmp_path):
    header = HEADER.replace('["cast"],', '["--cast"], about = "Casts the mask.",')
    header = header.replace('args = ["ops"]', 'env = { XLA_FLAGS = "-x" }, about = "Skips a pass"')
    run = StoredRun(tmp_path, header).add("3.6.0", BUG).add("3.6.0", CLEAN, variant="cast")
    own = case(run.add("3.6.0", CLEAN, variant="ops"))
    flat = replace(own, flat=FlatScript("import keras\n", takes_arguments=False))

    assert "- Casts the mask (`--cast`). Checked" in draft_of(own).text
    assert "- Casts the mask. Checked" in draft_of(flat).text
    assert "- Skips a pass (`XLA_FLAGS=-x`). Checked" in draft_of(flat).text


@pytest.mark.parametrize(
    ("code", "attempt", "repository"),
    [
        ("import keras", seeing(BUG, keras="3.6.0", tensorflow="2.17.0"), "keras-team/keras"),
        ("import keras", seeing(BUG, keras="2.15.0", tensorflow="2.15.0"), "keras-team/tf-keras"),
        ("tf.keras", seeing(BUG, tensorflow="2.2.0"), "tensorflow/tensorflow"),
        ("tf.data", seeing(BUG, keras="3.6.0", tensorflow="2.17.0"), "tensorflow/tensorflow"),
        (
            "import keras",
            seeing(ran(stderr="E op.cc:12] BUG"), keras="3.6.0", tensorflow="2.17.0"),
            "tensorflow/tensorflow",
        ),
    ],
)
def test_the_evidence_picks_the_repository(tmp_path, code, attempt, repository):
    notes = drafted(with_code(tmp_path, code).add("3.6.0", attempt)).notes

    assert notes[0].startswith(f"For {repository}: ")
    start = {
        "keras-team/keras": "title=",
        "keras-team/tf-keras": "template=00-bug-template.md&title=",
        "tensorflow/tensorflow": "template=tensorflow_issue_template.yaml&title=",
    }
    assert f"\nhttps://github.com/{repository}/issues/new?{start[repository]}" in notes[-1]


def drafted_after_a_bisect(run, before, after):
    """The draft of two cells, between which a bisect found these outcomes and blamed TensorFlow."""
    results = run.results()
    swap = Swap(package="tensorflow", before="2.16.2", after="2.17.0")
    change = Change(
        package="keras",
        before="3.5.0",
        after="3.6.0",
        outcome_before=before,
        outcome_after=after,
        cells=tuple(result.cell.id for result in results.cells),
        blame=Blame(swaps=(swap,), summary="TensorFlow 2.16.2 → 2.17.0"),
    )
    results.answers.append(Answer(repro="bug", question="", command="", changes=(change,)))
    return draft_of(case_of(run.repro, results), kind="issue")


@pytest.mark.parametrize(
    ("old", "new", "outcomes"),
    [
        pytest.param([CLEAN], [BUG], ("clean", "reproduced"), id="a bug"),
        pytest.param([CLEAN], [BUG, CLEAN], ("clean", "reproduced"), id="a flaky bug"),
        pytest.param([BUG, CLEAN], [CLEAN], ("reproduced", "clean"), id="a flaky bug's fix"),
    ],
)
def test_the_blame_of_a_bisect_picks_the_repository(tmp_path, old, new, outcomes):
    run = StoredRun(tmp_path).add("3.5.0", *old).add("3.6.0", *new)

    draft = drafted_after_a_bisect(run, *outcomes)

    assert draft.notes[0].startswith("For tensorflow/tensorflow: a bisect blames")
    assert "between Keras 3.5.0 and 3.6.0, but not because of Keras" in draft.text
    assert "not bisected" not in draft.text


@pytest.mark.parametrize("old", [[BUG], [BUG, CLEAN], [CRASH]])
def test_a_bisect_is_left_out_once_its_clean_side_is_not_clean(tmp_path, old):
    run = StoredRun(tmp_path).add("3.5.0", *old).add("3.6.0", BUG)

    draft = drafted_after_a_bisect(run, "clean", "reproduced")

    assert draft.notes[0].startswith("For keras-team/keras: ")
    assert "not because of Keras" not in draft.text


@pytest.mark.parametrize(("message", "counts"), [("something else", True), ("another", False)])
def test_with_no_symptom_a_bisect_counts_only_if_it_found_the_same_failure(
    tmp_path, message, counts
):
    run = StoredRun(tmp_path, header="").add("3.5.0", CLEAN).add("3.6.0", CRASH)

    draft = drafted_after_a_bisect(run, "clean", f"failed: ValueError: {message}")

    assert ("not because of Keras" in draft.text) == counts


def test_a_step_s_arguments_come_before_the_script_s_own_as_they_did_in_the_run(tmp_path):
    steps = 'args = ["m.bin"]\nsteps = { write = ["save"], read = ["load"] }'
    run = StoredRun(tmp_path, f'[tool.repro]\nsymptom = {{ output = "BUG" }}\n{steps}')

    draft = drafted(run.add("3.6.0", (CLEAN.replace(written=("m.bin",)), BUG)))

    write, read = blocks(draft.text)["shell"].splitlines()
    assert write.endswith(" uv run bug.py save m.bin  # the writer")
    assert read.endswith(" uv run bug.py load m.bin")


def test_tensorflow_gets_its_form_field_by_field(tmp_path):
    attempt = seeing(BUG, keras="3.6.0", tensorflow="2.17.0")
    draft = drafted(StoredRun(tmp_path).add("3.6.0", attempt, device="gpu"), to="tensorflow")
    fields = dict(re.findall(r"### (.*)\n\n(.*)", draft.text))
    query = parse_qs(urlsplit(draft.notes[-1].split("\n")[-1]).query)

    assert list(fields) == list(TENSORFLOW_FORM.values())
    assert fields["Have you reproduced the bug with TensorFlow Nightly?"] == "No"
    assert fields["CUDA/cuDNN version"] == "CUDA 12.3, cuDNN 8.9"
    assert fields["Bazel version"] == "_No response_"
    assert query["template"] == ["tensorflow_issue_template.yaml"]
    assert query["tfversion"] == ["2.17.0"]
    assert query["code-to-reproduce"] == [blocks(draft.text)["python"]]


@pytest.mark.parametrize("to", ["keras", "tensorflow"])
@pytest.mark.parametrize(("lines", "shown"), [(100, True), (1_000, False)])
def test_a_long_script_and_log_stay_within_the_limits(tmp_path, to, lines, shown):
    attempt = ran(stderr=("BUG" + "é" * 2_000 + "\n") * 100, raises="it broke")
    draft = drafted(with_code(tmp_path, f"x = 1234{'0' * 70}\n" * lines).add("3.6.0", attempt), to)

    assert len(draft.text) <= 65_536
    assert len(draft.notes[-1].split("\n")[-1].encode()) <= 8_000
    assert ("x = 1234" in draft.text) == shown
    assert any("too long for GitHub" in note for note in draft.notes) != shown


@pytest.mark.parametrize("kind", ["issue", "comment"])
def test_fences_in_a_log_or_a_script_do_not_break_the_page(tmp_path, kind):
    code = 'TEXT = """\n````\n"""\n'
    attempt = ran(stderr="BUG\n```\n# not a heading\n", raises="it broke")
    found = blocks(drafted(with_code(tmp_path, code).add("3.6.0", attempt), kind=kind).text)

    assert found["text"] == "BUG\n```\n# not a heading\n"
    assert found["python"].endswith(code)


@pytest.mark.parametrize("kind", ["issue", "comment", "notebook", "script"])
def test_homes_tokens_and_data_stay_out(tmp_path, kind):
    (tmp_path / "rows.csv").write_text("a private row")
    code = (
        'open("rows.csv")\nf("/home/alice/x", pad_token=words.padding)\napi_key = "s3cr3tvalue"\n'
    )
    attempt = ran(stderr=f"BUG in /home/alice/model.py with {TOKEN}\n")
    draft = drafted(with_code(tmp_path, code).add("3.6.0", attempt), kind=kind)
    everything = draft.text + "".join(draft.notes)

    assert not re.search(f"alice|{TOKEN}|s3cr3t|private row", everything)
    assert "pad_token=words.padding)" in draft.text
    assert "needs `rows.csv`" in everything


def test_a_traceback_counts_the_lines_of_the_script_as_shown(tmp_path):
    run = with_code(tmp_path, "import keras\nboom()\n")
    line = run.repro.source.split("\n").index("boom()") + 1
    log = f'Traceback (most recent call last):\n  File "<work>/bug.py", line {line}, in f\nBUG\n'
    found = blocks(drafted(run.add("3.6.0", ran(stderr=log, raises="BUG"))).text)
    shown = int(re.search(r'File "bug.py", line (\d+)', found["text"])[1])

    assert found["python"].split("\n")[shown - 1] == "boom()"


def test_the_notebook_writes_the_same_script_and_runs_the_same_command(tmp_path):
    own = case(StoredRun(tmp_path).add("3.6.0", BUG, device="gpu"))
    issue, notebook = blocks(draft_of(own).text), json.loads(draft_of(own, kind="notebook").text)
    introduction, install, script, command = (cell["source"] for cell in notebook["cells"])

    assert notebook["metadata"]["accelerator"] == "GPU"
    assert introduction.startswith("# State is lost\n")
    assert install == "%pip install -q uv"
    assert script == "%%writefile bug.py\n" + issue["python"]
    assert command.endswith("\nKERAS_BACKEND=tensorflow uv run bug.py")


def test_an_old_python_comes_with_the_step_that_gets_it(tmp_path):
    own = case(StoredRun(tmp_path).add("3.6.0", BUG))
    object.__setattr__(own.example, "lock", own.example.lock.replace(python="3.7"))
    setup, command = blocks(draft_of(own).text)["shell"].splitlines()

    assert setup == "conda create -y -p ./old-python -c conda-forge python=3.7"
    assert command.endswith(" uv run --python ./old-python/bin/python bug.py")


@pytest.mark.parametrize(
    ("release", "where"),
    [
        pytest.param("3.7.0", {"variant": "forced"}, id="another variant"),
        pytest.param("3.6.0", {"backend": "jax"}, id="another backend"),
    ],
)
def test_a_bug_that_may_still_show_elsewhere_is_not_called_gone(tmp_path, release, where):
    run = StoredRun(tmp_path).add("3.6.0", BUG).add("3.7.0", CLEAN)
    assert "It is gone by Keras 3.7.0." in drafted(run).text

    text = drafted(StoredRun(tmp_path).add(release, BUG, **where), kind=None).text

    assert text.startswith("# State is lost\n")
    assert "gone" not in text
    assert "This command does not show it on Keras 3.7.0." in text
    assert "does not show the bug with this command." in text


def test_a_release_that_only_hid_a_bug_is_not_where_it_is_gone(tmp_path):
    run = StoredRun(tmp_path).add("3.6.0", BUG).add("3.7.0", CLEAN).add("3.8.0", CLEAN)
    run.add("3.7.0", BUG, variant="forced").add("3.8.0", CLEAN, variant="forced")

    text = drafted(run).text

    assert "This command does not show it on Keras 3.7.0." in text and "gone by" not in text


def test_a_release_that_ran_on_another_backend_is_not_called_untried(tmp_path):
    text = drafted(StoredRun(tmp_path).add("3.4.0", BUG, backend="jax").add("3.6.0", BUG)).text

    assert "No older one was tried with these settings." in text


def test_a_variable_that_only_a_comment_still_names_is_not_offered_as_a_workaround(tmp_path):
    header = HEADER.replace('args = ["ops"]', 'env = { SAFE = "1" }, about = "Casts"')
    run = with_code(tmp_path, '# SAFE=1 casts.\nf(os.getenv("SAFE"))\n', header)
    own = case(run.add("3.6.0", BUG).add("3.6.0", CLEAN, variant="ops"))
    flat = replace(own, flat=FlatScript("# SAFE=1 casts.\nf(None)\n", takes_arguments=False))

    assert "- Casts. Checked" in draft_of(flat).text


def flat_forms(own):
    return [form.code for form in Prover(own, None, None)._flat_scripts()]


def test_a_secret_is_removed_before_a_rule_parts_it_from_its_name(tmp_path):
    code = 'import sys\napi_key = "s3cr3tvalue" if len(sys.argv) < 2 else None\nlogin(api_key)\n'

    assert flat_forms(case(with_code(tmp_path, code).add("3.6.0", BUG))) == ['login("<hidden>")\n']


def test_with_no_clean_release_a_script_that_judges_itself_keeps_its_calls(tmp_path):
    code = 'loss = fit()\nprint("METRIC loss=%f" % loss)\nprint("METRIC moved=%f" % moved())\n'
    run = with_code(tmp_path, code, '[tool.repro]\nsymptom = { metric = "moved == 0" }')

    assert all(
        "fit()" in form for form in flat_forms(case(run.add("3.6.0", ran("METRIC moved=0"))))
    )


def test_a_script_that_cannot_be_formatted_has_no_flat_form(tmp_path, monkeypatch):
    def refuse(header, code):
        raise Unavailable("ruff could not format a candidate")

    monkeypatch.setattr("harness.draft.proving.format_script", refuse)

    assert flat_forms(case(with_code(tmp_path, 'print("METRIC a=1")\n').add("3.6.0", BUG))) == []
