"""What went wrong beside a script's main thread: in threads, children, tasks and exit handlers.

The probe notes most of it. The logs tell the rest, and all of it for an attempt that was stored
before the probe watched.
"""

import re
from functools import lru_cache

from harness.judge.tracebacks import Traceback, tracebacks_of
from harness.run.observation import Ending, Observation, SideFailure, Where
from harness.text import decode, plain

# What Python prints above an uncaught error. The first that fits wins.
_HEADINGS: dict[Where, re.Pattern[str]] = {
    "thread": re.compile(
        r"Exception in thread (?!.*interpreter shutdown).{1,300}:$"
        r"|(?:Unhandled exception|Exception ignored) in thread started by",
        re.MULTILINE,
    ),
    "exit handler": re.compile(
        r"Error in atexit\._run_exitfuncs:$|Exception ignored in atexit callback", re.MULTILINE
    ),
    "task": re.compile(
        r"(?:Task|Future) exception was never retrieved$|exception calling callback for <Future"
        r"|(?:^|asyncio:)Exception in callback \S",
        re.MULTILINE,
    ),
    "child process": re.compile(r"Process \S.{0,200}:$"),
    "finalizer": re.compile(r"Exception ignored (?:in|while|on)"),
}
# These three are unmistakable even without a traceback, as where a long log was cut.
_CERTAIN: dict[Where, tuple[bytes, ...]] = {
    "thread": (b" in thread ",),
    "exit handler": (b" in atexit",),
    "task": (b" never retrieved", b"Exception in callback "),
}
# How a Python child ends on an uncaught error, and the error of one that the script interrupted.
_RAISED = Ending(how="exit", status=1)
_INTERRUPT = "KeyboardInterrupt"
_API_ERRORS = (
    *("AttributeError", "ImportError", "ModuleNotFoundError"),
    *("NameError", "SyntaxError", "TypeError"),
)


def side_failures(observation: Observation) -> list[SideFailure]:
    """The uncaught errors that did not end the script. A child that was meant to fail is none."""
    noted = observation.seen.side_failures or ()
    if unexpected := [f for failure in noted if (f := _unless_meant(failure, observation))]:
        return unexpected
    logged = [
        SideFailure(where=where, error=traceback.error)
        for traceback in tracebacks_of(observation)
        if (where := place_of(traceback)) and not (noted and where == "child process")
    ]
    return logged or [SideFailure(where=where) for where in _headings_in(observation.stderr)]


def place_of(traceback: Traceback) -> Where | None:
    """Where a traceback's error went uncaught. None for the main thread's, or a handled one."""
    # `weakref.finalize` prints no heading at exit.
    if traceback.frames and traceback.frames[0][1] == "_exitfunc":
        return "exit handler"
    for where, heading in _HEADINGS.items():
        near = traceback.heading if where in _CERTAIN else traceback.heading[-1:]
        if any(map(heading.search, near)):
            # The frameworks' own finalizers often fail while Python takes its modules apart.
            return None if where == "finalizer" and not traceback.passes_through_script else where
    return None


def _unless_meant(failure: SideFailure, observation: Observation) -> SideFailure | None:
    """A failure that the probe noted, with a child's exception if the logs have it.

    None if the script meant it. One that only branches on a child's failure is taken to, unless
    the child's traceback is that of an accident.
    """
    traceback = _traceback_of_child(observation) if failure.ending == _RAISED else None
    error = traceback.error if traceback else failure.error
    if failure.handling == "expected" or (traceback and traceback.error.type == _INTERRUPT):
        return None
    if failure.handling == "noticed" and not (traceback and _is_accident(traceback)):
        return None
    return failure.replace(error=error)


def _traceback_of_child(observation: Observation) -> Traceback | None:
    own = {error.type for error in observation.seen.printed}
    others = (t for t in reversed(tracebacks_of(observation)) if t.error.type not in own)
    return next(others, None)


def _is_accident(traceback: Traceback) -> bool:
    """Whether a library raised the error, or it is one that a changed API gives."""
    return traceback.error.type in _API_ERRORS or not traceback.raised_by_script


@lru_cache(maxsize=2)
def _headings_in(log: bytes) -> list[Where]:
    """The places whose unmistakable heading is in a log, with or without a traceback."""
    named = [where for where, phrases in _CERTAIN.items() if any(p in log for p in phrases)]
    # An indented line may be a quote of source.
    lines = [line for line in plain(decode(log)).split("\n") if line[:1] != " "] if named else []
    return [where for where in named if any(map(_HEADINGS[where].search, lines))]
