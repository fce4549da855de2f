"""Checks the variables that scripts get for paths that a cell will not see."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from harness.engine.options import Options
from harness.envs.cache import Cache
from harness.envs.programs import Programs
from harness.errors import InputError
from harness.run.local.sandbox import find_sandbox, is_shown
from harness.spec.environment import Environment
from harness.spec.repro import Repro

_INSTALL_IT = (
    "To test a checkout, pass --env 'NAME @ CHECKOUT', or install it in a virtual environment and "
    "pass --env VENV/bin/python."
)
_BRING_IT = "Put it beside the script, name it in the header's `files`, and give its relative path."
# These choose the code that runs, so without their folders a verdict would be about other code.
_LOADS_CODE = {
    "PYTHONPATH": _INSTALL_IT,
    "PYTHONHOME": _INSTALL_IT,
    "PYTHONUSERBASE": _INSTALL_IT,
    "LD_LIBRARY_PATH": _BRING_IT,
    "LD_PRELOAD": _BRING_IT,
}


def check_paths(options: Options, repros: Sequence[Repro]) -> list[str]:
    """Warnings for the variables that name a path which cells will not see.

    Raises InputError if such a path was to supply code.
    """
    return _check_paths(options, [(repro, _variables(options, repro)) for repro in repros])


def check_own_variables(options: Options, repro: Repro, environment: Environment) -> list[str]:
    """The same for an environment's own variables, and a warning for each that overrides one."""
    own = environment.variables
    overridden = [
        f"{place} has no effect in an environment that sets {name} itself."
        for place, name, value in _variables(options, repro)
        if own.get(name, value) != value
    ]
    settings = ((f"{name} in {environment.name}", name, value) for name, value in own.items())
    return [*overridden, *_check_paths(options, [(repro, settings)])]


def _check_paths(
    options: Options, given: Sequence[tuple[Repro, Iterator[tuple[str, str, str]]]]
) -> list[str]:
    barrier = cache(lambda: _barrier(options))
    warnings = []
    for repro, variables in given:
        for place, name, value in variables:
            for path in _paths_in(name, value):
                if problem := _problem(name, path, repro, options, barrier):
                    message = f"{place} names {path}, {problem}."
                    if name in _LOADS_CODE:
                        raise InputError(f"{message} {_LOADS_CODE[name]}")
                    warnings.append(f"{message} {_BRING_IT}")
                    break
                if name in _LOADS_CODE and _is_nowhere(path, repro, options):
                    warnings.append(f"{place} names {path}, which is not on this machine.")
    return list(dict.fromkeys(warnings))


def _variables(options: Options, repro: Repro) -> Iterator[tuple[str, str, str]]:
    """Each variable that takes effect in some variant: where it was set, its name and its value."""
    for variant in repro.variants.values():
        for name, value in (options.matrix_variables | variant.env | options.variables).items():
            if name in options.variables:
                yield f"--set {name}", name, value
            else:
                file = repro.filename if name in variant.env else "The matrix"
                yield f"{file}: env.{name}", name, value


def _paths_in(name: str, value: str) -> list[str]:
    """The parts of a value that may be paths, as in `a:b` or `--flag=path`."""
    if name in _LOADS_CODE:
        return [part for part in value.split(":") if part]
    parts = dict.fromkeys([value, *re.split(r"[\s:=,]", value)])
    return [part for part in parts if re.search(r"\w[./]|/\w", part) and "://" not in value]


def _problem(
    name: str, path: str, repro: Repro, options: Options, barrier: Callable[[], str]
) -> str:
    """Why a cell will not find what this path leads to here. Empty if it will, or if nothing is."""
    if not os.path.isabs(path):
        beside = Path(repro.file_path).parent / path
        here = os.path.expanduser(path)
        if _came_along(path, repro) and not _is_another(here, beside):
            return ""
        if os.path.exists(here) or os.path.exists(beside):
            return f"but a cell starts in a copy of the files of {repro.filename}, which lacks it"
        return ""
    if not os.path.exists(path) or os.path.normpath(path) in ("/", "/tmp"):
        return ""
    is_local = options.runner == "local" and options.cluster is None
    if is_shown(path) and (is_local or options.image or name != "PYTHONPATH"):
        return ""
    # An interpreter that --env names is shown whole, with the libraries in it.
    if is_local and name != "PYTHONPATH" and _is_in_an_environment(Path(path)):
        return ""
    return barrier()


def _barrier(options: Options) -> str:
    """What keeps cells from this machine's files. Empty if nothing does."""
    if options.cluster is not None:
        return "which a cell on a cluster cannot see"
    if options.runner == "docker":
        return "which a cell in a container cannot see"
    if isinstance(find_sandbox(Cache.of_user() / "tools", Programs()), str):
        return ""
    return "which the sandbox hides from a cell"


def _came_along(path: str, repro: Repro) -> bool:
    name = posixpath.normpath(path)
    return name == "." or any(f == name or f.startswith(f"{name}/") for f in repro.files)


def _is_another(here: str, beside: Path) -> bool:
    """Whether a relative path means something else from the working folder than from the script."""
    return os.path.exists(here) and os.path.realpath(here) != os.path.realpath(beside)


def _is_nowhere(path: str, repro: Repro, options: Options) -> bool:
    # An image or a worker may have a path that this machine lacks.
    is_local = options.runner == "local" and options.cluster is None
    return is_local and not (os.path.exists(path) or _came_along(path, repro))


def _is_in_an_environment(path: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return any(os.path.exists(folder / mark) for folder in (path, *path.parents) for mark in marks)
