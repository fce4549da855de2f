"""What a file asks of the resolver, besides its requirements."""

from typing import Literal

from harness.spec.env_files.notes import left_out_note
from harness.value import Value

# What to do if the pinned packages require others that the file does not list.
# keep:    nothing; the file is known to be meant as it is
# fill:    add them, as of the file's day; it lists a machine's packages, or parts were left out
# resolve: it may be a freeze or typed by hand, and what it lacks tells which
Gaps = Literal["keep", "fill", "resolve"]

# The `index` of a file that turns every index off.
NO_INDEX = "none"


class Terms(Value):
    """What a file asks of the resolver, besides its requirements. It holds no URL."""

    gaps: Gaps = "keep"
    # What the reader left out, by the reason.
    left_out: dict[str, tuple[str, ...]] = {}
    # What else became of the file, in sentences.
    notes: tuple[str, ...] = ()
    # Bounds that hold if the package is installed, and install nothing.
    constraints: tuple[str, ...] = ()
    requires_python: str = ""
    # Whether it covers several Pythons and platforms, so that markers choose among its lines.
    universal: bool = False
    # Local and private packages. The index is never asked for them, whatever requires them.
    withheld: tuple[str, ...] = ()
    # Packages that came from conda or with a system, and are left out if the index lacks them.
    optional: tuple[str, ...] = ()
    # For a package whose version the file omits, the day on which it was built.
    built: dict[str, str] = {}
    # The `index_digest` of the index that the file puts in PyPI's place.
    index: str = ""
    # Requirements that come from an index of their own, each with its `index_digest`.
    private: dict[str, str] = {}

    @property
    def all_notes(self) -> tuple[str, ...]:
        """The notes, after one for each reason that something was left out."""
        left_out = (left_out_note(names, why) for why, names in self.left_out.items() if names)
        return (*left_out, *self.notes)
