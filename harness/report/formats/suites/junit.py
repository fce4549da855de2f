"""A suite's part of junit.xml: a test suite for each file and column, and a case for each test."""

from collections import Counter
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, SubElement

from harness.report.model.suites.details import excerpt, room_for_each
from harness.report.model.suites.states import FAILING
from harness.report.model.suites.summary import SuiteSummary
from harness.report.model.suites.table import Entry, Row

# The characters that the reports of all failures share.
DETAILS_ROOM = 4_000_000

Safe = Callable[[str], str]


def suite_elements(summary: SuiteSummary, safe: Safe) -> Iterator[Element]:
    """The `testsuite` elements. `safe` makes a line fit for XML and for sharing."""
    limit = room_for_each(DETAILS_ROOM, sum(len(one.failing) for one in summary.standings))
    for index, column in enumerate(summary.columns):
        # Not the release: CI follows a test by its name, also when `latest` has moved on.
        place = safe(", ".join([column.environment.name, *column.lane.unusual]))
        for file in summary.files:
            module = safe(file.name.replace(".py", "", 1).replace("/", "."))
            suite = Element("testsuite", name=f"{safe(file.name)} ({place})")
            for row in file.rows:
                name = f"{safe(row.id.partition('::')[2] or row.id)} ({place})"
                entry = row.entries[index]
                time = f"{entry.case.seconds:.3f}"
                case = SubElement(suite, "testcase", classname=module, name=name, time=time)
                if entry.state != "passed":
                    case.append(_outcome(row, entry, safe, limit))
            tags = Counter(outcome.tag for case in suite for outcome in case)
            seconds = sum(row.entries[index].case.seconds for row in file.rows)
            suite.attrib.update(tests=str(len(suite)), time=f"{seconds:.3f}")
            suite.attrib.update(failures=str(tags["failure"]), errors=str(tags["error"]))
            suite.attrib.update(skipped=str(tags["skipped"]))
            yield suite


def _outcome(row: Row, entry: Entry, safe: Safe, limit: int) -> Element:
    """Why a test did not pass. As in pytest's own file, what fails outside a test is an error."""
    case = entry.case
    message = safe(case.reason or entry.state)
    if entry.state not in FAILING:
        return Element("skipped", type=entry.state, message=message)
    is_own = row.is_test and not row.id.startswith(f"{case.id}::")
    outcome = Element("failure" if is_own else "error", type=entry.state, message=message)
    outcome.text = excerpt(case.details, limit) or message
    return outcome
