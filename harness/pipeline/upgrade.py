"""From an environment that works and one that does not, to the release that broke it."""

from harness.pipeline.trials import Trials
from harness.search.answer import Answer
from harness.spec.environment import Environment


def explain_upgrade(trials: Trials, good: Environment, bad: Environment) -> Answer:
    raise NotImplementedError
