"""Which backend and which releases to take when the user names none."""

from collections.abc import Collection, Iterable, Mapping

from packaging.version import InvalidVersion, Version

from harness.frameworks.backends import frameworks_among
from harness.frameworks.packages import (
    DEFAULT_BACKEND,
    FIRST_MULTI_BACKEND_KERAS,
    MULTI_BACKEND_PACKAGES,
    NO_BACKEND,
)

# Among a script's dependencies, this one's release matters most, so it sets the day for the rest.
LEADING_PACKAGE = "keras"
# Whose presence on an index shows that the index is of use to us.
PROBE_PACKAGE = "tensorflow"


def default_backend(packages: Iterable[str]) -> str:
    """The backend for a script that uses these packages, none of which is a backend itself."""
    uses_keras = any(name in (*MULTI_BACKEND_PACKAGES, "tf-keras") for name in packages)
    return DEFAULT_BACKEND if uses_keras else NO_BACKEND


def survey_backends(
    package: str, version: Version | None, imported: Collection[str]
) -> tuple[str, ...]:
    """The backends for a first look at a release, where None is the newest. Empty for the usual."""
    if package != "keras" or frameworks_among(imported):
        return ()
    if version and version < FIRST_MULTI_BACKEND_KERAS:
        return ()
    # torch is a download of several GB, and numpy cannot train, so those wait to be asked for.
    return ("tensorflow", "jax")


def why_no_backend(backend: str, versions: dict[str, str]) -> str:
    """Why these packages cannot run on a backend, or nothing if they can."""
    keras = versions.get("keras")
    if keras and backend not in (DEFAULT_BACKEND, NO_BACKEND) and _is_single_backend(keras):
        return f"Keras {keras} has no {backend} backend"
    return ""


def may_ignore_backend(backend: str, versions: Mapping[str, str]) -> bool:
    """Whether Keras may run on `backend` whichever one a script sets, as Keras 2 does."""
    return backend == DEFAULT_BACKEND and _is_single_backend(versions.get("keras", "0"))


def _is_single_backend(keras: str) -> bool:
    try:
        return Version(keras) < FIRST_MULTI_BACKEND_KERAS
    except InvalidVersion:
        # An interpreter that is taken as it is may hold anything. The run will tell.
        return False
