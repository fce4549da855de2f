"""The stored results of one script, narrowed to the bug that they show."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise, tee

from harness.bisect.metric import higher_is_worse
from harness.draft.flatten.passes import FlatScript
from harness.errors import InputError, nearest
from harness.frameworks.packages import DEFAULT_BACKEND
from harness.judge.outcome import SHOWS_SYMPTOM, Outcome
from harness.judge.result import Result
from harness.report.model.command import command_line, search_threshold
from harness.report.model.grid import grid_of
from harness.report.model.status import conclusion_of
from harness.report.model.versions import version_order
from harness.spec.repro import Repro, Variant
from harness.store.answer import Change
from harness.store.results import Results, current_results
from harness.store.store import Store


class NotReproduced(InputError):
    """The stored results do not show the bug, so there is nothing to report."""


@dataclass(frozen=True)
class Case:
    """The evidence for one bug: a cell that shows it, the other cells, and any bisects."""

    repro: Repro
    # The cell that the draft's standalone script and command repeat.
    example: Result
    # Every cell of the script that ran, in version order.
    cells: list[Result]
    # Where bisects found that the bug starts or ends.
    changes: list[Change]
    # The packages whose versions name a cell, with the most relevant first.
    subjects: list[str]
    # The environment variables that the matrix sets. The store does not keep them.
    matrix_variables: dict[str, str] = field(default_factory=dict)
    # The form of the script that the draft offers. None for the script as it was written.
    flat: FlatScript | None = None
    # The run of the very text that the draft offers. None if there was none that showed the bug.
    proof: Result | None = None

    @property
    def quoted(self) -> Result:
        """The run whose log and values the draft quotes."""
        return self.proof or self.example

    @property
    def row(self) -> list[Result]:
        """The cells of the example's variant."""
        return [r for r in self.cells if r.cell.variant == self.example.cell.variant]

    @property
    def comparable(self) -> list[Result]:
        """The cells that differ from the example in their environment alone."""
        return [r for r in self.row if _conditions(r) == _conditions(self.example)]

    @cached_property
    def is_fixed(self) -> bool:
        """Whether the status is `fixed`, both of the whole script and of the example's variant."""
        grids = (grid_of(self.repro, cells) for cells in (self.cells, self.row))
        return all(conclusion_of(grid).status == "fixed" for grid in grids)

    @property
    def witnesses(self) -> list[Result]:
        """The example, and the cells on both sides of each place where the bug comes or goes."""
        decisive = [r for r in self.comparable if self.shows(r) or r.verdict == "clean"]
        sides = (pair for pair in pairwise(decisive) if self.shows(pair[0]) != self.shows(pair[1]))
        return [self.example, *chain.from_iterable(sides)]

    @property
    def controls(self) -> list[Result]:
        """The clean cells that a flat script must be clean in too: the last before, the newest."""
        place = self.comparable.index(self.example)
        sides = self.comparable[:place], self.comparable[place:]
        return [r for side in sides for r in [r for r in side if r.verdict == "clean"][-1:]]

    def shows(self, result: Result) -> bool:
        """Whether a cell shows the bug: the symptom, or else the same failure as the example."""
        return result.outcome.without_flakiness.is_like(self.example.outcome.without_flakiness)


def results_of(repro: Repro, store: Store) -> tuple[Repro, Results]:
    """The repro, and the stored results of its present code, judged by its present header.

    The repro that is returned has what flags such as --symptom added to it when it last ran.
    """
    stored, again = tee(filter(None, (one.repros.get(repro.name) for one in store.manifests())))
    if then := next((r for r in stored if r.digest == repro.digest), None):
        variants = {n: _with_flags(v, then.variants.get(n)) for n, v in repro.variants.items()}
        repro = repro.replace(variants=variants)
    elif (newest := next(again, None)) and newest.project:
        raise NotReproduced(
            f"{repro.filename} ran with --project, which a maintainer will not have. "
            "Copy the code that it needs into it, and run it by itself"
        )
    return repro, current_results(store, judged_by=repro)


def _with_flags(now: Variant, then: Variant | None) -> Variant:
    """The present variant, with what its header leaves open taken from the stored one."""
    if then is None:
        return now
    names = [name for name in ("symptom", "steps", "reference") if not getattr(now, name)]
    names += ["tolerance", "compare"] if then.reference and not now.reference else []
    return now.replace(**{name: getattr(then, name) for name in names})


def case_of(repro: Repro, results: Results, variant: str | None = None) -> Case:
    """The case of this variant, or else of the first that shows the bug. Raises NotReproduced."""
    if variant and variant not in repro.variants:
        raise InputError(f"--variant: there is no {variant!r}.{nearest(variant, repro.variants)}")
    grid = grid_of(repro, results.cells)
    # A maintainer could not install a build from source by the number that it has.
    released = [result for result in grid.results if not result.cell.environment.sources]
    ran = [result for result in released if result.verdict != "unavailable"]
    names = [variant] if variant else [n for n, v in repro.variants.items() if v.role == "repro"]
    for name in names:
        row = [result for result in ran if result.cell.variant == name]
        if sightings := _sightings(row):
            # Among equals `max` takes the first, and the newest environment is the last.
            example = max(reversed(sightings), key=lambda r: _merit(r, grid.subjects))
            _refuse_a_bare_threshold(example)
            return Case(repro, example, ran, _changes(results, example), grid.subjects)
    if _sightings([r for r in grid.results if r.cell.variant in names]):
        run = command_line("run", repro.typed_path)
        raise NotReproduced(
            f"{repro.typed_path}: only builds from source show this bug or its absence, and a "
            f"draft needs releases or nightlies. Run `{run} --env ENV` on one that has it"
        )
    raise NotReproduced(_refusal(repro, [r for r in released if r.cell.variant in names]))


