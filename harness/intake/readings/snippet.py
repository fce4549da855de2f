"""A snippet: one piece of code in a post, with what is said of it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.intake.readings.files import files_read_by, files_written_by
from harness.intake.readings.names import Names, names_in
from harness.intake.readings.rewrite import compiles
from harness.intake.readings.roles import (
    Role,
)
from harness.intake.statements import is_blank
from harness.spec.definitions import calls_nothing
from harness.spec.source import parse

MAX_SCRIPT_LINES = 2500

IMPORT_LINE = re.compile(r" *+(?:import \w|from [\w.]++ import )")


@dataclass(eq=False)
class Snippet:
    """One piece of code in a post."""

    lines: list[str]
    edits: list[str] = field(default_factory=list)
    role: Role = ""
    # Which bare expressions showed their values where it was typed.
    echoes: Literal["all", "last", "none"] = "last"
    # Whether an error is pasted in it or straight after it.
    raised: bool = False
    # Whether lines are missing from it, or its indentation is a guess.
    is_unsure: bool = False
    # Its place among the post's snippets, from 1.
    number: int = 0

    @cached_property
    def code(self) -> str:
        return "\n".join(self.lines).strip("\n")

    @cached_property
    def names(self) -> Names:
        return names_in(self.code)

    @cached_property
    def needs(self) -> frozenset[str]:
        """The names and files that it must get from elsewhere."""
        return self.names.needed | {*files_read_by(parse(self.code))}

    @cached_property
    def gives(self) -> frozenset[str]:
        """The names that it defines, and the files that it writes."""
        return self.names.own | {*files_written_by(parse(self.code))}

    @cached_property
    def parses(self) -> bool:
        return not self.is_too_long and compiles(self.code)

    @property
    def is_too_long(self) -> bool:
        return len(self.lines) > MAX_SCRIPT_LINES

    @cached_property
    def acts(self) -> bool:
        """Whether it does more than import and define."""
        return not calls_nothing(self.code)

    @cached_property
    def statements(self) -> list[str]:
        """Its lines of code, without spaces and comments, to compare with another's."""
        return [x.partition("#")[0].replace(" ", "") for x in self.lines if not is_blank(x)]

    @property
    def has_imports(self) -> bool:
        return any(map(IMPORT_LINE.match, self.lines))
