"""A report, a script and a run that shows its bug, from which other runs can be judged."""

import contextlib
import io
import textwrap

from harness.intake.complaint.find import complaint_of
from harness.intake.readings.reading import Reading
from harness.intake.thread import from_text
from harness.judge.verdict import judge_attempt
from harness.triage.recognise.find import sighting_in
from tests.support.cells import error, make_cell, make_repro, observed


def complaint(text):
    return complaint_of(from_text(textwrap.dedent(text).strip() + "\n"))


def raising(text, stdout="", file="<env>/lib/layer.py", source="raise error", **seen):
    """A run that ends in this exception."""
    frames = f'  File "<work>/bug.py", line 3, in <module>\n  File "{file}", line 9, in f\n'
    log = f"Traceback (most recent call last):\n{frames}    {source}\n{text}\n"
    return observed(1, stdout, log, raised=text, seen=seen)


def printing(*lines, stderr="", caught=()):
    """A run that ends well."""
    return observed(0, "\n".join(lines) + "\n", stderr, seen={"printed": tuple(map(error, caught))})


def executed(code, **names):
    """A run of a few harmless lines, with these names given."""
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        exec(code, names)
    return observed(0, stdout.getvalue())


class Report:
    """A report and one reading of it."""

    def __init__(self, folder, text, code="print(run())", **reading):
        self.folder, self.complaint = folder, complaint(text)
        self.reading = Reading(textwrap.dedent(code).strip() + "\n", **reading)

    def sighting(self, run):
        return sighting_in(self.complaint, self.reading, run)

    def seen_in(self, run):
        """Take the sighting in this run, which the engine must then agree with."""
        self.seen = self.sighting(run)
        assert self.seen, "the bug was not recognised"
        assert self.seen.code or self.showing(run) == "bug"
        return self

    def showing(self, run):
        """`bug`, `right` or `other`, as triage judges a run of another release."""
        repro = make_repro(self.folder, code=self.seen.code or self.reading.code)
        variant = repro.variants["default"].replace(symptom=self.seen.symptom)
        cell = make_cell(repro.replace(variants={"default": variant}))
        verdict = judge_attempt(cell, (run,)).verdict
        if verdict == "reproduced":
            return "bug"
        return "right" if verdict == "clean" and not self.seen.fault_in(run) else "other"

    def is_right(self, run):
        """Whether a run counts as a fix, and would not itself be taken for the bug."""
        return self.showing(run) == "right" and self.sighting(run) is None
