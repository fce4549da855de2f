"""The downloads that are left in a script, as things to ask its reporter for."""

import ast
import re

from harness.frameworks.downloads import DOWNLOADING_FUNCTION, DOWNLOADING_METHODS
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.script import Script, last_name
from harness.text import one_line, shortened

_URL = re.compile(r"(?:https?|ftp|gs|s3|hf|kaggle)://")
_READS = re.compile(r"read_\w+|load\w*|imread|genfromtxt|\w*Dataset|GFile|open")


def ask_for_downloads(patch: Patch) -> None:
    """Add a doubt for each call that needs the network."""
    script = patch.script
    for call in script.calls:
        name = last_name(call.func)
        is_method = name in DOWNLOADING_METHODS and name not in script.functions
        is_known = is_method or script.match(call.func, DOWNLOADING_FUNCTION)
        if not is_known and not _READS.fullmatch(name):
            continue
        source = _source(script, call)
        if _URL.match(source) or (is_known and not source.startswith((".", "/"))):
            what = quoted(source) if source else f"what {quoted(name)} fetches"
            patch.ask_for(f"a version of the script that runs without downloading {what}")


def quoted(text: str) -> str:
    """A reporter's text as a short code span."""
    return "`" + shortened(one_line(text).replace("`", "'"), 100) + "`"


def _source(script: Script, call: ast.Call) -> str:
    """What a call reads: the address among its arguments, or else the first if that is text."""
    strings = [script.string(a) or "" for a in (*call.args, *(k.value for k in call.keywords))]
    return next(filter(_URL.match, strings), strings[0] if strings else "")
