"""A repro's status, its sentence and its strip."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.stored import BUG, CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

from harness.report.formats.json import run_json
from harness.report.model.grid import script_grids_of
from harness.report.model.status import conclusion_of
from harness.report.model.strips import strips_of
from harness.report.write import write_report
from harness.spec.environment import Environment
from harness.store.answer import Answer, Change

DOES = {"b": [BUG], "c": [CLEAN], "x": [CRASH], "u": [NO_GPU], "f": [BUG, CLEAN]}
VARIANTS = """
dependencies = ["keras"]
[tool.repro]
symptom = { output = "BUG" }
[tool.repro.variants]
verbose = { env = { TF_CPP_VMODULE = "a=2" }, role = "repro", about = "Logs more." }
lstm = { args = ["lstm"], role = "repro", about = "An LSTM in place of the GRU." }
other = { args = ["other"], role = "repro", symptom = { output = "appears" } }
on_gpu = { args = ["gpu"], role = "repro", gpus = 1 }
control = { args = ["control"], role = "control" }
"""


def add(run, course, suffix="", **more):
    """A letter of DOES for each of Keras 3.1.0, 3.2.0 and so on. A space passes one over."""
    for minor, letter in enumerate(course, 1):
        if letter != " ":
            run.add(f"3.{minor}.0{suffix}", *DOES[letter], **more)
    return run


def grid(run):
    return script_grids_of(run.results().cells)[0]


def said(run, answers=()):
    found = conclusion_of(grid(run), answers)
    return found.status, f"{found.why} {found.release}".strip(), found.sentence


def strips(run):
    own = grid(run)
    return {
        strip.name: [f"{one.label} {one.showing}" for one in strip.segments]
        for strip in strips_of(own, conclusion_of(own))
    }


@pytest.mark.parametrize(
    ("course", "status", "release", "words"),
    [
        ("cbb", "open", "Still in Keras 3.3.0", "3.2.0 and 3.3.0, the newest that was tried."),
        ("bcb", "open", "Still in Keras 3.3.0", "It shows on Keras 3.1.0 and 3.3.0,"),
        ("bbu", "open", "Still in Keras 3.2.0", "the newest that was tried"),
        ("bf", "open", "Still in Keras 3.2.0", "in some runs"),
        (
            "bbcc",
            "fixed",
            "Fixed after 3.2.0, by Keras 3.3.0",
            "and is gone in 3.3.0 and in all later ones",
        ),
        (
            "bbbc",
            "fixed",
            "Fixed after 3.3.0, by Keras 3.4.0",
            "every Keras tried from 3.1.0 to 3.3.0, and",
        ),
        (
            "bxc",
            "fixed",
            "Fixed after 3.1.0, by Keras 3.3.0",
            "It shows on Keras 3.1.0, and is gone in 3.3.0.",
        ),
        ("bx", "changed", "Last seen in Keras 3.1.0", "3.2.0 fails in another way"),
        ("bcx", "changed", "Last seen in Keras 3.1.0", "gone in 3.2.0, but 3.3.0 fails in"),
        (
            "xcc",
            "not-reproduced",
            "Not seen in Keras 3.3.0",
            "did not show on Keras 3.2.0 or 3.3.0",
        ),
        ("xx", "untested", "", "It fails for another reason: ValueError: something else."),
        ("u", "untested", "", "It could not be tried: there is no GPU."),
    ],
)
def test_the_course_over_releases_gives_the_status(tmp_path, course, status, release, words):
    found = said(add(StoredRun(tmp_path), course))
    assert found[:2] == (status, release)
    assert words in found[2]


def test_a_fix_is_in_a_release_only_when_a_bisect_has_tried_the_one_before(tmp_path):
    sides = {"before": "3.1.0", "after": "3.2.0"}
    change = Change(package="keras", outcome_before="reproduced", outcome_after="clean", **sides)
    run = add(StoredRun(tmp_path), "bc")
    vaguer = [{"untestable": ("3.1.1",)}, {"package": "numpy"}, {"before": "3.1.1"}]
    for one, why in (
        (change, "Fixed in"),
        *((change.replace(**v), "Fixed after 3.1.0, by") for v in vaguer),
    ):
        answer = Answer(repro="bug", question="", command="", changes=(one,))
        assert said(run, [answer])[1] == f"{why} Keras 3.2.0"


def test_a_clean_nightly_is_no_fix_and_a_bad_one_undoes_a_fix(tmp_path_factory):
    def status(course, nightly):
        run = add(StoredRun(tmp_path_factory.mktemp("run")), course)
        return said(run.add("3.9.0.dev2026010100", nightly))[0]

    assert (status("b", CLEAN), status("bc", BUG)) == ("open", "open")


def test_a_clean_release_on_another_backend_is_no_fix(tmp_path):
    run = add(add(StoredRun(tmp_path), "b"), " c", backend="jax")
    status, _, sentence = said(run)
    assert status == "open" and sentence.startswith("With the TensorFlow backend, it shows on")
    assert list(strips(run)) == ["with the TensorFlow backend", "with the JAX backend"]


def environment(version, *others, **more):
    pins = (f"keras=={version}", *others)
    name = "-".join([*pins, *map(str, more)])
    return Environment(name=name, argument=" ".join(pins), requirements=pins, **more)


def test_a_variable_neither_makes_a_fix_nor_is_passed_over_for_one(tmp_path_factory):
    for plain, switched, start in (
        ("b", CLEAN, "It shows"),
        ("bc", BUG, "With TF_CPP_A=1, it shows"),
    ):
        run = add(StoredRun(tmp_path_factory.mktemp("run")), plain)
        run.add("3.2.0", switched, environment=environment("3.2.0", variables={"TF_CPP_A": "1"}))
        status, _, sentence = said(run)
        assert status == "open" and sentence.startswith(start)


def test_what_another_pin_cures_is_no_fix(tmp_path):
    run = StoredRun(tmp_path)
    for keras, numpy, attempt in (("3.1.0", 2, BUG), ("3.1.0", 1, CLEAN), ("3.2.0", 1, CLEAN)):
        run.add(keras, attempt, environment=environment(keras, f"numpy=={numpy}"))
    status, _, sentence = said(run)
    assert status == "open" and sentence.startswith("Beside numpy==2, it shows on Keras 3.1.0")


def test_an_interpreter_of_the_users_own_is_no_released_fix(tmp_path):
    own = Environment(name="dev", argument="dev/bin/python", kind="interpreter", location="/dev")
    status, _, sentence = said(add(StoredRun(tmp_path), "b").add("3.2.0", CLEAN, environment=own))
    assert status == "open" and sentence.endswith("3.2.0, but that is no released fix.")


def test_a_clean_release_before_a_bad_candidate_is_no_fix(tmp_path):
    run = add(StoredRun(tmp_path), "cx").add("3.2.0rc0", BUG)
    assert said(run)[:2] == ("changed", "Last seen in Keras 3.2.0rc0")


@pytest.mark.parametrize(
    ("writer", "course", "status"),
    [(3, "bcx", "changed"), (1, "bcc", "fixed"), (3, "bbc", "fixed")],
)
def test_a_writer_is_among_its_own_readers(tmp_path, writer, course, status):
    header = HEADER.replace(
        "[tool.repro.variants]", 'steps = { write = ["w"], read = ["r"] }\n[tool.repro.variants]'
    )
    run, wrote = StoredRun(tmp_path, header), CLEAN.replace(written=("model.keras",))
    for minor, letter in enumerate(course, 1):
        reader, written = environment(f"3.{minor}.0"), environment(f"3.{writer}.0")
        run.add(f"3.{minor}.0", (wrote, *DOES[letter]), environment=reader, writer=written)
    assert said(run)[0] == status


def test_a_secret_is_hidden_before_the_reason_is_cut(tmp_path):
    reason = "x" * 110 + " at https://alice:hunter2hunter2hunter2hunter2@files.example.org/m.h5"
    assert "hunter" not in said(StoredRun(tmp_path).add("3.1.0", ran(raises=reason)))[2]


@pytest.mark.parametrize(
    ("default", "variant", "course", "status", "release", "words"),
    [
        ("bc", "verbose", "bb", "open", "Only hidden in Keras 3.2.0", "3.2.0 only hid it"),
        (
            "bcc",
            "verbose",
            "bbc",
            "fixed",
            "Fixed after 3.2.0, by Keras 3.3.0",
            "3.2.0 only hid it",
        ),
        (
            "bc",
            "lstm",
            " b",
            "open",
            "Partly still in Keras 3.2.0",
            "“An LSTM in place of the GRU.”",
        ),
        ("cc", "lstm", "bb", "open", "Still in Keras 3.2.0", "Only a variation of the script"),
        ("b", "lstm", "bc", "open", "Still in Keras 3.1.0", "It shows on Keras 3.1.0"),
        (
            "bc",
            "other",
            "bb",
            "fixed",
            "Fixed after 3.1.0, by Keras 3.2.0",
            "related symptom is still in 3.2",
        ),
        ("bx", "lstm", "bb", "open", "Still in Keras 3.2.0", "This is a variation"),
        ("bcx", "verbose", "bbb", "open", "Only hidden in Keras 3.2.0", "still shows on 3.3.0"),
        ("bcx", "lstm", "bbc", "changed", "Last seen in Keras 3.2.0", "fails in another way on"),
        ("bcc", "lstm", "bbx", "changed", "Last seen in Keras 3.2.0", "3.3.0 fails in another"),
        ("b c", "lstm", " b", "fixed", "Fixed after 3.1.0, by Keras 3.3.0", "gone in 3.3.0"),
        ("xx", "on_gpu", "uu", "untested", "", "It fails for another reason"),
        ("cc", "control", "bb", "not-reproduced", "Not seen in Keras 3.2.0", "did not show"),
        ("cc", "on_gpu", "uu", "needs-gpu", "", "did not show on the CPU"),
        ("", "control", "cc", "untested", "", "Nothing that should show the bug was run."),
    ],
)
def test_what_other_variants_add(tmp_path, default, variant, course, status, release, words):
    found = said(add(add(StoredRun(tmp_path, VARIANTS), default), course, variant=variant))
    assert found[:2] == (status, release)
    assert words in found[2]


def test_a_fix_keeps_its_provisos_where_there_is_no_room_for_the_sentence(tmp_path):
    header = VARIANTS + "default = { gpus = 1 }"
    run = add(add(StoredRun(tmp_path, header), "uu"), "bc", variant="lstm")
    found = conclusion_of(grid(add(run, "bb", variant="other")))
    assert found.provisos == ("not tried on a GPU", "a related symptom remains")


@pytest.mark.parametrize("course", ["xc", "cc", "xx"])
def test_with_no_symptom_there_is_no_status(tmp_path, course):
    assert said(add(StoredRun(tmp_path, header=""), course))[:2] == ("untested", "No symptom")


def test_a_strip_joins_neighbours_and_shows_what_was_passed_over(tmp_path):
    assert strips(add(StoredRun(tmp_path), "xbb  cu")) == {
        "": [
            *("3.1.0 other", "3.2.0–3.3.0 bug", "3.4–3.5 untested"),
            *("3.6.0 right", "3.7.0 untested", "later untested"),
        ]
    }


def test_a_strip_paints_no_release_that_was_not_tried(tmp_path_factory):
    across = StoredRun(tmp_path_factory.mktemp("run")).add("2.12.0", BUG).add("3.0.0", BUG)
    assert strips(across)[""][:2] == ["2.12.0 bug", "3.0.0 bug"]
    sparse = add(StoredRun(tmp_path_factory.mktemp("run")), "b b b b b c")
    assert strips(sparse)[""][:2] == ["3.1.0–3.9.0 (5 tried) bug", "3.10 untested"]


def test_the_json_and_the_markdown_have_the_status(tmp_path):
    run = add(StoredRun(tmp_path), "bc")
    write_report(run.results(), run.out)
    stored = json.loads((run.out / "report.json").read_text())
    assert run_json(run.results())["status"] == stored["status"] == {"bug": "fixed"}
    assert "**fixed**: It shows on Keras 3.1.0" in (run.out / "report.md").read_text()


COURSES = st.text("bcxuf ", max_size=4)


@settings(max_examples=40, deadline=None)
@given(COURSES.filter(str.strip), COURSES, COURSES, COURSES)
def test_fixed_needs_a_clean_release_after_each_that_showed_the_bug(tmp_path_factory, a, b, c, rc):
    run = StoredRun(tmp_path_factory.mktemp("run"), HEADER)
    add(add(add(run, a), b, backend="jax"), c, variant="forced")
    # No release candidate can end a bug.
    add(run, rc.replace("b", "c").replace("f", "x"), suffix="rc0")
    status, _, sentence = said(run)
    showing = [course.rstrip("u ") for course in (a, b, c) if set(course) & set("bf")]
    assert sentence and all(strips(run).values())
    assert (status in ("open", "fixed", "changed")) == bool(showing)
    if status == "fixed":
        last = max(max(course.rfind("b"), course.rfind("f")) for course in showing)
        assert any("c" in course[last + 1 :] for course in showing)
        assert all(course.endswith("c") for course in showing if course in (a, b))
