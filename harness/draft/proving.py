"""Chooses the script that a draft offers, by running each form of it exactly as it would stand."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from harness.draft.case import Case
from harness.draft.flatten.metrics import with_marks
from harness.draft.flatten.passes import Choices, FlatScript, Measurements, flat_scripts
from harness.draft.standalone import script_of, takes_arguments, written_code
from harness.engine.confirm import job_as_stored
from harness.engine.job import Job
from harness.engine.options import Options
from harness.engine.session import Session
from harness.errors import Unavailable
from harness.files import digest
from harness.judge.result import Result
from harness.judge.timings import is_timed
from harness.judge.verdict import combine, judge_attempt
from harness.report.privacy import scrub, scrub_code
from harness.shrink.candidates import verdict_with_reason, without_numbers
from harness.shrink.formatting import format_script
from harness.spec.comparison import metric_names
from harness.store.store import Store
from harness.text import listed

# A bug that shows in only some runs gets so many times the runs that it takes on average.
FLAKY_FACTOR, MAX_ATTEMPTS = 3, 20


class Prover:
    """Runs a case's script in fresh processes, in the locks of its stored cells.

    `store` is the session's own. It keeps these runs apart from the results, and spares a second
    draft from making them again.
    """

    def __init__(self, case: Case, session: Session, store: Store) -> None:
        self._case, self._session, self._store = case, session, store
        self._metrics = _metrics_that_show_it(case)

    def prove(self) -> tuple[Case, str]:
        """The case with the flattest script that holds, and a note on how that was checked.

        Raises Unavailable if the example cannot be run here.
        """
        case = self._case
        self._job(case.example)
        doubt = ""
        for flat in self._flat_scripts():
            proof = self._run(replace(case, flat=flat), case.example)
            if not self._shows_bug(proof):
                doubt = "its flat form does not show the bug"
                continue
            offered = replace(case, flat=flat, proof=proof)
            if not (doubt := self._doubt_about_controls(offered)):
                clean = listed([result.cell.environment.name for result in case.controls])
                also = f", and is clean on {clean}" if clean else ""
                form = "keeps any options" if flat.takes_arguments else "is this variant alone"
                return offered, f"The script {form}. Run as it stands, it shows the bug{also}."
        proof = self._run(case, case.example)
        if not case.shows(proof):
            return case, (
                f"Do not send this yet: run as it stands, the script is "
                f"{verdict_with_reason(proof.judgement)}. The log is from the stored run. "
                "If the bug comes and goes, `run --repeat 10` shows that."
            )
        kept = f" It was not flattened: {doubt}." if doubt else ""
        return replace(case, proof=proof), f"Run as it stands, the script shows the bug.{kept}"

    def _flat_scripts(self) -> Iterator[FlatScript]:
        cell = self._case.example.cell
        # Such a verdict rests on the timings of every metric.
        if is_timed(cell):
            return
        settings, variants = cell.settings, self._case.repro.variants.values()
        given = Options.from_words(cell.flags).variables
        overridden = {*given, *cell.environment.variables, *self._case.matrix_variables}
        names = sorted({name for variant in variants for name in variant.env} - overridden)
        # A secret is known by the name before it, which it would lose in the code.
        names = [name for name in names if not _is_private(f"{name}={settings.env.get(name, '')}")]
        keeps_arguments = settings.steps or any(map(_is_private, settings.args))
        choices = Choices(
            filename=cell.repro.filename,
            arguments=None if keeps_arguments else settings.args,
            variables={name: settings.env.get(name) for name in names},
            metrics=self._metrics,
        )
        # Scrubbed first, since a rule may part a secret from the name that it is known by.
        code = scrub_code(written_code(self._case))
        # Without a formatter the script can still be run as it was written.
        with suppress(Unavailable):
            yield from flat_scripts(code, choices, partial(format_script, ""), _ways(self._case))

    def _doubt_about_controls(self, offered: Case) -> str:
        """Why a flat script is not known to be clean where the written one is. Empty if it is."""
        try:
            results = self._run_all(offered, offered.controls, 1)
        except Unavailable as error:
            return f"its flat form could not be tried on a release without the bug ({error})"
        others = [r.cell.environment.name for r in results if r.verdict != "clean"]
        return f"its flat form is not clean on {listed(others)}" if others else ""

    def _shows_bug(self, result: Result) -> bool:
        """Whether a run has the example's bug. A broad symptom also fits other failures."""
        signature = without_numbers(self._case.example.judgement.signature)
        is_alike = without_numbers(result.judgement.signature) in ("", signature)
        return self._case.shows(result) and is_alike

    def _run(self, offered: Case, stored: Result) -> Result:
        """The offered script's result in a stored cell: in more runs than one if that was flaky."""
        seen = stored.judgement
        tries = (
            math.ceil(FLAKY_FACTOR * seen.attempts / seen.reproduced)
            if seen.clean and seen.reproduced
            else 1
        )
        [result] = self._run_all(offered, [stored], min(tries, MAX_ATTEMPTS))
        return result

    def _run_all(self, offered: Case, cells: Sequence[Result], attempts: int) -> list[Result]:
        jobs = [_with_script(self._job(stored), offered) for stored in cells]
        results = self._session.run(jobs, attempts, fresh=True, quietly=True)
        if untried := next((result for result in results if not result.attempts), None):
            raise Unavailable(untried.judgement.reason)
        return [self._with_metrics(r) if offered.flat else r for r in results]

    def _job(self, stored: Result) -> Job:
        assert stored.lock, "a cell that ran has a lock"
        return job_as_stored(self._session, stored.cell, stored.lock, stored.key, self._case.repro)

    def _with_metrics(self, result: Result) -> Result:
        """A flat script's result, judged as if its plain `name=value` lines were METRIC lines."""
        if not self._metrics:
            return result
        marked = partial(with_marks, names=self._metrics)
        judgements = []
        for folder in result.attempts:
            if not (attempt := self._store.read(folder)):
                raise Unavailable("the run of its script is damaged")
            steps = (s.replace(stdout=marked(s.stdout), stderr=marked(s.stderr)) for s in attempt)
            judgements.append(judge_attempt(result.cell, tuple(steps)))
        return replace(result, judgement=combine(judgements))


