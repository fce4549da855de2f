"""Runs a script's leading imports once, and forks a cell from there each time that it is asked.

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

from . import compiling, inheritance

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
    root, script = os.path.dirname(os.getcwd()), sys.argv[0]
    watch = inheritance.Watch()
    atexit.register(gc.unfreeze)
    with compiling.Recording(os.path.join(root, "bytecode")) as compiled:
        _import_as(script, imports)
    gc.collect()
    # Each cell runs these statements again. Whatever they print then would be there twice.
    for stream in (1, 2):
        os.write(stream, end_of_output)
    _import_as(script, imports)
    _write_facts(os.path.join(root, "facts"), watch, compiled)
    # Or each collection in a cell would copy every page of the imports.
    gc.freeze()
    _start_cell(root, watch, *_fork_when_asked())


# The functions below import late, so that the frameworks are the first to load their libraries.


def _write_facts(path: str, watch: inheritance.Watch, compiled: "dict[str, str]") -> None:
    import resource

    from . import namespaces

    if not namespaces.fork():
        os._exit(0)
    os.wait()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    facts = {"doubt": watch.doubt(CHANNEL), "memory": memory, "compiled": compiled}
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
            if not namespaces.fork():
                return asked, streams
            for stream in streams:
                os.close(stream)
            os.wait()


def _start_cell(root: str, watch: inheritance.Watch, asked: bytes, streams: "list[int]") -> None:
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
            _become_the_cell(job, watch)
            return
    except BaseException:
        # No answer, or a signal, has the cell run another way.
        os.abort()
    # At once, since freeing the imports' memory takes a while.
    os.close(1)
    os._exit(0)


def _import_as(script: str, imports: str) -> None:
    """As the first lines of the script would."""
    main, work = sys.modules["__main__"], os.getcwd()
    main.__file__ = os.path.join(work, script) if sys.version_info >= (3, 9) else script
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


def _become_the_cell(job: "Any", watch: inheritance.Watch) -> None:
    watch.renew([os.fsdecode(argument) for argument in job["args"]])
    if job["hasty"]:
        atexit.unregister(gc.unfreeze)
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(job["root"])]:
        del sys.path_importer_cache[folder]
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
