"""A chain's snippets put together as one script."""

import ast

from harness.intake.readings.chains import Chain
from harness.intake.readings.echo import echoed
from harness.intake.readings.names import bound_by, names_in, names_read_by
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import (
    DEFINITIONS,
    compiles,
    first_line,
    inserted,
    last_line,
    quoted,
    replaced,
)
from harness.intake.readings.snippet import Snippet
from harness.intake.statements import shifted
from harness.spec.source import parse
from harness.text import listed, some_of


def joined(chain: Chain, snippets: list[Snippet]) -> Reading | None:
    """The chain as a reading. `snippets` are all of its post's. None if it does not compile."""
    edits = _choice(chain, snippets)
    texts = []
    for part in chain.parts:
        text, echo_edits = echoed(part.code, part.echoes)
        texts.append((part, text))
        edits += [*part.edits, *echo_edits]
    code = _futures_first([text for part, text in texts if part.number <= chain.anchor.number])
    for part, text in texts:
        if part.number > chain.anchor.number and compiles(code):
            code = _before_first_use(code, text, part.names.own)
            names = some_of([f"`{name}`" for name in sorted(part.names.own)])
            edits.append(f"Moved the later block that defines {names} up to where it is needed.")
    if chain.substitute and compiles(code):
        code = _substituted(code, chain.substitute)
        edits += chain.substitute.edits
        names = some_of([f"`{name}`" for name in sorted(chain.substitute.names.own)])
        edits.append(f"Took {names} from another block, in place of the script's own.")
    if not compiles(code):
        return None
    code = _with_posts_imports(code, [s for s in snippets if s not in chain.parts], edits)
    unique = tuple(dict.fromkeys(edits))
    return Reading(code + "\n", unique, is_control=chain.is_control, is_unsure=chain.is_unsure)


def _choice(chain: Chain, snippets: list[Snippet]) -> list[str]:
    """The sentence that says which blocks were taken, if there was a choice."""
    blocks = [s for s in snippets if s.statements]
    if len(blocks) == 1:
        return []
    if len(chain.parts) == len(blocks):
        return [f"Joined the {len(blocks)} blocks of code."]
    numbers = [str(blocks.index(part) + 1) for part in chain.parts]
    taken = f"block{'s' * (len(numbers) > 1)} {listed(numbers)}"
    return [f"Took {taken} of the {len(blocks)} blocks of code."]


def _futures_first(texts: list[str]) -> str:
    lines = "\n\n".join(texts).split("\n")
    if len(texts) > 1:
        lines.sort(key=lambda line: not line.startswith("from __future__ import"))
    return "\n".join(lines)


def _before_first_use(code: str, text: str, names: frozenset[str]) -> str:
    """The code with definitions after its imports and settings, which they may depend on."""
    user = next((node for node in parse(code).body if names_read_by(node) & names), None)
    return inserted(code, first_line(user) - 1 if user else 0, [text, ""])


def _substituted(code: str, substitute: Snippet) -> str:
    """The code with the substitute where it had its own definition of the same name."""
    names, tree = substitute.names, parse(code)
    if not names.defined:
        assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
        old = next(n for n in assignments if getattr(n.targets[0], "id", "") in names.assigned)
        text = "\n".join(shifted(substitute.code.split("\n"), old.col_offset)).lstrip()
        return replaced(code, [(old, text)])
    lines = code.split("\n")
    olds = [n for n in tree.body if isinstance(n, DEFINITIONS) and n.name in names.defined]
    for node in reversed(olds):
        lines[first_line(node) - 1 : last_line(node)] = [substitute.code] * (node is olds[0])
    return "\n".join(lines)


def _with_posts_imports(code: str, others: list[Snippet], edits: list[str]) -> str:
    """The code with the imports that only another block has, and the settings above them."""
    missing = set(names_in(code).needed)
    added: list[str] = []
    for other in (s for s in others if s.role not in ("source", "fix") and s.parses):
        settings: list[str] = []
        for node in parse(other.code).body if missing & other.names.imported else []:
            text = ast.get_source_segment(other.code, node) or "" if _is_preamble(node) else ""
            if isinstance(node, ast.Import | ast.ImportFrom):
                if given := missing & set(map(bound_by, node.names)):
                    added += [*settings, text]
                    missing, settings = missing - given, []
            elif text and "environ" not in code and other.role != "works":
                settings.append(text)
    if not added or "from __future__" in code:
        return code
    edits.append(f"Took from another block: {some_of([quoted(line) for line in added], 6)}.")
    # A setting of the script's own has to stay above the imports that read it.
    own = [last_line(n) for n in parse(code).body[:8] if _is_setting(n)]
    late = [line for line in added if own and line != "import os"]
    code = inserted(code, max(own, default=0), late)
    return inserted(code, 0, [line for line in added if line not in late])


def _is_setting(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Subscript(ast.Attribute(attr="environ"))], ast.Constant()):
            return True
    return False


def _is_preamble(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) or _is_setting(node)
