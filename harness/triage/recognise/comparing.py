"""Printed values compared with each other, and with those that a report gives."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from harness.frameworks.reprs import RANDOMNESS, REFERENCE_FRAMEWORK, REFERENCE_LIBRARY
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.passages import Role
from harness.intake.complaint.printed import SCALAR, Printed, as_number, digits_of, same_items
from harness.triage.recognise.run import Run

# The share by which two machines' results may differ and be the same result.
TOLERANCE = 1e-4
# A decimal of so many digits was computed from data, and is no setting or count.
COMPUTED_DIGITS = 3

_REFERENCE = re.compile(
    r"\b(?:expected|expect|want|wanted|reference|ref|correct|truth|should|manual"
    rf"|{REFERENCE_LIBRARY}|{REFERENCE_FRAMEWORK})\b"
)
_INPUT = re.compile(
    r"^(?:(?:the|original) )?(?:(?:inputs?|x\d?|data|a|b)(?: (?:tensor|data|array|values?))?"
    r"|inputs? (?:shape|dtype))$"
)
_ABOUT_TYPES = frozenset(("dtype", "dtypes", "type", "cast", "casts", "promotion", "precision"))
_OF_THE_DATA = re.compile(r"\b(?:val )?(?:loss|acc|accuracy|auc|mae|mse|score|precision|recall)\b")


def is_reference(value: Printed) -> bool:
    """Whether a value's label says that it is the right one."""
    label = value.label or value.heading
    return bool(_REFERENCE.search(label)) and not re.search(r"\b(?:got|actual|vs|diff)", label)


def is_input(value: Printed) -> bool:
    """Whether a value's label says that it is only what went in."""
    return bool(_INPUT.match(value.label or value.heading.strip(": ")))


def is_result(value: Printed) -> bool:
    """Whether a value's label says that it is what came out."""
    return bool(re.search(r"\b(?:out|outputs?|result|got|actual)\b", value.label)) and (
        not is_reference(value)
    )


def is_computed(value: Printed) -> bool:
    return any(digits_of(item) >= COMPUTED_DIGITS for item in value.items)


def is_chance(value: Printed, run: Run) -> bool:
    """Whether a value may well be another in the next run, or on the reporter's machine."""
    is_random = bool(run.reading.stand_ins or RANDOMNESS.search(run.reading.code))
    return is_random and is_computed(value)


def results_of(run: Run) -> list[Printed]:
    """What a run printed, less what depends on data that was made up."""
    if not run.reading.stand_ins:
        return run.printed
    # `loss: 0.5` depends on the data, and `loss delta: 5.0` is a setting.
    named = ((v, v.label if is_computed(v) else v.label.rpartition(" ")[2]) for v in run.printed)
    return [value for value, name in named if not _OF_THE_DATA.search(name)]


def are_alike(one: Printed, other: Printed) -> bool:
    """Whether two values are of a kind, so that one could stand in the other's place."""
    return _kind(one) == _kind(other)


def _kind(value: Printed) -> str:
    if not value.scalars:
        return "dtype" if value.dtype and value.shape is None else "shape" * value.has_value
    is_tuple = value.text.endswith(")") and not re.search(r"(?i)array\(|tensor\(", value.text)
    if (
        is_tuple
        and value.shape is None
        and all(re.fullmatch(r"\d+|None", i) for i in value.scalars)
    ):
        return "shape"
    if all(item in ("True", "False") for item in value.scalars):
        return f"{len(value.scalars)} truths"
    return f"{len(value.scalars)} numbers"


def sides_agree(value: Printed) -> bool | None:
    """Whether the results on a line such as `got 3, expected 4` agree. None if it has not two."""
    runs = [tuple(run) for is_value, run in groupby(value.items, _is_scalar) if is_value]
    if len(runs) != 2 or re.search(r"[~≈<>]|approx|about|between", value.text.replace("->", "")):
        return None
    ours, theirs = runs
    start = int(len(ours) > 1 and "None" in (ours[0], theirs[0]))
    return same_items(ours[start:], theirs[start:], 10 * TOLERANCE)


def _is_scalar(item: str) -> bool:
    return bool(SCALAR.fullmatch(item))


def counterpart(value: Printed, then: Sequence[Printed], now: Sequence[Printed]) -> Printed | None:
    """What another run printed in the place of a value: the one with the same label and turn."""
    before, after = (
        [v for v in values if v.label == value.label and (v.has_value or not value.has_value)]
        for values in (then, now)
    )
    turn = next(number for number, v in enumerate(before) if v is value)
    return after[turn] if len(after) == len(before) else None


