"""What `triage` prints: a line for each report as it finishes, and the closing counts."""

from collections import Counter
from collections.abc import Sequence

from harness.text import counted
from harness.triage.assessment import Assessment
from harness.triage.naming import label_of
from harness.triage.quoting import tidied
from harness.triage.statuses import ACTION_OF

_STATUS_WIDTH = max(map(len, ACTION_OF))


def line_for(assessment: Assessment) -> str:
    """A report's status, name and reason, with nothing that could mislead a terminal."""
    status, reason = assessment.status.ljust(_STATUS_WIDTH), tidied(assessment.reason)
    return f"{status}  {label_of(assessment)}: {reason}"


def summary_of(assessments: Sequence[Assessment]) -> str:
    """How many reports have each status, in the order of what can be done about them."""
    counts = Counter(assessment.status for assessment in assessments)
    width = len(str(len(assessments)))
    lines = [counted(len(assessments), "report") + (":" if assessments else ".")]
    lines += [
        f"  {counts[status]:>{width}} {status:<{_STATUS_WIDTH}}  {action.heading}"
        for status, action in ACTION_OF.items()
        if counts[status]
    ]
    if unfinished := sum(not assessment.complete for assessment in assessments):
        lines.append(f"Run the same command again to finish {unfinished} of them.")
    return "\n".join(lines)
