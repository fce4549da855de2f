"""Whether a later run prints the right value where an earlier one printed the wrong one."""

from collections.abc import Callable, Sequence

from harness.intake.complaint.printed import Printed
from harness.run.observation import Observation
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    counterpart,
    is_input,
    is_reference,
    sides_agree,
)
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.verdicts import is_small_difference, verdict_of


def reference_for(value: Printed, values: Sequence[Printed]) -> Printed | None:
    """The nearest value that the script itself prints as the right one for this."""
    if is_reference(value) or is_input(value) or not value.has_value:
        return None
    place = next(number for number, other in enumerate(values) if other is value)
    # Which side it is on follows from the first pair, since each value has neighbours on both.
    alike = [n for n, other in enumerate(values) if are_alike(value, other) and not is_input(other)]
    references = [n for n in alike if is_reference(values[n]) and abs(n - place) <= 3]
    before, after = [n for n in references if n < place], [n for n in references if n > place]
    found = before[-1:] if alike and is_reference(values[alike[0]]) else after[:1]
    return values[found[0]] if found else None


def check_of(
    run: Run, comparer: Comparer, wrong: Sequence[Printed], suspects: Sequence[Printed]
) -> Callable[[Observation], str]:
    """A sighting's `fault_in`.

    Each `wrong` value must have become right. Of the `suspects`, which hold the bug among values
    that are right already, at least one must change, and each that changes must become right.
    """

    def fault_in(observation: Observation) -> str:
        now = run_of(run.reading, observation).printed
        changed = 0
        for value in (*wrong, *suspects):
            new = counterpart(value, run.printed, now)
            if new is None:
                return f"it no longer prints a line like `{value.text}`"
            if comparer.is_unmoved(value, new) and not any(value is known for known in wrong):
                continue
            if not _is_right(value, new, run.printed, now, comparer):
                return new.text
            changed += 1
        return "" if changed else "it prints the same values in another form"

    return fault_in


def _is_right(
    old: Printed, new: Printed, then: list[Printed], now: list[Printed], comparer: Comparer
) -> bool:
    if comparer.same(old, new):
        return False
    if reference := reference_for(new, now):
        return comparer.agree(new, reference)
    unlabelled = [right for right in comparer.expected if not right.label]
    if comparer.is_expected(new, [value.label for value in now]):
        return True
    if any(comparer.agree(new, right) and not comparer.agree(old, right) for right in unlabelled):
        return True
    if comparer.compares and (sides_agree(old), sides_agree(new)) == (False, True):
        return True
    if (verdict_of(old), verdict_of(new)) == ("bad", "good") or is_small_difference(new):
        return True
    if any(are_alike(old, right) and right.label == old.label != "" for right in comparer.expected):
        return False
    # It now agrees with a value that has not moved, and that it was printed to be compared with.
    place = next(number for number, value in enumerate(then) if value is old)
    peers = [v for v in then[max(0, place - 3) : place + 4] if v is not old and v.has_value]
    return any(
        not is_input(peer)
        and (comparer.compares or len(new.items) > 1 or new.text.endswith(",)"))
        and (steady := counterpart(peer, then, now)) is not None
        and comparer.is_unmoved(peer, steady)
        and comparer.agree(new, steady)
        for peer in peers
    )
