"""A suite's judgement, seen through one test at a time, for what compares tests between runs."""

from collections.abc import Collection, Iterable, Iterator

from harness.judge.result import CaseResult, Judgement
from harness.judge.suite_verdict import NOT_COLLECTED
from harness.judge.verdict import combine


class Cases:
    """The results of one cell's tests, by id. It answers for any test, even one that it lacks."""

    def __init__(self, cases: Iterable[CaseResult]) -> None:
        self.by_id = {case.id: settled(case) for case in cases}
        self._holders = {holder for test in self.by_id for holder in holders_of(test)}
        passed = (case.id for case in self.by_id.values() if case.verdict == "clean")
        self._hold_a_pass = {holder for test in passed for holder in holders_of(test)}

    def own(self, test: str) -> CaseResult | None:
        """What is known of this very test, if anything.

        A file or a class has a result only when it goes wrong. Else it passes if a test in it did.
        """
        if test in self.by_id:
            return self.by_id[test]
        return CaseResult(test, "clean") if test in self._hold_a_pass else None

    def of(self, test: str) -> CaseResult:
        """The test's result. A failure to collect its file or its class counts as its own."""
        if case := self.own(test):
            return case
        for holder in holders_of(test):
            if holder in self.by_id and holder not in self._holders:
                return self.by_id[holder]._replace(id=test)
        return CaseResult(test, "unavailable", NOT_COLLECTED)

    def is_holder(self, test: str) -> bool:
        """Whether this is the id of a file or a class in which tests were collected."""
        return test in self._holders


def settled(case: CaseResult) -> CaseResult:
    """The result as a comparison takes it: a test that some attempt did not try shows nothing."""
    untried = (attempt for attempt in case.attempts if attempt.verdict == "unavailable")
    return next(untried, case)


def is_flaky(case: CaseResult) -> bool:
    """Whether a settled test passed in some attempts and not in others."""
    return any(attempt.verdict == "clean" for attempt in case.attempts)


def are_evidence(cases: Collection[CaseResult]) -> bool:
    """Whether a file's results say anything of its environment, even if only that it is skipped.

    They do not if, say, its tests passed by doing without a framework that failed to import.
    """
    blocked = [case for case in cases if case.verdict == "unavailable" and not case.skipped]
    return len(blocked) < len(cases) and not any(case.is_whole_file for case in blocked)


def holders_of(test: str) -> Iterator[str]:
    """The ids of the file and the classes that a test is in."""
    # A parameter may have `::` in it.
    holder, _, name = test.partition("::")
    for part in name.partition("[")[0].split("::") if name else ():
        yield holder
        holder += f"::{part}"


def attempts_of(case: CaseResult, count: int) -> list[Judgement]:
    """A judgement for each of the `count` attempts that a test's result rests on."""
    return [
        Judgement(verdict=one.verdict, reason=one.reason, signature=one.signature)
        for one in case.attempts or [case] * max(count, 1)
    ]


def as_judgement(case: CaseResult, count: int) -> Judgement:
    """The judgement that a test would have after `count` attempts, if it were a script."""
    return combine(attempts_of(case, count))
