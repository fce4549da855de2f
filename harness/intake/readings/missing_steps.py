"""Signs that the bug takes a step which a reading, run as it stands, does not make."""

import ast
import re

from harness.frameworks.idioms import MAKES_DATA, STEPS
from harness.intake.readings.files import files_loaded_by, files_written_by
from harness.intake.readings.names import names_read_by
from harness.intake.readings.rewrite import called_name
from harness.intake.readings.roles import role_in
from harness.spec.source import parse

# A comment that stands for code, or tells the reader what to do to see the bug.
_INSTRUCTION = re.compile(
    r"(?im)^ *+# ?[\[(<]?(?:\.{3}|…)(?![.:])|# [^#\n]{0,80}?(?:\b(?:omitted|code (?:goes )?here)\b"
    r"|\bto (?:see|get|trigger|reproduce|show) "
    r"(?:it\b|th(?:e|is) (?:bug|error|crash|issue|problem)))"
)
_CHANGE = r"(?:add|chang|replac|remov|set|switch|swap|pass|(?:un)?comment)"
_IMPERATIVE = re.compile(rf"(?i)\b{_CHANGE}|omitted|code (?:goes )?here|\.{{3}}|…")
_CHANGE_IN_PROSE = re.compile(
    rf"(?i)\b(?:if|when|once|as soon as) (?:I|you|we) (?:then |now |just )?{_CHANGE}\w* "
    r"[^`\n]{0,40}`([^`\n]{1,100})`.{0,200}"
)
# A notebook's command, by now a comment, that runs a program or edits a file.
_COMMAND = re.compile(
    r"(?m)# (?:! ?(?:python3? (?!-m pip|-V|--version)|sed |patch |\w+run )|%run )"
)
_READS_ARGUMENTS = re.compile(r"\bargv\b|\bparse_(?:known_)?args\(")
_GIVES_ARGUMENTS = re.compile(r"\bpython[\d.]* \S{1,100}\.py +[-\w]")
_NEW_PROCESS = re.compile(
    r"(?i)\b(?:restart(?:ing)?(?: the| your)?|new|fresh|separate|another|different|second) "
    r"(?:python|process|session|interpreter|kernel|runtime|notebook)\b"
)
_ABOUT_A_PATH = re.compile(
    r"(?i)No such file or dir|Permission denied|(?:FileNotFound|Permission|\w{2,5}Directory)Error"
    r"|(?:folder|directory|path)[\w ]{0,12}(?:not|n't) exist|non-?exist\w* (?:folder|dir|path)"
)
_ABSOLUTE = re.compile(r"/(?!tmp/)|[A-Za-z]:")


def may_miss_a_step(code: str, report: str) -> bool:
    """Whether a run of this code may be clean only because it is not what the reporter did."""
    tree = parse(code)
    written = files_written_by(tree)
    return bool(
        any(_IMPERATIVE.search(comment) for comment in _INSTRUCTION.findall(code))
        or _COMMAND.search(code)
        or _is_changed_in_prose(code, report)
        or _leaves_a_function_unrun(tree, code, report)
        or _ends_by_making_data(tree)
        or any(sign.search(report) and not call.search(code) for sign, call in STEPS)
        or (_READS_ARGUMENTS.search(code) and _GIVES_ARGUMENTS.search(report))
        # What one process saves, it may load with the help of what it still has in memory.
        or (written and files_loaded_by(tree) and _NEW_PROCESS.search(report))
        # A stand-in makes the folder whose absence may be the bug.
        or (any(map(_ABSOLUTE.match, written)) and _ABOUT_A_PATH.search(report))
    )


def _is_changed_in_prose(code: str, report: str) -> bool:
    """Whether the report says that it fails with some code that the script does not have."""
    squeezed = "".join(code.split())
    return any(
        "".join(change[1].split()) not in squeezed and role_in(change[0].split(". ")[0]) == "fails"
        for change in _CHANGE_IN_PROSE.finditer(report)
    )


def _ends_by_making_data(tree: ast.Module) -> bool:
    """Whether its last line makes data with NumPy, for a call that was left out."""
    match tree.body[-1:]:
        case [ast.Assign(value=value)] if ast.unparse(value).startswith(("np.", "numpy.")):
            return bool(MAKES_DATA.fullmatch(called_name(value)))
    return False


def _leaves_a_function_unrun(tree: ast.Module, code: str, report: str) -> bool:
    """Whether nothing calls one of its tests, or a function that the reporter's traceback is in."""
    functions = {n.name for n in tree.body if isinstance(n, ast.FunctionDef)} - names_read_by(tree)
    if "pytest.main(" in code:
        functions = {name for name in functions if not name.startswith("test")}
    frames = set(re.findall(r"(?m)(?:line \d+,|\.py:\d+,?|>) in (\w+)", report))
    return any(name.startswith("test_") or name in frames for name in functions)
