"""When a bug began, what caused it, and whether the newest release still has it.

Each sentence rests on a cell that ran.
"""

import re
from dataclasses import replace
from itertools import groupby

from packaging.version import Version

from harness.draft.case import Case, is_fix
from harness.frameworks.names import proper_name
from harness.frameworks.packages import NO_BACKEND, family
from harness.judge.result import Result
from harness.report.formats.markup import code_span, escaped, table
from harness.report.model.command import command_line, experiment_flags
from harness.report.model.places import with_writer
from harness.report.model.versions import cell_on_newest_release, version_order
from harness.report.privacy import scrub, without_folders
from harness.spec.assignments import assignment_words
from harness.spec.environment import from_argument
from harness.spec.repro import DEFAULT_VARIANT
from harness.spec.requirements import parse_requirement
from harness.store.answer import Change
from harness.text import listed, shortened

MAX_ROWS, MAX_LISTED = 20, 6


class Timeline:
    """A bug's course over the releases of one package, as Markdown sentences and a table."""

    def __init__(self, case: Case, package: str) -> None:
        self.case = case
        self.package = package
        self.name = proper_name(package)
        cells = sorted((r for r in case.comparable if package in r.packages), key=self._order)
        self._finals = [r for r in cells if not self._order(r)[1].is_prerelease]
        self._nightlies = [r for r in cells if self._order(r)[1].is_devrelease]

    def _order(self, result: Result) -> tuple[bool, Version]:
        return version_order(result.packages.get(self.package))

    def version(self, result: Result) -> str:
        return result.packages.get(self.package, "")

    def origin(self) -> list[str]:
        """Sentences on the releases in which the bug starts and ends."""
        changes = self.case.changes
        sentences = [self._change(change) for change in changes]
        bad = [result for result in self._finals if self.case.shows(result)]
        later = [r for r in self._finals if bad and self._order(r) > self._order(bad[-1])]
        good = next((r for r in later if r.verdict == "clean"), None)
        if good and not any(map(is_fix, changes)):
            last, gone = self.version(bad[-1]), self.version(good)
            sentences.append(f"The bug was last seen on {self.name} {last}; {gone} is good.")
        if not bad or not all(map(is_fix, changes)):
            return sentences
        first = f"The earliest release seen to have the bug is {self.name} {self.version(bad[0])}"
        earlier = [r for r in self._finals if self._order(r) < self._order(bad[0])]
        if not earlier:
            oldest = f"{self.name} {self.version(bad[0])}"
            return [f"The bug goes back at least to {oldest}; nothing older was run.", *sentences]
        before = self.version(earlier[-1])
        if earlier[-1].verdict == "clean":
            return [f"{first}; it is not seen on {before}. This was not bisected.", *sentences]
        return [f"{first}; {before} fails in another way, so the bug may be older.", *sentences]

    @staticmethod
    def _change(change: Change) -> str:
        name, fixed = proper_name(change.package), is_fix(change)
        if fixed:
            text = f"The bug is gone in {name} {change.after}; {change.before} has it."
        else:
            text = f"The first bad release is {name} {change.after}; {change.before} is good."
        if change.untestable:
            text = f"The bug {'ends' if fixed else 'starts'} after {name} {change.before}, by "
            text += f"{change.after}; {listed(change.untestable)} could not be tested."
        if change.blamed and change.package not in change.blamed:
            text = f"The bug {'ends' if fixed else 'starts'} between {name} {change.before} and "
            text += f"{change.after}, but not because of {name}."
        if change.blame and change.blame.summary:
            text += f" Found by swapping packages: {change.blame.summary}."
        if nightlies := change.nightlies:
            text += f" The change is between nightlies {nightlies.before} and {nightlies.after}."
        return escaped(text) + (f" ([changes]({change.link}))" if change.link else "")

    def seems_fixed_in(self) -> str:
        """The highest release that was run, if it is clean and follows the example. Or empty."""
        last = self._finals[-1] if self._finals else None
        fixed = (
            last and last.verdict == "clean" and self._order(last) > self._order(self.case.example)
        )
        return self.version(last) if last and fixed else ""

    def newest_sentence(self) -> str:
        """Whether the newest release has the bug, or else the command that would find out."""
        if newest := cell_on_newest_release(self._finals, self.package):
            day = f" on {newest.lock.as_of}" if newest.lock and newest.lock.as_of else ""
            release = f"{self.name} {self.version(newest)}, the newest release{day}"
            if not (pins := newest.cell.held_pins):
                return f"{release}, {self._verdict_clause(newest)}."
            old = code_span(" ".join(pins))
            beside = f"{release}, run with {old}, {self._verdict_clause(newest)}."
            if self.case.shows(newest):
                return beside
            return f"{beside} To try the newest of each: {self._command('latest')}"
        command = self._command("latest")
        if not self._finals:
            return f"The newest release was not run. To try it: {command}"
        last = self._finals[-1]
        if self.version(last) == self.version(self.case.example):
            release = f"{self.name} {self.version(last)}"
            return f"No release after {release} was run. To try the newest: {command}"
        return (
            f"{self.name} {self.version(last)}, the highest release that was run, "
            f"{self._verdict_clause(last)}. To try the newest: {command}"
        )

    def nightly_has_bug(self) -> bool:
        return bool(self._nightlies) and self.case.shows(self._nightlies[-1])

    def nightly_sentence(self) -> str:
        """Whether the nightly has the bug, or else the command that would find out."""
        if not self._nightlies:
            return f"The nightly was not run. To try it: {self._command('nightly')}"
        nightly = self._nightlies[-1]
        named = f"The nightly {self.version(nightly)}"
        bad = [result for result in self._finals if self.case.shows(result)]
        if nightly.verdict == "clean" and bad and self._predates(nightly, bad[-1]):
            return (
                f"{named} does not show the bug, but is older than {self.version(bad[-1])}, "
                f"so that is no evidence of a fix. To try a newer one: {self._command('nightly')}"
            )
        return f"{named} {self._verdict_clause(nightly)}."

    def _predates(self, nightly: Result, release: Result) -> bool:
        """Whether a nightly is older than a release, by its version or by its day."""
        built = re.search(r"dev(\d{8})", self.version(nightly))
        locked = release.lock.packages.items() if release.lock else ()
        days = [p.released for n, p in locked if p.released and family(n) == self.package]
        earlier_day = built and days and built[1] <= days[0].replace("-", "")
        return bool(earlier_day) or self._order(nightly) < self._order(release)

    def _verdict_clause(self, result: Result) -> str:
        if self.case.shows(result):
            return "still has the bug"
        if result.verdict == "clean":
            return "does not show the bug"
        return "fails in another way, which says nothing about this bug"

    def _command(self, channel: str) -> str:
        """The command that runs the example on the package's `latest` or `nightly`."""
        cell = self.case.example.cell
        # An old framework that the header pins may not work with the newest of another.
        newest = from_argument(f"{self.package}=={channel}")
        held = replace(cell, environment=newest).held_pins
        others = (f"{parse_requirement(pin).family}==latest" for pin in held)
        words = ["--env", " ".join([newest.argument, *others, *self._variables_and_packages()])]
        words += ["--backend", cell.backend] if cell.backend != NO_BACKEND else []
        words += ["--variant", cell.variant] if cell.variant != DEFAULT_VARIANT else []
        command = command_line("run", cell.repro.path, words + experiment_flags(cell))
        return code_span(scrub(without_folders(command)))

    def _variables_and_packages(self) -> list[str]:
        """The example's own variables, after the other packages that they may switch to."""
        own = self.case.example.cell.environment
        asked = own.parsed_requirements if own.variables and own.names_releases else []
        names = [one.name for one in asked if one.family != self.package]
        return [*names, *assignment_words(own.variables)]

    def table(self) -> str:
        """The results of the example's variant. Neighbouring releases that agree share a row."""
        row = sorted(self.case.row, key=lambda result: (_place(result), self._order(result)))
        packages = list(dict.fromkeys([self.package, *self.case.subjects]))[:2]
        rows = []
        for (place, outcome), run in groupby(row, lambda r: (_place(r), self._result_field(r))):
            cells = list(run)
            rows.append([*(versions_of(cells, name) for name in packages), place, outcome])
        text = table([*map(proper_name, packages), "Backend, device", "Result"], rows[-MAX_ROWS:])
        left_out = len(rows) - MAX_ROWS
        return text + (f"\n\n{left_out} more rows are left out." if left_out > 0 else "")

    def _result_field(self, result: Result) -> str:
        judgement, declared = result.judgement, result.cell.settings.symptom
        if result.verdict == "flaky":
            return f"reproduces in {judgement.reproduced} of {judgement.attempts} runs"
        if self.case.shows(result):
            return "reproduces" if declared else "fails as above"
        if result.verdict == "clean":
            return "not seen" if declared else "exits 0"
        return f"another failure: {shortened(scrub(result.outcome.problem), 90)}"


def _place(result: Result) -> str:
    """A cell's lane, its variables, and its writer if one was chosen."""
    cell = result.cell
    place = ", ".join(filter(None, [str(cell.lane), scrub(cell.environment.variables_in_words)]))
    return with_writer(place, cell.writer.name if cell.writer else "")


def versions_of(results: list[Result], package: str) -> str:
    """The versions of a package in these cells: a list, or a range if there are many."""
    versions = sorted({v for r in results if (v := r.packages.get(package))}, key=version_order)
    if len(versions) > MAX_LISTED:
        return f"{versions[0]} to {versions[-1]} ({len(versions)} releases tried)"
    return ", ".join(versions)
