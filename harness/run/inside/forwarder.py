# repro-matrix: forwarder
"""Stands in for a package's `__init__.py`, in a copy of a checkout that has kept only its tests.

pytest imports a test that lies in a package by its dotted name. This hands that name over to the
installed package, and adds the copy's tests to it. A call of `forward` is appended to it.
"""

import os
import sys
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


class _TestFinder:
    """Finds the copy's modules below the package. The installed one may have them too."""

    def __init__(self, own: "list[str]") -> None:
        self._own = own
        # pytest is given the cell's file of tests last.
        self._target = os.path.abspath(sys.argv[-1]) if sys.argv else ""

    def find_spec(self, name: str, path: "Any" = None, target: object = None) -> object:
        if not name.startswith(__name__ + "."):
            return None
        below = name[len(__name__) + 1 :]
        stem = os.path.join(_FOLDER, *below.split("."))
        if not (os.path.isfile(stem + ".py") or os.path.isdir(stem)):
            return None
        here = os.path.dirname(stem)
        is_own = below in self._own or stem + ".py" == self._target
        folders = [here] if is_own else [*(path or ()), here]
        # pytest's own finder must see a test, to rewrite its assertions.
        finders = [one for one in sys.meta_path if type(one).__name__ != type(self).__name__]
        specs = (one.find_spec(name, folders) for one in finders if hasattr(one, "find_spec"))
        return next(filter(None, specs), None)


def forward(package: str, own: "list[str]") -> None:
    """Put the installed package in this module's place. Those in `own` below it stay the copy's.

    Within a namespace package, pytest may have imported this file by a shorter name.
    """
    root = os.path.normpath(os.path.join(_FOLDER, *[".."] * len(package.split("."))))
    sys.meta_path.insert(0, _TestFinder(own))  # type: ignore[arg-type]
    ours = [folder for folder in sys.path if os.path.abspath(folder) == root]
    sys.path[:] = [folder for folder in sys.path if folder not in ours]
    del sys.modules[__name__]
    try:
        sys.modules[__name__] = import_module(package)
    finally:
        sys.path[:0] = ours
