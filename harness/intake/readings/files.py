"""The files that a script writes and reads."""

import ast
import re
from collections.abc import Iterator

from harness.frameworks.idioms import READING_CALLS, WRITING_CALLS
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import called_name, quoted, replaced
from harness.spec.source import parse

# The folders of the reporter's own machine are left to the stand-ins.
_PLACEHOLDER = re.compile(
    r"(?i)path[/_ -]to\b|\b(?:your|some)[/_ -]?(?:path|dir|folder)|<[\w /.-]+>|^\.\.\."
)
_PATH_KEYWORDS = re.compile(r"\w*(?:path|dir|directory|file|filename|fname)\w*")


def with_places_to_write(reading: Reading) -> Reading:
    """The reading with a name in its own folder for each placeholder that it writes to."""
    tree = parse(reading.code)
    written = files_written_by(tree)
    names: dict[str, str] = {}
    for path in (path for path in written[:20] if _PLACEHOLDER.search(path)):
        last = re.split(r"[\\/]", path.rstrip("\\/"))[-1]
        name = re.sub(r"[^\w.{}:-]|\.{2,}", "", last)
        name = "output" + name if name[:1] in ("", ".") else name
        is_taken = name in written or name in names.values()
        names[path] = f"{len(names)}_{name}" if is_taken else name
    in_formats = {p for n in ast.walk(tree) if isinstance(n, ast.JoinedStr) for p in ast.walk(n)}
    strings = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in in_formats]
    changes = [
        (n, f'"{names[n.value]}"') for n in strings if isinstance(n.value, str) and n.value in names
    ]
    edits = [f"Wrote to {quoted(name)} in place of {quoted(path)}." for path, name in names.items()]
    return reading.edited(replaced(reading.code, changes), *edits)


def files_written_by(tree: ast.Module) -> list[str]:
    """The files and folders that a script writes."""
    return list(dict.fromkeys(path for path, writes in _paths(tree) if writes))


def files_loaded_by(tree: ast.Module) -> list[str]:
    """The files and folders that a script reads, whether or not it wrote them."""
    return [path for path, writes in _paths(tree) if not writes]


def files_read_by(tree: ast.Module) -> list[str]:
    """The files and folders that a script reads, and has not written."""
    paths = list(_paths(tree))
    written = [path for path, writes in paths if writes][:200]
    stems = tuple(re.split(r"\{|\.\w+$", path)[0].removeprefix("./") for path in written)
    read = dict.fromkeys(path for path, writes in paths if not writes and path.strip("./"))
    return [
        path
        for path in read
        if not path.removeprefix("./").startswith((*stems, "/proc/", "/dev/", "/sys/", "http"))
    ]


def _paths(tree: ast.Module) -> Iterator[tuple[str, bool]]:
    """Each literal path that a call is given, and whether the call writes there."""
    nodes = list(ast.walk(tree))
    variables = {
        getattr(node.targets[0], "id", ""): node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = called_name(call)
        mode = [
            getattr(a, "value", "") for a in [*call.args[1:2], *(k.value for k in call.keywords)]
        ]
        opens_to_write = name in ("open", "File", "GFile") and any(
            isinstance(m, str) and re.fullmatch(r"[wax][bt+]*", m) for m in mode
        )
        writes = opens_to_write or bool(WRITING_CALLS.fullmatch(name))
        if not writes and (not READING_CALLS.fullmatch(name) or _is_download(call)):
            continue
        keywords = [k.value for k in call.keywords if _PATH_KEYWORDS.fullmatch(k.arg or "")]
        for argument in [*call.args[: 2 if writes else 1], *keywords]:
            value = variables.get(getattr(argument, "id", ""), argument)
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                yield value.value, writes
                break


def _is_download(call: ast.Call) -> bool:
    return getattr(getattr(call.func, "value", None), "id", "") in ("tfds", "hub")
