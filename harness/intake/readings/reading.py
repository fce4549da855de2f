"""A reading: one script that a report may mean."""

from dataclasses import dataclass

from harness.intake.asks import Ask


@dataclass(frozen=True)
class Reading:
    """A script made from a report, with all that was changed to make it."""

    # Plain Python that parses, with no header.
    code: str
    # A sentence for each difference from what was posted.
    edits: tuple[str, ...] = ()
    # What made-up data or weights take the place of, such as `MNIST`.
    stand_ins: tuple[str, ...] = ()
    # Whether the report presents it as the case that works, which is never the bug.
    is_control: bool = False
    # What will probably stop it, though the bug may show first. Asked for only if it does stop.
    doubts: tuple[Ask, ...] = ()


@dataclass(frozen=True)
class Readings:
    """All that can be run of a report."""

    # Likeliest first.
    scripts: tuple[Reading, ...]
    # If there is no script, what to ask for.
    asks: tuple[Ask, ...] = ()