def _ways(case: Case) -> Sequence[Measurements]:
    """The ways to drop measurements whose result a run can vouch for.

    A script that judges itself, as by `moved == 0`, also shows its symptom once its `fit` is gone.
    Only a release without the bug can tell the two apart.
    """
    is_checked = case.controls or not _judges_itself(case)
    return ("bold", "careful", "printed") if is_checked else ("careful", "printed")


def _judges_itself(case: Case) -> bool:
    """Whether the symptom may be the script's own finding, and not the framework's message."""
    symptom, code = case.example.cell.settings.symptom, written_code(case)
    if not symptom or symptom.exception:
        return bool(re.search(r"\b(assert|raise\b)", code))
    if symptom.patterns and not symptom.nan_loss:
        return all(re.search(pattern, code) for pattern in symptom.patterns)
    return not symptom.signal


def _is_private(word: str) -> bool:
    return scrub(word) != word


def _with_script(job: Job, offered: Case) -> Job:
    """A job with the text and the arguments of the draft in place of its own."""
    cell, text = job.cell, script_of(offered)
    settings = cell.settings if takes_arguments(offered) else cell.settings.replace(args=())
    repro = cell.repro.replace(
        source=text,
        digest=digest([cell.repro.digest, text]),
        files=cell.repro.files | {cell.repro.filename: text.encode()},
        variants=cell.repro.variants | {cell.variant: settings},
    )
    return replace(job, cell=replace(cell, repro=repro))


def _metrics_that_show_it(case: Case) -> list[str]:
    """The metrics without which the symptom cannot be told."""
    symptom, judgement = case.example.cell.settings.symptom, case.example.judgement
    if not symptom:
        return []
    names = [name for text in symptom.metric for name in metric_names(text)]
    names += [name for name in judgement.metrics if symptom.nan_loss and "loss" in name.lower()]
    if case.example.cell.settings.reference:
        compared = {words.partition(" ")[0] for words in judgement.compared}
        names += [name for name in judgement.metrics if name in compared]
    return list(dict.fromkeys(names))
