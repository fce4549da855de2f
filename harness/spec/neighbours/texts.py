"""The texts that an expression may stand for, as far as the code alone shows. Pure.

Scopes and the order of statements are ignored, so a name has every value that it gets anywhere.
A path is relative to the script's folder, which is also a cell's working folder.
"""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, product

# Stands for a part of a text that only running the code would give.
UNKNOWN = "\x01"
# In a glob pattern, all that lies in a folder, at any depth.
EVERYTHING = "**"
MAX_TEXTS = 64
MAX_LENGTH = 1000
MAX_DEPTH = 40

Texts = tuple[str, ...]

_ANYTHING: Texts = (UNKNOWN,)
_FIELD = re.compile(r"\{([^{}:!]*)[^{}]*\}")
_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-#0 +]*\d*(?:\.\d+)?[sdifr]")
_LISTS = {"listdir", "scandir", "iterdir", "walk", "iter_modules", "walk_packages", "discover"}
GLOBS = {"glob", "iglob", "rglob", "Glob", "list_files", "matching_files"}
_GLOB_MODULES = {"glob", "gfile"}
_PATH_TYPES = {"Path", "PurePath", "PosixPath", "PurePosixPath"}
# Calls whose result names the same files as their first argument, or else as their object.
_TRANSPARENT = {
    *("str", "fspath", "abspath", "realpath", "normpath", "relpath", "expanduser", "resolve"),
    *("absolute", "as_posix", "sorted", "list", "tuple", "set", "reversed", "enumerate", "next"),
    *("iter", "items", "keys", "values", "open", "escape", "choice"),
}
_STRING_METHODS = {"lower", "upper", "strip", "lstrip", "rstrip", "replace", "split"}
_STRING_METHODS |= {"removeprefix", "removesuffix"}
_BINDING = {ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr, ast.For, ast.comprehension}
_BINDING |= {ast.withitem, ast.FunctionDef, ast.Call}
_TEMPORARY = re.compile(r"mk[sd]?temp|gettempdir|\w*Temporary(File|Directory)")


def name_of(node: ast.AST) -> str:
    """The last name in `a` or `a.b`. Empty for any other expression."""
    return getattr(node, "id", "") or getattr(node, "attr", "")


def joined(parts: Sequence[Texts]) -> Texts:
    """Each path that joining one text of each part gives."""
    return _distinct(posixpath.join(*choice) for choice in product(*parts))


def _concatenated(parts: Sequence[Texts]) -> Texts:
    return _distinct("".join(choice) for choice in product(*parts))


def _distinct(texts: Iterable[str]) -> Texts:
    """The texts, each once. Any beyond the limits become one that is unknown."""
    first = list(islice(texts, MAX_TEXTS + 1))
    kept = [text for text in first[:MAX_TEXTS] if len(text) <= MAX_LENGTH]
    return tuple(dict.fromkeys(kept + [UNKNOWN] * (len(kept) < len(first)))) or _ANYTHING


def _parent(path: str, levels: int = 1) -> str:
    parent = posixpath.normpath(path + "/.." * levels)
    # An unknown start may stand for any number of folders.
    return UNKNOWN if path.startswith(UNKNOWN) and UNKNOWN not in parent else parent


