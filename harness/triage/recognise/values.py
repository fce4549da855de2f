"""A wrong value as the bug: output that the report pasted, or a value that it names."""

import re
from collections.abc import Sequence

from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.printed import Printed, label_in
from harness.intake.complaint.statements import Statement
from harness.spec.patterns import escaped, found
from harness.spec.repro import Symptom
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    is_chance,
    is_input,
    is_reference,
    is_result,
    results_of,
)
from harness.triage.recognise.earned import check_of, reference_for
from harness.triage.recognise.patterns import label_pattern, value_patterns
from harness.triage.recognise.run import Run
from harness.triage.recognise.source import print_calls, strings_in
from harness.triage.sighting import Sighting

MOST_VALUES = 20
# Each real value is compared with each pasted one.
MOST_COMPARED = 200


def wrong_value(complaint: Complaint, run: Run) -> Sighting | None:
    """The printed values that the report gives as its actual output."""
    match = _Match(complaint, run)
    is_pasted = bool(said := match.pasted())
    said = said or match.named()
    labels = [value.label for value in run.printed]
    comparer = match.comparer
    said = [v for v in said if not is_input(v) or len(said) == 1]
    wrong = [v for v in said if match.right_for(v) and not comparer.is_expected(v, labels)]
    # A value that the prose names once may be on several lines, and be right on some of them.
    if not is_pasted and len(wrong) > 1 and all(comparer.same(wrong[0], v) for v in wrong):
        said, wrong = wrong, []
    suspects = [] if wrong else [v for v in said if v.has_value or (v.label and v.items)]
    if not wrong and not match.can_tell(suspects):
        return None
    patterns = [
        p for value in (wrong or suspects)[:MOST_VALUES] for p in match.patterns(value, wrong)
    ]
    if not patterns:
        return None
    first = wrong[0] if wrong else suspects[-1]
    right = match.right_for(first)
    return Sighting(
        Symptom(stdout=tuple(dict.fromkeys(patterns))),
        first.text if wrong else "; ".join(value.text for value in suspects[-3:]),
        check_of(run, comparer, wrong, suspects),
        expected=right.text if right and wrong else "",
    )


