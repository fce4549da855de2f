"""Short ways to write a report, and to see what is read from it."""

from harness.intake.readings.find import readings_of
from harness.intake.thread import from_text


def fenced(code, language="python"):
    return f"```{language}\n{code}\n```"


def read(*paragraphs):
    """The readings of a report with these paragraphs."""
    return readings_of(from_text("\n\n".join(["# Something is amiss", *paragraphs])))


def best(*paragraphs):
    return read(*paragraphs).scripts[0]


def lines_of(reading):
    """A reading's code without blank lines, and without the function that prints values."""
    helper = "def _echo(value):\n    if value is not None:\n        print(repr(value))\n"
    return [line for line in reading.code.replace(helper, "").split("\n") if line]
