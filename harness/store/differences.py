"""Whether two results with one verdict differ, in what they print or in how they fail.

Their stored attempts tell a difference from noise, and `attempts_wanted` says how many that takes.
`outputs` is imported only where it is needed, since most scripts have a symptom.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.judge.signature import signature
from harness.judge.variation import steady_form
from harness.store.answer import OutputChange
from harness.store.attempts import read_attempt
from harness.store.format import Damaged

# A coin that is tossed in each run passes for a change once in 512 times after five runs on each
# side, and once in 524,288 after ten.
FEWEST_ATTEMPTS, MOST_ATTEMPTS = 5, 10
# A script that takes no longer than this always gets the most attempts.
QUICK_SECONDS = 1


def is_compared(result: Result) -> bool:
    """Whether a result is told from others by its output or failure, having no symptom to go by."""
    # What a suite prints is pytest's report, and belongs to no one test.
    verdicts = ("failed",) if result.test else ("clean", "failed")
    ran = result.verdict in verdicts and bool(result.attempts)
    return ran and result.cell.settings.symptom is None


def differ(one: Result, other: Result, others: Iterable[Result] = ()) -> bool:
    """Whether two compared results with one verdict differ, as far as their attempts show.

    What varies between the attempts of one of the `others` counts as noise too.
    """
    if one.verdict == "clean":
        from harness.store.outputs import output_change

        return output_change(one, other, others) is not None
    ours, theirs = _failure(one), _failure(other)
    masks = [ours, *(_failure(result) for result in others if len(result.attempts) > 1)]
    if any(ours.is_like(mask) and theirs.is_like(mask) for mask in masks):
        return False
    # A script may fail in either of two ways at random, and a signature shows only one of them.
    return not _signatures(one) & _signatures(other)


def attempts_wanted(one: Result, other: Result, others: Iterable[Result] = ()) -> int:
    """How many attempts each needs before their difference is believed. 0 if they need no more."""
    if not (is_compared(one) and is_compared(other) and one.verdict == other.verdict):
        return 0
    failures = [one.outcome.problem, other.outcome.problem]
    if (one.verdict == "failed" and not steady_form(failures)) or not differ(one, other, others):
        return 0
    made = min(len(one.attempts), len(other.attempts))
    # Most noise shows in a second run.
    wanted = 2 if made < 2 else _enough(one, other)
    return wanted if made < wanted else 0


def confirmed_output_change(before: Result, after: Result) -> OutputChange | None:
    """How the output of two clean results differs, if enough attempts have shown that it does."""
    made = min(len(before.attempts), len(after.attempts))
    if made < FEWEST_ATTEMPTS or made < _enough(before, after):
        return None
    from harness.store.outputs import output_change

    return output_change(before, after)


def _enough(one: Result, other: Result) -> int:
    """How many attempts show that a difference which is still there after two is no luck."""
    if all(r.observation and r.observation.wall_seconds <= QUICK_SECONDS for r in (one, other)):
        return MOST_ATTEMPTS
    if one.verdict == "clean":
        from harness.store.outputs import output_varies

        # A script with one random value may have hundreds, and any of them may be the lucky one.
        return MOST_ATTEMPTS if output_varies(one) or output_varies(other) else FEWEST_ATTEMPTS
    # Messages with as many words may be one message, with a random number or name in it.
    lengths = {len(re.sub(r"\d+|<n>", "", r.outcome.problem).split()) for r in (one, other)}
    return FEWEST_ATTEMPTS if len(lengths) == 1 else 2


def _failure(result: Result) -> Outcome:
    # Not `Result.outcome`, which may fall back on a reason that counts the attempts.
    return Outcome(result.verdict, result.judgement.signature)


def _signatures(result: Result) -> set[str]:
    if result.test:
        return {result.judgement.signature, *result.judgement.other_errors} - {""}
    signatures = set()
    for folder in result.attempts[:MOST_ATTEMPTS] if len(result.attempts) > 1 else ():
        with suppress(Damaged):
            signatures.add(signature(read_attempt(folder)[-1]))
    return (signatures | {result.judgement.signature}) - {""}
