"""Turns "when did this get slower?" into a symptom that a bisect can follow."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from harness.bisect.trials import Trials
from harness.errors import InputError, Unavailable, nearest
from harness.judge.noise import threshold
from harness.spec.environment import Environment
from harness.spec.repro import Symptom

MEASURING_ATTEMPTS = 5
JUDGING_ATTEMPTS = 3


def over_threshold(
    trials: Trials, environments: Sequence[Environment], metric: str, factor: float | None
) -> tuple[Trials | None, str]:
    """Trials whose symptom is a high value, if the ends differ beyond noise, and a note."""
    ends = [_measure(trials, side, metric) for side in (environments, environments[::-1])]
    (low_name, low), (high_name, high) = sorted(ends, key=lambda end: statistics.median(end[1]))
    seen = (
        f"{metric} is {min(low):.4g} to {max(low):.4g} on {low_name}, "
        f"and {min(high):.4g} to {max(high):.4g} on {high_name}"
    )
    line = threshold(low, high, factor)
    if line is None:
        asked = f"by {factor:g} times, " if factor else ""
        return None, f"No change was searched for: {seen}, which do not differ {asked}beyond noise."
    # Rounding must not move the line past either end.
    texts = (f"{line:.{digits}g}" for digits in range(6, 18))
    comparison = f"{metric} > {next(t for t in texts if max(low) < float(t) < min(high))}"
    cell = trials.cell
    variant = cell.settings.replace(symptom=Symptom(metric=(comparison,)))
    repro = cell.repro.replace(variants=cell.repro.variants | {cell.variant: variant}, claims=())
    attempts = max(trials.attempts, JUDGING_ATTEMPTS)
    judged = Trials(trials.session, replace(cell, repro=repro), attempts, flaky_counts=False)
    return judged, f"{seen}. So `reproduced` means {comparison}, in every attempt."


def _measure(
    trials: Trials, inwards: Sequence[Environment], metric: str
) -> tuple[str, Sequence[float]]:
    """On the outermost release that reports it."""
    obstacles = []
    for environment in inwards:
        [result] = trials.run([environment])
        reported = result.judgement.metrics
        if result.verdict != "unavailable" and math.isfinite(reported.get(metric, math.nan)):
            [result] = trials.run([environment], MEASURING_ATTEMPTS)
            if result.verdict != "unavailable":
                return environment.name, result.judgement.samples[metric]
        if result.verdict == "unavailable":
            obstacles.append(result.judgement.reason)
        if result.verdict == "clean" and metric not in reported:
            hint = nearest(metric, reported)
            raise InputError(f"--metric: the script prints no line `METRIC {metric}=…`.{hint}")
    if len(obstacles) == len(inwards):
        raise Unavailable(f"no release in the range could be tested: {obstacles[-1]}")
    raise InputError(f"--metric: no release in the range reported {metric}")
