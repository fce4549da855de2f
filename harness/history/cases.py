"""Comparing a file of tests with what was last known of it, test by test. Pure.

Each test is compared as a script would be. Most have nothing to tell, so what is known of a test
is kept only if the file's last state does not say it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from harness.history.cells import Finding, compare_cell, compare_states, evidence_for
from harness.history.known import CellChange, Known
from harness.history.runs import Evidence, Run, State, version_changes
from harness.judge.by_test import Cases, as_judgement, attempts_of, is_flaky
from harness.judge.result import CaseResult
from harness.store.case_table import CaseTable

# The fields of a test's state that are its own. The rest are its file's.
_JUDGED = ("verdict", "reason", "signature", "attempts", "reproduced", "clean", "other_errors")
_NEWS = ("changes", "edited")
_ONLY_OUTSIDE = "it no longer fails outside its tests, which are compared one by one"


def compare_suite(name: str, known: Known | None, run: Run, metric_count: int) -> list[Finding]:
    """The findings of a cell that has tests. The last holds what is known of the cell after it."""
    now = run.cells[name]
    assert now.tests
    if known and known.state.tests:
        tables = known.state.tests, now.tests
        return _SuiteComparison(name, known, run, metric_count, *tables).findings()
    if known:
        # It was a script then, or had no test to run.
        return [compare_cell(name, known, run, metric_count)]
    flaky = {
        test: Finding(None, "flaky", CellChange(name, "no evidence", None, one.verdict, one.reason))
        for test, one in now.tests.not_passed.items()
        if is_flaky(one)
    }
    untried = [compare_cell(name, None, run, metric_count)] if now.verdict == "unavailable" else []
    return [*untried, *_grouped(flaky, now.tests), Finding(Known(now, judge=run.judge))]


@dataclass(frozen=True)
class _SuiteComparison:
    """A file whose tests gave evidence both before and now."""

    name: str
    known: Known
    run: Run
    metric_count: int
    before: CaseTable
    after: CaseTable

    @property
    def now(self) -> State:
        return self.run.cells[self.name]

    def findings(self) -> list[Finding]:
        whole = self._metrics_finding()
        by_test = {test: self._test_finding(test) for test in sorted(self._worth_a_look())}
        listed = [*_grouped(by_test, self.after)]
        if whole.listing:
            listed.append(replace(whole, known=None))
        if self.now.verdict == "unavailable":
            listed.append(compare_cell(self.name, self.known, self.run, self.metric_count))
        if any(found.listing == "unconfirmed" for found in listed):
            # What is known stays as it was, so the other changes would be reported twice.
            return [replace(f, listing="unconfirmed") if f.listing in _NEWS else f for f in listed]
        known = replace(whole.known or self.known, state=self.now)
        if any(found.listing in (*_NEWS, "missing") for found in listed):
            known = replace(known, streak=0)
        kept = {test: found.known for test, found in by_test.items() if found.known}
        tests = {test: _lean(one) for test, one in kept.items() if self._adds_to_table(test, one)}
        return [*listed, Finding(replace(known, tests=tests))]

    def _metrics_finding(self) -> Finding:
        """The finding of the file as a whole, with its verdict left to the tests."""
        then, now = self.known.state, self.now
        if then is now:
            return Finding()
        known = replace(
            self.known, state=_as_clean(then), attempts_for_clean=Known.attempts_for_clean
        )
        evidence = self._evidence
        control = evidence.control and _as_clean(evidence.control)
        found = compare_states(
            self.name, known, _as_clean(now), self.run.judge, replace(evidence, control=control)
        )
        change = found.change and replace(found.change, before=then.verdict, after=now.verdict)
        return replace(found, change=change)

    def _worth_a_look(self) -> set[str]:
        """The tests that end otherwise than they did, are flaky, or have a history of their own."""
        old, new = self.before.not_passed, self.after.not_passed
        tests = set(self.known.tests)
        for table in (old, new):
            tests.update(test for test, case in table.items() if case.attempts)
        if self.before.others != self.after.others:
            steady = (t for t in old.keys() & new.keys() if self._is_steady(old[t], new[t]))
            tests.update((old.keys() | new.keys()).difference(steady))
        return tests

    def _is_steady(self, old: CaseResult, new: CaseResult) -> bool:
        # An assertion's signature has its line, which an edit above it moves.
        is_edited = self.known.state.experiment != self.now.experiment
        same_words = (old.verdict, old.reason) == (new.verdict, new.reason)
        return old.outcome == new.outcome or (is_edited and same_words)

    def _test_finding(self, test: str) -> Finding:
        known, case = self._known_of(test), self._case_now(test)
        if case is None:
            # It was deleted, unless its file or class could not be collected.
            return Finding(known if self._cases_now.of(test).verdict != "unavailable" else None)
        was_tried = test in self.before.passed_ids or _failure_in(self.before, test)
        if case.verdict == "unavailable":
            moved = version_changes(self.known.state, self.now)
            change = CellChange(
                self.name, "no evidence", known.state.verdict, case.verdict, case.reason, moved
            )
            return Finding(known, "missing", change) if was_tried else Finding(known)
        now = _through(self.now, case)
        evidence = replace(self._evidence_for(test), was_untried=not was_tried)
        found = compare_states(self.name, known, now, self.run.judge, evidence)
        is_known = was_tried or test in self.known.tests or self._cases_before.is_holder(test)
        if found.change and not is_known:
            found = replace(found, change=replace(found.change, before=None))
        if found.change and case.verdict == "clean" and self._cases_now.is_holder(test):
            # A file or class that is collected again may well hold tests that fail.
            reason = "; ".join(filter(None, (_ONLY_OUTSIDE, found.change.reason)))
            found = replace(found, change=replace(found.change, reason=reason))
        return replace(found, known=found.known or known)

    def _known_of(self, test: str) -> Known:
        """What is known of a test. One that was never seen to fail is taken to have passed."""
        file = self.known
        if own := file.tests.get(test):
            judged = {name: getattr(own.state, name) for name in _JUDGED}
            return replace(own, state=replace(file.state, samples={}, **judged))
        case = _failure_in(self.before, test) or CaseResult(test, "clean")
        known = Known.first(_through(file.state, case), file.judge)
        return known if case.attempts else replace(known, streak=file.streak)

    def _case_now(self, test: str) -> CaseResult | None:
        if test in self.after.passed_ids:
            return CaseResult(test, "clean")
        return self.after.not_passed.get(test) or self._cases_now.own(test)

    def _evidence_for(self, test: str) -> Evidence:
        evidence = replace(self._evidence, failures=(), is_test=True)
        if evidence.control is None:
            return evidence
        case = self._cases_in_control.of(test)
        if case.verdict == "unavailable":
            return replace(evidence, control=None, can_control=False)
        attempts = attempts_of(case, evidence.control.attempts)
        failures = tuple(one.signature for one in attempts if one.verdict == "failed")
        return replace(evidence, control=_through(evidence.control, case), failures=failures)

    def _adds_to_table(self, test: str, known: Known) -> bool:
        """Whether this is more than tonight's state says of the test."""
        case = _failure_in(self.after, test) or CaseResult(test, "clean")
        hides_a_bug = known.decided == "reproduced" and case.verdict == "failed"
        return known.has_been_flaky or hides_a_bug or known.state.outcome != case.outcome

    @cached_property
    def _evidence(self) -> Evidence:
        return evidence_for(self.name, self.known, self.run, self.metric_count)

    @cached_property
    def _cases_before(self) -> Cases:
        return Cases(self.before.cases)

    @cached_property
    def _cases_now(self) -> Cases:
        return Cases(self.after.cases)

    @cached_property
    def _cases_in_control(self) -> Cases:
        assert self.run.confirmation
        table = self.run.confirmation.controls[self.name].tests
        return Cases(table.cases if table else ())


