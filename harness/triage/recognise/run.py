"""One run of a reading, in the form in which each kind of symptom looks at it."""

import ast
from dataclasses import dataclass
from functools import cached_property

from harness.intake.complaint.printed import Printed, printed_in
from harness.intake.readings.reading import Reading
from harness.judge.signature import failure
from harness.judge.suites import report_of
from harness.run.case_log import read_case_log
from harness.run.observation import Ending, Observation, RaisedException
from harness.spec.source import UNPARSABLE, nodes_of, shared_tree
from harness.text import decode, plain


@dataclass(frozen=True)
class Run:
    """A script and what it did."""

    reading: Reading
    observation: Observation
    # Whether it is a file of tests, where a line that is added at the end would run first.
    is_suite: bool = False

    @cached_property
    def stdout(self) -> str:
        return plain(decode(self.observation.stdout))

    @cached_property
    def stderr(self) -> str:
        return plain(decode(self.observation.stderr))

    @cached_property
    def printed(self) -> list[Printed]:
        return printed_in(self.stdout.split("\n"))

    @cached_property
    def ended_well(self) -> bool:
        return not failure(self.observation)

    @cached_property
    def uncaught(self) -> list[RaisedException]:
        """The errors that ended the script, or one of its threads or tests."""
        seen = self.observation.seen
        broken = seen.broken_import.error if seen.broken_import and seen.exception else None
        sides = [side.error for side in seen.side_failures or ()]
        tests = report_of(self.observation).failures.values()
        return [error for error in (seen.exception or broken, *sides, *tests) if error]

    @property
    def caught(self) -> tuple[RaisedException, ...]:
        """The errors that the script caught and printed."""
        return self.observation.seen.printed

    @cached_property
    def nodes(self) -> list[ast.AST]:
        try:
            return nodes_of(shared_tree(self.reading.code))
        except UNPARSABLE:
            return []


def run_of(reading: Reading, observation: Observation) -> Run:
    """A run. That of a file of tests is given as if one script had done all that its tests did."""
    if not observation.case_log:
        return Run(reading, observation)
    log = read_case_log(observation.case_log)
    cases = [log.file, *log.tests.values()]
    errors = [problem.error for case in cases for problem in case.problems if problem.error]
    deaths = [case.death for case in cases if case.death]
    status = int(any(case.problems for case in cases))
    others = (*observation.seen.printed, *errors[1:])
    whole = observation.replace(
        ending=deaths[0].ending if deaths else Ending(how="exit", status=status),
        seen=observation.seen.replace(exception=next(iter(errors), None), printed=others),
        stdout="".join(case.stdout for case in cases).encode(),
        stderr="".join(case.stderr for case in cases).encode() + b"".join(d.stderr for d in deaths),
        case_log=b"",
    )
    return Run(reading, whole, is_suite=True)
