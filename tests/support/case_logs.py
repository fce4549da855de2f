"""Stand-ins for the processes of a file of tests, which write the log that the real ones do."""

import json

from harness.engine.job import request_for
from harness.engine.options import Options
from harness.engine.restarts import run_with_restarts
from harness.envs.lock import Lock
from harness.judge.verdict import judge_attempt
from harness.spec.repro import Suite
from support.cells import make_cell, make_repro, observed

LOCK = Lock.model_construct(python="3.11.7")


def suite_cell(folder, table="", **cell):
    repro = make_repro(folder, table, name="test_it.py")
    return make_cell(repro.replace(suite=Suite(label="test_it.py")), **cell)


class Processes:
    """Runs tests that each do as their word says: pass, skip, hang, abort, slow, or an error."""

    def __init__(self, tests, **facts):
        self._tests, self._facts = tests, {"network": False} | facts
        # The names that each process started.
        self.started = []

    def __call__(self, request):
        names = list(request.tests.remaining or self._tests)
        events, clock, status = [["began"], ["collected", names]], 0, 0
        self.started.append([])
        for name in names:
            word, _, printed = self._tests[name].partition(" | ")
            events.append(["started", name, clock])
            self.started[-1].append(name)
            clock += 0.4 * request.timeout_seconds * (word == "slow")
            if word in ("hang", "abort") or clock > request.timeout_seconds:
                return self._ended("SIGABRT" if word == "abort" else "timeout", events, request)
            if word == "skip":
                events.append(["skipped", name, "later"])
            elif word not in ("pass", "slow"):
                kind, _, message = word.partition(": ")
                events.append(["failed", name, "call", [kind, message, "", f"{name}.py:1"], ""])
                status = 1
            events.append(["printed", name, "stdout", printed, printed == "..."])
            events.append(["ended", name, word in ("pass", "slow"), 0.1])
        return self._ended(status, [*events, ["finished", status]], request)

    def _ended(self, ending, events, request):
        log = "".join(json.dumps(event) + "\n" for event in events).encode()
        return observed(
            ending, case_log=log, timeout_seconds=request.timeout_seconds, **self._facts
        )


def attempt_of(cell, processes):
    return (run_with_restarts(processes, request_for(cell, LOCK, Options(timeout=100))),)


def judged(cell, tests, **facts):
    return judge_attempt(cell, attempt_of(cell, Processes(tests, **facts)))


def verdicts(judgement):
    return {test.id.partition("::")[2]: test.verdict for test in judgement.tests}
