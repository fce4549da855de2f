"""Notes the errors that leave a script's exit status at 0: in threads, in tasks, or caught.

This is a part of the probe. It watches attributes of the standard library's objects where it can,
since a wrapped function would add a frame to the script's tracebacks.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The notes are read up to a limit, and must leave room for the exception that ends the script.
MAX_NOTED = 100
MAX_MESSAGE = 4000

# These start work on behalf of whoever calls them.
_GO_BETWEENS = ("asyncio", "concurrent", "multiprocessing", "os", "subprocess", "threading")


class Recorder:
    """Notes each failure as it happens, and notes again if the script then deals with it."""

    def __init__(self, note: "Any", describe: "Any", work: str) -> None:
        self._note, self._describe, self._work = note, describe, work
        self._count = 0
        # Failures past the limit. Any that the script has not dealt with are noted at its exit.
        self._held_back = {}  # type: dict[str, tuple[Any, ...]]
        self._printed = set()  # type: set[tuple[str, ...]]
        self._last = 0, None, None  # type: tuple[int, object, Any]
        atexit.register(self._note_held_back)

    def is_own(self, frame: "Any") -> bool:
        """Whether a frame runs the script or a file beside it."""
        name = frame.f_code.co_filename
        return bool(name.startswith(self._work) or not name.startswith(("/", "<")))

    def asked_by_script(self, frame: "Any", not_through: "tuple[str, ...]" = ()) -> bool:
        """Whether the script's own code is making this call. A library looks after its own."""
        while frame:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in not_through:
                return False
            if package not in _GO_BETWEENS:
                return self.is_own(frame)
            frame = frame.f_back
        return False

    def failed(self, where: str, cause: "BaseException | int") -> "Callable[[str], None]":
        """Note an exception or an exit status. Returns what to call as the script deals with it.

        That takes "expected", or "noticed" if the script may only be reporting the failure.
        """
        self._count += 1
        key = "%d.%d" % (os.getpid(), self._count)
        what = cause if isinstance(cause, int) else self._describe(cause, MAX_MESSAGE)
        said = set()  # type: set[str]
        is_noted = self._count <= MAX_NOTED
        if is_noted:
            self._note("failed", key, where, what)
        else:
            self._held_back[key] = (where, what)

        def handled(how: str) -> None:
            self._held_back.pop(key, None)
            if is_noted and how not in said:
                self._note(how, key)
            said.add(how)

        return handled

    def _note_held_back(self) -> None:
        for key, fields in list(self._held_back.items())[:10]:
            self._note("failed", key, *fields)

    def writing(self, data: bytes, error: BaseException) -> None:
        """Note the exception that the script is handling, if this output tells of it."""
        if len(self._printed) >= MAX_NOTED:
            return
        # It is described once, and known again by its arguments: to keep it would keep its frames.
        if self._last[0] != id(error) or self._last[1] is not error.args:
            self._last = id(error), error.args, self._describe(error, MAX_MESSAGE)
        described = name, message, _ = self._last[2]
        start = message.strip().partition("\n")[0][:20].encode(errors="replace")
        quoted = start in data if len(start) > 3 else start and start == data.strip()
        if (quoted or name.encode() in data) and described not in self._printed:
            self._printed.add(described)
            self._note("printed", described)


def watch_attribute(owner: type, name: str, on_set: "Any", on_get: "Any" = None) -> None:
    """Call back whenever an attribute of an instance is set or read.

    Both take the instance and the frame. `on_set` also takes the value, and returns what to keep.
    """

    def read(instance: object) -> object:
        variables = vars(instance)
        if name not in variables:
            raise AttributeError(name)
        if on_get:
            on_get(instance, sys._getframe(1))
        return variables[name]

    def write(instance: object, value: object) -> None:
        vars(instance)[name] = on_set(instance, sys._getframe(1), value)

    setattr(owner, name, property(read, write))