def _refuse_a_bare_threshold(example: Result) -> None:
    """Raise NotReproduced if a bisect followed a metric, and nothing says which value is right."""
    repro, threshold = example.cell.repro, search_threshold(example.cell)
    metric = threshold.partition(" ")[0]
    if threshold and not higher_is_worse(metric, repro.units):
        raise NotReproduced(
            f"{repro.typed_path}: a bisect followed {metric}, and nothing says which value is the "
            f'bug. Say so in the header, as `symptom = {{ metric = "{threshold}" }}` or with `<`, '
            "and draft again"
        )


def is_fix(change: Change) -> bool:
    """Whether the bug ends at one of a case's changes. Otherwise it starts there."""
    return Outcome.parse(change.outcome_after).verdict == "clean"


def _conditions(result: Result) -> tuple[object, ...]:
    """All that decides how a variant runs, apart from its environment's packages."""
    cell = result.cell
    return (
        cell.lane,
        cell.writer and cell.writer.name,
        cell.flags,
        cell.environment.variables_in_words,
    )


def _sightings(row: list[Result]) -> list[Result]:
    """The cells that show a bug.

    With no symptom, a failure may be the script's own fault, so it needs a clean cell beside it.
    """
    clean = any(result.verdict == "clean" for result in row)
    return [
        result
        for result in row
        if result.verdict in SHOWS_SYMPTOM
        or (clean and result.verdict == "failed" and not result.cell.settings.symptom)
    ]


def _merit(result: Result, subjects: list[str]) -> tuple[object, ...]:
    """A sort key. The best example is reliable, a final release, recent, and easy to run."""
    versions = [version_order(result.packages.get(name))[1] for name in subjects[:1]]
    return (
        result.verdict != "flaky",
        not result.cell.environment.variables,
        not any(version.is_prerelease for version in versions),
        versions,
        not (result.lock and result.lock.taken_as_is),
        result.cell.device == "cpu",
        result.cell.backend == DEFAULT_BACKEND,
    )


def _changes(results: Results, example: Result) -> list[Change]:
    """The changes that bisects found in this bug, if their cells still have those outcomes.

    An edited symptom may have given the cells other verdicts since the bisect.
    """
    outcomes_now = {
        result.cell.id: result.outcome.without_flakiness
        for result in [*results.cells, *results.trials]
        if result.cell.repro.name == example.cell.repro.name
        and result.cell.variant == example.cell.variant
        and _conditions(result) == _conditions(example)
    }
    clean_and_bug = {Outcome("clean"), example.outcome.without_flakiness}
    found: dict[tuple[str, str, str], Change] = {}
    for change in (change for answer in results.answers for change in answer.changes):
        sides = [Outcome.parse(change.outcome_before), Outcome.parse(change.outcome_after)]
        if set(sides) == clean_and_bug and list(map(outcomes_now.get, change.cells)) == sides:
            key = (change.package, change.before, change.after)
            # Of two searches that found one change, each may have gone further in one way.
            newest = found.setdefault(key, change)
            blame, commit = newest.blame or change.blame, newest.commit or change.commit
            found[key] = newest.replace(blame=blame, commit=commit)
    known = {one.commit.candidates for one in found.values() if one.commit and not one.of_commits}
    news = (
        c
        for c in found.values()
        if not (c.of_commits and c.commit and c.commit.candidates in known)
    )
    return sorted(news, key=lambda c: (c.package, version_order(c.after)))


def _refusal(repro: Repro, cells: list[Result]) -> str:
    """Why there is nothing to report, and which command to run next."""
    run = command_line("run", repro.typed_path)
    if not cells:
        return f"{repro.typed_path}: there are no results of the script as it is now. Run `{run}`"
    verdicts = [result.verdict for result in cells]
    counts = ", ".join(f"{verdicts.count(v)} {v}" for v in sorted(set(verdicts)))
    refusal = (
        f"{repro.typed_path}: the bug was not reproduced ({counts}), so there is nothing to report"
    )
    if set(verdicts) == {"unavailable"}:
        gpu = " --device gpu" if cells[0].cell.settings.gpus else ""
        return f"{refusal}: {cells[0].judgement.reason}. Run `{run}{gpu}`"
    if not any(result.cell.settings.symptom for result in cells):
        return (
            f"{refusal}. With no symptom, a failure counts only beside a clean cell. "
            f"Run `{run} --symptom REGEX`, or `{run} --env ENV` on a release where it works"
        )
    return f"{refusal}. Run `{run} --env ENV` on the versions where you saw it"
