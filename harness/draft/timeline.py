"""Since when, because of what, and whether still. Each sentence rests on a cell that ran."""

import re
import shlex
from itertools import groupby

from packaging.version import Version

from harness.draft.case import Case
from harness.draft.fences import inline
from harness.frameworks.names import proper_name
from harness.frameworks.packages import NO_BACKEND, family
from harness.judge.result import Result
from harness.report.formats.markdown import escaped
from harness.report.model.command import experiment_flags
from harness.report.model.grid import version_order
from harness.report.privacy import scrub, without_folders
from harness.spec.environment import TODAY
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.answer import Change
from harness.text import listed, shortened

MAX_ROWS, MAX_LISTED = 20, 6


class History:
    """A case, told by the releases of one package."""

    def __init__(self, case: Case, package: str) -> None:
        self.case = case
        self.package = package
        self.name = proper_name(package)
        lane = sorted((r for r in case.lane if package in r.packages), key=self._order)
        self._finals = [r for r in lane if not self._order(r)[1].is_prerelease]
        self._nightlies = [r for r in lane if self._order(r)[1].is_devrelease]

    def _order(self, result: Result) -> tuple[bool, Version]:
        return version_order(result.packages.get(self.package))

    def version(self, result: Result) -> str:
        return result.packages.get(self.package, "")

    def origin(self) -> list[str]:
        """Markdown sentences on where it starts and ends."""
        changes = self.case.changes
        sentences = [self._change(change) for change in changes]
        bad = [result for result in self._finals if self.case.shows(result)]
        later = [r for r in self._finals if bad and self._order(r) > self._order(bad[-1])]
        good = next((r for r in later if r.verdict == "clean"), None)
        if good and not any(change.outcome_after == "clean" for change in changes):
            last, gone = self.version(bad[-1]), self.version(good)
            sentences.append(f"It was last seen on {self.name} {last}, and is not seen on {gone}.")
        if not bad or any(change.outcome_before == "clean" for change in changes):
            return sentences
        first = f"The earliest release seen to have it is {self.name} {self.version(bad[0])}"
        earlier = [r for r in self._finals if self._order(r) < self._order(bad[0])]
        if not earlier:
            oldest = f"{self.name} {self.version(bad[0])}"
            return [f"It goes back at least to {oldest}; nothing older was run.", *sentences]
        before = self.version(earlier[-1])
        if earlier[-1].verdict == "clean":
            return [f"{first}; it is not seen on {before}. This was not bisected.", *sentences]
        return [f"{first}; {before} fails in another way, so it may be older.", *sentences]

    @staticmethod
    def _change(change: Change) -> str:
        name, fixed = proper_name(change.package), change.outcome_after == "clean"
        if fixed:
            text = f"It is gone in {name} {change.after}; {change.before} has it."
        else:
            text = f"The first bad release is {name} {change.after}; {change.before} is good."
        if change.untestable:
            text = f"It {'ends' if fixed else 'starts'} after {name} {change.before}, by "
            text += f"{change.after}; {listed(change.untestable)} could not be tested."
        if change.blamed and change.package not in change.blamed:
            text = f"It {'ends' if fixed else 'starts'} between {name} {change.before} and "
            text += f"{change.after}, but not because of {name}."
        if change.blame and change.blame.summary:
            text += f" Found by swapping packages: {change.blame.summary}."
        if nightlies := change.nightlies:
            text += f" It changes between the nightlies {nightlies.before} and {nightlies.after}."
        return escaped(text) + (f" ([changes]({change.link}))" if change.link else "")

    def newest(self) -> Result | None:
        """A cell that asked for `latest`, unless a later release has been run since."""
        for result in reversed(self._finals):
            environment = result.cell.environment
            free = environment.as_of in (None, TODAY) and not environment.python
            asked = any(
                w.family == self.package and w.channel == "latest"
                for w in environment.parsed_requirements
            )
            if free and asked and self._order(result) == self._order(self._finals[-1]):
                return result
        return None

    def seems_fixed_in(self) -> str:
        last = self._finals[-1] if self._finals else None
        fixed = (
            last and last.verdict == "clean" and self._order(last) > self._order(self.case.example)
        )
        return self.version(last) if last and fixed else ""

    def newest_sentence(self) -> str:
        if newest := self.newest():
            day = f" on {newest.lock.as_of}" if newest.lock and newest.lock.as_of else ""
            return (
                f"{self.name} {self.version(newest)}, the newest release{day}, {self._has(newest)}."
            )
        command = self._command("latest")
        if not self._finals:
            return f"The newest release was not run: {command}"
        last = self._finals[-1]
        if self.version(last) == self.version(self.case.example):
            return (
                f"No release after {self.name} {self.version(last)} was run. The newest: {command}"
            )
        return (
            f"{self.name} {self.version(last)}, the highest release that was run, "
            f"{self._has(last)}. Any newer one was not run: {command}"
        )

    def nightly_has_it(self) -> bool:
        return bool(self._nightlies) and self.case.shows(self._nightlies[-1])

    def nightly_sentence(self) -> str:
        if not self._nightlies:
            return f"The nightly was not run: {self._command('nightly')}"
        nightly = self._nightlies[-1]
        named = f"The nightly {self.version(nightly)}"
        bad = [result for result in self._finals if self.case.shows(result)]
        if nightly.verdict == "clean" and bad and self._predates(nightly, bad[-1]):
            return (
                f"{named} does not show it, but is older than {self.version(bad[-1])}, "
                f"so that is no evidence of a fix. For a newer one: {self._command('nightly')}"
            )
        return f"{named} {self._has(nightly)}."

    def _predates(self, nightly: Result, release: Result) -> bool:
        built = re.search(r"dev(\d{8})", self.version(nightly))
        locked = release.lock.packages.items() if release.lock else ()
        days = [p.released for n, p in locked if p.released and family(n) == self.package]
        earlier_day = built and days and built[1] <= days[0].replace("-", "")
        return bool(earlier_day) or self._order(nightly) < self._order(release)

    def _has(self, result: Result) -> str:
        if self.case.shows(result):
            return "still has it"
        if result.verdict == "clean":
            return "does not show it"
        return "fails in another way, which says nothing about this bug"

    def _command(self, channel: str) -> str:
        cell = self.case.example.cell
        words = ["repro-matrix", "run", cell.repro.path, "--env", f"{self.package}=={channel}"]
        words += ["--backend", cell.backend] if cell.backend != NO_BACKEND else []
        words += ["--variant", cell.variant] if cell.variant != DEFAULT_VARIANT else []
        return inline(scrub(without_folders(shlex.join(words + experiment_flags(cell)))))

    def table(self) -> str:
        """Neighbouring releases with one outcome share a row."""
        row = sorted(self.case.row, key=lambda result: (_place(result), self._order(result)))
        packages = list(dict.fromkeys([self.package, *self.case.subjects]))[:2]
        rows = []
        for (place, outcome), run in groupby(row, lambda r: (_place(r), self._outcome(r))):
            cells = list(run)
            rows.append([*(versions_of(cells, name) for name in packages), place, outcome])
        lines = [[*map(proper_name, packages), "Backend, device", "Result"]]
        lines += [["---"] * len(lines[0]), *(list(map(escaped, r)) for r in rows[-MAX_ROWS:])]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        left_out = len(rows) - MAX_ROWS
        return table + (f"\n\n{left_out} more rows are left out." if left_out > 0 else "")

    def _outcome(self, result: Result) -> str:
        judgement, declared = result.judgement, result.cell.settings.symptom
        if result.verdict == "flaky":
            return f"reproduces in {judgement.reproduced} of {judgement.attempts} runs"
        if self.case.shows(result):
            return "reproduces" if declared else "fails as above"
        if result.verdict == "clean":
            return "not seen" if declared else "exits 0"
        return f"another failure: {shortened(scrub(judgement.signature or judgement.reason), 90)}"


def _place(result: Result) -> str:
    cell = result.cell
    parts = [cell.backend] * (cell.backend != NO_BACKEND) + [cell.device.upper()]
    return ", ".join(parts + ([f"written by {cell.writer.name}"] if cell.writer else []))


def versions_of(results: list[Result], package: str) -> str:
    versions = sorted({v for r in results if (v := r.packages.get(package))}, key=version_order)
    if len(versions) > MAX_LISTED:
        return f"{versions[0]} to {versions[-1]} ({len(versions)} releases tried)"
    return ", ".join(versions)
