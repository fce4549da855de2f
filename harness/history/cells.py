"""Comparing one cell with what was last known of it. Pure."""

from dataclasses import dataclass, replace
from typing import Literal

from harness.history.known import AGREEING, CellChange, Kind, Known, clean_attempts_needed
from harness.history.metrics import Shifts, shifts_from
from harness.history.runs import ROUNDS, Evidence, Run, State, version_changes
from harness.judge.chance import chance_of_a_cluster
from harness.judge.noise import attempts_needed
from harness.judge.variation import alike

# The lists of a `Diff`.
Listing = Literal["changes", "unconfirmed", "flaky", "missing", "edited"]

# After so many attempts that ended alike, two that end another way are under a 1% chance.
LONG_STREAK = 13
# The most that may be left to chance when a cell is said to have become flaky.
NEWLY_FLAKY_CHANCE = 0.01

_EDITED = "the script or its files were edited too"
_REJUDGED = "repro-matrix judges it by newer rules now"


@dataclass(frozen=True)
class Finding:
    """What a comparison adds to the diff, if anything, and what is known of the cell after it."""

    # None if that stays as it was.
    known: Known | None = None
    listing: Listing | None = None
    change: CellChange | None = None


def compare_cell(name: str, known: Known | None, run: Run, metric_count: int) -> Finding:
    """Compare a cell of the run with what was known of it."""
    now = run.cells[name]
    if known is None or now.verdict == "unavailable":
        before = known.state.verdict if known else None
        moved = version_changes(known.state, now) if known and now.key else ()
        change = CellChange(name, "no evidence", before, now.verdict, now.reason, moved)
        if now.verdict == "unavailable":
            return Finding(None, "missing", change)
        first = Known.first(now, run.judge)
        return Finding(first, "flaky", change) if now.is_flaky else Finding(first)
    # `run_of` gives the same object again for a record that has not changed.
    if known.state is now and not now.is_flaky:
        return Finding()
    return compare_states(name, known, now, run.judge, evidence_for(name, known, run, metric_count))


def compare_states(name: str, known: Known, now: State, judge: int, evidence: Evidence) -> Finding:
    """Compare a cell or a test that gave evidence both before and now."""
    comparison = _Comparison(name, known, now, judge, evidence)
    if known.state.experiment != now.experiment:
        return comparison.across(_EDITED)
    if known.judge != judge and not _end_alike(known.state, now):
        return comparison.across(_REJUDGED)
    return comparison.finding()


def evidence_for(name: str, known: Known, run: Run, metric_count: int) -> Evidence:
    """What the run offers for judging a cell, beside its own attempts."""
    then, now = known.state, run.cells[name]
    pythons = {state.machine.get("Python") for state in (then, now)}
    lock_moved = then.packages != now.packages or len(pythons) > 1
    evidence = Evidence(
        can_control=bool(run.judge) and then.key != now.key and (lock_moved or now.has_steps),
        is_confirmed=run.confirmation is not None,
        is_old_run=not run.judge,
        has_moved=lock_moved or bool(version_changes(then, now)),
        metric_count=metric_count,
    )
    control = run.confirmation.controls.get(name) if run.confirmation else None
    if not (control and control.earlier_key == then.key):
        return evidence
    if control.judgement.verdict == "unavailable" and not control.tests:
        return replace(evidence, can_control=False)
    state = replace(then.with_judgement(control.judgement), experiment=now.experiment)
    return replace(evidence, control=state, failures=control.failures)


