"""Notes the script's child processes that fail, and whether the script meant them to.

This is a part of the probe. A script that means a child to fail tests its exit status, as in
`assert done.returncode != 0`. So a failed child's status is a number that knows when it is tested.
"""

import atexit
import os
import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# SIGILL, SIGTRAP, SIGABRT, SIGFPE, SIGSEGV and SIGBUS. Any other signal was sent on purpose.
_CRASHES = (4, 5, 6, 8, 11, 10 if sys.platform == "darwin" else 7)
# A shell reports a signal as this much more than its number.
_SHELL_SIGNAL_BASE = 128


class _Status(int):
    """The exit status of a failed child. A test that tells it from success deals with the failure.

    `status == -11` is as false of 1 as of 0, so it does not excuse a child that raised.
    """

    handled = None  # type: Any

    def __bool__(self) -> bool:
        self.tested(sys._getframe(1), against=0)
        return True

    def __reduce_ex__(self, protocol: "Any") -> "Any":
        # Whoever receives it, from a pool or a file, may test it there.
        self.handled("noticed")
        return int, (int(self),)

    def tested(self, frame: "Any", against: object) -> None:
        """Note a test. `if status != 0:` may only report the failure, so it counts for less."""
        if frame.f_code.co_name != "__repr__":
            self.handled("expected" if against or _is_assertion(frame) else "noticed")

    __hash__ = int.__hash__


def _is_assertion(frame: "Any") -> bool:
    """Whether a frame is at an `assert`, or in one of unittest's assertions."""
    try:
        with open(frame.f_code.co_filename, "rb") as file:
            line = file.readlines()[frame.f_lineno - 1]
    except (OSError, IndexError):
        line = b""
    return line.lstrip().startswith(b"assert") or "assert" in frame.f_code.co_name.lower()


def _noting_method(name: str) -> "Any":
    """The int method of this name, wrapped to note an answer that differs from that for 0."""
    plain = getattr(int, name)

    def method(self: _Status, *others: object) -> object:
        answer = plain(self, *others)
        if answer != plain(0, *others):
            self.tested(sys._getframe(1), against=others[0] if others else 0)
        return answer

    return method


for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "and", "rshift"):
    setattr(_Status, "__%s__" % _name, _noting_method("__%s__" % _name))


def _runs_own_code(command: object) -> bool:
    """Whether a command runs Python or a shell script. `nvidia-smi` or `pip` may well fail."""
    parts = command if isinstance(command, (list, tuple)) else [command]
    text = " ".join(p.decode(errors="replace") if isinstance(p, bytes) else str(p) for p in parts)
    # A pipeline has the status of its last program.
    words = (text if parts is command else text.rpartition(" | ")[2]).split()
    names = [os.path.basename(word.strip("'\";&()")) for word in words]
    if any(name.rstrip("0123456789.") in ("pip", "which") for name in names[:3]):
        return False
    return any(n.startswith(("python", "pytest")) or n.endswith((".py", ".sh")) for n in names)


def _is_written_to_fail(popen: "dict[str, Any]") -> bool:
    """Whether a `python -c` program always exits by itself, or raises for the script to read."""
    command = popen.get("args")
    if not (isinstance(command, (list, tuple)) and "-c" in command[-2:-1]):
        return False
    last = str(command[-1]).strip().replace("; ", "\n").rpartition("\n")[2]
    start, _, status = last.partition("(")
    exits = start in ("exit", "sys.exit", "raise SystemExit") and status.rstrip(")").isdigit()
    return exits or (last.startswith("raise ") and popen.get("stderr") is not None)


def _checked(raw: int, code: int, command: object, recorder: "Any") -> int:
    """`raw`, as a `_Status` if the child failed. `code` is as in `subprocess`: -11 is SIGSEGV.

    Without a command, the child is a fork of the script or a process of `multiprocessing`.
    """
    if command is not None and code > _SHELL_SIGNAL_BASE and code - _SHELL_SIGNAL_BASE < 32:
        code = _SHELL_SIGNAL_BASE - code
    if -code not in _CRASHES and not (code > 0 and (command is None or _runs_own_code(command))):
        return raw
    status = _Status(raw)
    status.handled = recorder.failed("child process", int(code))
    return status


def _watcher(command_of: "Any", recorder: "Any", *not_through: str) -> "Any":
    """What to do when a child's status is set: to None as it starts, and later to a number."""

    def on_set(child: object, frame: object, code: "Any") -> object:
        variables = vars(child)
        if code is None:
            variables["_asked_by_script"] = recorder.asked_by_script(frame, not_through)
            if variables["_asked_by_script"] and "args" in variables:
                _STARTED.append(ref(child))
        elif variables.pop("_asked_by_script", False):
            status = _checked(code, code, command_of(variables), recorder)
            if isinstance(status, _Status) and _is_written_to_fail(variables):
                status.handled("noticed")
            return status
        return code

    return on_set


# The script's `subprocess.Popen` objects.
_STARTED = []  # type: list[Any]


@atexit.register
def _poll_forgotten_children() -> None:
    """Ask after the children that the script never waited for."""
    for child in filter(None, (started() for started in _STARTED)):
        if vars(child).get("_child_created"):
            child.poll()


def after_import(watch_attribute: "Any") -> "dict[str, Callable[[Any, Any], None]]":
    """By module: what to do once it has been imported."""

    def subprocess(module: "Any", recorder: "Any") -> None:
        on_set = _watcher(lambda variables: variables.get("args", ""), recorder, "asyncio")
        watch_attribute(module.Popen, "returncode", on_set)

    def multiprocessing(module: "Any", recorder: "Any") -> None:
        # An executor hands the death of a worker on to its futures.
        watch_attribute(
            module.Popen, "returncode", _watcher(lambda _: None, recorder, "concurrent")
        )

    def asyncio(module: "Any", recorder: "Any") -> None:
        on_set = _watcher(lambda variables: getattr(variables["_proc"], "args", ""), recorder)
        watch_attribute(module.BaseSubprocessTransport, "_returncode", on_set)

    return {
        "subprocess": subprocess,
        "multiprocessing.popen_fork": multiprocessing,
        "asyncio.base_subprocess": asyncio,
    }


def watch_calls(names: "list[str]", recorder: "Any") -> None:
    """Wrap these of `os.system`, `os.wait` and `os.waitpid`, which have no object to watch.

    With the name `decoded`, the script reads statuses through `os.WIFSIGNALED` and its like.
    """

    def checked(raw: int, command: object) -> int:
        if not (recorder.is_own(sys._getframe(2)) and (os.WIFSIGNALED(raw) or os.WIFEXITED(raw))):
            return raw
        code = -os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
        status = _checked(raw, code, command, recorder)
        if isinstance(status, _Status) and "decoded" in names:
            status.handled("noticed")
        return status

    def wrapped(name: str, call: "Any") -> "Any":
        def wrapper(*given: object, **named: object) -> object:
            answer = call(*given, **named)
            if name == "system":
                return checked(answer, given[0] if given else named["command"])
            return answer[0], checked(answer[1], None)

        wrapper.__module__, wrapper.__name__, wrapper.__qualname__ = "os", name, name
        return wrapper

    for name in set(names) - {"decoded"}:
        setattr(os, name, wrapped(name, getattr(os, name)))
