"""Which cells may be forked, and when the answer of a fork is not taken. Pure."""

import re

from harness.envs.platforms import minor
from harness.frameworks.packages import BACKEND_PACKAGES, FRAMEWORK_BACKENDS
from harness.judge.costs import kinds_mentioned
from harness.judge.metrics import metrics_in
from harness.judge.timings import is_timed
from harness.plan.cell import Cell
from harness.run.local.forks.imports import imports_to_share, suits_a_fork
from harness.run.observation import Observation
from harness.run.protocol import calls_to_watch
from harness.run.request import Request
from harness.spec.comparison import metric_names
from harness.text import decode

# A fork is run again fresh if it and its imports took this much, since a fresh one may be slower.
SHARE_OF_THE_TIMEOUT = 0.75
# Code that may turn on the compiler's warning of an invalid escape, which is off by default.
_SHOWS_WARNINGS = re.compile(rb"warnings|unittest|pytest")
# A fresh process may have raised these before it imported the framework.
_EARLY_ERRORS = (
    "SyntaxError",
    "IndentationError",
    "TabError",
    "ImportError",
    "ModuleNotFoundError",
)


def forkable_imports(cell: Cell, request: Request) -> str:
    """The imports that a parent process may run for this cell. Empty if it must run fresh."""
    if not _may_fork(cell, request):
        return ""
    return imports_to_share(request, by_metric=bool(_metrics_of(cell)))


def imports_under_a_layer(cell: Cell, request: Request) -> str:
    """What a parent may import for every guess, which is the backend. Empty if it must run fresh.

    A script that names no backend gets any that is installed, since its package may load one.
    """
    replaced, by_metric = request.hidden_modules, bool(_metrics_of(cell))
    if not (replaced and _may_fork(cell, request) and suits_a_fork(request, by_metric)):
        return ""
    wanted = BACKEND_PACKAGES.get(cell.backend, FRAMEWORK_BACKENDS)
    installed = (name for name in FRAMEWORK_BACKENDS if name in request.lock.versions)
    return "\n".join(f"import {n}" for n in installed if n in wanted and n not in replaced)


def could_notice_compiling(cell: Cell, request: Request) -> bool:
    """Whether an import that compiles could show: by its time, its memory or a hidden warning."""
    if is_timed(cell) or not (_may_fork(cell, request) and suits_a_fork(request, True)):
        return True
    return any(_SHOWS_WARNINGS.search(source) for source in request.sources)


def _may_fork(cell: Cell, request: Request) -> bool:
    """Whether the way in which a cell is run and judged allows a fork, whatever its code."""
    repro, symptom = cell.repro, cell.settings.symptom
    # A project is made importable as Python starts, which is before a parent has its files.
    if request.project:
        return False
    # Python 3.6 sets sys.argv only after the point at which a cell is forked.
    if request.device != "cpu" or minor(request.lock.python) == "3.6":
        return False
    # The imports could leave a connection open. Python's own variables change how it starts.
    if request.network or any(name.startswith("PYTHON") for name in request.variables):
        return False
    # A parent's probe has started before it is known which calls to watch.
    if calls_to_watch(request):
        return False
    if symptom and (symptom.timeout or symptom.memory or symptom.signal or symptom.during_import):
        return False
    return not any(kinds_mentioned(name, repro.units) for name in _metrics_of(cell))


def _metrics_of(cell: Cell) -> list[str]:
    symptom = cell.settings.symptom
    return [name for text in (symptom.metric if symptom else ()) for name in metric_names(text)]


def in_doubt(cell: Cell, step: Observation) -> bool:
    """Whether this step was forked, and a fresh process might have ended another way."""
    if not step.fork:
        return False
    raised = step.seen.exception
    metrics = metrics_in(decode(step.stdout), decode(step.stderr))
    return (
        step.ending.how != "exit"
        or step.seconds_with_imports > SHARE_OF_THE_TIMEOUT * step.timeout_seconds
        or step.peak_memory_bytes + step.fork.import_memory_bytes > step.memory_cap_bytes
        or bool(raised and raised.type in _EARLY_ERRORS)
        or any("memory" in kinds_mentioned(name, cell.repro.units) for name in metrics)
    )
