"""Lets the forks of one parent run different scripts.

Python keeps the name of the file that it was started with where no code can change it. But it
opens that file only after the fork. So a parent is started with a placeholder, which each cell
links to its own script. Once Python has compiled it, the script gets its name back.
"""

import _imp
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def as_python_names(script: str) -> str:
    """The `__file__` that this Python gives a script: absolute from 3.9 on."""
    return os.path.join(os.getcwd(), script) if sys.version_info >= (3, 9) else script


def drop_before_the_first_line(placeholder: str, script: str) -> None:
    """Arrange for the script to get its own name back just before its first line runs."""
    main, earlier_hook = vars(sys.modules["__main__"]), sys.getprofile()

    def hook(frame: "Any", event: str, value: object) -> None:
        if frame.f_globals is main:
            sys.setprofile(earlier_hook)
            os.unlink(placeholder)
            path = as_python_names(script)
            sys.path_importer_cache[path] = sys.path_importer_cache.pop(main["__file__"], None)
            main["__file__"] = main["__loader__"].path = path
            # As importlib does for bytecode that has been moved. It reaches every function.
            _imp._fix_co_filename(frame.f_code, path)  # type: ignore[attr-defined]

    sys.setprofile(hook)
