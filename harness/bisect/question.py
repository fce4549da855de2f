"""What a bisect is asked, and the search that answers it. Mistakes are found before any build."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Self

from pydantic import Field, model_validator

from harness.bisect.commits.finder import End
from harness.bisect.commits.refs import Refs, search_refs
from harness.bisect.releases import SearchOptions, search_range
from harness.bisect.suites.answers import explain_suite_upgrade, search_suite, search_suite_between
from harness.bisect.suites.runs import SuiteRuns
from harness.bisect.trials import Trials
from harness.bisect.upgrade import explain_upgrade
from harness.engine.session import Session
from harness.envs.candidates import with_yanked
from harness.envs.sources.identifying import Subject, check_is_built
from harness.errors import InputError
from harness.frameworks.building import PRINTS_ITS_COMMIT, why_not_built
from harness.frameworks.packages import NO_BACKEND
from harness.plan.environments import (
    beside_a_source,
    find_environment,
    named_environments,
    own_environment,
)
from harness.plan.planner import plan_one_cell
from harness.plan.request import CellRequest, PlanRequest, Range
from harness.plan.scripts import Script
from harness.plan.sweep import (
    on_one_python,
    releases_in,
    replaced_pins,
    sweep_environments,
    with_source,
)
from harness.spec.environment import Environment, parse_as_of
from harness.spec.flag_types import EnvironmentText, RepositoryText
from harness.spec.inputs import Inputs, Repeat
from harness.spec.matrix import Matrix
from harness.spec.requirements import parse_range
from harness.spec.source_packages import SourcePackage
from harness.store.answer import Answer
from harness.text import listed

Search = Callable[[Session], Answer]


class Question(Inputs):
    """A range of releases to search, or else a good and a bad environment or ref to compare."""

    positional = ("range",)

    range: Range = None
    every: bool = Field(default=False, alias="all")
    # Where the package's commits are.
    repo: RepositoryText | None = None
    # Environments, two dates for one --env, or two refs of the repository.
    good: EnvironmentText | None = None
    bad: EnvironmentText | None = None
    blame: bool = True
    guess: bool = True
    nightlies: bool = False
    # A metric to follow in place of a symptom, and by how many times it must grow.
    metric: str | None = None
    factor: Annotated[float, Field(gt=1)] | None = None
    repeat: Repeat = 1
    cell_request: CellRequest = Field(default_factory=CellRequest)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.factor and not self.metric:
            raise InputError("--factor needs --metric")
        if (self.good or self.bad) if self.range else not (self.good and self.bad):
            raise InputError('give a RANGE, such as "keras>=3.4", or else both --good and --bad')
        if not self.range and (self.metric or self.nightlies or self.every):
            raise InputError("--metric, --nightlies and --all need a RANGE")
        if self.repo and not self.range:
            check_is_built(self.repo)
        if self.repo and self.range:
            package = parse_range(self.range).family
            if package not in PRINTS_ITS_COMMIT and (reason := why_not_built(package)):
                raise InputError(reason)
        return self

    @property
    def nightlies_stand_in(self) -> bool:
        """Whether it asks for the commit of a package that is not built, but has nightlies."""
        return bool(self.repo and self.range and why_not_built(parse_range(self.range).family))


def needs_a_script(question: Question, matrix: Matrix) -> bool:
    """Whether a file that starts its own tests must be searched as a script, and not by test.

    A metric belongs to no one test, and an interpreter or an image may have no pytest.
    """
    texts = () if question.repo else (question.good, question.bad)
    ends = [text for text in texts if text and not _as_day(text)]
    return bool(question.metric) or any(find_environment(end, matrix).taken_as_is for end in ends)


def _as_day(text: str) -> str | None:
    try:
        return parse_as_of(text)
    except ValueError:
        return None


def search_for(
    question: Question, scripts: Sequence[Script], matrix: Matrix, subject: Subject | None = None
) -> Search:
    """The search that answers the question, to be called with an open session.

    `scripts` is one script, or the files of a suite. `subject` is what its --repo was found to be.
    """
    request, script = question.cell_request.for_one_cell("a bisect"), scripts[0]
    if script.repro.suite and question.metric:
        raise InputError("--metric follows a script, and these are tests: name a script instead")
    if question.range:
        return partial(_along_releases, question, scripts, matrix, request)
    if subject:
        return _between_refs(question, scripts, matrix, request, subject)
    good, bad = (
        _side(text or "", script, matrix, request) for text in (question.good, question.bad)
    )
    if good.name == bad.name:
        good, bad = good.replace(name=f"good-{good.name}"), bad.replace(name=f"bad-{bad.name}")
    cells = [plan_one_cell(script.repro, [bad], matrix, request) for script in scripts]

    def search(session: Session) -> Answer:
        if script.repro.suite:
            return explain_suite_upgrade(SuiteRuns(session, cells, question.repeat), good, bad)
        return explain_upgrade(Trials(session, cells[0], question.repeat), good, bad)

    return search


def _between_refs(
    question: Question,
    scripts: Sequence[Script],
    matrix: Matrix,
    request: CellRequest,
    subject: Subject,
) -> Search:
    base = beside_a_source(matrix, request)
    good, bad = map(End, subject.commits, (question.good or "", question.bad or ""))
    source = SourcePackage(name=subject.package, location=subject.location, ref=bad.hash)
    first = with_source(base, source)
    # The search puts each commit in by itself, and takes only the variables from here.
    cells = [plan_one_cell(script.repro, [first], matrix, request) for script in scripts]

    def search(session: Session) -> Answer:
        repository = session.sources.repository(subject.location)
        refs = Refs(repository, subject.package, base, good, bad)
        if scripts[0].repro.suite:
            return search_suite_between(SuiteRuns(session, cells, question.repeat), refs)
        return search_refs(Trials(session, cells[0], question.repeat, guesses=question.guess), refs)

    return search


def _side(text: str, script: Script, matrix: Matrix, request: CellRequest) -> Environment:
    """The environment that --good or --bad names, by itself or by a date."""
    if not (day := _as_day(text)):
        if request.env:
            raise InputError("--env goes with dates in --good and --bad")
        [environment] = named_environments([text], matrix, request)
        if environment.sources:
            raise InputError(
                f"{environment.argument} is built from source, so has no releases to swap. "
                "To search commits, pass --repo, with refs in --good and --bad"
            )
        return environment
    base = (
        find_environment(request.env[0], matrix) if request.env else own_environment(script.repro)
    )
    if base.taken_as_is:
        raise InputError(f"--env {base.argument} is taken as it is, so it has no dates")
    if script.in_matrix and not base.argument:
        # With no --env, the command to run such a cell again would run a whole profile.
        base = base.replace(argument=" ".join(base.requirements))
    # Pinned lines are not a freeze here: what they leave open is what the dates decide.
    return base.thawed().with_date_and_python(day, request.python)


def _along_releases(
    question: Question,
    scripts: Sequence[Script],
    matrix: Matrix,
    request: CellRequest,
    session: Session,
) -> Answer:
    span = parse_range(question.range or "")
    releases = with_yanked(releases_in(span, session), span, session.releases)
    if len(releases) < 2:
        raise InputError(f"{span} holds only {releases[0]}, and a bisect needs two releases")
    sweep = PlanRequest(**dict(request), sweep=question.range)
    repros = [script.repro for script in scripts]
    environments = sweep_environments(repros, releases, matrix, sweep)
    # A sweep leaves yanked releases out, so its command would not run one again.
    environments = [
        environment.replace(sweep=()) if release.yanked else environment
        for release, environment in zip(releases, environments, strict=True)
    ]
    cells = [plan_one_cell(repro, environments, matrix, request) for repro in repros]
    for sentence in replaced_pins(question.range, request.env, matrix):
        session.say(sentence)
    trials = Trials(session, cells[0], question.repeat, guesses=question.guess)
    row = on_one_python([trials.cell_in(environment) for environment in environments], session)
    options = SearchOptions(
        every=question.every,
        blame=question.blame,
        nightlies=question.nightlies or question.nightlies_stand_in,
        repository=session.sources.repository(question.repo)
        if question.repo and not question.nightlies_stand_in
        else None,
        metric=question.metric,
        factor=question.factor,
    )
    environments = [cell.environment for cell in row]
    backends = listed(sorted({cell.backend for cell in cells} - {NO_BACKEND}))
    words = f"{span} on {backends}" if backends else str(span)
    if variables := cells[0].environment.variables_in_words:
        words += f" with {variables}"
    if repros[0].suite:
        runs = SuiteRuns(session, cells, question.repeat)
        return search_suite(runs, releases, environments, options, words)
    return search_range(trials, releases, environments, options, words)