@dataclass(frozen=True)
class _Comparison:
    """A cell that gave evidence both before and now."""

    name: str
    known: Known
    now: State
    judge: int
    evidence: Evidence

    @property
    def then(self) -> State:
        return self.known.state

    def across(self, revision: str) -> Finding:
        """The finding when the script or the judge has changed too. A control shows the cause."""
        now, evidence, control = self.now, self.evidence, self.evidence.control
        judge = self.known.judge if _same_attempts(self.then, now) else self.judge
        explained = Finding(self._afresh(now, judge))
        if not _end_alike(self.then, now):
            change = self._change("edited", revision if revision == _REJUDGED else now.reason)
            explained = replace(explained, listing="edited", change=change)
        elif now.is_flaky:
            return replace(explained, listing="flaky", change=self._change("no evidence"))
        elif not self._shifts().found:
            return explained
        moved = {change.name for change in version_changes(self.then, now)} - {"flags"}
        if evidence.is_old_run or not (moved or evidence.can_control):
            return explained
        if evidence.lacks_control(AGREEING):
            shifts = () if explained.change else self._shifts().found
            change = replace(self._change("metric" if shifts else self._kind()), metrics=shifts)
            return self._in_doubt(change, AGREEING, AGREEING)
        if control is None:
            found, note = self.finding(), f"{revision}, which may be the cause"
        elif control.signature.startswith("ModuleNotFoundError") and explained.change:
            # The edit needs a package that the earlier lock lacks.
            return explained
        else:
            # Its attempts count once, as the control.
            before = replace(control, attempts=0, clean=0, samples={})
            known = replace(self._afresh(control, self.judge), state=before)
            known = replace(known, decided=known.decided or self.known.decided)
            found = replace(self, known=known).finding()
            note = f"{revision}, but the earlier packages still do not give this"
        if found.listing == "changes" and found.change:
            reason = "; ".join(filter(None, (found.change.reason, note)))
            return replace(found, change=replace(found.change, reason=reason))
        return found if found.listing == "unconfirmed" else explained

    def finding(self) -> Finding:
        """The finding when only the packages or the machine can have changed."""
        then, now = self.then, self.now
        if now.is_flaky:
            return self._when_flaky()
        if then.outcome.is_like(now.outcome):
            return self._when_alike()
        # Only a second attempt shows which parts of an error's message are noise.
        may_be_noise = then.verdict == now.verdict and now.attempts < AGREEING
        if then.key == now.key and not may_be_noise:
            needed = max(self.known.attempts_for_clean, attempts_needed(1, 2))
            known = replace(self.known, attempts_for_clean=needed, streak=0)
            return self._flaky(known, "it ended another way, though nothing moved")
        return self._when_unlike()

    def _when_alike(self) -> Finding:
        then, now, known = self.then, self.now, self.known
        if _same_attempts(then, now):
            return Finding(replace(known, state=now))
        shifts = self._shifts()
        if shifts.found:
            change = replace(self._change("metric", ""), metrics=shifts.found)
            if shifts.needs:
                return self._in_doubt(change, shifts.needs, shifts.control_needs)
            return Finding(self._accepted(), "changes", change)
        earlier = replace(known.earlier.including(then), strays=shifts.strays)
        if self.evidence.control:
            earlier = earlier.including(self.evidence.control)
        streak = 0 if then.is_flaky else known.streak + then.attempts
        # A wildcard that was learnt from several attempts spares the next night a rerun.
        if now.attempts == 1 and now.verdict == "failed":
            now = replace(now, signature=then.signature)
        known = replace(self._accepted(), state=now, streak=streak, earlier=earlier)
        known = self._noting_a_mix(known)
        if lost := sorted(then.samples.keys() - now.samples.keys()):
            reason = f"it gave no readable value for {', '.join(lost)}"
            return Finding(known, "missing", self._change("no evidence", reason))
        return Finding(known)

    def _when_unlike(self) -> Finding:
        then, now, known, evidence = self.then, self.now, self.known, self.evidence
        change, control = self._change(self._kind()), evidence.control
        needs = ROUNDS[1] if known.has_been_flaky and not evidence.is_old_run else AGREEING
        if now.verdict == "clean":
            needs = known.attempts_for_clean
            if control and control.is_flaky:
                needs = max(needs, clean_attempts_needed(control))
        if now.attempts < needs:
            return self._in_doubt(change, needs)
        is_mixed = now.is_mixed and (then.verdict != "clean" or evidence.is_old_run)
        if is_mixed or self._still_gives_the_old_error():
            return self._flaky(self._noting_a_mix(known), "some attempts failed in another way")
        never_steady = then.is_flaky and known.decided is None and now.verdict != "failed"
        if never_steady or (then.verdict, now.verdict) == ("flaky", "reproduced"):
            return Finding(self._accepted(), "flaky", change)
        new_error = then.verdict == now.verdict
        is_unsure = new_error or known.has_been_flaky or known.streak + then.attempts < LONG_STREAK
        wanted = min(needs, ROUNDS[1]) + new_error
        if is_unsure and evidence.is_confirmed and evidence.lacks_control(wanted):
            return self._in_doubt(change, needs, wanted)
        if control and (shown := self._times_in_control()):
            too = "the earlier packages end this way too"
            # What a test did on one night only, and does not do again in the same place, was luck.
            was_seen_once = evidence.is_test and not (evidence.was_untried or known.streak)
            was_luck = was_seen_once and then.machine == now.machine
            if shown == control.attempts and not (new_error or known.has_been_flaky or was_luck):
                change = replace(change, reason="; ".join(filter(None, (change.reason, too))))
            elif now.verdict != "clean" or shown == control.attempts:
                needed = max(known.attempts_for_clean, attempts_needed(1, 2))
                return self._flaky(replace(self._accepted(), attempts_for_clean=needed), too)
        return self._confirmed(change)

    def _confirmed(self, change: CellChange) -> Finding:
        """A new verdict that stands. A crash does not end the history of the metrics."""
        known = self._accepted()
        if self.now.verdict == "failed":
            crashed_before = self.then.verdict == "failed"
            earlier = self.known.earlier
            known = replace(
                known, earlier=earlier if crashed_before else earlier.including(self.then)
            )
        elif self.then.verdict == "failed" and not self.evidence.is_old_run:
            # What a script printed before it crashed is no measure.
            evidence = replace(self.evidence, control=None, can_control=False)
            shifts = shifts_from(
                self.known.earlier, replace(self.then, samples={}), self.now, evidence
            )
            change = replace(change, metrics=shifts.found)
            if shifts.needs and evidence.is_confirmed:
                return self._in_doubt(change, shifts.needs)
            change = replace(change, metrics=() if shifts.needs else shifts.found)
        if self.now.is_mixed or self.now.other_errors:
            known = replace(known, attempts_for_clean=attempts_needed(1, 2))
        return Finding(known, "changes", change)

    def _when_flaky(self) -> Finding:
        """Only some attempts are clean. That is a change if all of them used to be."""
        then, now, known, evidence = self.then, self.now, self.known, self.evidence
        needed, control = clean_attempts_needed(now), evidence.control
        as_ever = self._flaky(replace(known, attempts_for_clean=needed, streak=0))
        is_steady = known.streak >= LONG_STREAK or not known.has_been_flaky
        if then.verdict != "clean" or evidence.is_old_run or not is_steady:
            return as_ever
        if control and control.clean < control.attempts:
            return as_ever
        bad = now.attempts - now.clean
        clean = known.streak + (0 if _same_attempts(then, now) else then.attempts)
        clean += control.attempts if control else 0
        change = self._change("failing" if now.verdict == "failed" else "reproduced")
        allowed = NEWLY_FLAKY_CHANCE / (10 if known.has_been_flaky else 1)
        if bad >= AGREEING and chance_of_a_cluster(bad, now.attempts, clean) <= allowed:
            return Finding(replace(self._accepted(), attempts_for_clean=needed), "changes", change)
        wanted = min(now.attempts, now.most_attempts)
        if bad >= AGREEING and evidence.lacks_control(wanted):
            return self._in_doubt(change, now.attempts, wanted)
        if now.next_round and (evidence.can_control or clean >= ROUNDS[0]):
            return self._in_doubt(change, now.next_round)
        return as_ever

    def _still_gives_the_old_error(self) -> bool:
        errors = self.now.other_errors
        return self.then.verdict == "failed" and any(alike(self.then.signature, e) for e in errors)

    def _noting_a_mix(self, known: Known) -> Known:
        """A cell that goes wrong in two ways counts as flaky, so two alike are no change."""
        if not (self.now.is_mixed or self.now.other_errors) or self.evidence.is_old_run:
            return known
        needed = max(known.attempts_for_clean, attempts_needed(1, 2))
        return replace(known, attempts_for_clean=needed)

    def _times_in_control(self) -> int:
        """How many attempts of the control ended as the cell does now."""
        control, now = self.evidence.control, self.now
        assert control
        if now.verdict == "failed":
            return sum(alike(now.signature, failure) for failure in self.evidence.failures)
        return control.clean if now.verdict == "clean" else control.reproduced

    def _afresh(self, state: State, judge: int) -> Known:
        """What is known after an edit. A test stays flaky, since most edits are to other code."""
        known = Known.first(state, judge)
        if not self.evidence.is_test:
            return known
        needed = max(known.attempts_for_clean, self.known.attempts_for_clean)
        return replace(known, attempts_for_clean=needed)

    def _shifts(self) -> Shifts:
        return shifts_from(self.known.earlier, self.then, self.now, self.evidence)

    def _accepted(self) -> Known:
        """What is known once the new state is taken as the start of a new history."""
        verdict = "reproduced" if self.now.verdict == "flaky" else self.now.verdict
        decided = self.known.decided if verdict == "failed" else verdict
        return Known(self.now, decided, self.known.attempts_for_clean, judge=self.judge)

    def _kind(self) -> Kind:
        if self.now.verdict == "clean":
            had_bug = self.known.decided == "reproduced" or not self.now.has_symptom
            return "fixed" if had_bug else "recovered"
        return "failing" if self.now.verdict == "failed" else "reproduced"

    def _change(self, kind: Kind, reason: str | None = None) -> CellChange:
        then, now = self.then, self.now
        reason = now.reason if reason is None else reason
        return CellChange(
            self.name, kind, then.verdict, now.verdict, reason, version_changes(then, now)
        )

    def _in_doubt(self, change: CellChange, needs: int, control_needs: int = 0) -> Finding:
        asking = replace(
            change, needs=needs, control_needs=control_needs, earlier_key=self.then.key
        )
        return Finding(None, "unconfirmed", asking)

    def _flaky(self, known: Known | None, reason: str | None = None) -> Finding:
        return Finding(known, "flaky", self._change("no evidence", reason))


def _end_alike(one: State, other: State) -> bool:
    return one.outcome.is_like(other.outcome) and one.is_flaky == other.is_flaky


def _same_attempts(then: State, now: State) -> bool:
    """Whether `now` reuses the attempts of `then`. Older checkpoints do not name the series."""
    return then.key == now.key and then.series in ("", now.series)
