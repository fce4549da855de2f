"""Waiting for something to happen, not for time to pass."""

import time

import psutil


def wait_until(condition, what, patience=120):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)


def processes_with(word):
    """Living processes with this word on their command line."""
    return [
        process
        for process in psutil.process_iter(["cmdline", "status"])
        if process.info["status"] != "zombie" and word in " ".join(process.info["cmdline"] or ())
    ]
