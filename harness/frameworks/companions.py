"""Which packages must be of the same release series as a framework, and which it brings along."""

from collections.abc import Mapping

from packaging.version import Version

from harness.frameworks.packages import (
    FOLLOWERS,
    TENSORFLOW_BRINGS_KERAS,
    TWINS,
    moves_with_tensorflow,
)

# The one framework with companions: packages that work only with its own major and minor number.
SERIES_LEADER = "tensorflow"


def companions_to_bound(leader: Version) -> list[str]:
    """The companions that we must keep in this release's series, since it does not do so itself."""
    # TensorFlow bounds its Keras itself.
    return [name for name in TWINS if name != "keras" and moves_with_tensorflow(name, leader)]


def brought_along(versions: Mapping[str, Version]) -> set[str]:
    """The packages that these releases install by themselves, in a version that suits them."""
    tensorflow = versions.get("tensorflow")
    return {"keras"} if tensorflow and tensorflow >= TENSORFLOW_BRINGS_KERAS else set()


def never_newer_than(name: str) -> str | None:
    """The package whose version this one must not pass, such as jax for jaxlib.

    jax bounds its jaxlib itself, but only since 0.4.30.
    """
    return next((leader for leader, follower in FOLLOWERS.items() if follower == name), None)
