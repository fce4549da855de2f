import tomllib
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from harness.spec.header import split_header
from harness.spec.header_writing import header_text

AWKWARD = [
    "\\",
    "'",
    '"',
    "\n# ///\n",
    "\r",
    "\x7f",
    "\x85",
    "\u2028",
    "\U000e0001",
    "😀",
    " " * 50,
]
TEXT = st.lists(st.text(max_size=5) | st.sampled_from(AWKWARD), max_size=4).map("".join)
SETTING = TEXT | st.booleans() | st.lists(TEXT) | st.dictionaries(TEXT, TEXT | st.booleans())
TABLE = st.dictionaries(TEXT, SETTING, min_size=1, max_size=3)


def read_back(header):
    return tomllib.loads("\n".join(line[2:] for line in header.splitlines()[1:-1]))


@given(TABLE)
@example({letter: [letter, "\\" + letter] for letter in AWKWARD})
def test_tomllib_reads_back_whatever_goes_in(table):
    assert read_back(header_text(table, {})) == table
    assert read_back(header_text({}, {"tool.uv": table})) == {"tool": {"uv": table}}


@given(TEXT)
@example("".join(AWKWARD))
def test_no_text_escapes_from_the_header_into_the_code(title):
    source = header_text({}, {"tool.repro": {"title": title}}) + "print()"
    header, code = split_header(source, Path("bug.py"))
    assert header.tool.repro.title == title
    assert code == "print()"


def test_half_of_a_surrogate_pair_is_replaced():
    assert read_back(header_text({"title": "a\ud800"}, {})) == {"title": "a\ufffd"}


def test_a_header_reads_as_if_written_by_hand():
    tables = {"tool.uv": {}, "tool.repro": {"symptom": {"output": r"\d+ rows"}}}
    assert header_text({"dependencies": ["a" * 40, "b" * 40]}, tables).splitlines() == [
        "# /// script",
        "# dependencies = [",
        f'#     "{"a" * 40}",',
        f'#     "{"b" * 40}",',
        "# ]",
        "#",
        "# [tool.repro]",
        r"# symptom = { output = '\d+ rows' }",
        "# ///",
    ]
