"""Turns "when did this get slower?" into a symptom that a bisect can follow."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from harness.bisect.trials import Trials
from harness.errors import InputError, Unavailable, nearest
from harness.judge.costs import is_rate, metric_kind
from harness.judge.noise import threshold
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.spec.repro import Symptom
from harness.text import listed

# Attempts at each end of the range, to find the threshold, and then at each point of the search.
MEASURING_ATTEMPTS = 5
JUDGING_ATTEMPTS = 3


@dataclass(frozen=True)
class Calibration:
    """What measuring a metric at the two ends of a range showed."""

    # Trials whose symptom is a value above the threshold. None if the ends differ only by noise.
    trials: Trials | None
    # A note for the answer, with the values that were seen.
    note: str
    # The names of the environments that were tried for this.
    tried: frozenset[str]


def higher_is_worse(metric: str, units: Mapping[str, str]) -> bool:
    """Whether a metric is a cost. Of any other, nothing says which value is the right one."""
    return metric_kind(metric, units) is not None and not is_rate(metric, units)


def calibrate(
    trials: Trials, environments: Sequence[Environment], metric: str, factor: float | None
) -> Calibration:
    """Measure a metric at both ends of a range, and put a threshold between the two.

    The threshold is `factor` times the lower end, or without a factor half way between the ends.
    """
    _refuse_a_misspelling(trials, environments, metric)
    walks = [_measure(trials, order, metric) for order in (environments, environments[::-1])]
    # A release that the script does not apply to has neither an observation nor an obstacle.
    tried = frozenset(
        r.cell.environment.name for walk in walks for r in walk if r.observation or r.cause
    )
    ends = [(walk[-1].cell.environment.name, walk[-1].judgement.samples[metric]) for walk in walks]
    if ends[0][0] == ends[1][0]:
        return Calibration(None, f"No answer: only {ends[0][0]} reports {metric}.", tried)
    (low_name, low), (high_name, high) = sorted(ends, key=lambda end: statistics.median(end[1]))
    seen = f"{metric} is {_span(low)} on {low_name}, and {_span(high)} on {high_name}"
    line = threshold(low, high, factor)
    if line is None:
        asked = f"by {factor:g} times, " if factor else ""
        note = f"No change was searched for: {seen}, which do not differ {asked}beyond noise."
        passed_over = (r for walk in walks for r in walk[:-1] if r.observation or r.cause)
        if names := [result.cell.environment.name for result in passed_over]:
            note += f" It has no finite value on {listed(names)}."
        return Calibration(None, note, tried)
    # Rounding must not move the line past either end.
    texts = (f"{line:.{digits}g}" for digits in range(6, 18))
    comparison = f"{metric} > {next(t for t in texts if max(low) < float(t) < min(high))}"
    note = f"{seen}. So `reproduced` means {comparison}, in every attempt."
    return Calibration(_with_symptom(trials, metric, comparison), note, tried)


def _span(samples: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.4g}" for value in (min(samples), max(samples))))


def _with_symptom(trials: Trials, metric: str, comparison: str) -> Trials:
    """Trials of the same script, whose only symptom is that the comparison holds."""
    cell = trials.cell
    variant = cell.settings.replace(symptom=Symptom(metric=(comparison,)))
    repro = cell.repro.replace(variants=cell.repro.variants | {cell.variant: variant}, claims=())
    attempts = max(trials.attempts, JUDGING_ATTEMPTS)
    cell = replace(cell, repro=repro)
    return Trials(trials.session, cell, attempts, flaky_is_reproduced=False, metric=metric)


def _refuse_a_misspelling(trials: Trials, environments: Sequence[Environment], metric: str) -> None:
    """Raise InputError if both ends run well without the metric, and the script never names it."""
    if re.search(rf"\b{re.escape(metric)}\b", trials.cell.repro.source):
        return
    ends = trials.run([environments[0], environments[-1]])
    reported = {name for end in ends for name in end.judgement.metrics}
    if metric not in reported and all(end.verdict == "clean" for end in ends):
        raise _never_printed(metric, reported)


def _never_printed(metric: str, reported: Iterable[str]) -> InputError:
    hint = nearest(metric, reported)
    return InputError(f"--metric: the script prints no line `METRIC {metric}=…`.{hint}")


def _measure(trials: Trials, environments: Sequence[Environment], metric: str) -> list[Result]:
    """Try the environments in order until one reports the metric, and return the results so far.

    The last result is that environment's, and holds several samples.
    """
    results: list[Result] = []
    for environment in environments:
        result = trials.run_one(environment)
        if _reports(result, metric):
            result = trials.run_one(environment, MEASURING_ATTEMPTS)
            if _reports(result, metric):
                return [*results, result]
        results.append(result)
    if all(result.verdict == "unavailable" for result in results):
        reason = results[-1].judgement.reason
        raise Unavailable(f"no release in the range could be tested: {reason}")
    reported = {name for result in results for name in result.judgement.metrics}
    if metric not in reported and any(result.verdict == "clean" for result in results):
        raise _never_printed(metric, reported)
    raise InputError(f"--metric: no release in the range reported {metric}")


def _reports(result: Result, metric: str) -> bool:
    samples = result.judgement.samples.get(metric, (math.nan,))
    return result.verdict != "unavailable" and all(map(math.isfinite, samples))
