"""What the sender of a draft should know or do. It goes to the terminal, never into the text."""

from urllib.parse import urlencode

from harness.draft import paragraphs, standalone
from harness.draft.case import Case
from harness.draft.timeline import Timeline
from harness.draft.variants import working_workarounds
from harness.frameworks.trackers import REPOSITORIES
from harness.report.model.command import command_line
from harness.report.privacy import scrub_code
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import listed

# A script of so many lines, with its header, is more than a maintainer wants to read.
LONG_SCRIPT = 60


def against_a_new_report(case: Case, timeline: Timeline) -> str:
    """Why a comment suits this bug better than a new report. Empty if it does not."""
    reasons = ["The bug has a thread already."] if case.repro.upstream else []
    if not case.example.cell.settings.symptom:
        if fixed := timeline.seems_fixed_in():
            reasons.append(f"The script works on {timeline.name} {fixed}.")
    elif case.is_fixed:
        reasons.append("The newest release that was tried does not show it.")
    return " ".join(reasons)


def where_to_comment(case: Case, destination: str | None) -> str:
    """The thread that a comment belongs in, or else a search for one."""
    if case.repro.upstream:
        return f"Nothing was posted. Post it at {case.repro.upstream}"
    if not destination:
        return "Nothing was posted. Post it in the bug's thread, if there is one."
    words = " ".join(paragraphs.title(case).split()[:8])
    search = f"https://github.com/{REPOSITORIES[destination]}/issues?{urlencode({'q': words})}"
    return f"Nothing was posted. Post it in the bug's thread, if this search finds one: {search}"


def cautions(case: Case, timeline: Timeline) -> list[str]:
    """What to check in the draft, and what could still be run to make it better."""
    cell = case.example.cell
    notes = []
    if cell.variant != DEFAULT_VARIANT:
        notes.append(f"This is about the variant {cell.variant}, not the default one.")
    codes = standalone.written_code(case), standalone.code_of(case)
    if any(scrub_code(code) != code for code in codes):
        check = "" if case.proof else " Check that it still runs."
        notes.append(f"A path, name or secret was removed from the script.{check}")
    if names := paragraphs.other_files(case):
        notes.append(f"The script needs {names}. The draft holds only the script.")
    if (lines := standalone.script_of(case).count("\n")) >= LONG_SCRIPT:
        shrink = command_line("shrink", case.repro.typed_path, ["-o", "small.py"])
        notes.append(f"The script has {lines} lines. To cut it down: {shrink}")
    if unnamed := [n for n in working_workarounds(case) if not case.repro.variants[n].about]:
        notes.append(f"Say what the workaround does: set `about` for {listed(unnamed)}.")
    return notes + (timeline.next_steps() if timeline.package else [])
