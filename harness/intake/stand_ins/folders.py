"""The reporter's own folders, such as Colab's `/content`, moved into the working folder."""

import ast
import json
import posixpath
import re
from dataclasses import dataclass

from harness.intake.stand_ins.downloads import quoted
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.path_flow import PathFlow, Use
from harness.intake.stand_ins.script import Script
from harness.text import some_of

# Other text that starts with a slash is a path only if it is read or written: see `/gpu:0`.
_PERSONAL = re.compile(
    r"/(?:content|kaggle|home|Users|root|mnt|media|Volumes|workspace|scratch|gdrive|[A-Z])(?:/|$)"
)
# A cell has these, or else they are not the reporter's to write to.
_SYSTEM = re.compile(r"/(?:tmp|dev|proc|sys|etc|usr|bin|lib|lib64)(?:/|$)")
_ABSOLUTE = re.compile(r"/\w[\w. -]*(?:/[^\n\0]*)?")
_WINDOWS = re.compile(r"[A-Za-z]:[\\/\t\n\r\a\b\f\v]")
# What becomes of "D:\temp\new" when it is not a raw string.
_SEPARATORS = str.maketrans(
    {"\\": "/"} | dict(zip("\t\n\r\a\b\f\v", [f"/{c}" for c in "tnrabfv"], strict=True))
)
_WRITING = {Use.WRITTEN, Use.MADE, Use.ENTERED}
_MOST_PATHS = 200
_LONGEST_PATH = 250

_HERE = "HERE = os.getcwd()  # The folders that the script writes to are below this one."


@dataclass(frozen=True)
class _Path:
    """An absolute path in the script, or the fixed start of one."""

    node: ast.Constant | ast.JoinedStr
    written_as: str
    # With slashes, and with a drive as its first folder.
    path: str
    uses: frozenset[Use]


def move_folders(patch: Patch) -> None:
    """Move the paths that the script writes to, and ask for the files that it only reads."""
    paths = _paths(patch.script)
    written = [p.path for p in paths if p.uses & _WRITING or _is_unexplained(p)]
    moved = [p for p in paths if Use.SHOWN not in p.uses or len(p.uses) > 1]
    moved = [p for p in moved if any(_overlap(p.path, other) for other in written)]
    for path in paths:
        if Use.READ in path.uses and path not in moved:
            patch.ask_for(f"{quoted(path.written_as)}, or code that makes up its contents")
    if not moved:
        return
    made = [p.path.rstrip("/") for p in moved if Use.MADE in p.uses]
    folders = {_folder_for(path, made) for path in moved} - {"/"}
    deepest = sorted(f for f in folders if not any(other.startswith(f + "/") for other in folders))
    patch.import_first("os")
    here = patch.define("HERE", _HERE)
    for folder in deepest:
        patch.run_first(f"os.makedirs({here} + {_literal(folder)}, exist_ok=True)")
    for path in moved:
        _move(patch, path, here)
    names = list(dict.fromkeys(quoted(path.written_as) for path in moved))
    patch.edits.append(f"Moved {some_of(names)} into the working folder.")


def _paths(script: Script) -> list[_Path]:
    flow = PathFlow(script)
    paths: list[_Path] = []
    for node in script.nodes:
        if not isinstance(node, ast.Constant | ast.JoinedStr) or not _can_start_path(script, node):
            continue
        first = node.values[0] if isinstance(node, ast.JoinedStr) and node.values else node
        text = getattr(first, "value", None)
        if not isinstance(text, str) or len(text) > _LONGEST_PATH:
            continue
        path = (
            f"/{text[0].upper()}{text[2:].translate(_SEPARATORS)}" if _WINDOWS.match(text) else text
        )
        if not _ABSOLUTE.fullmatch(path) or _SYSTEM.match(path) or ".." in path.split("/"):
            continue
        uses = flow.uses_of(node)
        if Use.APPENDED in uses:
            continue
        if _PERSONAL.match(path) or uses & {Use.READ, *_WRITING}:
            paths.append(_Path(node, text, path, uses))
        if len(paths) > _MOST_PATHS:
            return []
    return paths


def _can_start_path(script: Script, node: ast.expr) -> bool:
    """False for a docstring, a pattern, a part of an f-string, and text that is compared."""
    parent = script.parents[node]
    return not isinstance(parent, ast.JoinedStr | ast.Expr | ast.MatchValue | ast.Compare)


def _is_unexplained(path: _Path) -> bool:
    """Whether a path goes to a function that we do not know, which may well write there."""
    return Use.UNKNOWN in path.uses and Use.READ not in path.uses


def _overlap(one: str, other: str) -> bool:
    """Whether one path may be in the other, or be made from it."""
    one, other = (re.split(r"[{%*]", path)[0] for path in (one, other))
    return one.startswith(other) or other.startswith(one)


def _folder_for(path: _Path, made: list[str]) -> str:
    """The folder that must exist for a path, short of any that the script makes for itself."""
    fixed = re.split(r"[{%*]", path.path)[0]
    is_folder = path.uses & {Use.JOINED, Use.ENTERED} and fixed == path.path
    is_whole = isinstance(path.node, ast.Constant) and not posixpath.splitext(fixed)[1]
    folder = fixed.rstrip("/") if is_folder and is_whole else posixpath.dirname(fixed)
    for own in sorted(made):
        if (folder + "/").startswith(own + "/"):
            folder = posixpath.dirname(own)
    return folder


def _move(patch: Patch, path: _Path, here: str) -> None:
    parent = patch.script.parents[path.node]
    binds_tighter = isinstance(parent, ast.Attribute | ast.Subscript) or (
        isinstance(parent, ast.BinOp) and not isinstance(parent.op, ast.Add)
    )
    before, after = (f"({here} + ", ")") if binds_tighter else (f"{here} + ", "")
    if path.path == path.written_as:
        patch.wrap(path.node, before, after)
    elif isinstance(path.node, ast.Constant):
        patch.replace(path.node, before + _literal(path.path) + after)
    else:
        rest = [
            ast.Constant(str(part.value).replace("\\", "/")) if type(part) is ast.Constant else part
            for part in path.node.values[1:]
        ]
        text = ast.unparse(ast.JoinedStr([ast.Constant(path.path), *rest]))
        patch.replace(path.node, before + text + after)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
