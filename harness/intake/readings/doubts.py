"""What to ask a reporter for: what a script lacks, or the script itself."""

import ast
import re

from harness.intake.asks import Ask
from harness.intake.readings.files import files_read_by
from harness.intake.readings.imports import unknown_modules
from harness.intake.readings.names import names_in
from harness.intake.readings.rewrite import called_name, quoted
from harness.intake.readings.snippet import MAX_SCRIPT_LINES, Snippet
from harness.spec.definitions import only_defines
from harness.spec.source import UNPARSABLE, parse, quiet_filename
from harness.text import some_of

_LINKS = (
    (r"colab\.(?:research|sandbox)", "a link to Colab"),
    (r"kaggle\.com/", "a link to Kaggle"),
    (r"gist\.github", "a link to a gist"),
    (r"\.(?:zip|tar\.gz|ipynb|py|txt)\]\(http|/files/\d|drive\.google", "an attachment"),
    (r"!\[[^\]\n]{0,80}\]\(|<img ", "a screenshot"),
)


def undefined_in(code: str) -> list[str]:
    """The names that a script uses and does not have. None can be told beside `import *`."""
    names = names_in(code)
    return [] if names.has_star else sorted(names.needed - names.imported - names.defined)


def doubts_about(code: str) -> tuple[Ask, ...]:
    """What will probably stop a script."""
    tree, asks = parse(code), []
    if names := undefined_in(code):
        what = f"the definition{'s' * (len(names) > 1)} of {_some(names)}"
        asks.append(Ask(kind="whole-script", what=what))
    if blanks := _left_blank(tree):
        asks.append(Ask(kind="whole-script", what=f"what `...` stands for in {_some(blanks)}"))
    if only_defines(code):
        asks.append(Ask(kind="whole-script", what="the code that calls what the script defines"))
    if files := files_read_by(tree):
        what = f"a script that makes its own data, in place of reading {_some(files)}"
        asks.append(Ask(kind="data", what=what))
    guarded = {n for t in ast.walk(tree) if isinstance(t, ast.Try) for n in t.body}
    statements = (node for node in ast.walk(tree) if node not in guarded)
    if modules := list(dict.fromkeys(m for node in statements for m in unknown_modules(node))):
        asks.append(Ask(kind="package", what=f"a script that does not need {_some(modules)}"))
    return tuple(asks)


def _left_blank(tree: ast.Module) -> list[str]:
    """The variables that are set to `...`, and the calls that are given it."""
    blanks = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and _is_dots(node.value):
            blanks += [target.id for target in node.targets if isinstance(target, ast.Name)]
        elif isinstance(node, ast.Call) and (name := called_name(node)) != "__getitem__":
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            blanks += [f"{name}(...)"] * any(map(_is_dots, arguments))
    return list(dict.fromkeys(blanks))


def _is_dots(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def _some(names: list[str]) -> str:
    return some_of([quoted(name) for name in names], 6)


def ask_for_script(text: str, snippets: list[Snippet]) -> Ask:
    """What to ask for where nothing can be run. `text` and `snippets` are the reporter's."""
    if any(snippet.is_too_long for snippet in snippets):
        return Ask(kind="script", what=f"a shorter script, of at most {MAX_SCRIPT_LINES:,} lines")
    own = [s for s in snippets if s.role not in ("source", "fix") and not s.parses]
    if own:
        longest = max(own, key=lambda snippet: len(snippet.statements)).code
        return Ask(kind="whole-script", what=f"the script in a code block, {_flaw_in(longest)}")
    for pattern, thing in _LINKS:
        if re.search(pattern, text):
            return Ask(kind="script", what=f"the code itself as text, rather than {thing}")
    return Ask(kind="script", what="a short script that shows the problem and runs by itself")


def _flaw_in(code: str) -> str:
    try:
        compile(code, quiet_filename(), "exec", dont_inherit=True)
    except SyntaxError as error:
        line = "".join(code.split("\n")[(error.lineno or 1) - 1 :][:1])
        flaw = (
            "its indentation is lost"
            if isinstance(error, IndentationError)
            else "it does not parse"
        )
        return f"as you ran it ({flaw} at {quoted(line)})"
    except UNPARSABLE:
        pass
    return "as you ran it"
