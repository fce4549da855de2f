"""Stand-ins for the person at a notebook or terminal: `display`, `input` and Colab's prompts."""

import ast
import re

from harness.frameworks.displays import COLAB_SECRET, COLAB_UPLOAD, DISPLAY
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.script import Script

_INPUT = re.compile(r"builtins\.input")
_PRINT_VALUES = '''
def print_values(*values, **options):
    """A notebook's `display`, as text."""
    for value in values:
        print(repr(value))
'''


def print_displays(patch: Patch) -> None:
    """Make `display` print, since the value that it shows may be the bug."""
    for node, _ in patch.script.uses(DISPLAY):
        if patch.script.call_of(node):
            patch.replace(node, patch.define("print_values", _PRINT_VALUES))
            patch.edits.append("Made `display` print its values.")


def answer_prompts(patch: Patch) -> None:
    """Take out the pauses for a key, and ask for whatever else the reporter had to supply.

    An `input` whose answer matters stays. A cell's stdin is empty, so it raises at once,
    whereas a made-up answer could change the test or keep a loop going for ever.
    """
    script = patch.script
    for call in script.calls:
        if script.match(call.func, _INPUT):
            if isinstance(script.parents[call], ast.Expr) and not _is_in_while(script, call):
                patch.replace(call.func, "print")
                patch.edits.append("Made `input` print its prompt and not wait.")
            else:
                patch.ask_for("a version of the script with the values that you type at `input`")
        elif script.match(call.func, COLAB_SECRET):
            patch.replace(call, "str()")
            patch.edits.append("Left Colab's secrets empty.")
        elif script.match(call.func, COLAB_UPLOAD):
            patch.ask_for("the files that you upload to Colab, or code that makes them up")


def _is_in_while(script: Script, node: ast.AST) -> bool:
    while node in script.parents and not isinstance(node, ast.While):
        node = script.parents[node]
    return isinstance(node, ast.While)
