"""Which backend a script sets, can use, needs installed, or was seen to use.

The backends' names and packages are in `packages.py`.
"""

import ast
import sys
from collections.abc import Collection

from harness.frameworks.packages import (
    BACKEND_PACKAGES,
    BACKENDS,
    DEFAULT_BACKEND,
    FRAMEWORK_BACKENDS,
    MULTI_BACKEND_PACKAGES,
    SPELLINGS,
)
from harness.frameworks.variables import BACKEND_VARIABLE


def frameworks_among(names: Collection[str]) -> tuple[str, ...]:
    """The frameworks among these packages or modules that can be a backend, preferred first."""
    return tuple(name for name in FRAMEWORK_BACKENDS if name in names)


def backend_among(modules: Collection[str]) -> str:
    """A backend on which Keras can be imported where only these frameworks are installed."""
    return next(iter(frameworks_among(modules)), "numpy")


def usable_backends(packages: Collection[str]) -> tuple[str, ...]:
    """The backends that a script which imports these packages can run on. Empty means any.

    Keras runs on any backend, and a script without Keras only on what it imports.
    """
    if any(name in MULTI_BACKEND_PACKAGES for name in packages):
        return ()
    return ("tensorflow",) if "tf-keras" in packages else frameworks_among(packages)


def backend_set_by(node: ast.AST) -> str | None:
    """The backend that this piece of a script chooses, by the variable or by `set_backend`."""
    match node:
        case ast.Assign(
            targets=[ast.Subscript(slice=ast.Constant(value=variable))],
            value=ast.Constant(value=str(backend)),
        ) if variable == BACKEND_VARIABLE:
            pass
        case ast.Call(
            func=ast.Attribute(attr="set_backend"), args=[ast.Constant(value=str(backend))]
        ):
            pass
        case _:
            return None
    backend = SPELLINGS.get(backend, backend)
    return backend if backend in BACKENDS else None


def insists_on_backend(tree: ast.Module) -> bool:
    """Whether a script always sets a backend before Keras can be loaded, and then imports Keras."""
    harmless = {*sys.stdlib_module_names, *BACKENDS} - {DEFAULT_BACKEND}
    is_set = False
    for statement in tree.body:
        modules = _modules_imported_by(statement)
        if backend_set_by(statement):
            is_set = True
        elif is_set and "keras" in modules:
            return True
        elif not is_set and not harmless.issuperset(modules):
            return False
    return False


def _modules_imported_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(names):
            return [alias.name.partition(".")[0] for alias in names]
        case ast.ImportFrom(str(module)):
            return [module.partition(".")[0]]
    return []


def may_choose_backend(strings: Collection[str], called_name: str) -> bool:
    """Whether a statement with these string literals, or a call of this name, may set the backend.

    This is looser than `backend_set_by`: it takes `setdefault` too, and a computed backend.
    """
    return BACKEND_VARIABLE in strings or called_name == "set_backend"


def implied_packages(
    packages: Collection[str], own_backend: str | None, reported: Collection[str]
) -> list[str]:
    """The packages that a script runs on without importing them: Keras's backend, or Keras.

    `packages` are those that it imports, and `reported` those whose versions its reporter gave.
    """
    implied: list[str] = []
    on_any_backend = any(name in MULTI_BACKEND_PACKAGES for name in packages)
    if on_any_backend and own_backend:
        implied += BACKEND_PACKAGES[own_backend][:1]
    elif on_any_backend and not frameworks_among(packages):
        implied += frameworks_among(reported)[:1]
    if "keras" in reported and (on_any_backend or "tensorflow" in packages):
        implied.append("keras")
    return implied
