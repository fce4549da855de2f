"""A reading: one script that a report may mean."""

from dataclasses import dataclass, replace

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
    # Whether it may lack a part of what the reporter ran, or rests on a guess. It can show the bug,
    # but a run without the symptom says nothing.
    is_unsure: bool = False

    def edited(self, code: str, *edits: str) -> "Reading":
        """This reading with other code, and the sentences that say how it differs."""
        if code == self.code:
            return self
        return replace(self, code=code, edits=tuple(dict.fromkeys((*self.edits, *edits))))


@dataclass(frozen=True)
class Readings:
    """All that can be run of a report."""

    # Likeliest first.
    scripts: tuple[Reading, ...]
    # If there is no script, what to ask for.
    asks: tuple[Ask, ...] = ()
