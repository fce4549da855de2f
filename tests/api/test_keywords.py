"""The API's keywords are the flags' names, and bad ones are refused before any work."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import click
import pytest

from harness import api
from harness.api.keywords import (
    BisectKeywords,
    DraftKeywords,
    RunKeywords,
    ShrinkKeywords,
    TriageKeywords,
    VerifyKeywords,
)
from harness.api.operations.bisect import BisectRequest
from harness.api.operations.draft import DraftRequest
from harness.api.operations.run import RunRequest
from harness.api.operations.shrink import ShrinkRequest
from harness.api.operations.triage import TriageRequest
from harness.api.operations.verify import VerifyRequest
from harness.cli.main import verbs

# They say what to print, or where, and not what to do.
ONLY_FOR_THE_TERMINAL = {"json", "list", "output"}


@pytest.mark.parametrize(
    ("verb", "keywords", "request_type"),
    [
        ("run", RunKeywords, RunRequest),
        ("bisect", BisectKeywords, BisectRequest),
        ("verify", VerifyKeywords, VerifyRequest),
        ("shrink", ShrinkKeywords, ShrinkRequest),
        ("triage", TriageKeywords, TriageRequest),
        ("draft", DraftKeywords, DraftRequest),
    ],
)
def test_the_flags_the_typed_keywords_and_the_request_agree(verb, keywords, request_type):
    options = [one for one in verbs.commands[verb].params if isinstance(one, click.Option)]
    flags = {max(option.opts, key=len)[2:].replace("-", "_") for option in options}
    flags -= ONLY_FOR_THE_TERMINAL | ({"all"} if verb == "draft" else set())
    assert set(keywords.__annotations__) == flags
    arguments = {"script", "scripts", "range", "output", "sources", "text"}
    assert set(request_type.keywords()) - arguments == flags


def test_python_values_mean_what_the_typed_words_do():
    typed = RunRequest.parse(
        scripts=["bug.py"], env=["mine.txt"], backend=["tensorflow"], timeout="30s", memory="2GB",
        set=["A=1", "B=x/y"], tolerance="0.1,0.2", shard="1/2", write="save 'a b'", read="load",
    )  # fmt: skip
    native = RunRequest.parse(
        scripts=Path("bug.py"), env=Path("mine.txt"), backend="TF", timeout=30, memory=2 * 10**9,
        set={"A": 1, "B": Path("x/y")}, tolerance=(0.1, 0.2), shard=(1, 2),
        write=["save", "a b"], read=["load"],
    )  # fmt: skip
    assert native == typed


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"envs": "keras"}, "unknown keyword 'envs'. Did you mean 'env'"),
        ({"matrix_variables": {}}, "unknown keyword"),
        ({"backend": ["jax", "jaxx"]}, "--backend: unknown backend 'jaxx'. Did you mean 'jax'"),
        ({"python": 3.10}, "--python: .*string, got 3.1"),
        ({"timeout": 0}, "--timeout: '0' is not a number of seconds above 0"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"memory": "8"}, "--memory: '8' is not a size"),
        ({"memory": 8}, "--memory: 8 bytes"),
        ({"memory": 4.0}, "--memory: 4.0 bytes"),
        ({"scripts": ["a.py"]}, "scripts are arguments"),
        ({"env": Path().glob("no such file")}, "env is an empty list"),
        ({"jobs": 0}, "--jobs: .*greater than or equal to 1"),
        ({"set": {"A B": "1"}}, "--set: 'A B' is not NAME=VALUE"),
        ({"set": {"A": "\0"}}, "--set: a NUL character"),
        ({"symptom": ".*"}, "--symptom: bad pattern"),
        ({"write": "it's", "read": ""}, "--write: No closing quotation"),
        ({"write": "save"}, "--write and --read go together"),
        ({"reference": ["jax", "torch"]}, "--reference: there can be only one backend"),
        ({"sweep": "keras jax"}, "--sweep: .* is not a range"),
        ({"runner": "podman"}, "--runner: .*'local' or 'docker'"),
        ({"env": []}, "env is an empty list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_keyword_is_named_with_its_cause(keywords, message):
    with pytest.raises(api.InputError, match=message):
        api.run("never_read.py", **keywords)


@pytest.mark.parametrize(
    "scripts", [[], "", Path().glob("no such file")], ids=["list", "text", "glob"]
)
def test_no_scripts_do_not_stand_for_the_whole_matrix(scripts):
    with pytest.raises(api.InputError, match="is empty"):
        api.run(scripts)


def test_sets_generators_and_dates_are_taken():
    native = RunRequest.parse(scripts=iter(["a.py"]), env={"y", "x"}, as_of=date(2024, 1, 2))
    assert native == RunRequest.parse(scripts=["a.py"], env=["x", "y"], as_of="2024-01-02")


def test_an_empty_range_is_none_and_a_bad_one_is_named_as_an_argument():
    assert BisectRequest.parse(script="a.py", range="", good="x", bad="y").question.range is None
    with pytest.raises(api.InputError, match=r"^RANGE: "):
        BisectRequest.parse(script="a.py", range="keras jax")


def test_a_search_refuses_the_keywords_of_a_run():
    with pytest.raises(api.InputError, match="unknown keyword 'shard'"):
        api.bisect("never_read.py", "keras>=3", shard="1/2")


def test_every_public_name_is_there_and_says_what_it_is():
    assert [name for name in api.__all__ if not getattr(api, name).__doc__] == []
    errors = (api.InputError, api.Unavailable, api.Cancelled)
    assert all(issubclass(error, api.ReproMatrixError) for error in errors)


def test_importing_the_api_loads_nothing_heavy():
    code = "import sys; from harness import api; print({'pydantic', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
