"""Runs scripts' leading imports once, and forks a cell from there each time that it is asked.

This happens at the end of the probe, while Python is still starting. A forked cell just returns
from here, and Python goes on to run its script, finding the imports done. So tracebacks, exit
handlers, the interpreter's teardown and the exit status are Python's own.

Fresh cells start from a parent without imports, so bubblewrap starts once and not for every cell.
"""

import atexit
import gc
import os
import sys

from . import compiling, inheritance, placeholder

# The descriptor of the socket to the harness. It is high, so that the imports get the same
# descriptors as in a fresh process.
CHANNEL = 200


def serve(channel: int, imports: str, end_of_output: bytes, probe_parts: bytes) -> None:
    """Run the imports, and fork cells until the harness hangs up. Returns only in a script.

    `probe_parts` is the marshalled code of the probe's parts, so fresh cells need not compile them.
    """
    if channel != CHANNEL:
        os.dup2(channel, CHANNEL)
        os.close(channel)
    root, started_with = os.path.dirname(os.getcwd()), sys.argv[0]
    watch = inheritance.ImportWatch()
    atexit.register(_thaw_for_teardown)
    with compiling.Recording(os.path.join(root, "bytecode")) as compiled, watch.generators:
        _import_as(started_with, imports)
    gc.collect()
    # Each cell runs these statements again. Whatever they print then would be there twice.
    for stream in (1, 2):
        os.write(stream, end_of_output)
    _import_as(started_with, imports)
    # Imported late, so that the frameworks are the first to load their libraries.
    from . import serving

    serving.write_facts(os.path.join(root, "facts"), watch, compiled, CHANNEL)
    _leave_no_trace(root)
    # Without this, each collection in a cell would copy every page of the imports.
    gc.freeze()
    asked, streams = serving.fork_when_asked(CHANNEL)
    try:
        job = serving.enter_cell(root, asked, streams, probe_parts)
        arguments = [os.fsdecode(argument) for argument in job["args"]]
        if not job["fresh"]:
            watch.renew(arguments)
            os.symlink(arguments[0], os.path.join(root, "work", started_with))
        serving.fork_the_script(job)
    except BaseException:
        # With no answer, the cell is run another way.
        os.abort()
    if job["skip_teardown"]:
        atexit.unregister(_thaw_for_teardown)
    placeholder.drop_before_the_first_line(started_with, arguments[0])


def _thaw_for_teardown() -> None:
    """Let Python tear the imports' objects down too, since they may print or crash as they go.

    Its first collection at exit comes while all modules are still loaded, so it is spared them.
    """

    def after_a_collection(phase: str, facts: "dict[str, int]") -> None:
        if phase == "stop" and facts["generation"] == 2:
            gc.unfreeze()

    if gc.isenabled():
        gc.callbacks.append(after_a_collection)
    else:
        gc.unfreeze()


def _import_as(script: str, imports: str) -> None:
    """Run the imports as if they were the first lines of the script."""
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
    """Forget our own modules and folders. Done in each cell, it would copy every module's page."""
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(root)]:
        del sys.path_importer_cache[folder]
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
