"""Python that a shell's command holds: after `python -c`, or in a here-document."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from harness.frameworks.variables import framework_variables

MAX_PROGRAM_LINES = 500

_COMMAND = re.compile(
    r"\s*+(?:(?:\([\w.-]++\) )?\S{0,80}[$%>] |!)?((?:[A-Z]\w*+=(?:\"[^\"]*+\"|\S*+) ++)*+)"
    r"(?:uv run |\S{0,80}/)?(?:python[\d.]*+|cat)(?= )"
)
_PROGRAM = re.compile(r"(?: -[A-Za-bd-z])*+ -c ++(?=['\"])")
_QUOTED = re.compile(r"""(?s)(?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|\\')+)""")
_HERE = re.compile(r"<<-? ?['\"]?(\w+)")
# A command or a setting, which may parse as Python.
SHELL_LINE = re.compile(
    r"\s*+(?:\$ |(?:export|python[\d.]*) (?!=)|[A-Z][A-Z\d]*+_\w++=[a-z][\w-]*+$)"
)


@dataclass(frozen=True)
class Program:
    """The Python in one command."""

    lines: list[str]
    # The index of the line after the command.
    end: int
    edit: str


def program_at(lines: Sequence[str], start: int) -> Program | None:
    """The program in the command that starts here, with the variables that the command sets."""
    command = _COMMAND.match(lines[start])
    if not command:
        return None
    rest = lines[start][command.end() :]
    following = lines[start + 1 : start + MAX_PROGRAM_LINES]
    settings = [
        f"os.environ[{name!r}] = {value.strip(chr(34) + chr(39))!r}"
        for name, value in re.findall(r"(\w++)=(\"[^\"]*+\"|\S*+) +", command[1])
        if framework_variables([name])
    ]
    if option := _PROGRAM.match(rest):
        word = _QUOTED.match("\n".join([rest[option.end() :], *following]))
        if word:
            body = shlex.split(word[0])[0].split("\n")
            end = start + word[0].count("\n") + 1
            return Program(settings + body, end, "Took the script out of `python -c`.")
    elif (here := _HERE.search(rest)) and here[1] in following:
        length = following.index(here[1])
        body = list(following[:length])
        return Program(
            settings + body, start + length + 2, "Took the script out of a here-document."
        )
    return None
