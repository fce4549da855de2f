"""When a bug began, what caused it, and whether the newest release still has it.

Each sentence rests on a cell that ran.
"""

import re
from dataclasses import replace
from itertools import groupby, pairwise

from packaging.version import Version

from harness.draft.case import Case, is_fix
from harness.frameworks.names import proper_name
from harness.frameworks.packages import NO_BACKEND, family
from harness.judge.result import Result
from harness.report.formats.commits import commit_in_words
from harness.report.formats.markup import code_span, escaped, table
from harness.report.model.command import command_line, experiment_flags
from harness.report.model.places import with_writer
from harness.report.model.versions import cell_on_newest_release, version_order
from harness.report.privacy import scrub, scrubbed_start
from harness.spec.assignments import assignment_words
from harness.spec.environment import from_argument
from harness.spec.repro import DEFAULT_VARIANT
from harness.spec.requirements import parse_requirement
from harness.store.answer import Change, FoundCommit
from harness.text import listed, some_of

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
        # The table has every backend and device, and these sentences only the example's.
        others = {self.version(r) for r in case.row} - {"", *map(self.version, cells)}
        self._tried = "tried with these settings" if others else "tried"

    def _order(self, result: Result) -> tuple[bool, Version]:
        return version_order(result.packages.get(self.package))

    def version(self, result: Result) -> str:
        return result.packages.get(self.package, "")

    def affected(self) -> str:
        """The sentence that gives the range of releases with the bug. Empty if none is known."""
        runs = (list(run) for is_bad, run in groupby(self._finals, self.case.shows) if is_bad)
        ends = ([self.version(run[0]), self.version(run[-1])] for run in runs)
        spans = list(dict.fromkeys(" to ".join(dict.fromkeys(pair)) for pair in ends))
        releases = f"{self.name} {some_of(spans, MAX_LISTED)}"
        return f"Of the releases {self._tried}, the bug shows on {releases}." if spans else ""

    def origin(self) -> list[str]:
        """Sentences on the releases in which the bug starts and ends."""
        changes = self.case.changes
        sentences = [self._change(change) for change in changes]
        bad = [result for result in self._finals if self.case.shows(result)]
        if not bad:
            return sentences
        later = [r for r in self._finals if self._order(r) > self._order(bad[-1])]
        good = next((r for r in later if r.verdict == "clean"), None)
        if good and not any(map(is_fix, changes)):
            # The bug may only be hidden there, or may still show on another backend.
            is_gone = self._is_gone_in(self.package, self.version(good))
            start = "It is gone by" if is_gone else "This command does not show it on"
            sentences.append(f"{start} {self.name} {self.version(good)}.")
        earlier = [r for r in self._finals if self._order(r) < self._order(bad[0])]
        if not all(map(is_fix, changes)):
            return sentences
        if not earlier:
            return [f"No older one was {self._tried}.", *sentences]
        before = f"{self.name} {self.version(earlier[-1])}"
        if earlier[-1].verdict == "clean":
            return [f"The earlier {before} does not have it.", *sentences]
        return [f"{before} fails in another way, so the bug may be older.", *sentences]

    def _is_gone_in(self, package: str, version: str) -> bool:
        """Whether the bug is fixed, and no variant with its symptom shows it there or later."""
        symptom = self.case.example.cell.settings.symptom
        return self.case.is_fixed and not any(
            version_order(result.packages.get(package)) >= version_order(version)
            for result in self.case.cells
            if result.cell.settings.role == "repro" and result.cell.settings.symptom == symptom
            if self.case.shows(result)
        )

    def _change(self, change: Change) -> str:
        name, fixed = proper_name(change.package), is_fix(change)
        if fixed and self._is_gone_in(change.package, change.after):
            text = f"The bug is gone in {name} {change.after}; {change.before} has it."
        elif fixed:
            text = f"This command shows it on {name} {change.before}, and not on {change.after}."
        else:
            text = f"The first bad release is {name} {change.after}; {change.before} is good."
        if change.of_commits:
            return _commit_sentence(change)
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
        text = escaped(text) + (f" ([changes]({change.link}))" if change.link else "")
        return f"{text} {_commit_sentence(change)}" if change.commit else text

    def seems_fixed_in(self) -> str:
        """The highest release that was run, if it is clean and follows the example. Or empty."""
        last = self._finals[-1] if self._finals else None
        fixed = (
            last and last.verdict == "clean" and self._order(last) > self._order(self.case.example)
        )
        return self.version(last) if last and fixed else ""

    def newest_sentence(self) -> str:
        """Whether the newest release, or a later one than the example, has the bug. Or empty."""
        if newest := cell_on_newest_release(self._finals, self.package):
            day = f" on {newest.lock.as_of}" if newest.lock and newest.lock.as_of else ""
            release = f"{self.name} {self.version(newest)}, the newest release{day}"
            if pins := newest.cell.held_pins:
                release += f", run with {code_span(' '.join(pins))}"
            return f"{release}, {self._verdict_clause(newest)}."
        if not self._finals or self.version(self._finals[-1]) == self.version(self.case.example):
            return ""
        last = self._finals[-1]
        release = f"{self.name} {self.version(last)}, the newest release that was {self._tried}"
        return f"{release}, {self._verdict_clause(last)}."

    def nightly_has_bug(self) -> bool:
        return bool(self._nightlies) and self.case.shows(self._nightlies[-1])

    def nightly_sentence(self) -> str:
        """Whether the nightly has the bug. Empty if none was run."""
        if not self._nightlies:
            return ""
        named = f"The nightly {self.version(self._nightlies[-1])}"
        if later := self._release_after_clean_nightly():
            return (
                f"{named} does not show the bug, but is older than {later}, "
                "so that is no evidence of a fix."
            )
        return f"{named} {self._verdict_clause(self._nightlies[-1])}."

    def next_steps(self) -> list[str]:
        """What the sender could still run to fill the gaps. These are not for the maintainers."""
        steps = []
        newest = cell_on_newest_release(self._finals, self.package)
        if not newest:
            steps.append(f"The newest release was not run. To try it: {self._command('latest')}")
        elif newest.cell.held_pins and not self.case.shows(newest):
            steps.append(f"To try the newest of each package: {self._command('latest')}")
        if not self._nightlies and not (newest and newest.verdict == "clean"):
            steps.append(f"The nightly was not run. To try it: {self._command('nightly')}")
        elif self._nightlies and self._release_after_clean_nightly():
            steps.append(f"To try a newer nightly: {self._command('nightly')}")
        return steps + self._bisect_step()

    def _bisect_step(self) -> list[str]:
        """The command that would find where the bug starts or ends, if it is known to do so."""
        decisive = [r for r in self._finals if self.case.shows(r) or r.verdict == "clean"]
        known = {is_fix(change) for change in self.case.changes}
        gaps = [
            (self.version(before), self.version(after))
            for before, after in pairwise(decisive)
            if self.case.shows(before) != self.case.shows(after)
            if self.case.shows(before) not in known and self.version(before) != self.version(after)
        ]
        if not gaps:
            return []
        releases = f"{self.package}>={gaps[0][0]},<={gaps[-1][1]}"
        own = self._variables_and_packages()
        words = [releases, *(["--env", " ".join([self.package, *own])] if own else [])]
        return [f"This was not bisected. To find the release: {self._on_example('bisect', words)}"]

    def _release_after_clean_nightly(self) -> str:
        """The last release with the bug, if the nightly is clean but older than that. Or empty."""
        nightly = self._nightlies[-1]
        bad = [result for result in self._finals if self.case.shows(result)]
        is_stale = nightly.verdict == "clean" and bad and self._predates(nightly, bad[-1])
        return self.version(bad[-1]) if is_stale else ""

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
            is_a_fix = self.case.is_fixed or result in self._nightlies
            return "does not show the bug" + ("" if is_a_fix else " with this command")
        return "fails in another way, which says nothing about this bug"

    def _command(self, channel: str) -> str:
        """The command that runs the example on the package's `latest` or `nightly`."""
        cell = self.case.example.cell
        # An old framework that the header pins may not work with the newest of another.
        newest = from_argument(f"{self.package}=={channel}")
        held = replace(cell, environment=newest).held_pins
        others = (f"{parse_requirement(pin).family}==latest" for pin in held)
        words = ["--env", " ".join([newest.argument, *others, *self._variables_and_packages()])]
        return self._on_example("run", words)

    def _on_example(self, verb: str, words: list[str]) -> str:
        """A command for the example's script, variant and backend, for the user's own terminal."""
        cell = self.case.example.cell
        words += ["--backend", cell.backend] if cell.backend != NO_BACKEND else []
        words += ["--variant", cell.variant] if cell.variant != DEFAULT_VARIANT else []
        return command_line(verb, self.case.repro.typed_path, words + experiment_flags(cell))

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
        return f"another failure: {scrubbed_start(result.outcome.problem, 90)}"


def _commit_sentence(change: Change) -> str:
    """The commit at which a bisect saw the bug start or end, with a link."""
    assert change.commit
    verb, original = "ends" if is_fix(change) else "starts", change.commit.on_default_branch
    text = f"It {verb} {_linked(change.commit)}."
    return f"{text} On the default branch it {verb} {_linked(original)}." if original else text


def _linked(commit: FoundCommit) -> str:
    words = escaped(commit_in_words(commit) + (f", {commit.title}" if commit.title else ""))
    if commit.pull_request and f"#{commit.pull_request}" not in commit.title:
        words += f", from pull request {commit.pull_request}"
    if len(commit.candidates) > 1:
        words += f", {some_of([hash[:10] for hash in commit.candidates], MAX_LISTED)}"
    return words + (
        f" ([{'commit' if commit.hash else 'commits'}]({commit.link}))" * bool(commit.link)
    )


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
