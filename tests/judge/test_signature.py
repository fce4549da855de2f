import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cells import observed

from harness.judge.signature import MAX_FAILURE_LENGTH, signature


def of(message):
    return signature(observed(1, raised=f"ValueError: {message}"))


@given(st.integers(1, 2**40), st.integers(10, 59), st.uuids())
def test_paths_addresses_times_and_ids_do_not_tell_failures_apart(number, minute, uuid):
    template = "dense_{0} at {0:#x} in /tmp/run{0}/m.h5, pid {0}, 2024-01-02 10:{1}:00 {2} {0} ms"
    other = template.format(7, 11, "0a1b2c3d-0000-4000-8000-0123456789ab")
    assert of(template.format(number, minute, uuid)) == of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("shape (3, 2)", "shape (3, 4)"), ("float32", "float64"), ("no 'x'", "no 'y'")],
)
def test_different_causes_keep_different_signatures(one, other):
    assert of(one) != of(other)


def test_the_cause_is_found_below_a_wrapper_and_its_frames():
    message = 'in user code:\n\n    File "<work>/bug.py", line 3, in f  *\n        return g(x)\n\n'
    assert of(message + "    ValueError: bad shape") == "ValueError: bad shape"
    assert of("Exception encountered when calling Dense.call().\n\n\x1b[1mbad\x1b[0m") == of("bad")


@pytest.mark.parametrize(
    ("ending", "stderr", "expected"),
    [
        (0, "ERROR: harmless", ""),
        (2, "usage\nno such flag\n[repro-matrix: cut]\n", "exit status 2: no such flag"),
        ("timeout", "Epoch 3", "timed out"),
        ("memory", "Epoch 3", "out of memory"),
        ("SIGSEGV", "Epoch 3", "killed by SIGSEGV"),
        (
            "SIGABRT",
            "2024-01-02 10:11:12.123456: F tensorflow/core/shape.cc:45] Check failed: n > 0\n",
            "killed by SIGABRT: F shape.cc] Check failed: n > 0",
        ),
    ],
)
def test_each_ending_has_its_signature(ending, stderr, expected):
    assert signature(observed(ending, stderr=stderr)) == expected


@given(st.text(), st.integers(1, 50))
def test_a_signature_is_one_short_line(text, times):
    found = of(text * times)
    assert found.startswith("ValueError")
    assert len(found) <= MAX_FAILURE_LENGTH
    assert "\n" not in found
