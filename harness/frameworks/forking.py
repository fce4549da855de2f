"""Which imports a parent process may run for its forks, and how they are compiled."""

from harness.frameworks.packages import FRAMEWORK_MODULES

# A parent that forks imports no other package. Keras loads each of these by itself.
FORKABLE_PACKAGES = frozenset({*FRAMEWORK_MODULES, "numpy", "scipy", "h5py", "pandas"})

# An import loads four fifths or more of the code of these, so they are compiled whole, on several
# cores. Of jax and torch it loads far less, so an import shows what to compile.
IMPORTED_WHOLE = ("keras", "tf_keras", "tensorflow")

# It makes no difference whether one of these is imported before a framework or after it, so
# scripts that differ only in them can have one parent.
INERT_MODULES = frozenset(
    """
    __future__ abc argparse collections contextlib copy dataclasses datetime enum functools glob io
    itertools json logging math operator os pathlib pickle platform random re shutil statistics
    string sys tempfile textwrap time timeit traceback typing warnings
    """.split()  # noqa: SIM905
)

# A script that imports one of these is not forked. A fork's peak memory reads low, and its garbage
# collector passes over what the imports made.
MEMORY_MODULES = frozenset(
    "gc guppy memory_profiler objgraph psutil pympler resource tracemalloc weakref".split()  # noqa: SIM905
)


def loaded_with(framework: str, backend: str) -> set[str]:
    """The frameworks that importing this one loads. A wrong answer costs only time."""
    others = {"keras": backend, "tf_keras": "tensorflow", "tensorflow": "keras"}
    return {framework, others.get(framework, framework)}
