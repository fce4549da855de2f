"""Connecting to a Dask scheduler. Dask is an optional extra, so it is imported only on use."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

from harness.errors import InputError, Unavailable

CONNECT_SECONDS = 5

_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:\w[\w.-]*|\[[0-9a-fA-F:]+\]):(\d{1,5})")
# A script's files are meant to travel with it, and we compare each worker's code ourselves.
_IDLE_WARNINGS = "Sending large graph|Mismatched versions found"


class _Quiet:
    """Silences Dask while any of our connections is open, and then puts its settings back.

    Its tracebacks would repeat what a cell's reason says. Logging and warnings are set for the
    whole process, in which the caller may have a use of its own for Dask.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._guard:
            self._users += 1
            if self._users == 1:
                logger = logging.getLogger("distributed")
                self._undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
                warnings.filterwarnings("ignore", _IDLE_WARNINGS)
                self._undo.callback(_remove_filter, warnings.filters[0])

    def __exit__(self, *error: object) -> None:
        with self._guard:
            self._users -= 1
            if not self._users:
                self._undo.close()


def _remove_filter(ours: object) -> None:
    # Not `catch_warnings`, which would also undo what other threads have set meanwhile.
    filters: Any = warnings.filters
    with suppress(ValueError):
        filters.remove(ours)


_quiet = _Quiet()


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A Dask client, closed at the end. Its certificates come from Dask's own configuration."""
    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[1]) < 65536:
        raise InputError(
            f"--cluster: {address!r} is not a scheduler's address. "
            "Write it as tcp://HOST:PORT or tls://HOST:PORT, as `dask scheduler` prints it"
        )
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError(
            "--cluster needs Dask: run `pip install '.[cluster]'` in a clone of repro-matrix"
        ) from None
    with _quiet:
        # Made in two steps, since even a client that fails to connect has started a thread.
        client = distributed.Client.__new__(distributed.Client)
        try:
            try:
                client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except Exception as error:
                raise Unavailable(
                    f"no Dask scheduler answers at {address} ({brief_error(error)}). Check the "
                    "address and any TLS settings, and that `dask scheduler` is running there"
                ) from None
            yield client
        finally:
            with suppress(Exception):
                client.close()
            # `close` leaves that thread running if the scheduler never answered, or was lost.
            with suppress(Exception):
                client._loop_runner.stop()


def brief_error(error: BaseException) -> str:
    """An exception's type and message, on one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:200].rstrip(": ")