def watch_output(recorder: Recorder) -> None:
    """Note the exceptions that the script catches and prints, and one that escapes it."""
    # Bound now, since output is still written while Python takes its modules apart.
    exc_info, system, main, script = sys.exc_info, vars(sys), sys.modules["__main__"], os.getpid()
    busy = set()  # type: set[str]

    def look(data: bytes) -> None:
        _, error, traceback = exc_info()
        if error is not None and traceback and recorder.is_own(traceback.tb_frame):
            recorder.writing(bytes(data), error)
        note_escaped()

    def note_escaped() -> None:
        # Test runners also set these, but their tracebacks do not start at the script's top level.
        last = system.get("last_traceback")
        if last and last.tb_frame.f_globals is vars(main) and not last.tb_frame.f_back:
            if "escaped" not in busy and os.getpid() == script:
                recorder.failed("main thread", system["last_value"])
            busy.add("escaped")

    def watching(write: "Any") -> "Any":
        def watched(data: bytes) -> object:
            # An exception's `__str__` may itself print.
            if (exc_info()[1] is not None or "last_traceback" in system) and "look" not in busy:
                busy.add("look")
                try:
                    look(data)
                except Exception:
                    pass
                finally:
                    busy.discard("look")
            return write(data)

        return watched

    for stream in (sys.stdout, sys.stderr):
        stream.buffer.write = watching(stream.buffer.write)  # type: ignore[method-assign]
    atexit.register(note_escaped)


def _watch_threads(threading: "Any", recorder: Recorder) -> None:
    """Note what ends a thread, whatever hook reports it. Before Python 3.8 only the log tells."""
    make_hook = getattr(threading, "_make_invoke_excepthook", None)

    def make_noting_hook() -> "Any":
        hook, exc_info = make_hook(), sys.exc_info  # type: ignore[misc]

        def noting_hook(thread: object) -> None:
            error = exc_info()[1]
            if error is not None and not (isinstance(error, SystemExit) and not error.code):
                recorder.failed("thread", error)
            hook(thread)

        return noting_hook

    if make_hook:
        threading._make_invoke_excepthook = make_noting_hook


def _watch_results(owner: type, made: str, outcome: str, recorder: Recorder) -> None:
    """Note an exception that is stored for the script to collect. Reading it deals with it.

    `made` is an attribute that the constructor sets, and `outcome` the one that holds it.
    """

    def on_made(result: object, frame: object, value: object) -> object:
        vars(result)["_asked_by_script"] = recorder.asked_by_script(frame)
        return value

    def on_set(result: object, frame: object, value: object) -> object:
        variables = vars(result)
        # A pool's worker may also return an exception as its answer.
        raised = isinstance(value, BaseException) and not variables.get("_success")
        if raised and variables.get("_asked_by_script"):
            variables["_handled"] = recorder.failed("task", value)  # type: ignore[arg-type]
        return value

    def on_get(result: object, frame: "Any") -> None:
        # `print(future)` and `wait(futures)` look at the exception, and do not hand it over.
        caller = frame.f_back
        waiting = caller and caller.f_globals is frame.f_globals and caller.f_code.co_name[0] == "<"
        if "_handled" in vars(result) and not (waiting or frame.f_code.co_name == "__repr__"):
            vars(result).pop("_handled")("expected")

    watch_attribute(owner, made, on_made)
    watch_attribute(owner, outcome, on_set, on_get)


def _watch_futures(futures: "Any", recorder: Recorder) -> None:
    _watch_results(futures.Future, "_done_callbacks", "_exception", recorder)


def _watch_pools(pool: "Any", recorder: Recorder) -> None:
    _watch_results(pool.ApplyResult, "_job", "_value", recorder)


def _watch_event_loops(events: "Any", recorder: Recorder) -> None:
    """Note the errors that asyncio can only log, since the script may have silenced its logger."""
    report = events.BaseEventLoop.call_exception_handler

    def call_exception_handler(loop: object, context: "Any") -> None:
        if context.get("exception") and not context.get("transport"):
            recorder.failed("task", context["exception"])
        report(loop, context)

    events.BaseEventLoop.call_exception_handler = call_exception_handler


# By module: what to do once it has been imported.
AFTER_IMPORT = {
    "threading": _watch_threads,
    "concurrent.futures._base": _watch_futures,
    "multiprocessing.pool": _watch_pools,
    "asyncio.base_events": _watch_event_loops,
}
