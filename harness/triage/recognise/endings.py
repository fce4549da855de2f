"""The way that a process ends as the bug: it crashes, it hangs, or it ends well and should not."""

import ast
import re

from harness.frameworks.reprs import TRAINS
from harness.intake.complaint.complaint import Complaint
from harness.judge.signature import failure
from harness.spec.repro import Symptom
from harness.triage.recognise.run import Run
from harness.triage.sighting import Sighting

# The signals by which native code dies of its own fault. Any other comes from outside.
_FATAL = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGBUS", "SIGILL", "SIGTRAP")
_CHECK = re.compile(r"([\w-]{1,80}\.(?:cc|h)):\d+\] (Check failed: .{1,200}?)(?: \(-?\d.*)?$", re.M)
_RAN_TO_END = "The script ran to its end without an error."


def crash(complaint: Complaint, run: Run) -> Sighting | None:
    """A death by a signal. Any fatal one fits, since one fault gives different ones by platform."""
    observation = run.observation
    children = [side.ending for side in observation.seen.side_failures or () if side.ending]
    signal = next((e.signal for e in (observation.ending, *children) if e.signal in _FATAL), None)
    is_said = complaint.says("killed") or (complaint.says("crash") and not complaint.errors)
    is_hinted = not (complaint.errors or complaint.says("wrong", "differ", "nan"))
    in_import = observation.seen.broken_import is not None
    if not signal or not (is_said or is_hinted) or (in_import and "import" not in complaint.title):
        return None
    check = _CHECK.search(run.stderr[-20_000:])
    return Sighting(
        Symptom(signal=signal, during_import=in_import),
        f"killed by {signal}: {check[2]}" if check else failure(observation),
        is_vague=not is_said,
        cause=f"{check[1]}: {check[2]}" if check else "",
    )


def hang(complaint: Complaint, run: Run) -> Sighting | None:
    """A time-out, if the report says that the script never ends."""
    observation = run.observation
    if not complaint.is_hang or observation.ending.how != "timeout":
        return None
    if observation.seen.broken_import or not observation.seen.python:
        return None
    # Training may only be slow here, so it must be seen to finish on another release.
    may_be_slow = bool(TRAINS.search(run.reading.code) or run.reading.stand_ins)
    words = f"it does not finish within {observation.timeout_seconds:g} s"
    return Sighting(Symptom(timeout=True), words, is_vague=may_be_slow)


def missing_error(complaint: Complaint, run: Run) -> Sighting | None:
    """A script that runs to its end, where the report wants an error."""
    if not complaint.says("no-error") or not run.ended_well or run.is_suite:
        return None
    # "It does not raise, but the result is wrong" asks for no error.
    in_title = complaint.title_claims
    if not complaint.says("error-wished") and (
        "no-error" not in in_title or in_title & {"wrong", "nan"}
    ):
        return None
    # "It fails, and the older release does not raise" is about the error that did not come.
    says_it_fails = complaint.errors or complaint.classes or complaint.says("killed", "crash")
    if "no-error" not in complaint.title_claims and (
        says_it_fails or complaint.title_claims & {"raises", "fails", "hang"}
    ):
        return None
    if (
        complaint.says("killed")
        or complaint.warnings
        or complaint.title_claims & {"raises", "crash"}
    ):
        return None
    # A script that catches or awaits the error would run to its end on a right release too.
    catches = any(isinstance(node, ast.Try) and node.handlers for node in run.nodes)
    if catches or re.search(r"[rR]aises|suppress\(", run.reading.code):
        return None
    return Sighting(
        Symptom(stdout=(_RAN_TO_END.rstrip("."),)),
        "no error is raised",
        fault_in=lambda _: "it stops early, with no error",
        expected=" or ".join(sorted(complaint.wished_classes)) or "an error",
        # If a right result would do as well, a release that is right may run to its end too.
        is_vague=complaint.says("error-or-result"),
        code=f'{run.reading.code.rstrip()}\n\nprint("{_RAN_TO_END}")\n',
        edits=("Added a last line that prints that no error was raised.",),
    )
