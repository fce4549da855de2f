"""What a script does with a path: the calls that it reaches, through variables and joins."""

import ast
import re
from enum import Enum, auto

from harness.intake.stand_ins.script import Script, argument, last_name, variable_of


class Use(Enum):
    """One thing that happens to a path."""

    READ = auto()
    WRITTEN = auto()
    # The script makes this very folder.
    MADE = auto()
    # It becomes the current folder.
    ENTERED = auto()
    # Something is added to its end.
    JOINED = auto()
    # It is added to the end of something, so it is not an absolute path.
    APPENDED = auto()
    # It is only named, as by `print` or `drive.mount`.
    SHOWN = auto()
    UNKNOWN = auto()


_KEEPS = {"Path", "PurePath", "str", "abspath", "normpath", "realpath", "expanduser", "resolve"}
_EXTENDS = {"join", "joinpath", "format"}
# By the name of the function, and the first that fits. A keyword may say more.
_CALLS = (
    (re.compile(r"(?i)mkdir|make_?dirs?"), Use.MADE),
    (re.compile(r"chdir"), Use.ENTERED),
    (re.compile(r"^(?:print|mount|append|insert|download|device|split|startswith)$"), Use.SHOWN),
    (re.compile(r"(?i)load|read|restore|^from_|_from_|list|glob|walk|Dataset$"), Use.READ),
    (
        re.compile(r"(?i)save|write|dump|export|^to_|checkpoint|logger|board|backup|cache|extract"),
        Use.WRITTEN,
    ),
)
_OUTPUT_KEYWORD = re.compile(r"(?:log|model|out|output|save|backup|export|cache)_?(?:dir|path)")
_MOST_STEPS = 20


class PathFlow:
    """Follows paths through one script. Variables go by name alone."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._variables: dict[str, frozenset[Use]] = {}

    def uses_of(self, node: ast.AST, steps: int = 0) -> frozenset[Use]:
        """All that happens to the value of an expression."""
        if steps > _MOST_STEPS:
            return frozenset({Use.UNKNOWN})
        script = self._script
        match parent := script.parents[node]:
            case ast.BinOp(op=ast.Add()) if parent.right is node:
                return frozenset({Use.APPENDED})
            case ast.BinOp() if parent.left is node:
                return self._extended(parent, steps)
            case ast.FormattedValue():
                whole = script.parents[parent]
                is_first = getattr(whole, "values", [None])[0] is parent
                return self._extended(whole, steps) if is_first else frozenset({Use.SHOWN})
            case ast.Attribute() if call := script.call_of(parent):
                return self._passed(node, call, steps)
            case ast.Call():
                return self._passed(node, parent, steps)
            case ast.keyword() if isinstance(outer := script.parents[parent], ast.Call):
                return self._passed(parent, outer, steps)
            case ast.List() | ast.Tuple() | ast.IfExp():
                return self.uses_of(parent, steps + 1)
            case ast.Assign([target]) | ast.AnnAssign(target) if variable_of(target):
                return self._of_variable(variable_of(target), steps)
        return frozenset({Use.UNKNOWN})

    def _extended(self, longer: ast.AST, steps: int) -> frozenset[Use]:
        """The uses of a path, given a longer one that starts with it."""
        uses = self.uses_of(longer, steps + 1)
        return frozenset({Use.JOINED, *(Use.WRITTEN if use is Use.MADE else use for use in uses)})

    def _of_variable(self, variable: str, steps: int) -> frozenset[Use]:
        if variable not in self._variables:
            # Set first, since `path = path + name` leads back here.
            self._variables[variable] = frozenset()
            readers = self._script.readers(variable)
            uses = {use for reader in readers for use in self.uses_of(reader, steps + 1)}
            # `print("Saved to " + path)` does not make a path relative.
            is_whole = uses & {Use.READ, Use.WRITTEN, Use.MADE}
            self._variables[variable] = frozenset(uses - {Use.APPENDED} if is_whole else uses)
        return self._variables[variable]

    def _passed(self, given: ast.AST, call: ast.Call, steps: int) -> frozenset[Use]:
        name = last_name(call.func)
        if name in _KEEPS:
            return self.uses_of(call, steps + 1)
        if name in _EXTENDS:
            return self._extended(call, steps)
        if parameter := self._script.parameter_for(call, given):
            return self._of_variable(parameter, steps)
        if isinstance(given, ast.keyword) and _OUTPUT_KEYWORD.fullmatch(given.arg or ""):
            return frozenset({Use.READ if name == "Interpreter" else Use.WRITTEN})
        if name in ("open", "File", "GFile", "ZipFile"):
            is_method = getattr(call.func, "value", None) is given
            mode = self._script.string(argument(call, "mode", 0 if is_method else 1)) or "r"
            return frozenset({Use.READ if mode.startswith("r") else Use.WRITTEN})
        return frozenset({next((use for sign, use in _CALLS if sign.search(name)), Use.UNKNOWN)})
