"""Sizes and file locks."""

import os
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.errors import Unavailable
from harness.files import locked, parse_size


@given(
    number=st.integers(0, 10**7).map(str)
    | st.builds("{}.{:03}".format, st.integers(0, 10**4), st.integers(0, 10**9)),
    gap=st.sampled_from(["", " ", "\t "]),
    prefix=st.sampled_from("KMGTkmgt"),
    binary=st.sampled_from(["", "i", "I"]),
    suffix=st.sampled_from(["", "B", "b", "B "]),
)
@example("500", "", "M", "", "")
@example("4", "", "G", "i", "")
@example("4.1", "", "G", "", "B")
def test_a_size_keeps_the_byte_count_that_stored_keys_hold(number, gap, prefix, binary, suffix):
    power = "KMGT".index(prefix.upper()) + 1
    size = parse_size(f" {number}{gap}{prefix}{binary}{suffix}")
    assert size == int(float(number) * (1024 if binary else 1000) ** power)
    assert type(size) is int


@pytest.mark.parametrize("text", ["500", "1.5", "", "GB", "-1GB", "8Mbit", "1GB or so", "1e3MB"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(ValueError, match="is not a size, such as"):
        parse_size(text)


def test_importing_the_module_does_not_import_pydantic():
    code = "import sys, harness.files; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_stop_ends_the_wait_for_a_lock(tmp_path):
    answers = iter([False, False, True])
    with (
        locked(tmp_path / "lock"),
        pytest.raises(Unavailable, match="interrupted"),
        locked(tmp_path / "lock", stopped=lambda: next(answers)),
    ):
        pass


def test_a_wait_that_could_be_stopped_gets_the_lock_once_it_is_free(tmp_path):
    other = locked(tmp_path / "lock")
    other.__enter__()
    with (
        locked(tmp_path / "lock", stopped=lambda: other.__exit__(None, None, None)),
        pytest.raises(BlockingIOError),
        locked(tmp_path / "lock", wait=False),
    ):
        pass


def test_a_lock_is_released_though_a_forked_process_has_its_descriptor(tmp_path):
    with locked(tmp_path / "lock") as descriptor:
        inherited = os.dup(descriptor)
    with os.fdopen(inherited), locked(tmp_path / "lock", wait=False) as again:
        assert again != inherited
