"""`run --slower`: times cells and their references in turns, until each has an answer."""

from collections.abc import Sequence
from dataclasses import replace

from harness.engine.job import Job
from harness.engine.options import Options
from harness.engine.session import Session
from harness.errors import InputError
from harness.judge.result import Result
from harness.judge.speed import ROUNDS
from harness.judge.timings import is_timed
from harness.plan.scripts import Script
from harness.spec.repro import Symptom
from harness.text import counted


def timed_scripts(scripts: Sequence[Script], slower: float, options: Options) -> list[Script]:
    """The scripts with this allowance. Raises InputError if their speed cannot be compared."""
    if options.cluster is not None:
        raise InputError("--slower times both sides on one machine: drop --cluster")
    for repro in (script.repro for script in scripts):
        if repro.suite:
            raise InputError(f"--slower times a script, and {repro.filename} is a file of tests")
        compared = [variant for variant in repro.variants.values() if variant.reference]
        if not compared:
            raise InputError("--slower is for a comparison: pass --reference too")
        if any(variant.symptom != Symptom(differs=True) for variant in compared):
            raise InputError(
                f"--slower makes slowness the symptom, and {repro.filename} is given another: "
                "drop one of them"
            )
    # Claims are about the header's own experiment.
    return [replace(s, repro=s.repro.replace(slower=slower, claims=())) for s in scripts]


def time_in_turns(session: Session, jobs: Sequence[Job], repeat: int) -> None:
    """Run the jobs one attempt at a time, so that a drift in the machine's speed touches all alike.

    Each turn runs a reference once, and then the cells that are compared with it.
    """
    session.run([job for job in jobs if not is_timed(job.cell)], repeat)
    waiting = [job for job in jobs if is_timed(job.cell)]
    session.say(f"Timing each side in turn, one at a time, {ROUNDS[0]} to {ROUNDS[-1]} times.")
    # No build may come between a reference and its cell.
    session.prefetch([job.cell for job in waiting])
    # An attempt that fails gives no timing, so there may be more turns than runs.
    for turn in range(1, max(repeat, 2 * ROUNDS[-1]) + 1):
        session.run(waiting, turn, quietly=True)
        waiting = [job for job in waiting if _needs_more(session.results[job.cell.id], repeat)]
        if not waiting:
            return
        if turn in ROUNDS and turn >= repeat:
            session.say(f"No answer yet for {counted(len(waiting), 'cell')} after {turn} runs.")


def _needs_more(result: Result, repeat: int) -> bool:
    judgement = result.judgement
    # With no observation its reference failed, and another turn would start the series again.
    if result.verdict == "unavailable" or result.observation is None:
        return False
    if judgement.attempts < repeat:
        return True
    runs = max((speed.runs for speed in judgement.speeds), default=0)
    if not 0 < runs < ROUNDS[-1]:
        return False
    return runs not in ROUNDS or any(s.status == "cannot tell" and s.runs for s in judgement.speeds)
