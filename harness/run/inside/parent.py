"""Runs scripts' leading imports once, and forks a cell from there each time that it is asked.

This happens at the end of the probe, while Python is still starting. A forked cell just returns
from here, and Python goes on to run its script, finding the imports done. So tracebacks, exit
handlers, the interpreter's teardown and the exit status are Python's own.

A parent without imports serves fresh cells. It spares each a bubblewrap and the supervisor's start.
"""

import atexit
import gc
import os
import sys

from . import compiling, inheritance, placeholder

# Out of the way, so that the imports get the descriptors that they would have got.
CHANNEL = 200


def serve(channel: int, imports: str, end_of_output: bytes) -> None:
    """Returns only in the process of a cell's script."""
    if channel != CHANNEL:
        os.dup2(channel, CHANNEL)
        os.close(channel)
    root, started_with = os.path.dirname(os.getcwd()), sys.argv[0]
    watch = inheritance.ImportWatch()
    atexit.register(gc.unfreeze)
    with compiling.Recording(os.path.join(root, "bytecode")) as compiled, watch.generators:
        _import_as(started_with, imports)
    gc.collect()
    # Each cell runs these statements again. Whatever they print then would be there twice.
    for stream in (1, 2):
        os.write(stream, end_of_output)
    _import_as(started_with, imports)
    # Only now, so that the frameworks are the first to load their libraries.
    from . import serving

    serving.write_facts(os.path.join(root, "facts"), watch, compiled, CHANNEL)
    _leave_no_trace(root)
    # Or each collection in a cell would copy every page of the imports.
    gc.freeze()
    asked, streams = serving.fork_when_asked(CHANNEL)
    try:
        job = serving.enter_cell(root, asked, streams)
        arguments = [os.fsdecode(argument) for argument in job["args"]]
        if not job["fresh"]:
            watch.renew(arguments)
            os.symlink(arguments[0], os.path.join(root, "work", started_with))
        serving.fork_the_script(job)
    except BaseException:
        # With no answer, the cell is run another way.
        os.abort()
    if job["skip_teardown"]:
        atexit.unregister(gc.unfreeze)
    placeholder.drop_before_the_first_line(started_with, arguments[0])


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
    """Here, and not in each cell, where a walk over the modules would copy the page of each."""
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(root)]:
        del sys.path_importer_cache[folder]
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
