"""issues.csv: a row for each report, in the overview's order."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.report.formats.spreadsheet import csv_field
from harness.triage.assessment import Assessment
from harness.triage.naming import label_of, title_of, tracker_link
from harness.triage.overview.order import Section
from harness.triage.overview.pages import relative_path
from harness.triage.quoting import tidied
from harness.triage.statuses import ACTION_OF

_RELEASES = ("reported", "last_good", "first_bad", "last_bad", "fixed_in", "newest")
_FILES = ("evidence", "reply", "script")
COLUMNS = (
    *("action", "status", "title", "url", "reason", "package", *_RELEASES, "backend", "symptom"),
    *("group", "complete", "source", *_FILES),
)

# Without this mark, Excel reads the file in the system's own code page.
_BYTE_ORDER_MARK = "\ufeff"


def issues_csv(sections: Sequence[Section], folder: Path) -> str:
    """The file's text. Paths in it start at `folder`."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for group, assessment in _with_group_numbers(sections):
        row = _row(assessment, folder) | {"group": group}
        writer.writerow({column: csv_field(value) for column, value in row.items()})
    return _BYTE_ORDER_MARK + text.getvalue()


def _with_group_numbers(sections: Sequence[Section]) -> Iterator[tuple[str, Assessment]]:
    number = 0
    for section in sections:
        for group in section.groups:
            number += 1
            yield from ((str(number), one) for one in group)
        yield from (("", one) for one in section.singles)


def _row(assessment: Assessment, folder: Path) -> dict[str, str]:
    texts = ("status", "reason", "package", "backend", "symptom")
    source = assessment.source
    return {
        # As in the other files that get shared, an absolute path is cut down to its last part.
        "source": label_of(assessment) if source.startswith("/") else tidied(source),
        "action": ACTION_OF[assessment.status].heading,
        "title": title_of(assessment),
        "url": tracker_link(assessment),
        "complete": "yes" if assessment.complete else "no",
        **{name: tidied(getattr(assessment, name) or "") for name in texts},
        **{name: _release(getattr(assessment, name) or "") for name in _RELEASES},
        **{name: relative_path(getattr(assessment, name), folder) for name in _FILES},
    }


def _release(version: str) -> str:
    """A version that is no number, since a spreadsheet would turn 2.10 into 2.1."""
    return f"{version}.0" if re.fullmatch(r"\d+\.\d+", version) else tidied(version)
