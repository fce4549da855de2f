"""What a report lacks, as something to ask its reporter for."""

from typing import Literal

from harness.value import Value

AskKind = Literal[
    # There is no code, or only a link to it.
    "script",
    # The code does not parse, or uses names that it never defines.
    "whole-script",
    # It reads a file, or downloads something that has no stand-in.
    "data",
    # It imports a package that is not installed on a stranger's word.
    "package",
    # It stops with another error than the reported one, or does not finish.
    "working-script",
    # Nothing says how the bug shows, or it shows only in a plot.
    "symptom",
    "version",
]


class Ask(Value):
    """One thing to ask a reporter for."""

    kind: AskKind
    # Completes "Could you post …?", as in "the definition of `make_net`".
    what: str
