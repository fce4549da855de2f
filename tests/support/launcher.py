"""Starts the command as a fork of a process that has made its imports already.

Imports take over half of a small run, and the suite makes about a thousand runs. The command is
still a process of its own, which waits for its threads and runs its exit handlers as Python does.
`Project.start` gives a new Python instead.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

_IMPORTED_AHEAD = (
    "harness.cli.main",
    "harness.api.operations.run",
    "harness.api.operations.bisect",
    "harness.api.operations.nightly",
    "harness.cli.output.progress",
    "harness.cli.output.run",
    "harness.engine.confirm",
    "harness.envs.index",
    "harness.envs.locker",
    "harness.envs.pylock",
    "harness.report.formats.junit",
    "harness.report.formats.markdown",
    "harness.report.formats.report_json",
    "harness.run.docker.runner",
    "rich.progress",
)
# Python and its libraries read these as they start, which is too early for a fork to set them.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "TMPDIR", "LD_")


def can_fork(cwd, variables):
    """Whether a fork would act as a new Python does, in this folder and with these variables."""
    # `python -m` prefers a module in its working folder, but a fork has imported the installed one.
    if any(entry.name.removesuffix(".py") in sys.modules for entry in cwd.iterdir()):
        return False
    return _read_at_start(variables) == _read_at_start(_server_variables())


def run_forked(args, cwd, variables, timeout):
    """Run `python -m harness ARGS` to its end, one command at a time."""
    server = start_server()
    with tempfile.TemporaryDirectory() as folder:
        logs = [Path(folder, name) for name in ("stdout", "stderr")]
        request = [args, cwd, variables, logs, timeout]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(args, timeout)
        texts = [log.read_text(encoding="utf-8", errors="replace") for log in logs]
    return subprocess.CompletedProcess(args, status, *texts)


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if name.startswith(_READ_AT_START)}


@cache
def _server_variables():
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@cache
def start_server():
    """The process that forks. Each test process starts one, and keeps it to its end."""
    server = subprocess.Popen(
        [sys.executable, "-P", __file__],
        env=_server_variables(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def _warm_up():
    """Do once what every run would do alike: import, compile templates and build validators."""
    from harness.report.html.page import page_templates
    from harness.value import Value

    for name in _IMPORTED_AHEAD:
        importlib.import_module(name)
    templates = page_templates()
    for name in templates.list_templates(["html", "css"]):
        templates.get_template(name)
    models = [Value]
    for model in models:
        model.model_rebuild(raise_errors=False)
        models += model.__subclasses__()


def _serve():
    """Answer each request with the exit status of a fork. Only a fork returns its request."""
    _warm_up()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_the_command(args, cwd, variables, logs, timeout):
    os.setsid()
    signal.alarm(timeout)
    for number, (path, mode) in enumerate([(os.devnull, "r"), (logs[0], "w"), (logs[1], "w")]):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    sys.path.insert(0, cwd)
    sys.argv[1:] = args
    try:
        runpy.run_module("harness", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            _exit(ending.code or 0)
        raise


def _exit(status):
    """Exit as Python does, but free no module: a fork would have to copy all their pages."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    _become_the_command(*_serve())