class _Match:
    """One run's output beside a report's."""

    def __init__(self, complaint: Complaint, run: Run) -> None:
        self._complaint, self._run = complaint, run
        self.comparer = Comparer(complaint)
        results = results_of(run)
        half = MOST_COMPARED // 2
        self._values = (
            results if len(results) <= MOST_COMPARED else results[:half] + results[-half:]
        )
        self._labels = [value.label for value in self._values]
        self._actual = [s for s in complaint.statements if s.role != "right"]
        # By the id of a real value: `shape` or `dtype`, if the report gives only that part of it.
        self._parts: dict[int, str] = {}
        # Whether some pasted values were random, so that the bug may be in those.
        self._is_partial = False
        # Whether a block that fits has lines that this run did not print.
        self._lacks_lines = False

    def pasted(self) -> list[Printed]:
        """The real values that are in output which was pasted, if none of it differs."""
        blocks = [(s, self._block(s)) for s in self._actual if s.is_pasted]
        matched = [(s, values) for s, values in blocks if values]
        # Output from two releases or backends, with nothing to say which of them is the bug.
        rivals = [s for s, values in blocks if values is None]
        kept = [
            v
            for s, values in matched
            if not any(self._rivals(s, r) for r in rivals)
            for v in values
        ]
        return [value for value in self._values if any(value is v for v in kept)]

    def _block(self, statement: Statement) -> list[Printed] | None:
        """The real values in one block, or None if one of its values came out otherwise."""
        rest, matched, lacks_lines = list(self._values), [], False
        for said in statement.values[:MOST_COMPARED]:
            # A block that stands alone may give a value without the label that the script prints.
            is_bare = not said.label and "" not in (v.label for v in self._values if v.has_value)
            places = [v for v in rest if v.label == said.label or is_bare]
            real = next((v for v in places if self.comparer.shows(v, said)), None)
            if real is None and said.has_value:
                real = next((v for v in places if self._same_but_for_chance(v, said)), None)
            if real is not None:
                rest = [value for value in rest if value is not real]
                if self.comparer.same(real, said):
                    matched.append(real)
                elif real.shape is not None:
                    self._parts[id(real)] = "shape"
                    matched.append(real)
            elif (
                said.label in self._labels and (said.has_value or (said.label and said.items))
            ) or (said.has_value and (is_bare or self._could_be_printed(said))):
                return None
            elif not any(self.comparer.same(value, said) for value in self._run.printed):
                lacks_lines = True
        self._lacks_lines |= lacks_lines and bool(matched)
        return [value for value in matched if value.items or value.has_value]

    def _could_be_printed(self, said: Printed) -> bool:
        """Whether the script has this line's label, so that the line's absence tells."""
        label = label_in(said.text).strip()
        is_printed = any(value.label == said.label for value in self._run.printed)
        strings = (s for call in print_calls(self._run.nodes) for s in strings_in(call))
        return bool(said.label) and not is_printed and any(label in text for text in strings)

    def _same_but_for_chance(self, real: Printed, said: Printed) -> bool:
        fits = are_alike(real, said) and real.shape == said.shape and real.dtype == said.dtype
        if fits and is_chance(real, self._run) and is_chance(said, self._run):
            self._is_partial = True
            return not re.search(r"(?i)\b(?:nan|inf)\b", said.text + " " + real.text)
        return False

    def _rivals(self, ours: Statement, other: Statement) -> bool:
        if ours.role == "wrong" and other.role != "wrong":
            return False
        has_nan = [bool(re.search(r"(?i)\bnan\b", str(s.values))) for s in (ours, other)]
        if has_nan == [True, False] and self._complaint.says("nan"):
            return False
        pairs = ((a, b) for a in ours.values[:50] for b in other.values[:50])
        return any(a.label == b.label and a.has_value and are_alike(a, b) for a, b in pairs)

    def named(self) -> list[Printed]:
        """The real values that the prose or a comment gives as actual, if all of their kind are."""
        named = [(s.role, s.values[0]) for s in self._actual if not s.is_pasted]
        named = [(role, v) for role, v in named if not self._is_also_right(v)]
        matched: list[Printed] = []
        missing: list[Printed] = []
        for _, said in named:
            meant = (v for v in self._values if self.comparer.is_meant(v, said, self._labels))
            reals = [v for v in meant if not is_input(v)]
            missing += [] if reals else [said]
            for real in reals:
                self._parts[id(real)] = self.comparer.part_meant(real, said)
            matched += reals
        if any(is_result(v) and self.comparer.is_expected(v) for v in self._values):
            matched = [v for v in matched if is_result(v) or self.comparer.compares]
        # "Eager gives 0 and XLA gives 7" is not shown by a run in which both give 0.
        is_wrong = [v for role, v in named if role == "wrong"]
        return [
            value
            for value in self._values
            if any(value is v for v in matched)
            and (
                any(self.comparer.is_meant(value, said) for said in is_wrong)
                or not any(are_alike(value, said) for said in missing)
            )
        ]

    def _is_also_right(self, said: Printed) -> bool:
        return any(self.comparer.same(said, right) for right in self.comparer.expected)

    def right_for(self, value: Printed) -> Printed | None:
        """What the script or the report gives as right in place of a value, if that is another."""
        if is_reference(value):
            return None
        if reference := reference_for(value, self._run.printed):
            return None if self.comparer.agree(value, reference) else reference
        part = self._parts.get(id(value))
        rights = [r for r in self.comparer.expected if r.label == value.label != ""] or [
            right
            for right in self.comparer.expected
            if right.has_value and (not right.label or right.label not in self._labels)
            if are_alike(value, right) or (part and _is_part(right, part))
        ]
        if not rights or (
            (rights[0].label != value.label or not value.label) and self._is_one_of_many(value)
        ):
            return None
        return rights[0]

    def _is_one_of_many(self, value: Printed) -> bool:
        """Whether a right value with no label may be meant for another line than this."""
        others = [v for v in self._values if v is not value and are_alike(value, v)]
        others = [
            v
            for v in others
            if not (is_input(v) or is_reference(v) or self.comparer.is_expected(v))
        ]
        singled_out = (s.values for s in self._actual if s.role == "wrong" and len(s.values) == 1)
        return bool(others) and not any(self.comparer.is_meant(value, v[0]) for v in singled_out)

    def can_tell(self, suspects: Sequence[Printed]) -> bool:
        """Whether these values must hold the bug, though nothing says which of them does."""
        complaint = self._complaint
        if not suspects or self._is_partial or (complaint.errors and not self._run.caught):
            return False
        if not (complaint.says("wrong", "differ", "nan", "no-error") or self.comparer.expected):
            return False
        own = [v for v in suspects if not is_reference(v)]
        if all(self.comparer.is_expected(v, self._labels) for v in own):
            return False
        # If a value that the report does not give was printed too, the bug may be in that one.
        unsaid = [v for v in self._values if v.has_value and not any(v is s for s in suspects)]
        singled_out = any(
            s.role == "wrong" or s.is_pasted for s in self._actual if self._gives(s, own)
        )
        may_hold_it = [v for v in unsaid if not (is_input(v) or is_reference(v))]
        if may_hold_it and (self._lacks_lines or not singled_out):
            return False
        # A pattern cannot count lines, so of two equal ones it would find the one that was right.
        texts = [value.text for value in suspects]
        has_twins = len(set(texts)) < len(texts)
        return not has_twins or (self.comparer.compares and any(texts.count(t) == 1 for t in texts))

    def _gives(self, statement: Statement, values: Sequence[Printed]) -> bool:
        return any(
            self.comparer.is_meant(v, said) for v in values for said in statement.values[:50]
        )

    def patterns(self, value: Printed, wrong: Sequence[Printed]) -> list[str]:
        """Patterns for one value. Empty if it is known to be wrong and they fit a right one."""
        part = self._parts.get(id(value))
        exact = self.comparer.is_exact or self._has_close_neighbour(value)
        patterns = value_patterns(value, exact=exact)
        if part and (
            given := re.search(r"shape=\([^()]*\)" if part == "shape" else value.dtype, value.text)
        ):
            start = label_pattern(value) + ".*" if len(value.lines) == 1 else ""
            patterns = [start + escaped(given[0])]
        others = [v for v in self._values if wrong and not any(v is w for w in wrong)]
        for other in others:
            if all(any(found(p, line) for line in other.lines) for p in patterns):
                return []
        return patterns

    def _has_close_neighbour(self, value: Printed) -> bool:
        """Whether another value differs from this only in late digits, which then are the bug."""
        close = (v for v in self._values if self.comparer.same(v, value))
        return any(v.items != value.items for v in close)


def _is_part(value: Printed, part: str) -> bool:
    return bool(value.dtype) if part == "dtype" else value.text.endswith(")")
