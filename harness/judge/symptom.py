"""Whether an observation shows a symptom."""

from itertools import islice

from harness.frameworks.logs import LOSS, NAN_LOSS
from harness.judge.lines import evidence_lines
from harness.judge.signature import MAX_FAILURE_LENGTH, failure
from harness.run.observation import Observation, RaisedException
from harness.spec.comparison import Undecided, holds, metric_names
from harness.spec.patterns import PatternTooSlow, found, search
from harness.spec.repro import Repro, Symptom
from harness.text import decode, shortened

# How many matching lines a judgement keeps for each part of a symptom.
LINES_KEPT = 3


def evidence_of(
    symptom: Symptom, repro: Repro, observation: Observation, metrics: dict[str, float]
) -> list[str] | None:
    """The lines that show the symptom, or None if it is absent.

    Raises Undecided if that cannot be told. Each part of a symptom below answers in the same way,
    and every part must hold.
    """
    try:
        parts = [
            *_comparisons(symptom, metrics),
            _ending(symptom, repro, observation),
            *_patterns(symptom, repro, observation),
        ]
    except PatternTooSlow as error:
        raise Undecided(str(error)) from None
    if any(part is None for part in parts):
        return None
    return list(dict.fromkeys(line for part in parts for line in part or ()))


def _comparisons(symptom: Symptom, metrics: dict[str, float]) -> list[list[str] | None]:
    def shown(text: str) -> list[str]:
        return [f"{text} ({', '.join(f'{n} = {metrics[n]:.6g}' for n in metric_names(text))})"]

    return [shown(text) if holds(text, metrics) else None for text in symptom.metric]


def _ending(symptom: Symptom, repro: Repro, observation: Observation) -> list[str] | None:
    """The failure, if the script ended as the symptom says. Empty if it says nothing of that."""
    ending, raised = observation.ending, observation.seen.exception
    if symptom.exception:
        seen = bool(raised) and found(symptom.exception, _message(raised, repro))
    elif symptom.signal:
        seen = ending.how == "signal" and ending.signal == symptom.signal
    elif symptom.timeout or symptom.memory:
        seen = ending.how == ("timeout" if symptom.timeout else "memory")
    else:
        return []
    return [shortened(failure(observation), MAX_FAILURE_LENGTH)] if seen else None


def _message(raised: RaisedException | None, repro: Repro) -> str:
    """An exception's text less quotes of the script, which TensorFlow puts inside messages."""
    return "\n".join(evidence_lines(str(raised), repro))


def _patterns(symptom: Symptom, repro: Repro, observation: Observation) -> list[list[str] | None]:
    if not symptom.patterns:
        return []
    stdout = evidence_lines(decode(observation.stdout), repro)
    stderr = evidence_lines(decode(observation.stderr), repro)
    searches = [(pattern, stderr + stdout) for pattern in symptom.output]
    searches += [(pattern, stdout) for pattern in symptom.stdout]
    searches += [(pattern, stderr) for pattern in symptom.stderr]
    if symptom.nan_loss:
        if not any(search(LOSS + r"(?:[\d.]|nan|inf)", stderr + stdout)):
            raise Undecided("no loss was printed: fit with verbose=2, or print METRIC loss=VALUE")
        searches.append((NAN_LOSS, stderr + stdout))
    parts: list[list[str] | None] = []
    for pattern, lines in searches:
        matches = islice(search(pattern, lines), LINES_KEPT)
        excerpts = [m.string[max(0, m.start() - 300) : m.start() + 500].strip() for _, m in matches]
        searched = observation.cut_after_searching
        if not excerpts and searched is not None and pattern not in searched:
            raise Undecided(f"the log was cut without being searched for {pattern!r}")
        parts.append(excerpts or None)
    return parts


def names_this_error(symptom: Symptom, error: RaisedException) -> bool:
    """Whether a symptom names this very error, and not just any error of its type.

    `TypeError` must not turn a framework that cannot import into a reproduction.
    """
    for pattern in (*symptom.patterns, *filter(None, [symptom.exception])):
        try:
            if not found(pattern, str(error)):
                continue
            if not found(pattern, f"{error.type}: \0") or _asks_for_import_error(pattern):
                return True
        except PatternTooSlow:
            continue
    return False


def _asks_for_import_error(pattern: str) -> bool:
    return "ImportError" in pattern or "ModuleNotFoundError" in pattern
