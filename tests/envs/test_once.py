"""Work that is done once, whichever threads ask for it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from harness.envs.once import Once

# Reached only when a test fails.
PATIENCE = 30


def fail(error):
    raise error


def test_threads_that_ask_together_get_one_value():
    once, together = Once(), threading.Barrier(8)

    def ask(_):
        together.wait(PATIENCE)
        return once.get("key", object)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(ask, range(8))) == set(once.values())
    assert len(once.values()) == 1


def test_different_keys_are_made_at_the_same_time():
    once, together = Once(), threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        turns = pool.map(lambda key: once.get(key, partial(together.wait, PATIENCE)), "ab")
        assert sorted(turns) == [0, 1]


def test_only_the_named_kind_of_error_is_remembered():
    once = Once(remember=KeyError)
    for error in (KeyError, OSError):
        with pytest.raises(error):
            once.get(error, partial(fail, error()))
    with pytest.raises(KeyError):
        once.get(KeyError, lambda: "made")
    assert once.get(OSError, lambda: "made") == "made"
