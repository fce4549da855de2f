"""Reaching the scheduler. Dask is an extra, so it is imported only here and only now."""

import logging
import re
import warnings
from importlib import import_module
from typing import Any

from harness.errors import InputError, Unavailable

CONNECT_SECONDS = 5

_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:\w[\w.-]*|\[[0-9a-fA-F:]+\]):(\d{1,5})")


def connect(address: str) -> Any:
    """A Dask client. Its certificates come from Dask's own configuration."""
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
    # Its tracebacks would repeat what a cell's reason says.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise Unavailable(
            f"no Dask scheduler answers at {address} ({brief_error(error)}). "
            "Check the address and any TLS settings, and that `dask scheduler` is running there"
        ) from None


def brief_error(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200].rstrip(": ")
