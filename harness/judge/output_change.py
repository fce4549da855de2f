"""Whether two releases print different things, given several runs of each.

A difference is something that every run of one release prints in one way, and every run of the
other in another. Whatever differs between two runs of one release is noise.

Lines are paired by their steady words: those that every run prints equally often. That pairs them
rightly even if they come in any order, or among a varying number of others.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from harness.judge.printed import NUMBER, Line, Printed, Stream
from harness.spec.repro import Tolerance

# Lines that cannot be paired by position are compared each with each, if there are no more.
MOST_UNPAIRED = 200
# With at least so many digits, a last digit that is off by one is put down to rounding.
ROUNDED_DIGITS = 4

_NOT_FINITE = ("nan", "inf", "infinity")

T = TypeVar("T")
U = TypeVar("U")
# By release and then by run. The first two releases are compared, and any more only show noise.
Runs = Sequence[Sequence[T]]
# Lines that differ, from the first run of each side.
Found = tuple[list[Line], list[Line]]
# One run's lines, by the steady words in them.
Groups = dict[tuple[str, ...], list[Line]]


@dataclass(frozen=True)
class Sample:
    """What several runs in one environment printed."""

    runs: Sequence[Printed]
    # By package, with Python among them.
    versions: Mapping[str, str] = field(default_factory=dict)

    @property
    def varies(self) -> bool:
        """Whether its runs differ on stdout in more than the known noise."""
        return len({tuple(line.tokens for line in run.stdout.lines) for run in self.runs}) > 1


def changed_lines(
    before: Sample, after: Sample, tolerance: Tolerance, others: Sequence[Sample] = ()
) -> tuple[list[str], list[str]] | None:
    """The lines that differ, as each side's first run printed them. None if none does.

    What varies between the runs of any of the `others` is left out too.
    """
    comparison = _Comparison(tolerance, before.versions, after.versions)
    samples = [before, after, *others]
    old: list[str] = []
    new: list[str] = []
    for streams in (
        [[run.stdout for run in sample.runs] for sample in samples],
        [[run.stderr for run in sample.runs] for sample in samples],
    ):
        found = list(comparison.of_streams(streams))
        for side, texts in enumerate((old, new)):
            differing = {line for pair in found for line in pair[side]}
            texts += [line.text for line in streams[side][0].lines if line in differing]
    return (old, new) if old or new else None


@dataclass(frozen=True)
class _Comparison:
    """The rules by which the output of two environments is compared."""

    tolerance: Tolerance
    versions_before: Mapping[str, str]
    versions_after: Mapping[str, str]

    def of_streams(self, streams: Runs[Stream]) -> Iterator[Found]:
        """The lines of one stream that differ, on each side."""
        if _tokens(streams[0][0].lines) == _tokens(streams[1][0].lines):
            return
        values_only = any(run.values_only for side in streams[:2] for run in side)
        words = _each(streams, lambda run: _count_words(run.lines))
        first = words[0][0]
        steady = {w for w in first if all(run[w] == first[w] for side in words for run in side)}
        groups = _each(streams, lambda run: _by_steady_words(run.lines, steady))
        for key in groups[0][0].keys() | groups[1][0].keys():
            lines = [[run.get(key, []) for run in side] for side in groups]
            if values_only:
                yield from self._of_values(lines)
            else:
                yield from self._of_group(lines, words)
        if not values_only:
            yield from _of_order(streams, groups, steady)

    def _of_values(self, lines: Runs[list[Line]]) -> Iterator[Found]:
        """Lines that both sides print, in which a number or a truth value alone differs."""
        if len({len(run) for side in lines[:2] for run in side}) == 1:
            for place in _places(lines):
                old, new = place[0][0], place[1][0]
                if _wording(old) == _wording(new) and self._line_differs(place):
                    yield [old], [new]

    def _of_group(self, lines: Runs[list[Line]], words: Runs[Counter[str]]) -> Iterator[Found]:
        """The differences among lines that have the same steady words."""
        old, new = lines[0][0], lines[1][0]
        if _differ_in_length(lines):
            lost, gained = _without(old, new), _without(new, old)
            yield (lost, gained) if lost or gained else (old, new)
            return
        places = [place for place in _places(lines) if self._line_differs(place)]
        yield from (([place[0][0]], [place[1][0]]) for place in places)
        if not places and max(len(old), len(new)) <= MOST_UNPAIRED:
            yield self._of_unpaired(lines, words)

    def _of_unpaired(self, lines: Runs[list[Line]], words: Runs[Counter[str]]) -> Found:
        """The differences among lines whose order or number varies."""
        lost, gained = self._only_in(lines, 0), self._only_in(lines, 1)
        # One run cannot tell a line that is always there from one with a random number in it.
        if lost and gained and min(len(lines[0]), len(lines[1])) > 1:
            return lost, gained
        # Alone, such a line may be the usual value of something that varies on the other side.
        return _with_new_word(lost, words[1]), _with_new_word(gained, words[0])

    def _only_in(self, lines: Runs[list[Line]], side: int) -> list[Line]:
        """The lines that every run of one side has, and no run of the other."""
        everywhere = set.intersection(*(set(_tokens(run)) for run in lines[side]))
        theirs = {line.tokens for run in lines[1 - side] for line in run}
        own = everywhere - theirs
        return [
            line
            for line in lines[side][0]
            if line.tokens in own
            and not any(self._same_line(line.tokens, other) for other in theirs)
        ]

    def _same_line(self, one: tuple[str, ...], other: tuple[str, ...]) -> bool:
        return len(one) == len(other) and all(
            self._same(a, b) or self._are_versions(a, b, one)
            for a, b in zip(one, other, strict=True)
        )

    def _line_differs(self, place: Runs[Line]) -> bool:
        """Whether the runs' lines at one place differ steadily, in any token or in length."""
        tokens = _each(place, lambda line: line.tokens)
        if tokens[0][0] == tokens[1][0]:
            return False
        if _differ_in_length(tokens):
            return True
        return any(self._token_differs(column, tokens[0][0]) for column in _places(tokens))

    def _token_differs(self, column: Runs[str], line: tuple[str, ...]) -> bool:
        old, new = column[0][0], column[1][0]
        if self._same(old, new) or self._are_versions(old, new, line):
            return False
        if all(self._same(side[0], token) for side in column for token in side):
            return True
        # A loss that is random on one side and always NaN on the other has changed.
        kinds = [set(map(_kind, side)) for side in column[:2]]
        return kinds in ([{"finite"}, {"not finite"}], [{"not finite"}, {"finite"}])

    def _same(self, one: str, other: str) -> bool:
        """Whether two tokens are equal, or are fractions that are close. Integers must be equal."""
        if one == other:
            return True
        if not (_is_fraction(one) and _is_fraction(other)):
            return False
        a, b = float(one), float(other)
        # A hash such as 12e4567 reads as an infinite number.
        if not (math.isfinite(a) and math.isfinite(b)):
            return False
        allowed = self.tolerance.atol + self.tolerance.rtol * max(abs(a), abs(b))
        return abs(a - b) <= max(allowed, 1.5 * min(_last_place(one), _last_place(other)))

    def _are_versions(self, one: str, other: str, line: tuple[str, ...]) -> bool:
        """Whether two numbers such as 3.11 are the two sides' versions of one package."""
        if "." not in one:
            return False
        for name in self.versions_before.keys() & self.versions_after.keys():
            versions = {self.versions_before[name], self.versions_after[name]}
            series = {".".join(version.split(".")[:2]) for version in versions}
            is_named = name in map(str.lower, line)
            if {one, other} == versions or ({one, other} == series and is_named):
                return True
        return False


