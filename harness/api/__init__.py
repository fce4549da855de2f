"""repro-matrix from Python. See docs/api.md.

    from harness import api
    frames = api.run("bug.py", env=["keras==3.6.0"], backend=["jax"], symptom="shape")

The names in `__all__` are public, and are kept in later releases. The submodules are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.errors import Cancelled, InputError, ReproMatrixError, Unavailable

if TYPE_CHECKING:
    from harness.api.functions import bisect, diff, draft, new, run, shrink, triage, verify
    from harness.api.progress import Progress
    from harness.api.results import (
        BisectResult,
        CellChange,
        CellResult,
        DiffResult,
        DraftResult,
        IssueResult,
        NewResult,
        ReleaseChange,
        ShrinkResult,
        TriageResult,
        VerifyResult,
    )
    from harness.report.frames import Frames

__all__ = [
    "BisectResult",
    "Cancelled",
    "CellChange",
    "CellResult",
    "DiffResult",
    "DraftResult",
    "Frames",
    "InputError",
    "IssueResult",
    "NewResult",
    "Progress",
    "ReleaseChange",
    "ReproMatrixError",
    "ShrinkResult",
    "TriageResult",
    "Unavailable",
    "VerifyResult",
    "bisect",
    "diff",
    "draft",
    "new",
    "run",
    "shrink",
    "triage",
    "verify",
]

if not TYPE_CHECKING:
    # The command line imports one operation from this package, and must not wait for them all.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = ("api.functions", "api.results", "api.progress", "report.frames")
        modules = (import_module(f"harness.{home}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__():
        return __all__