class Evaluator:
    """Works out the texts of the expressions in one file, whose path is `file`."""

    def __init__(self, nodes: Sequence[ast.AST], file: str) -> None:
        self._values: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self._known: dict[str, Texts] = {"__file__": (f"./{file}",)}
        self._depth = 0
        functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
        for node in nodes:
            if type(node) in _BINDING:
                self._note_values(node, functions)

    def of(self, node: ast.expr) -> Texts:
        """What the expression may be. For a collection, that is what its items may be."""
        if self._depth > MAX_DEPTH:
            return _ANYTHING
        self._depth += 1
        try:
            return self._evaluate(node)
        finally:
            self._depth -= 1

    def listed_by(self, call: ast.Call) -> Texts:
        """Glob patterns for the files that a call lists. Empty if it is no such call."""
        name, given = name_of(call.func), [*call.args, *(k.value for k in call.keywords)]
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name in _LISTS:
            folder = given[0] if given else None if name in ("listdir", "scandir") else owner
            return joined([self.of(folder) if folder else (".",), (EVERYTHING,)])
        if name not in GLOBS or not given:
            return ()
        starts = [k.value for k in call.keywords if k.arg == "root_dir"]
        if owner and name in ("glob", "rglob") and name_of(owner) not in _GLOB_MODULES:
            starts.append(owner)
        deep = [(EVERYTHING,)] * (name == "rglob")
        return joined([*map(self.of, starts), *deep, self.of(given[0])])

    def _note_values(self, node: ast.AST, functions: dict[str, ast.FunctionDef]) -> None:
        match node:
            case ast.Assign(targets, value):
                for target in targets:
                    self._bind(target, value)
            case (
                ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target=target, value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
                | ast.withitem(value, ast.expr() as target)
                | ast.Call(ast.Attribute(target, "append" | "extend" | "add"), [value])
            ):
                self._bind(target, value)
            case ast.AugAssign(target, operator, value):
                self._bind(target, ast.BinOp(target, operator, value))
            case ast.FunctionDef(name, parameters):
                for parameter, default in zip(
                    parameters.args[::-1], parameters.defaults[::-1], strict=False
                ):
                    self._values[parameter.arg].append(default)
                returns = (part.value for part in ast.walk(node) if isinstance(part, ast.Return))
                self._values[f"{name}()"] += filter(None, returns)
            case ast.Call(ast.Attribute(attr="add_argument"), [*_, ast.Constant(str(flag))], named):
                defaults = [keyword.value for keyword in named if keyword.arg == "default"]
                self._values[flag.lstrip("-").replace("-", "_")] += defaults
            case ast.Call(called, given, named) if name_of(called) in functions:
                names = [p.arg for p in functions[name_of(called)].args.args if p.arg != "self"]
                passed = [*zip(names, given, strict=False), *((k.arg, k.value) for k in named)]
                for key, value in passed:
                    self._values[key or ""].append(value)

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            self._values[name_of(target)].append(value)
            return
        for part in target.elts:
            self._bind(part, value)

    def _named(self, name: str) -> Texts:
        if name not in self._known:
            # Until it is known, so that `path = path + ".txt"` comes to an end.
            self._known[name] = _ANYTHING
            self._known[name] = self._any_of(self._values[name])
            if len(self._known[name]) > 1:
                # Once more, for the values that are made from its other values.
                self._known[name] = self._any_of(self._values[name])
        return self._known[name]

    def _any_of(self, nodes: Iterable[ast.expr]) -> Texts:
        return _distinct(dict.fromkeys(text for node in nodes for text in self.of(node)))

    def _evaluate(self, node: ast.expr) -> Texts:
        match node:
            case ast.Constant(str(text)):
                return _distinct([text])
            case ast.JoinedStr(parts):
                return _concatenated([self.of(part) for part in parts])
            case ast.BinOp(left, ast.Add(), right):
                if isinstance(left, ast.List) or isinstance(right, ast.List):
                    return self._any_of([left, right])
                return _concatenated([self.of(left), self.of(right)])
            case ast.BinOp(left, ast.Div(), right):
                return joined([self.of(left), self.of(right)])
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
                given = right.elts if isinstance(right, ast.Tuple) else [right]
                return self._filled(_PERCENT_FIELD.split(template), given)
            case ast.Attribute(attr="curdir") | ast.Subscript(
                ast.Attribute(ast.Name("sys"), "path"), ast.Constant(0)
            ):
                return (".",)
            case ast.Attribute(attr="sep"):
                return ("/",)
            case ast.Attribute(path, "parent"):
                return tuple(map(_parent, self.of(path)))
            case ast.Subscript(ast.Attribute(path, "parents"), ast.Constant(int(up))) if up < 20:
                return tuple(_parent(text, up + 1) for text in self.of(path))
            case ast.Attribute(path, "stem"):
                return tuple(posixpath.splitext(posixpath.basename(t))[0] for t in self.of(path))
            case ast.Subscript(ast.Attribute(ast.Name("sys"), "argv"), ast.Constant(0)):
                return self._named("__file__")
            case ast.Subscript(_, ast.Slice()) | ast.Attribute(attr="__file__"):
                return _ANYTHING
            case (
                ast.FormattedValue(inner)
                | ast.Subscript(inner)
                | ast.Starred(inner)
                | ast.ListComp(inner)
                | ast.GeneratorExp(inner)
            ):
                return self.of(inner)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.BoolOp(values=items):
                return self._any_of(items)
            case ast.Dict(keys, values):
                return self._any_of([*filter(None, keys), *values])
            case ast.IfExp(_, one, other):
                return self._any_of([one, other])
            case ast.Name(name) | ast.Attribute(attr=name):
                return self._named(name)
            case ast.Call():
                return self.listed_by(node) or self._path_call(node) or self._text_call(node)
        return _ANYTHING

    def _path_call(self, call: ast.Call) -> Texts:
        """The result of a function of `os.path`, `pathlib` or `tempfile`. Empty for another."""
        name, given = name_of(call.func), call.args
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name in ("getcwd", "cwd") or (name in _PATH_TYPES and not given):
            return (".",)
        if name == "home":
            return ("~",)
        if _TEMPORARY.fullmatch(name):
            return (f"/tmp/{UNKNOWN}",)
        is_join = name == "join" and (owner is None or name_of(owner) in ("path", "osp", "gfile"))
        if given and (is_join or name in _PATH_TYPES):
            return joined([self.of(part) for part in given])
        if name == "dirname" and given:
            return tuple(map(_parent, self.of(given[0])))
        if name == "splitext" and given:
            return tuple(posixpath.splitext(text)[0] for text in self.of(given[0]))
        if owner is None or not given:
            return ()
        if name == "joinpath":
            return joined([self.of(part) for part in (owner, *given)])
        if name == "with_name":
            return joined([tuple(map(_parent, self.of(owner))), self.of(given[0])])
        if name == "with_suffix":
            stems = tuple(posixpath.splitext(text)[0] for text in self.of(owner))
            return _concatenated([stems, self.of(given[0])])
        return ()

    def _text_call(self, call: ast.Call) -> Texts:
        match call:
            case ast.Call(ast.Attribute(owner, "format")):
                return _distinct(t for text in self.of(owner) for t in self._formatted(text, call))
            case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [items]) if isinstance(
                items, ast.List | ast.Tuple
            ):
                return self._filled(["", *[glue] * (len(items.elts) - 1), ""], items.elts)
            case ast.Call(ast.Attribute(owner, method), given) if method in _STRING_METHODS:
                return self._string_method(owner, method, given)
            case ast.Call(called, [_, default]) if name_of(called) in ("get", "getenv"):
                return self.of(default)
            case ast.Call(called, given) if name_of(called) == "zip":
                return self._any_of(given)
            case ast.Call(called, [first, *_]) | ast.Call(ast.Attribute(first) as called, []) if (
                name_of(called) in _TRANSPARENT
            ):
                return self.of(first)
        return self._named(f"{name_of(call.func)}()")

    def _formatted(self, template: str, call: ast.Call) -> Texts:
        pieces = _FIELD.split(template)
        values = {str(n): value for n, value in enumerate(call.args)}
        values |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        fields = (field or str(n) for n, field in enumerate(pieces[1::2]))
        return self._filled(pieces[::2], [values.get(f, ast.Constant(None)) for f in fields])

    def _filled(self, pieces: list[str], values: Sequence[ast.expr]) -> Texts:
        """The pieces of a template, with a value between each two."""
        parts: list[Texts] = [(pieces[0],)]
        for number, piece in enumerate(pieces[1:]):
            parts += [self.of(values[number]) if number < len(values) else _ANYTHING, (piece,)]
        return _concatenated(parts)

    def _string_method(self, owner: ast.expr, method: str, given: list[ast.expr]) -> Texts:
        results: list[str] = []
        for text, *arguments in islice(product(*map(self.of, [owner, *given])), MAX_TEXTS):
            with suppress(TypeError, ValueError):
                result = getattr(text, method)(*arguments)
                results += result if isinstance(result, list) else [result]
        return _distinct(results)
