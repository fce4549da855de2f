"""Which packages make the difference between two environments."""

from harness.judge.result import Result
from harness.pipeline.trials import Trials
from harness.search.answer import Blame


def blame(trials: Trials, before: Result, after: Result, suspect: str | None) -> Blame:
    raise NotImplementedError
