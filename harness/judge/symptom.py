"""Whether an observation shows a symptom."""

from collections.abc import Iterable, Mapping
from itertools import islice

from harness.frameworks.logs import LOSS, NAN_LOSS
from harness.judge.exceptions import exception_line
from harness.judge.lines import evidence_lines, is_quotation
from harness.judge.metrics import numbers_among, with_plain_numbers
from harness.judge.signature import MAX_FAILURE_LENGTH, failure
from harness.run.observation import Observation
from harness.spec.comparison import Undecided, holds, metric_names
from harness.spec.patterns import PatternTooSlow, search
from harness.spec.repro import Repro, Symptom
from harness.text import decode, shortened

# How many matching lines a judgement keeps for each part of a symptom.
LINES_KEPT = 3

# The last value of each metric, or its text if that is not one number.
Values = Mapping[str, float | str]


def evidence_of(
    symptom: Symptom, repro: Repro, observation: Observation, values: Values
) -> list[str] | None:
    """The lines that show the symptom, or None if it is absent.

    Raises Undecided if that cannot be told. Each part of a symptom below answers in the same way,
    and every part must hold.
    """
    try:
        parts = [
            *(_comparison(text, values) for text in symptom.metric),
            _ending(symptom, repro, observation),
            *_patterns(symptom, repro, observation, values),
        ]
    except PatternTooSlow as error:
        raise Undecided(str(error)) from None
    if any(part is None for part in parts):
        return None
    return list(dict.fromkeys(line for part in parts for line in part or ()))


def check_readable(names: Iterable[str], values: Values) -> None:
    """Raise Undecided if the last value of any of these metrics is not a number."""
    for name in names:
        if isinstance(text := values.get(name), str):
            raise Undecided(f"the metric {name} ends as {shortened(text, 60)!r}, not as one number")


def _comparison(text: str, values: Values) -> list[str] | None:
    names, metrics = metric_names(text), numbers_among(values)
    check_readable(names, values)
    if not holds(text, metrics):
        return None
    return [f"{text} ({', '.join(f'{name} = {metrics[name]:.6g}' for name in names)})"]


def _ending(symptom: Symptom, repro: Repro, observation: Observation) -> list[str] | None:
    """The failure, if the script ended as the symptom says. Empty if it says nothing of that."""
    ending = observation.ending
    if symptom.exception:
        line = exception_line(symptom, repro, observation)
        return None if line is None else [line]
    if symptom.signal:
        children = [child.ending for child in observation.seen.side_failures or () if child.ending]
        if any(child.signal == symptom.signal for child in children):
            return [f"a child process was killed by {symptom.signal}"]
        seen = ending.how == "signal" and ending.signal == symptom.signal
    elif symptom.timeout or symptom.memory:
        seen = ending.how == ("timeout" if symptom.timeout else "memory")
    else:
        return []
    return [shortened(failure(observation), MAX_FAILURE_LENGTH)] if seen else None


def _patterns(
    symptom: Symptom, repro: Repro, observation: Observation, values: Values
) -> list[list[str] | None]:
    if not symptom.patterns:
        return []
    stdout = evidence_lines(decode(observation.stdout), repro)
    stderr = evidence_lines(decode(observation.stderr), repro)
    searches = [(pattern, stderr + stdout) for pattern in symptom.output]
    searches += [(pattern, stdout) for pattern in symptom.stdout]
    searches += [(pattern, stderr) for pattern in symptom.stderr]
    parts = [_matching(pattern, lines, observation) for pattern, lines in searches]
    return [*parts, _nan_loss(stderr + stdout, observation, values)] if symptom.nan_loss else parts


def _matching(pattern: str, lines: list[str], observation: Observation) -> list[str] | None:
    said = (match for _, match in search(pattern, lines) if not is_quotation(match))
    matches = islice(said, LINES_KEPT)
    excerpts = [m.string[max(0, m.start() - 300) : m.start() + 500].strip() for m in matches]
    searched = observation.cut_after_searching
    if not excerpts and searched is not None and pattern not in searched:
        raise Undecided(f"the log was cut without being searched for {pattern!r}")
    return excerpts or None


def _nan_loss(lines: list[str], observation: Observation, values: Values) -> list[str] | None:
    lines = [with_plain_numbers(line) if "METRIC" in line else line for line in lines]
    if excerpts := _matching(NAN_LOSS, lines, observation):
        return excerpts
    check_readable([name for name in values if "loss" in name.lower()], values)
    if not any(search(LOSS + r"[\d.]", lines)):
        raise Undecided("no loss was printed: fit with verbose=2, or print METRIC loss=VALUE")
    return None
