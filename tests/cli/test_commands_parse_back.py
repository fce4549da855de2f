"""Whatever is printed or stored as words gives the same thing when it is parsed again."""

import os
import shlex
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support.cells import with_header
from support.planning import parsed, planned, request_of, write

from harness.api.operations.bisect import BisectRequest
from harness.engine.options import Options
from harness.errors import InputError
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.report.model.command import rerun_command
from harness.store.manifest import Manifest

MATRIX = """
    environments:
      early: {packages: gadget==1.0.0, as-of: 2024-01-15}
      late: {packages: gadget==1.0.0, as-of: 2024-09-15, python: "3.10"}
      marked: ["gadget==1.1.0", "thing; python_version < '3.11'"]
      both: {packages: keras==1.1.0, backends: [jax, torch]}
    devices: [cpu, gpu]
    profiles:
      default: {environments: [early, both]}
"""
DECLARED = """
    dependencies = ["widget"]
    [tool.repro]
    symptom = "declared"
    reference.backend = "jax"
    tolerance = { rtol = 0.5, atol = 0.5 }
    variants.steps = { steps = { write = "w", read = "r" } }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("project")
    with chdir(path):
        write("matrix.yaml", MATRIX)
        write("repros/ours.py", with_header('dependencies = ["gadget"]', "import gadget"))
        write("-dash.py", with_header('dependencies = ["widget<1.2"]', "import widget"))
        write("my folder/it's.py", with_header(DECLARED, "import widget"))
        write("bare.py", "import keras")
        write("other.py", "import numpy")
        write("typed.txt", "gadget>=1.1\nthing")
        write("frozen.txt", "# python: 3.9\n# as-of: 2024-03-01\ngadget==1.1.0")
    return path


def flag(name, values, most=1):
    """The words of a flag that is given up to so many times."""
    chosen = st.lists(values, max_size=most, unique_by=str)
    return chosen.map(lambda values: [word for value in values for word in (name, str(value))])


def switch(name):
    return st.sampled_from([[], [name]])


def one_of(*values):
    return st.sampled_from(values)


def together(*groups):
    return st.tuples(*groups).map(lambda groups: [word for group in groups for word in group])


ENVIRONMENTS = one_of(
    *("early", "late", "marked", "both", "typed.txt", "frozen.txt", "image:python:3.11"),
    *("widget", "widget[x]==1.1.0", "Widget==v1.2.0 gadget<1.2", "keras==latest"),
)
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
HOME_PATHS = one_of("{0}/a:{0}/b", "--to={0}/x", "/mnt{0}/x").map(lambda t: t.format(Path.home()))
SIZES = st.tuples(st.decimals(0, 999, places=3), one_of("K", "MB", "MiB", "GB", "Gi")).map(
    lambda size: f"{size[0]}{size[1]}"
)
OPTIONS = together(
    flag("--timeout", st.floats(1e-7, 1e17).map(repr) | one_of("30", "1.5s")),
    flag("--memory", SIZES),
    flag("--set", st.builds("XLA_FLAGS={}".format, TEXTS | HOME_PATHS)),
    switch("--network"),
    st.just([])
    | together(
        st.just(["--runner", "docker"]),
        flag("--platform", one_of("linux/amd64", "linux/arm64")),
        flag("--image", one_of("ours:1")),
    ),
)
OVERRIDES = together(
    flag("--symptom", one_of("declared", "-x", "it's (a|b)", "/root/a b")),
    switch("--nan-loss"),
    st.just([]) | st.builds(lambda w: ["--write", shlex.join(w), "--read", ""], st.lists(TEXTS)),
    flag("--reference", one_of("early", "widget==1.0.0", "TF", "gpu"), 2),
    flag("--tolerance", one_of("1e-4,1e-5", "0.25", "0")),
    flag("--compare", one_of("loss", "a b"), 2),
)
PLACES = together(
    flag("--env", ENVIRONMENTS, 2),
    flag("--as-of", one_of("today", "2024-01-15", "2024-03-01")),
    flag("--python", one_of("3.9", "py3.10")),
    flag("--backend", one_of("jax", "tf")),
    flag("--device", one_of("cpu", "gpu")),
)
RUNS = together(
    st.lists(
        one_of("ours", "./-dash.py", "my folder/it's.py", "bare.py", "other.py"),
        min_size=1,
        max_size=2,
    ),
    PLACES,
    flag("--sweep", one_of("widget>=1.2", "gadget<1.2")),
    flag("--profile", one_of("default")),
    flag("--writer", ENVIRONMENTS),
    OVERRIDES,
    OPTIONS,
)


def as_a_report_reads_them(cells):
    """The cells after they have been written to a manifest and read from it."""
    results = [Result(cell, unavailable("not run")) for cell in cells]
    manifest = Manifest(run="r", started="", complete=True).with_results(results, Path())
    stored = Manifest.model_validate_json(manifest.model_dump_json(exclude_none=True))
    return [stored.cell(record) for record in stored.cells]


def experiment(cell):
    """All that decides what a cell runs and how it is judged. Names are only labels."""
    asked = [cell.environment, *(earlier.cell.environment for earlier in cell.earlier)]
    labels = {"name", "argument", "backends", "sweep"}
    places = [environment.model_dump(exclude=labels) for environment in asked]
    return cell.repro.digest, cell.variant, cell.settings, cell.lane, places


@settings(max_examples=100)
@given(words=RUNS, pick=st.integers(0, 1000))
@example(words=["bare.py", "other.py"], pick=0).via("two scripts that each have a `latest`")
@example(words=["ours", "--sweep", "widget<1.1", "--env", "typed.txt"], pick=0)
@example(
    words=[
        "my folder/it's.py",
        "--env",
        "typed.txt",
        "--sweep",
        "widget>=1.2",
        "--writer",
        "early",
    ],
    pick=0,
).via("a variant with one step, in a sweep with a writer")
def test_the_command_of_a_cell_plans_just_that_cell_with_the_same_options(folder, words, pick):
    with chdir(folder):
        try:
            options, cells = request_of(words).options, planned(*words)
        except InputError:
            cells = []
        assume(cells)
        stored = as_a_report_reads_them([replace(c, flags=options.stored_flags) for c in cells])
        # Every fourth, from anywhere, so that a large plan stays quick.
        for index in range(pick % len(cells), len(cells), max(len(cells) // 4, 1)):
            program, verb, *again = shlex.split(rerun_command(stored[index]))
            assert (program, verb) == ("repro-matrix", "run")
            assert list(map(experiment, planned(*again))) == [experiment(cells[index])], again
            assert request_of(again).options == options


@settings(max_examples=300)
@given(OPTIONS)
@example(["--runner", "docker", "--platform", "linux/amd64", "--memory", "4.1GB"])
def test_stored_flags_give_the_options_that_they_came_from(words):
    options = request_of(words).options
    assert Options.from_words(options.stored_flags) == options


def test_a_platform_as_the_first_release_stored_it_is_still_read():
    stored = Options.from_words(["--platform", "linux-x86_64", "--runner", "docker"])
    assert stored.stored_flags == ("--platform", "linux/amd64", "--runner", "docker")


def test_stored_flags_hold_no_secret_and_no_home_folder():
    home = Path.home()
    words = ["--set", "TOKEN=abc", "--set", f"PYTHONPATH={home}/x", "--matrix", f"{home}/m.yaml"]
    assert request_of(words).options.stored_flags == (
        *("--matrix", "~/m.yaml", "--set", "TOKEN=...", "--set", "PYTHONPATH=~/x"),
    )


def bisect_request(words):
    keywords = parsed("bisect", words)
    del keywords["as_json"]
    return BisectRequest.parse(**keywords)


BISECTS = together(
    one_of(["bug.py"], ["./-dash.py"], [f"..{os.sep}my folder/it's.py"]),
    together(
        one_of(["Keras >= 3.4, <3.8"], ["widget[x]"]),
        switch("--all"),
        switch("--nightlies"),
        one_of([], ["--metric", "ms", "--factor", "1.5"]),
    )
    | one_of(["--good", "early", "--bad", "2024-03-01"]),
    switch("--no-blame"),
    flag("--repeat", one_of(1, 7)),
    flag("--out", one_of("reports", "else where", Path.home() / "out")),
    PLACES,
    OVERRIDES,
    OPTIONS,
)


@settings(max_examples=150)
@given(BISECTS)
def test_the_command_of_a_bisect_asks_the_same_question(words):
    try:
        request = bisect_request(words)
    except InputError:
        request = None
    assume(request)
    assert bisect_request(shlex.split(request.command(request.script))[2:]) == request
