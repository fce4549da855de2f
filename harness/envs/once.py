"""Slow work that many threads may ask for, and that should be done once."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """Values by key, each made by the first thread that asks while the others wait for it.

    An error of the type `remember` is kept like a value, and raised for everyone who asks later.
    After any other error, the next caller tries again.
    """

    def __init__(self, remember: type[Exception] | None = None) -> None:
        self._remembered = (remember,) if remember else ()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._values: dict[Hashable, T] = {}
        self._errors: dict[Hashable, Exception] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value for `key`, from `make` if there is none yet. Other keys are not held up."""
        with self._locks.setdefault(key, threading.Lock()):
            if key in self._errors:
                raise self._errors[key]
            if key not in self._values:
                try:
                    self._values[key] = make()
                except self._remembered as error:
                    self._errors[key] = error
                    raise
            return self._values[key]

    def values(self) -> list[T]:
        """The values that have been made so far."""
        return list(self._values.values())
