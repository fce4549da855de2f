"""`bisect`: find where a script or a suite changes, and keep the answer for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from harness.api.operations.recording import (
    Interruption,
    Report,
    project_builder,
    read_matrix,
    recording,
)
from harness.bisect.question import Question, needs_a_script, search_for
from harness.engine.options import ONLY_FOR_A_RUN, Options
from harness.engine.progress import Listener
from harness.errors import InputError
from harness.judge.result import Result
from harness.plan.obstacles import check_range
from harness.plan.scripts import load_scripts
from harness.report.formats.answers import outage_note
from harness.report.model.command import command_line
from harness.spec.inputs import Inputs, Text
from harness.spec.overrides import Overrides
from harness.spec.script import shareable_path
from harness.store.answer import Answer


class BisectRequest(Inputs):
    """The arguments and flags of `bisect`."""

    positional = ("script",)
    not_taken = ONLY_FOR_A_RUN

    script: Text
    question: Question
    overrides: Overrides = Field(default_factory=Overrides)
    options: Options = Field(default_factory=Options)

    @model_validator(mode="after")
    def _one_thing_to_follow(self) -> Self:
        if self.question.metric and self.overrides.symptom:
            raise InputError("give --metric or --symptom, not both")
        return self

    def command(self, script: str) -> str:
        """The command that repeats this search, with the script named so. It holds no secret."""
        span = [self.question.range] if self.question.range else []
        return command_line("bisect", script, [*span, *self.to_words()])


@dataclass(frozen=True)
class BisectOutcome:
    """What a bisect found."""

    # None after an interruption.
    answer: Answer | None
    # Of every cell that the search tried.
    results: list[Result]
    report: Report | None
    interruption: Interruption | None

    @property
    def gap(self) -> str:
        """Why the answer is incomplete, if the index went down or nothing could be tried."""
        if lost := [result for result in self.results if result.lost_to_index]:
            return outage_note(lost)
        if any(result.verdict != "unavailable" for result in self.results):
            return ""
        reasons = [result.judgement.reason for result in self.results] or ["no cell applies"]
        return f"nothing could be tested: {reasons[-1]}"


def bisect_script(request: BisectRequest, listener: Listener) -> BisectOutcome:
    """Run the search that the request asks for."""
    matrix, options = read_matrix(request.options)
    as_scripts = needs_a_script(request.question, matrix)
    build = project_builder(options, listener)
    scripts = load_scripts(
        [request.script], matrix, request.overrides, as_scripts=as_scripts, build=build
    )
    check_range(request.question.range, scripts[0].repro)
    repros = [script.repro for script in scripts]
    if len(repros) > 1 and not all(repro.suite for repro in repros):
        raise InputError(
            f"{request.script} is a folder of {len(repros)} scripts, and a bisect takes one"
        )
    search = search_for(request.question, scripts, matrix)
    shown, typed = repros[0].path, repros[0].typed_path
    if repros[0].suite and Path(request.script).is_dir():
        shown, typed = shareable_path(Path(request.script)), request.script
    if request.question.metric:
        # A metric is often a timing, which a cell or a build beside it would disturb.
        options = options.replace(alone=True)
    answer = None
    with recording(options, repros, listener) as current:
        found = search(current.session)
        if lost := [r for r in current.session.results.values() if r.lost_to_index]:
            found = found.replace(notes=(*found.notes, outage_note(lost)))
        if repros[0].suite:
            found = found.replace(suite=shown)
        current.session.record(found.replace(command=request.command(shown)))
        answer = found.replace(command=request.command(typed))
    results = list(current.session.results.values())
    return BisectOutcome(answer, results, current.update_report(), current.interruption)
