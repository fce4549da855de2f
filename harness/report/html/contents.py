"""The page's findings, each with what the templates need for its section."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from harness.history.compare import Moment
from harness.report.formats.answers import shared_answer
from harness.report.formats.changes import history_of
from harness.report.frames import Frames
from harness.report.html.charts import charts_for
from harness.report.html.layout import layout_of, outcome_groups_of
from harness.report.html.leads import script_lead, search_lead, verified_lead
from harness.report.html.messages import messages_for
from harness.report.html.rendering import anchor
from harness.report.html.scripts import shown_script
from harness.report.model.comparisons import comparisons_of
from harness.report.model.findings import finding_of
from harness.report.model.grid import Grid, grid_of
from harness.report.model.outputs import changed_outputs
from harness.report.model.workarounds import workarounds_of
from harness.report.model.writers import without_writers, writer_grids_of
from harness.store.answer import Answer
from harness.store.results import Results

# Its `kind` is `script`, `verified` or `searched`, which is a bisect of a project's tests.
Section = dict[str, Any]


class Contents:
    """Sorts a folder's results into sections."""

    def __init__(self, results: Results, frames: Frames, moments: Sequence[Moment]) -> None:
        self._frames, self._moments = frames, moments
        self._answers = list(map(shared_answer, results.answers))
        self._repros = {one.cell.repro.name: one.cell.repro for one in results.trials}
        self._repros |= results.repros
        verified = (answer.verified for answer in self._answers if answer.verified)
        sides = {id for one in verified for id in (*one.base.cells, *one.change.cells)}
        others = {result.cell.repro.name for result in results.cells if result.cell.id not in sides}
        # A repro that was only verified has nothing to say beyond that.
        self.cells = [result for result in results.cells if result.cell.repro.name in others]
        self._names = sorted(others | {one.repro for one in self._answers if not one.verified})

    def sections(self) -> list[Section]:
        """Those that call for something to be done come first."""
        sections = [*self._verifications(), *self._of_repros()]
        return sorted(sections, key=lambda section: section["lead"].position)

    def suite_histories(self) -> list[Section]:
        """The histories of the files of tests that have no section."""
        files = (one for name, one in sorted(self._repros.items()) if one.suite)
        return [
            {"title": repro.title, "history": history}
            for repro in files
            if not self._searches(repro.name) and (history := history_of(self._moments, repro.name))
        ]

    def _searches(self, name: str) -> list[Answer]:
        return [answer for answer in self._answers if answer.repro == name and not answer.verified]

    def _verifications(self) -> Iterator[Section]:
        # Counted from the oldest, so that a link stays right when another is added.
        for index, answer in enumerate(self._answers):
            if answer.verified:
                repro = self._repros.get(answer.repro)
                title = answer.suite or (repro.title if repro else answer.repro)
                yield {
                    "kind": "verified",
                    "anchor": f"verify/{sum(bool(a.verified) for a in self._answers[index:])}",
                    "repro": repro,
                    "lead": verified_lead(title, answer.verified),
                    "answer": answer,
                }

    def _of_repros(self) -> Iterator[Section]:
        for name in filter(self._repros.__contains__, self._names):
            repro, answers = self._repros[name], self._searches(name)
            common = {
                "anchor": Markup("repro/") + anchor(name),
                "repro": repro,
                "answers": answers,
                "history": history_of(self._moments, name),
            }
            if not repro.suite:
                yield common | self._script(grid_of(repro, self.cells), answers)
            elif answers:
                lead = search_lead(answers[0].suite or repro.title, answers)
                yield common | {"kind": "searched", "lead": lead}

    def _script(self, grid: Grid, answers: Sequence[Answer]) -> Section:
        name, frames = grid.repro.name, self._frames
        layout = layout_of(without_writers(grid))
        claims = records_of(frames.claims[frames.claims["repro"] == name])
        return {
            "kind": "script",
            "lead": script_lead(grid, answers),
            "grid": grid,
            "workarounds": workarounds_of(grid),
            "finding": finding_of(grid) if grid.rows else "",
            "layout": layout,
            "outcome_groups": outcome_groups_of(layout),
            "writer_grids": writer_grids_of(grid),
            "comparisons": comparisons_of(grid),
            "changed_outputs": changed_outputs(grid),
            "claims": claims,
            "statuses": Counter(claim["status"] for claim in claims),
            "charts": charts_for(frames, name) if grid.rows else None,
            "messages": messages_for(frames, name) if grid.rows else None,
            "script": shown_script(grid.repro.filename, grid.repro.source),
        }


def records_of(frame: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """A frame's rows as dicts, with None in place of pandas' NaN."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
