"""A program that runs several `repro-matrix` commands in one process, to save their start-up time.

It reads a JSON list of command lines on stdin, and prints each one's exit status and output.

Lock digests and result keys hold the machine's processor. So that the recorded ones hold on any
Linux machine, this program reports the processor that they were recorded on. The test packages
are pure Python, so they run on any. Nothing in the harness itself is replaced.
"""

import io
import json
import platform
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout

RECORDED_PROCESSOR = "x86_64"


def run(words):
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
    sys.argv, status = ["repro-matrix", *words], 0
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            runpy.run_module("harness", run_name="__main__")
        except SystemExit as ending:
            status = ending.code or 0
    return [status, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode()]


if __name__ == "__main__":
    platform.machine = lambda: RECORDED_PROCESSOR
    json.dump([run(words) for words in json.load(sys.stdin)], sys.stdout)
