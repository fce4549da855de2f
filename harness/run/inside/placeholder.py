"""Lets the forks of one parent run different scripts.

Python keeps the name of the file that it was started with where no code can change it. But it
opens that file only after the fork, and takes bytecode as readily as source. So a parent is
started with a placeholder, and each cell puts its own script's bytecode there.
"""

import os
import sys

from . import compiling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def as_python_names(script: str) -> str:
    return os.path.join(os.getcwd(), script) if sys.version_info >= (3, 9) else script


def fill(placeholder: str, script: str) -> None:
    path = as_python_names(script)
    with open(script, "rb") as file:
        source = file.read()
    try:
        code = compile(source, path, "exec", dont_inherit=True)
    except Exception:
        # This has the cell run again, in a fresh process.
        code = compile("raise SyntaxError", path, "exec")
    with open(placeholder, "wb") as bytecode:
        bytecode.write(compiling.as_bytecode(source, code))
    main, earlier_hook = vars(sys.modules["__main__"]), sys.getprofile()

    def before_the_first_line(frame: "Any", event: str, value: object) -> None:
        if frame.f_globals is main:
            sys.setprofile(earlier_hook)
            os.unlink(placeholder)
            main["__file__"] = path
            main["__loader__"] = compiling.SOURCE_LOADER("__main__", path)

    sys.setprofile(before_the_first_line)
