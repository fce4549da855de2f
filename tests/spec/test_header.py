import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cells import make_repro, with_header

from harness.errors import InputError
from harness.spec.header import split_header
from harness.spec.script import load_repro

PATH = Path("bug.py")


def mistake(source):
    with pytest.raises(InputError) as caught:
        split_header(source, PATH)
    return str(caught.value)


@pytest.mark.parametrize(
    ("table", "line", "cause"),
    [
        ('title = "a"\nsymptoms = "x"', 4, "Did you mean 'symptom'?"),
        ('title = "a"\n\ntitle = "b"', 5, "duplicate key"),
        ('symptom = { output = "a", output = "b" }', 3, "duplicate key"),
        ('symptom = { output = "a", during-import = true, during_import = false }', 3, "duplicate"),
        ('symptom = "loss (nan"', 3, "bad pattern"),
        ('symptom = "a|"', 3, "matches every line"),
        (r'symptom = "\d+"', 3, "'single quotes'"),
        (r"symptom = 'one\ntwo'", 3, "a line at a time"),
        ("symptom = {}", 3, "an empty symptom"),
        ('symptom = { signal = "SIGSEV" }', 3, "Did you mean 'SIGSEGV'?"),
        ('symptom = { signal = "segv", timeout = true }', 3, "ends one way"),
        ('symptom = { metric = "loss" }', 3, "is not a comparison"),
        ('symptom = { metric = "a < versus.a" }', 3, "only a claim"),
        ("timeout = 0", 3, "greater than 0"),
        ('env = { "A B" = 1 }', 3, "environment variable"),
        ('args = [\n  "a",\n]\napplies.backends = ["jaxx"]', 6, "Did you mean 'jax'?"),
        ('[tool.repro.variants]\nok = {}\n"a/b" = {}', 5, "cannot be a name"),
        ('[[tool.repro.claims]]\nsays = "x"', 3, "needs expect"),
        ('[[tool.repro.claims]]\nsays = "x"\nexpect = "unavailable"', 5, "no evidence"),
        ('[[tool.repro.claims]]\nsays = "x"\nmetric = "a < versus.a"', 3, "go together"),
        (
            'variants.eager = {}\n[[tool.repro.claims]]\nsays = "x"\nexpect = "clean"\n'
            '[[tool.repro.claims]]\nsays = "y"\nexpect = "clean"\non.variant = "eagre"',
            10,
            "Did you mean 'eager'?",
        ),
        ("[tool.repor]", 3, "Did you mean [tool.repro]?"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_cause(table, line, cause):
    message = mistake(with_header("[tool.repro]\n" + table))
    assert message.startswith(f"bug.py:{line}: ")
    assert cause in message


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("\n# /// script\n# [tool.repro]\nprint()\n", "bug.py:2: this header is never closed"),
        ("# /// script\n# ///\n# /// script\n# ///\n", "bug.py:3: a script can have only one"),
        ("# [tool.repro]\n# symptom = 'x'\n", "bug.py:1: this table must stand between"),
        ("# /// script\n# ///\n# [tool.repro]\n", "bug.py:3: this table must stand between"),
    ],
)
def test_a_header_with_wrong_fences_is_never_passed_over(source, start):
    assert mistake(source).startswith(start)


def test_the_tables_of_other_tools_are_left_to_them():
    source = with_header('dependencies = ["TF"]\n[tool.uv]\nx = 1\n[tool.poetry]', "print()")
    header, code = split_header(source, PATH)
    assert header.dependencies == ("tensorflow",)
    assert code == "print()"


def test_a_bom_and_crlf_change_nothing(tmp_path):
    plain = make_repro(tmp_path, 'symptom = "café"', "import keras\n")
    path = tmp_path / "mes dépôts" / "bug.py"
    path.parent.mkdir()
    path.write_bytes(plain.source.replace("\n", "\r\n").encode("utf-8-sig"))
    windows = load_repro(path)
    assert windows.variants["default"].symptom.output == ("café",)
    assert windows.digest == plain.digest


def test_a_variant_inherits_what_it_does_not_set(tmp_path):
    table = """
        args = ["--steps", 3]
        env = { A = 1, B = "x" }
        symptom = "boom"
        gpus = 1
        applies = { backends = "TF", releases = "keras>=3" }
        [tool.repro.variants.cpu]
        args = "--cpu"
        env = { B = "y" }
        gpus = 0
        applies = { devices = "cpu", releases = [] }
        [tool.repro.variants.crash]
        symptom = { signal = "abrt" }
    """
    default, cpu, crash = make_repro(tmp_path, table).variants.values()
    assert default.args == ("--steps", "3")
    assert default.gpus == 1
    assert cpu.args == ("--steps", "3", "--cpu")
    assert cpu.env == {"A": "1", "B": "y"}
    assert cpu.gpus == 0
    assert cpu.symptom.output == ("boom",)
    assert dict(cpu.applies) == {"backends": ("tensorflow",), "devices": ("cpu",), "releases": ()}
    assert crash.symptom.signal == "SIGABRT"
    assert crash.symptom.output == ()
    assert crash.gpus == 1


@given(st.integers(0, 20), st.integers(0, 20))
def test_the_line_of_a_mistake_follows_it_down_the_file(above, within):
    source = "\n" * above + with_header("[tool.repro]\n" + "# a note\n" * within + "titel = 'x'")
    assert mistake(source).startswith(f"bug.py:{above + within + 3}: ")


KEYS = st.sampled_from(
    [
        *("title", "args", "env", "env.A", "gpus", "timeout", "files", "claims", "variants.a"),
        *("symptom", "symptom.metric", "symptom.signal", "symptom.exception", "applies.releases"),
    ]
)
VALUES = st.recursive(st.text(max_size=8) | st.integers() | st.booleans(), st.lists, max_leaves=3)


@given(st.lists(st.tuples(KEYS, VALUES), max_size=3), st.sampled_from(["", "[", "= ="]))
def test_any_header_is_read_or_refused_in_words(pairs, tail):
    lines = [f"{key} = {json.dumps(value)}" for key, value in pairs]
    with suppress(InputError):
        assert split_header(with_header("\n".join(["[tool.repro]", *lines, tail])), PATH)[1] == ""
