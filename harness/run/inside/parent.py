"""Runs scripts' leading imports once, and forks a cell from there each time that it is asked.

This happens at the end of the probe, while Python is still starting. A forked cell just returns
from here, and Python goes on to run its script, finding the imports done. So tracebacks, exit
handlers, the interpreter's teardown and the exit status are Python's own.

A parent without imports serves fresh cells. It spares each a bubblewrap and the supervisor's start.
"""

import atexit
import gc
import marshal
import os
import sys

from . import compiling, inheritance, placeholder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Out of the way, so that the imports get the descriptors that they would have got.
CHANNEL = 200


def serve(channel: int, imports: str, end_of_output: bytes) -> None:
    """Returns only in the process of a cell's script."""
    if channel != CHANNEL:
        os.dup2(channel, CHANNEL)
        os.close(channel)
    root, started_with = os.path.dirname(os.getcwd()), sys.argv[0]
    watch = inheritance.Watch()
    atexit.register(gc.unfreeze)
    with compiling.Recording(os.path.join(root, "bytecode")) as compiled, watch.generators:
        _import_as(started_with, imports)
    gc.collect()
    # Each cell runs these statements again. Whatever they print then would be there twice.
    for stream in (1, 2):
        os.write(stream, end_of_output)
    _import_as(started_with, imports)
    _write_facts(os.path.join(root, "facts"), watch, compiled)
    # Or each collection in a cell would copy every page of the imports.
    gc.freeze()
    job = _start_cell(root, *_fork_when_asked())
    arguments = [os.fsdecode(argument) for argument in job["args"]]
    watch.renew(arguments)
    if job["hasty"]:
        atexit.unregister(gc.unfreeze)
    _leave_no_trace(root)
    placeholder.fill(started_with, arguments[0])


# The functions below import late, so that the frameworks are the first to load their libraries.


def _write_facts(path: str, watch: inheritance.Watch, compiled: "dict[str, str]") -> None:
    import resource

    from . import namespaces

    if not namespaces.fork():
        os._exit(0)
    os.wait()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    facts = {
        "doubt": watch.doubt(CHANNEL),
        "sought": watch.sought,
        "memory": memory,
        "compiled": compiled,
    }
    with open(path, "wb") as file:
        marshal.dump(facts, file, 4)


def _fork_when_asked() -> "tuple[bytes, list[int]]":
    """Returns in each fork, with what was asked, and the supervisor's stdin and stdout."""
    import socket

    from . import namespaces, supervisor  # noqa: F401  (once here, and not in each fork)

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, fileno=CHANNEL) as harness:
        harness.send(b"ready")
        while True:
            asked, extras, _, _ = harness.recvmsg(1 << 16, socket.CMSG_SPACE(8))
            if not asked:
                os._exit(0)
            streams = memoryview(extras[0][2]).cast("i").tolist()
            _reap()
            if not namespaces.fork_as_process_1():
                return asked, streams
            for stream in streams:
                os.close(stream)


def _reap() -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def _start_cell(root: str, asked: bytes, streams: "list[int]") -> "Any":
    """Becomes a cell's supervisor. Returns its job, in the process of its script."""
    from . import namespaces, supervisor

    try:
        for target, stream in enumerate(streams):
            os.dup2(stream, target)
            os.close(stream)
        namespaces.enter(root, *marshal.loads(asked))
        with open(0, "rb", closefd=False) as stdin:
            job = marshal.load(stdin)
        supervisor.lay_out(job)
        if supervisor.run(job, namespaces.fork):
            if job["fresh"]:
                supervisor.start_python(job)
            return job
    except BaseException:
        # No answer, or a signal, has the cell run another way.
        os.abort()
    # At once, since freeing the imports' memory takes a while.
    os.close(1)
    os._exit(0)


def _import_as(script: str, imports: str) -> None:
    """As the first lines of the script would."""
    main, work = sys.modules["__main__"], os.getcwd()
    main.__file__ = placeholder.as_python_names(script)
    sys.path.insert(0, work)
    # Imports make many objects and next to no garbage.
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    exec(compile(imports, main.__file__, "exec"), {"__name__": "__main__"})
    if not gc.get_threshold()[0]:
        gc.set_threshold(*thresholds)
    # Python sets these two as it starts the script.
    del main.__file__
    if sys.path.pop(0) != work:
        sys.exit("the imports have put a folder before the script's")


def _leave_no_trace(root: str) -> None:
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(root)]:
        del sys.path_importer_cache[folder]
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