def _failure_in(table: CaseTable, test: str) -> CaseResult | None:
    case = table.not_passed.get(test)
    return case if case and case.verdict != "unavailable" else None


def _through(file: State, case: CaseResult) -> State:
    """The state that a file would have if this test were all of it."""
    return file.with_judgement(as_judgement(case, file.attempts))


def _as_clean(state: State) -> State:
    return replace(_through(state, CaseResult("", "clean")), samples=state.samples)


def _lean(known: Known) -> Known:
    return replace(known, state=State(**{name: getattr(known.state, name) for name in _JUDGED}))


def _grouped(by_test: Mapping[str, Finding], table: CaseTable) -> Iterator[Finding]:
    """A finding for each set of tests that changed in one way for one reason."""
    groups: dict[object, tuple[Finding, list[str]]] = {}
    for test, found in by_test.items():
        if found.change:
            # A reason may hold an address or a path, which its signature does not.
            case = table.not_passed.get(test) or CaseResult(test, "clean")
            rest = replace(found.change, reason=found.change.reason.removeprefix(case.reason))
            groups.setdefault((found.listing, case.outcome, rest), (found, []))[1].append(test)
    for found, tests in groups.values():
        assert found.change
        yield Finding(None, found.listing, replace(found.change, tests=tuple(tests)))
