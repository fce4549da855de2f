"""Makes the version file that today's build tools write run on Python 3.6 too. Pure."""

import ast

from harness.spec.source import UNPARSABLE

_TOO_NEW = "from __future__ import annotations"


def for_any_python(source: bytes) -> bytes:
    """A module that only assigns values, without its bare annotations. Any other is as it was."""
    try:
        statements = ast.parse(source).body if _TOO_NEW.encode() in source else []
    except UNPARSABLE:
        return source
    kept = [one for one in statements if not _is_only_for_typing(one)]
    if not kept or not all(isinstance(one, ast.Assign | ast.Expr) for one in kept):
        return source
    return "".join(f"{ast.unparse(one)}\n" for one in kept).encode()


def _is_only_for_typing(statement: ast.stmt) -> bool:
    is_bare = isinstance(statement, ast.AnnAssign) and statement.value is None
    return is_bare or ast.unparse(statement) == _TOO_NEW
