"""What the results on a base and on a change say of the change. Pure.

It is a fix only if the base shows the bug and the change is `clean`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.text import counted, shortened

Status = Literal["fixes", "does-not-fix", "breaks", "no-evidence"]

_LONGEST_REASON = 300
_PASS_A_SYMPTOM = " If it is a line of output, pass --symptom."


@dataclass(frozen=True)
class Pair:
    """A script, or one test, on both sides."""

    base: Result
    change: Result
    # For a test that did not run on the base, because its file failed before it.
    is_uncollected: bool = False

    @property
    def test(self) -> str:
        return self.change.test

    @property
    def base_shows_bug(self) -> bool:
        """With no symptom, any failure of its own is taken for the bug."""
        if self.base.verdict == "failed" and not self.base.cell.settings.symptom:
            return not self.is_uncollected
        return self.base.verdict in SHOWS_SYMPTOM

    @property
    def change_goes_wrong(self) -> bool:
        return self.change.verdict not in ("clean", "unavailable")

    @property
    def status(self) -> Status:
        if self.base_shows_bug and self.change.verdict == "clean":
            return "fixes"
        if (self.base_shows_bug or self.is_uncollected) and self.change_goes_wrong:
            return "does-not-fix"
        if self.base.verdict == "clean" and self.change_goes_wrong:
            return "breaks"
        return "no-evidence"


def conclude(pairs: Sequence[Pair], untried: Sequence[str] = ()) -> tuple[Status, str]:
    """The status, and a sentence on why. `untried` says why files of tests were not run whole."""
    fixed = [pair for pair in pairs if pair.status == "fixes"]
    also = f" It does mend {_names(fixed)}." if fixed else ""
    if broken := [pair for pair in pairs if pair.status == "breaks"]:
        return "breaks", _about(
            broken, f"the base is clean, and the change {_does(broken[0].change)}.{also}"
        )
    if unfixed := [pair for pair in pairs if pair.status == "does-not-fix"]:
        return "does-not-fix", _why_unfixed(unfixed) + also
    # Neither a test that the change skips nor one that it fails may pass for mended.
    if doubtful := [
        p for p in pairs if p.status != "fixes" and (p.base_shows_bug or p.change_goes_wrong)
    ]:
        return "no-evidence", _why_no_evidence(doubtful) + also
    if untried:
        return "no-evidence", f"{_short(untried[0])}.{also}"
    if fixed:
        return "fixes", _about(fixed, f"the base {_does(fixed[0].base)}, and the change is clean.")
    unclear = [pair for pair in pairs if pair.is_uncollected]
    if any(pair.base.verdict == pair.change.verdict == "clean" for pair in pairs) and not unclear:
        has_symptom = pairs[0].test or pairs[0].base.cell.settings.symptom
        hint = " If it is rare, pass --repeat." + ("" if has_symptom else _PASS_A_SYMPTOM)
        return "no-evidence", f"The base does not show the bug: both sides are clean.{hint}"
    return "no-evidence", _why_no_evidence(unclear or pairs) if pairs else "No test ran."


def _why_unfixed(pairs: Sequence[Pair]) -> str:
    base, change = pairs[0].base, pairs[0].change
    if base.outcome.without_flakiness.is_like(change.outcome.without_flakiness):
        return _about(pairs, f"the change {_does(change)}, as the base does.")
    otherwise = f"goes wrong in another way: it {_does(change)}"
    return _about(pairs, f"the base {_does(base)}, and the change {otherwise}.")


def _why_no_evidence(pairs: Sequence[Pair]) -> str:
    first = pairs[0]
    base, change = first.base, first.change
    if first.is_uncollected:
        return _about(pairs, f"the base never got to the test: {_short(base.judgement.reason)}.")
    if change.verdict == "unavailable":
        return _about(pairs, f"the change {_does(change)}.")
    if base.verdict == "unavailable":
        return _about(pairs, f"the base {_does(base)}.")
    return _about(pairs, f"the base does not show the symptom, but {_does(base)}.")


def _about(pairs: Sequence[Pair], words: str) -> str:
    """The words as a sentence, which names the tests that it is about, if any."""
    return f"For {_names(pairs)}, {words}" if pairs[0].test else words[0].upper() + words[1:]


def _names(pairs: Sequence[Pair]) -> str:
    """The first test, whose reason is the one that is quoted, and a count of the others."""
    return pairs[0].test + f" and {counted(len(pairs) - 1, 'other test')}" * (len(pairs) > 1)


def _does(result: Result) -> str:
    """What a side does, as a predicate."""
    judgement = result.judgement
    if result.verdict == "unavailable":
        return f"could not be tried: {_short(judgement.reason)}"
    if result.verdict == "failed":
        return f"fails ({_short(judgement.reason)})"
    if result.verdict == "flaky":
        return f"shows the symptom in {judgement.reproduced} of {judgement.attempts} runs"
    return "shows the symptom"


def _short(reason: str) -> str:
    return shortened(reason, _LONGEST_REASON).rstrip(".")
