"""A script's imports, mended: lost ones, old names, and unknown ones that it never uses."""

import ast
import re
from dataclasses import replace

from harness.frameworks.idioms import RENAMED_MODULES
from harness.frameworks.lost_imports import import_of, keras_meant_by
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.intake.readings.names import bound_by, names_in, names_read_by
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import (
    DEFINITIONS,
    end_of_preamble,
    inserted,
    last_line,
    quoted,
    replaced,
)
from harness.spec.source import is_standard, parse
from harness.text import some_of

# These get stand-ins, so they are neither dropped nor asked about.
STOOD_IN = {"google", "matplotlib", "mpl_toolkits", "seaborn", "IPython", "tensorflow_datasets"}

# A variable such as `losses` has these, and the module of that name does not.
_OF_VARIABLES = {"append", "extend", "items", "keys", "values", "pop", "numpy", "shape"}


def with_lost_imports(reading: Reading, report: str) -> Reading:
    """The reading with the usual import of each name that it uses and never defines."""
    names, tree = names_in(reading.code), parse(reading.code)
    keras, modules = keras_meant_by(reading.code, report), _used_as_modules(tree)
    lost = {
        name: line
        for name in sorted(names.needed - names.assigned)
        if (line := import_of(name, keras, is_module=name in modules))
        # A star may have given `Dense`, and from another place than we would take it.
        and not (names.has_star and line.startswith("from ") and name not in modules)
    }
    if not lost:
        return reading
    standard = [line for line in lost.values() if is_standard(line.split()[1])]
    others = sorted(set(lost.values()) - {*standard}, key=lambda x: (x.startswith("from"), x))
    late = {name for name, line in lost.items() if line in others}
    code = inserted(reading.code, _end_of_settings(tree, late), others)
    code = inserted(code, end_of_preamble(tree), standard)
    added = some_of([f"`{line}`" for line in [*standard, *others]], 8)
    return reading.edited(code, f"Added {added}.")


def with_renamed_modules(reading: Reading) -> Reading:
    """The reading on the successor of a package, which may never have had the bug."""
    for old, new in RENAMED_MODULES.items():
        if re.search(rf"(?m)^ *(?:import|from) {old}\b", reading.code):
            code = re.sub(rf"\b{old}\b", new, reading.code)
            edit = f"Used `{new}`, which is today's name of `{old}`."
            reading = replace(reading.edited(code, edit), is_unsure=True)
    return reading


def _used_as_modules(tree: ast.Module) -> set[str]:
    """The names of which the script only takes attributes."""
    nodes = list(ast.walk(tree))
    attributes = [n for n in nodes if isinstance(n, ast.Attribute)]
    bases = {n.value for n in attributes if n.attr not in _OF_VARIABLES or n.attr == "shape"}
    names = [n for n in nodes if isinstance(n, ast.Name)]
    return {n.id for n in names} - {n.id for n in names if n not in bases}


def _end_of_settings(tree: ast.Module, names: set[str]) -> int:
    """The last line that sets a variable before the names are used. Imports read such variables."""
    end = end_of_preamble(tree)
    for statement, following in zip(tree.body, tree.body[1:], strict=False):
        if names_read_by(statement) & names:
            break
        is_setting = any(
            getattr(n, "attr", "") in ("environ", "putenv") for n in ast.walk(statement)
        )
        is_own_line = following.lineno > last_line(statement)
        if is_setting and is_own_line and not isinstance(statement, DEFINITIONS):
            end = last_line(statement)
    return end


def unknown_modules(node: ast.AST) -> list[str]:
    """The modules that this statement imports, which no known package gives."""
    match node:
        case ast.Import(aliases):
            modules = [alias.name.partition(".")[0] for alias in aliases]
        case ast.ImportFrom(module, level=level):
            modules = ["." * level + (module or "").partition(".")[0]]
        case _:
            return []
    known = {*PACKAGE_OF_IMPORT, *STOOD_IN}
    return [name for name in modules if name not in known and not is_standard(name)]


def without_unused_imports(reading: Reading, report: str) -> Reading:
    """The reading without the imports of unknown packages that it never uses.

    One stays if the report names it elsewhere, since the import alone may be what shows the bug.
    """
    tree = parse(reading.code)
    used = names_read_by(tree)
    changes: list[tuple[ast.stmt, str]] = []
    dropped: list[str] = []
    for node in (n for n in tree.body[:200] if isinstance(n, ast.Import | ast.ImportFrom)):
        parts: list[ast.Import | ast.ImportFrom]
        parts = [ast.Import([a]) for a in node.names] if isinstance(node, ast.Import) else [node]
        idle = [
            part
            for part in parts
            for module in unknown_modules(part)
            if not any(alias.name == "*" or bound_by(alias) in used for alias in part.names)
            and report.count(module) <= max(1, reading.code.count(module))
        ]
        if idle and len(tree.body) > 1:
            kept = [ast.unparse(part) for part in parts if part not in idle]
            changes.append((node, "; ".join(kept) or "pass"))
            dropped += [quoted(ast.unparse(part)) for part in idle]
    code = re.sub(r"(?m)^pass\n", "", replaced(reading.code, changes)) if changes else reading.code
    return reading.edited(code, f"Dropped {some_of(dropped, 8)}, which the script never uses.")
