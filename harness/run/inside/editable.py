"""Makes the copy of the user's project importable, as an editable install would.

It is the `sitecustomize` of a folder on PYTHONPATH, so the script's child processes run it too.
The project's own folders are not put on PYTHONPATH, where a `token.py` would hide Python's.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_WORK = os.path.join(os.path.dirname(_FOLDER), "work")


class _RenamedPackages:
    """Finds the packages whose folders have other names, as setuptools' `package_dir` allows."""

    def __init__(self, folders: "dict[str, str]") -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in self._folders:
            return None
        from importlib.machinery import ModuleSpec
        from importlib.util import spec_from_file_location

        folder = os.path.normpath(os.path.join(_WORK, self._folders[name]))
        start = os.path.join(folder, "__init__.py")
        if os.path.isfile(start):
            return spec_from_file_location(name, start)
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = [folder]
        return spec


def _install() -> None:
    """Put the project after the standard library, and before any installed copy of it."""
    with open(os.path.join(_FOLDER, "layout"), "rb") as file:
        roots, renamed = eval(file.read())
    rest = [folder for folder in sys.path if folder != _FOLDER]
    installed = (index for index, folder in enumerate(rest) if folder.endswith("-packages"))
    place = next(installed, len(rest))
    own = [os.path.normpath(os.path.join(_WORK, root)) for root in roots]
    sys.path[:] = [*rest[:place], os.path.join(_FOLDER, "metadata"), *own, *rest[place:]]
    if renamed:
        sys.meta_path.insert(0, _RenamedPackages(renamed))  # type: ignore[arg-type]


def _step_aside() -> None:
    """Run the sitecustomize that this file hid."""
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


_install()
_step_aside()
