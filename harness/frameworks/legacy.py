"""Which Keras a script ran on, where tf-keras is installed beside Keras 3."""

from collections.abc import Mapping

from harness.frameworks.names import proper_name

LEGACY_KERAS = "tf-keras"
# The distribution of each module that can be `tf.keras`.
_KERAS_MODULES = {"tf_keras": LEGACY_KERAS, "keras": "keras"}


def keras_in_use(loaded: Mapping[str, str], packages: Mapping[str, str]) -> dict[str, str]:
    """The version of each Keras among the modules that a script loaded, by distribution."""
    return {
        name: packages.get(name) or loaded[module]
        for module, name in _KERAS_MODULES.items()
        if module in loaded
    }


def unused_packages(loaded: Mapping[str, str]) -> tuple[str, ...]:
    """The packages whose versions say nothing of a run, since tf-keras took their place."""
    return ("keras",) if "tf_keras" in loaded and "keras" not in loaded else ()


def legacy_keras(loaded: Mapping[str, str], packages: Mapping[str, str]) -> str:
    """The Keras that ran, in words, if tf-keras did: `tf-keras 2.17.0`. Otherwise empty."""
    used = keras_in_use(loaded, packages) if "tf_keras" in loaded else {}
    return " and ".join(f"{proper_name(name)} {version}" for name, version in used.items())