def _of_order(streams: Runs[Stream], groups: Runs[Groups], steady: set[str]) -> Iterator[Found]:
    """The lines that each side always prints in an order of its own."""
    everywhere = [run for side in groups for run in side]
    keys = {key for key in groups[0][0] if len({len(g.get(key, ())) for g in everywhere}) == 1}
    lines = _each(streams, lambda run: [x for x in run.lines if _key(x, steady) in keys])
    orders = _each(lines, lambda run: [_key(line, steady) for line in run])
    if all(order == side[0] for side in orders for order in side):
        for old, new in zip(lines[0][0], lines[1][0], strict=True):
            if _key(old, steady) != _key(new, steady):
                yield [old], [new]


def _each(runs: Runs[T], function: Callable[[T], U]) -> list[list[U]]:
    return [[function(run) for run in side] for side in runs]


def _places(rows: Runs[Sequence[T]]) -> Iterator[Runs[T]]:
    """What all runs have at each index. Rows of varying length are lined up at both ends."""
    shortest = min(len(row) for side in rows[:2] for row in side)
    rows = [side for side in rows if all(len(row) >= shortest for row in side)]
    is_even = all(len(row) == shortest for side in rows[:2] for row in side)
    for index in range(0 if is_even else -shortest, shortest):
        yield [[row[index] for row in side] for side in rows]


def _differ_in_length(rows: Runs[Sequence[T]]) -> bool:
    """Whether each side's rows always have one length, and not that of the other side's."""
    is_steady = all(len(row) == len(side[0]) for side in rows for row in side)
    return is_steady and len(rows[0][0]) != len(rows[1][0])


def _tokens(lines: Iterable[Line]) -> list[tuple[str, ...]]:
    return [line.tokens for line in lines]


def _words(line: Line) -> list[str]:
    return [token for token in line.tokens if token[0].isalpha() or token[0] == "_"]


def _count_words(lines: Iterable[Line]) -> Counter[str]:
    return Counter(word for line in lines for word in _words(line) if not _is_value(word))


def _key(line: Line, steady: set[str]) -> tuple[str, ...]:
    return tuple(sorted(steady.intersection(line.tokens)))


def _by_steady_words(lines: Iterable[Line], steady: set[str]) -> Groups:
    groups: Groups = {}
    for line in lines:
        groups.setdefault(_key(line, steady), []).append(line)
    return groups


def _without(lines: list[Line], others: list[Line]) -> list[Line]:
    theirs = set(_tokens(others))
    return [line for line in lines if line.tokens not in theirs]


def _with_new_word(lines: list[Line], theirs: Sequence[Counter[str]]) -> list[Line]:
    """Those of the lines that have a word which no run of the other side has."""
    known = {word for run in theirs for word in run}
    return [line for line in lines if not _count_words([line]).keys() <= known]


def _wording(line: Line) -> list[str]:
    """A line's tokens, less its values."""
    return [token for token in line.tokens if not _is_value(token)]


def _is_value(token: str) -> bool:
    return token in ("True", "False", "None") or _kind(token) != "text"


def _kind(token: str) -> str:
    if token.lower().lstrip("+-") in _NOT_FINITE:
        return "not finite"
    return "finite" if NUMBER.fullmatch(token) else "text"


def _is_fraction(token: str) -> bool:
    return NUMBER.fullmatch(token) is not None and not token.lstrip("+-").isdigit()


def _last_place(fraction: str) -> float:
    """The value of a 1 in the last digit, or 0 if there are too few digits to suspect rounding."""
    mantissa, _, exponent = fraction.lower().partition("e")
    whole, _, decimals = mantissa.lstrip("+-").partition(".")
    if len(decimals) < 2 or len(whole.lstrip("0") + decimals) < ROUNDED_DIGITS:
        return 0
    return float(f"1e{exponent or 0}") * float(f"1e-{len(decimals)}")
