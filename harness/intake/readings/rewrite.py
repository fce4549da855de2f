"""Changes to a script's text at the places that its syntax tree gives.

The tree is never written back, since that could give syntax which the reporter's Python lacks.
"""

import ast
from collections.abc import Iterable
from itertools import accumulate

from harness.spec.source import UNPARSABLE, parse, quiet_filename
from harness.text import one_line, shortened

Node = ast.stmt | ast.expr
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def compiles(code: str) -> bool:
    """Whether Python accepts the code. Parsing alone would allow a `return` outside a function."""
    try:
        # From a tree, so that code which is too deep to give one is refused here.
        compile(parse(code), quiet_filename(), "exec", dont_inherit=True)
    except UNPARSABLE:
        return False
    return True


def replaced(code: str, changes: Iterable[tuple[Node, str]]) -> str:
    """The code with new text for some nodes. A NUL in that text stands for the node's own."""
    # The tree counts columns in bytes.
    data = code.encode()
    starts = [0, 0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    pieces, done = [], 0
    for node, text in sorted(changes, key=lambda pair: (pair[0].lineno, pair[0].col_offset)):
        start = starts[node.lineno] + node.col_offset
        end = starts[last_line(node)] + (node.end_col_offset or 0)
        if start >= done:
            pieces += [data[done:start], text.encode().replace(b"\0", data[start:end])]
            done = end
    return b"".join([*pieces, data[done:]]).decode()


def inserted(code: str, after: int, added: Iterable[str]) -> str:
    """The code with more lines after the line of this number, or at the top for 0."""
    lines = code.split("\n")
    return "\n".join([*lines[:after], *added, *lines[after:]])


def first_line(node: ast.stmt) -> int:
    """The number of a statement's first line, which may be a decorator's."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def end_of_preamble(tree: ast.Module) -> int:
    """The last line of the docstring and `__future__` imports, which nothing may precede."""
    futures = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"]
    preamble = futures or tree.body[: ast.get_docstring(tree) is not None]
    return last_line(preamble[-1]) if preamble else 0


def called_name(node: ast.AST) -> str:
    """The last part of the name that a call calls: `save` for `model.save(…)`. Else empty."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


def quoted(code: str) -> str:
    """A piece of a script as short inline code, for a sentence."""
    return f"`{shortened(one_line(code[:300]).replace('`', ''), 60)}`"
