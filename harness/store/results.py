"""Reading stored attempts back as results, judged by the present rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.envs.lock import Lock
from harness.judge.claims import CheckedClaim, check_claims
from harness.judge.lines import evidence_lines
from harness.judge.result import Judgement, Result
from harness.judge.timings import timings_of, with_speed
from harness.judge.verdict import combine, judge_attempt
from harness.plan.cell import Cell
from harness.spec.repro import Repro
from harness.store.answer import Answer
from harness.store.format import Json
from harness.store.store import Store
from harness.text import decode


@dataclass(frozen=True)
class Results:
    """All that a report is made from."""

    cells: list[Result]
    claims: list[CheckedClaim]
    # What bisects found.
    answers: list[Answer] = field(default_factory=list)
    # Cells in environments that a search put together, which are not part of the matrix.
    trials: list[Result] = field(default_factory=list)

    @property
    def repros(self) -> dict[str, Repro]:
        return {result.cell.repro.name: result.cell.repro for result in self.cells}


def judge_stored(
    store: Store, cell: Cell, lock: Lock | None, key: str | None, folders: Iterable[Path]
) -> Result | None:
    """A cell's result from its stored attempts, or None if there are none or one is damaged.

    The one that is lost may be the one that showed the bug. Only one attempt's logs are in memory
    at a time.
    """
    readable, judgements, observations, timings = [], [], [], []
    forked = False
    for folder in folders:
        if not (attempt := store.read(folder)):
            return None
        readable.append(folder)
        forked |= any(step.fork for step in attempt)
        judgements.append(judge_attempt(cell, attempt))
        timings.append(timings_of(cell, attempt))
        # What a writer or reference saw must not pass for the cell's own versions.
        reached = len(attempt) > len(cell.earlier)
        observations.append(attempt[-1].without_output() if reached else None)
    if not readable:
        return None
    judgement = with_speed(cell, combine(judgements), timings)
    best_attempt = readable[judgement.telling]
    return Result(
        cell=cell,
        judgement=judgement,
        lock=lock,
        key=key,
        attempts=tuple(readable),
        observation=observations[judgement.telling],
        stdout=best_attempt / "stdout.txt",
        stderr=best_attempt / "stderr.txt",
        forked=forked,
    )


def with_claims(cells: Sequence[Result]) -> Results:
    """These results, with their repros' claims checked against them."""
    repros = Results(list(cells), []).repros.values()
    claims = [claim for repro in repros for claim in check_claims(repro, cells, _output_lines)]
    return Results(list(cells), claims)


def _output_lines(result: Result) -> list[str]:
    logs = (decode(path.read_bytes()) for path in (result.stdout, result.stderr) if path)
    return [line for log in logs for line in evidence_lines(log, result.cell.repro)]


def current_results(
    store: Store, known: Sequence[Result] = (), *, judged_by: Repro | None = None
) -> Results:
    """The newest result of every cell, judged by its repro's newest header.

    Cells of a script that has since been edited are left out: they are not about it any more.
    So are the files of tests that last ran before an edit of their project.
    `known` results are those of a run that has just ended, which need no second reading.
    `judged_by` is a version of one repro that counts in place of the newest stored one.
    """
    results = {result.cell.id: result for result in known}
    repros = {result.cell.repro.name: result.cell.repro for result in known}
    if judged_by:
        repros[judged_by.name] = judged_by
    answers: dict[frozenset[str], Answer] = {}
    # The newest contents of each tree of tests, by its root.
    trees = {r.suite.root: r.suite.contents for r in repros.values() if r.suite}

    def is_outdated(repro: Repro) -> bool:
        suite = repro.suite
        return bool(suite and trees.setdefault(suite.root, suite.contents) != suite.contents)

    def adds_something(manifest: Json) -> bool:
        scripts = manifest["repros"]
        return bool(manifest.get("answers")) or any(
            cell["repro"] not in repros
            or repros[cell["repro"]].digest == scripts[cell["repro"]]["digest"]
            for cell in manifest["cells"]
            if cell["id"] not in results
        )

    for manifest in store.manifests(adds_something, known=results):
        for answer in manifest.answers:
            searched = [
                manifest.repros[n] for n in (answer.repro, *answer.files) if n in manifest.repros
            ]
            if any(map(is_outdated, searched)):
                continue
            if all(repros.setdefault(then.name, then).digest == then.digest for then in searched):
                answers.setdefault(answer.search, answer)
        for record in manifest.cells:
            if record.id in results:
                continue
            then = manifest.cell(record)
            now = repros.setdefault(record.repro, then.repro)
            if is_outdated(now) or not _same_experiment(then, now):
                continue
            cell = replace(then, repro=now)
            lock = manifest.locks[record.lock] if record.lock else None
            if not record.attempts:
                results[cell.id] = Result(cell, record.judgement, lock)
                continue
            folders = [store.runs / path for path in record.attempts]
            lost = Judgement(verdict="unavailable", reason="its stored result is damaged")
            judged = judge_stored(store, cell, lock, record.key, folders)
            results[cell.id] = judged or Result(cell, lost, lock)
    ordered = sorted(results.values(), key=lambda result: result.cell.id)
    return replace(
        with_claims([result for result in ordered if not result.cell.environment.trial]),
        answers=list(answers.values()),
        trials=[result for result in ordered if result.cell.environment.trial],
    )


def _same_experiment(then: Cell, now: Repro) -> bool:
    """Whether a stored cell ran what this version of its repro would run."""
    variant = now.variants.get(then.variant)
    return (
        variant is not None
        and now.digest == then.repro.digest
        and (variant.args, variant.env) == (then.settings.args, then.settings.env)
        and (variant.steps, variant.reference) == (then.settings.steps, then.settings.reference)
    )
