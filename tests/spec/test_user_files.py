import codecs

import pytest

from harness.errors import InputError
from harness.spec.user_files import MAX_FILE_BYTES, read_text, text_of

FREEZE = "keras==3.6.0\r\n# café\r\n"


@pytest.mark.parametrize(
    "data",
    [
        FREEZE.encode(),
        FREEZE.encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + FREEZE.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + FREEZE.encode("utf-16-be"),
    ],
)
def test_what_editors_and_powershell_write_gives_the_same_text(data):
    assert text_of(data, "stdin") == "keras==3.6.0\n# café\n"


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (FREEZE.encode("latin-1"), "stdin:2: this is not UTF-8 text"),
        (codecs.BOM_UTF8 + b"a\n\xe9", "stdin:2: this is not UTF-8 text"),
        (FREEZE.encode("utf-16")[:-1], "stdin:2: this is not UTF-16"),
    ],
)
def test_other_bytes_are_refused_with_their_place(data, start):
    with pytest.raises(InputError, match=f"^{start}"):
        text_of(data, "stdin")


def test_a_file_that_is_missing_or_too_large_is_named(tmp_path):
    with pytest.raises(InputError, match=r"pins\.txt: No such file"):
        read_text(tmp_path / "pins.txt")
    (tmp_path / "pins.txt").write_bytes(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(InputError, match=r"pins\.txt: larger than the limit"):
        read_text(tmp_path / "pins.txt")