class Comparer:
    """Compares values as finely as a complaint calls for."""

    def __init__(self, complaint: Complaint) -> None:
        self._complaint = complaint
        # Whether the report is about two values that should agree.
        self.compares = complaint.says("differ")
        self.is_exact = "precision" in complaint.title_claims or any(
            _same(a, b, TOLERANCE) and not _same(a, b, 1e-7 / 4)
            for a in self._given("wrong")[:50]
            for b in self.expected[:50]
        )
        self._tolerance = 0 if self.is_exact else TOLERANCE

    @cached_property
    def expected(self) -> list[Printed]:
        """The values that the report says are right."""
        return self._given("right")

    def _given(self, role: Role) -> list[Printed]:
        statements = (s for s in self._complaint.statements if s.role == role)
        return [value for s in statements for value in s.values if value.items or value.has_value]

    def same(self, ours: Printed, theirs: Printed) -> bool:
        """Whether two values are equal, as far as both were printed."""
        return _same(ours, theirs, self._tolerance)

    def is_unmoved(self, then: Printed, now: Printed) -> bool:
        """Whether two releases print the same, but for a type that the report is not about."""
        is_about_types = not _ABOUT_TYPES.isdisjoint(self._complaint.prose)
        is_retyped = then.items and not is_about_types
        return self.same(replace(then, dtype="") if is_retyped else then, now)

    def agree(self, one: Printed, other: Printed) -> bool:
        """Whether two results are equal, or are shapes of which one has an open batch axis."""
        is_open = _kind(one) == _kind(other) == "shape" and "None" in (
            *one.items[:1],
            *other.items[:1],
        )
        same_rest = len(one.items) == len(other.items) and one.items[1:] == other.items[1:]
        return self.same(one, other) or (is_open and same_rest)

    def shows(self, real: Printed, said: Printed) -> bool:
        """Whether a run shows a value as the report has it. 1.0 does not show 1.0000001."""
        pairs = zip(real.items, said.items, strict=False)
        is_rounder = any(digits_of(a) < COMPUTED_DIGITS <= digits_of(b) - 3 for a, b in pairs)
        return self.same(real, said) and not is_rounder

    def is_meant(self, real: Printed, said: Printed, labels: Sequence[str] = ()) -> bool:
        """Whether a report's value is this real one, or its shape or its type."""
        if said.label and said.label != real.label and said.label in labels:
            return False
        return (
            self.shows(real, said)
            or self.shows(_without_zero_imaginary_part(real), said)
            or bool(self.part_meant(real, said))
        )

    def part_meant(self, real: Printed, said: Printed) -> str:
        """`shape` or `dtype`, if a report's value is just that part of a real tensor."""
        if real.shape is not None and _kind(said) == "shape" and said.shape is None:
            return "shape" * same_items(real.shape, said.items, 0)
        return "dtype" * (_kind(said) == "dtype" and said.dtype == real.dtype)

    def is_expected(self, real: Printed, labels: Sequence[str] = ()) -> bool:
        return any(self.is_meant(real, said, labels) for said in self.expected)

    def is_said_wrong(self, real: Printed) -> bool:
        """Whether the report gives this value as the actual one, and another as the right one."""
        given = (*self._given("wrong"), *self._given("shown"))
        is_actual = any(self.same(real, said) for said in given)
        has_right = any(are_alike(real, right) for right in self.expected)
        return is_actual and has_right and not self.is_expected(real)


def _without_zero_imaginary_part(value: Printed) -> Printed:
    """A complex number as people write it in a sentence, where `2.+0.j` is 2."""
    is_real = len(value.items) == 2 and re.search(r"[-+]0\.?0*j", value.text)
    return replace(value, items=value.items[:1]) if is_real else value


def _same(ours: Printed, theirs: Printed, tolerance: float) -> bool:
    if ours.dtype and theirs.dtype and ours.dtype != theirs.dtype:
        return False
    if None not in (ours.shape, theirs.shape) and ours.shape != theirs.shape:
        return False
    if not (ours.items or theirs.items):
        return _kind(ours) == _kind(theirs) and (ours.has_value or ours.label == theirs.label)
    return same_items(ours.items, theirs.items, tolerance)


def largest_gap(one: Printed, other: Printed) -> float:
    """The largest difference between two rows of numbers, as a share of their size (at least 1)."""
    pairs = zip(map(as_number, one.scalars), map(as_number, other.scalars), strict=False)
    gaps = (
        abs(a - b) / max(1, abs(a), abs(b)) for a, b in pairs if a is not None and b is not None
    )
    return max((gap if gap == gap else 1 for gap in gaps), default=1)
