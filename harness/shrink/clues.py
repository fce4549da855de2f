"""Reads from a run how a script shows its bug, which tells the reducer what to protect."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from harness.judge.result import Judgement
from harness.plan.cell import Cell
from harness.run.observation import Observation
from harness.spec.comparison import metric_names
from harness.spec.patterns import found
from harness.text import decode, plain

# A shorter string may be part of the symptom's line by chance.
SHORTEST_QUOTED_TEXT = 6


@dataclass(frozen=True)
class Clues:
    """What is known of how the original script shows its bug."""

    # Whether a string in the script is the text that shows the symptom, or a part of that text.
    is_symptom_text: Callable[[str], bool] = lambda text: False
    # Whether the symptom is in stdout, where any `print` may have put it.
    printed: bool = False
    # Whether the script ends without a traceback, by an exit status or a signal.
    exits: bool = False
    # Whether the error arises in the script's own frame, as a KeyError from a result does.
    raised_in_script: bool = False
    # Whether the script ends at a limit of time or memory, which any endless loop would reach.
    hangs: bool = False
    # Whether candidates must also be clean in a good environment. One that fakes the bug is not.
    has_control: bool = False


def read_clues(cell: Cell, step: Observation, judgement: Judgement, *, has_control: bool) -> Clues:
    """The clues in the last step of a run that showed the bug."""
    symptom = cell.settings.symptom
    patterns = symptom.patterns if symptom else ()
    metrics = [name for text in (symptom.metric if symptom else ()) for name in metric_names(text)]
    evidence = judgement.matched if symptom else (judgement.reason,)
    stdout = plain(decode(step.stdout))
    files = re.findall(r'File "([^"]+)", line', _last_traceback(step))

    def is_symptom_text(text: str) -> bool:
        if metric := re.search(r"METRIC +(\w*)", text):
            return any(name.startswith(metric[1]) for name in metrics)
        text = text.strip()
        quoted = len(text) >= SHORTEST_QUOTED_TEXT and any(text in line for line in evidence)
        return quoted or any(found(pattern, text) for pattern in patterns)

    return Clues(
        is_symptom_text=is_symptom_text,
        printed=bool(metrics) or any(line in stdout for line in judgement.matched),
        exits=bool(judgement.signature) and not step.seen.exception,
        raised_in_script=bool(files) and files[-1].removeprefix("<work>/") == cell.repro.filename,
        hangs=step.ending.how in ("timeout", "memory"),
        has_control=has_control,
    )


def traceback_lines(cell: Cell, step: Observation) -> tuple[int, ...]:
    """The script's line numbers in the traceback of its bug, outermost first.

    There are none if the script crashed only after the symptom, since that is no guide to the bug.
    """
    if not (step.seen.exception and _ending_is_the_bug(cell, step)):
        return ()
    frame = rf'File "(?:<work>/)?{re.escape(cell.repro.filename)}", line (\d+)'
    return tuple(map(int, re.findall(frame, _last_traceback(step))))


def _last_traceback(step: Observation) -> str:
    log = plain(decode(step.stderr))
    return re.split(r"(?m)^Traceback \(most recent call last\)", log)[-1]


def _ending_is_the_bug(cell: Cell, step: Observation) -> bool:
    """Whether the way in which the script ended is what shows the bug."""
    symptom = cell.settings.symptom
    if not symptom or symptom.exception or symptom.signal or symptom.timeout or symptom.memory:
        return True
    return any(found(pattern, str(step.seen.exception or "")) for pattern in symptom.patterns)
