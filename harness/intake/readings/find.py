"""The scripts that a report may mean, likeliest first."""

from harness.intake.asks import Ask
from harness.intake.choose_blocks import blocks_of, choose, code_of
from harness.intake.code import with_customary_imports
from harness.intake.readings.reading import Reading, Readings
from harness.intake.readings.rewrite import compiles
from harness.intake.thread import Thread


def readings_of(thread: Thread) -> Readings:
    """Each way to read a report's code as one script, or else what to ask its reporter for."""
    parts = choose(thread, blocks_of(thread), None)
    if not parts:
        return Readings((), (Ask(kind="script", what="a short script that shows the problem"),))
    code, notes = with_customary_imports(code_of(parts))
    if not compiles(code):
        return Readings((), (Ask(kind="whole-script", what="the whole script, in a code block"),))
    return Readings((Reading(code, (*(n for part in parts for n in part.notes), *notes)),))
