"""Pasted code made into a script, and what stands in the way of running it."""

import builtins
import re
import symtable
from collections.abc import Iterator

from harness.frameworks.downloads import download_in
from harness.frameworks.idioms import BACKEND_READING_IMPORT, CUSTOMARY_IMPORTS, FILE_READ
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.intake.blocks import MAGIC
from harness.spec.definitions import only_defines
from harness.spec.source import UNPARSABLE, CodeFacts, quiet_filename, read_code

_SETS_BACKEND = re.compile(rf"os\.env.*{BACKEND_VARIABLE}")
_HEADER = re.compile(r"(?m)^[ \t]*#\s*///\s*script\s*\n(?:[ \t]*(?:#.*)?\n)*?[ \t]*#\s*/// *$\n?")
_HEADER_LINE = re.compile(r"(?m)^[^\S\n]*#[^\S\n]*(?:///|\[+tool\.repro\b).*\n?")


def as_python(code: str) -> tuple[str, list[str]]:
    """The code without a header or notebook commands, and a note for each such change."""
    notes = []
    bare = _HEADER_LINE.sub("", _HEADER.sub("", code))
    if bare != code:
        notes.append("The script's own header was dropped: only its versions were read.")
    lines = bare.strip("\n").split("\n")
    if lines[0].startswith("#!"):
        del lines[0]
    if syntax_error(bare):
        for number, line in enumerate(lines):
            if not MAGIC.match(line):
                continue
            lines[number] = without_magic(line)
            if lines[number].endswith(f"# {line.strip()}") and "pip" not in line:
                notes.append(f"A notebook command is now a comment: {line.strip()}")
    return "\n".join(lines).strip("\n") + "\n", notes


def without_magic(line: str) -> str:
    """A notebook's or a shell's command as Python that does the same, or else as a comment."""
    margin, command = line[: -len(line.lstrip())], line.strip()
    if variable := re.fullmatch(r"%(?:set_)?env (\w+) ?[= ] ?['\"]?(.*?)['\"]?", command):
        return f"{margin}os.environ[{variable[1]!r}] = {variable[2]!r}"
    if timed := re.fullmatch(r"%time (.+)", command):
        return margin + timed[1]
    return f"{margin}{'pass  ' if margin else ''}# {command}"


def syntax_error(code: str) -> SyntaxError | None:
    """The error that compiling this code would give, if any."""
    try:
        _symbols(code)
    except SyntaxError as error:
        return error
    except UNPARSABLE:
        return SyntaxError("it is nested too deeply")
    return None


def _symbols(code: str) -> symtable.SymbolTable:
    return symtable.symtable(code, quiet_filename(), "exec")


def _global_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (symbol for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _global_symbols(child)


def undefined_names(code: str) -> list[str]:
    """The global names that the code reads and never defines. Empty if that cannot be told."""
    if syntax_error(code) or re.search(r"import +\*", code):
        return []
    symbols = list(_global_symbols(_symbols(code)))
    defined = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    defined |= {*dir(builtins), "__file__"}
    return sorted({s.get_name() for s in symbols if s.is_referenced()} - defined)


def with_customary_imports(code: str) -> tuple[str, list[str]]:
    """The code with usual imports that it lacks, such as numpy's, and a note if any were added."""
    missing = undefined_names(code)
    added = [line for name, line in CUSTOMARY_IMPORTS.items() if name in missing]
    if not added:
        return code, []
    lines = code.split("\n")
    future = max((n for n, line in enumerate(lines, 1) if "from __future__" in line), default=0)
    setting = [n for n, line in enumerate(lines, 1) if _SETS_BACKEND.match(line)]
    if BACKEND_READING_IMPORT in added and setting:
        lines.insert(setting[0], BACKEND_READING_IMPORT)
    lines[future:future] = [line for line in added if line not in lines]
    return "\n".join(lines), [f"Added what the script lacks: {'; '.join(added)}"]


def read_leniently(code: str) -> CodeFacts:
    """The facts of a script. One that does not parse is read a line at a time."""
    if not syntax_error(code):
        return read_code(code)
    lines = [
        line.strip() for line in code.split("\n") if "import " in line or BACKEND_VARIABLE in line
    ]
    return read_code("\n".join(line for line in lines if not syntax_error(line)))


def obstacles_in(code: str) -> Iterator[str]:
    """A sentence for each thing that will keep this code from running as it is."""
    if error := syntax_error(code):
        place = code.split("\n")[(error.lineno or 1) - 1 :][:1]
        cause = "lost its indentation" if isinstance(error, IndentationError) else "does not parse"
        yield f"The script {cause}, at `{''.join(place).strip()}`. Mend it by hand."
    if names := undefined_names(code):
        yield f"The script is a fragment: it never defines {', '.join(names)}."
    if only_defines(code):
        yield "The script only imports and defines things: nothing in it is called."
    if call := download_in(code):
        yield (
            f"The script downloads ({call}). Put random data in its place, "
            "or allow it with `network = true` in [tool.repro]."
        )
    for name in dict.fromkeys(FILE_READ.findall(code)):
        if code.count(name) == 1:
            yield f"The script reads {name}, which did not come with it."
