"""What a file says about the other files that it needs: paths, patterns and modules. Pure."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.spec.neighbours.texts import EVERYTHING, GLOBS, UNKNOWN, Evaluator, Texts, name_of

# Calls, by their last name. Each takes its path first, or else is a method of it.
_OPENS = {"open", "exists", "isfile", "isdir", "is_file", "is_dir", "read_text", "read_bytes"}
_OPENS |= {"read_csv", "loadtxt", "run_path"}
_LOADS = re.compile(r"(load|read|restore|copy|from_file)\w*|\w+_from_directory|latest_checkpoint")
_WRITES = re.compile(r"(save|write|export|to_)\w*|\w+(Checkpoint|Logger|Writer)")
_IMPORTS = {"import_module", "__import__", "run_module", "find_spec", "importorskip"}
_STARTS = re.compile(
    r"system|[pP]open|run|(check_)?call|check_output|get(status)?output|(exec|spawn)[lv]p?e?"
    r"|create_subprocess_\w+"
)
_PYTEST = ("pytest", "main")
_COMPOSES = {"join", "joinpath", "format", "replace", "with_name", "with_suffix", "Path", "lower"}
_SAYS = {"print", "debug", "info", "warn", "warning", "error", "write", "compile", "search"}

_WORD = re.compile(r"""[^\s"'`=,;:|&<>()\[\]{}]+""")
_QUOTED = re.compile(r'"([^"\n]{1,200})"')
_IMPORTED_IN_TEXT = re.compile(r"(?:\bimport|\bfrom|\s-m)\s+([A-Za-z_]\w*)")
# The end of a file's name, or a folder's name at the start.
_LIKE_A_PATH = re.compile(r"[^\n]*\.[A-Za-z]\w{0,11}|\w[\w.-]*/[^\n]*")


@dataclass
class Needs:
    """The paths are relative to the script's folder, and may be glob patterns."""

    # What the code opens, lists or starts.
    paths: list[str] = field(default_factory=list)
    # Texts that have the form of a path. They may hold UNKNOWN, as `paths` and `modules` may.
    guesses: list[str] = field(default_factory=list)
    # Words of a settings file, which may be the name of a folder only by chance.
    bare_words: list[str] = field(default_factory=list)
    # Top-level modules that it loads without an import statement.
    modules: list[str] = field(default_factory=list)
    # The paths that it starts as programs.
    programs: list[str] = field(default_factory=list)
    # The paths that it writes, whose folders must be there.
    written: list[str] = field(default_factory=list)
    # Whether it opens a path or loads a module of which the code shows nothing.
    is_unsure: bool = False
    makes_folders: bool = False


def needs_of_code(nodes: Sequence[ast.AST], file: str) -> Needs:
    """The needs of the Python file at the path `file`, from the nodes of its syntax tree."""
    needs, texts = Needs(), Evaluator(nodes, file)
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if _writes(call):
            needs.written += _first_path(call, texts)
        else:
            _add_call(needs, call, texts)
    found = (text for node in _composed_texts(nodes) for text in texts.of(node))
    needs.guesses += [t for t in found if t not in needs.written and _LIKE_A_PATH.fullmatch(t)]
    needs.is_unsure = any(map(_starts_unknown, needs.paths + needs.modules))
    return needs


def needs_of_shell(text: str, file: str) -> Needs:
    """The needs of a shell script, in which any word may be a path or a program."""
    code = re.sub(r"(?m)(^|\s)#.*", "", text)
    words = [re.sub(r"\$\w+", UNKNOWN, word) for word in _WORD.findall(code)]
    # The rest of a word such as "$(dirname "$0")/step.py", or "${HERE}/step.py".
    words += [word[1:] for word in words if word.startswith("/")]
    paths = _here_or_beside(file, [w for w in words if re.search(r"\w", w) and w[0] != "/"])
    return Needs(guesses=paths, programs=paths, modules=_IMPORTED_IN_TEXT.findall(code))


def needs_of_data(text: str, file: str, *, is_settings: bool) -> Needs:
    """The files that a list or a table names. Only in settings is a bare word taken for one."""
    words = dict.fromkeys([*_WORD.findall(text), *_QUOTED.findall(text), *text.splitlines()])
    names = [w for w in words if len(w) <= 200 and w[:1] not in "/~" and not set(w) & set("*?[")]
    paths = [name for name in names if _LIKE_A_PATH.fullmatch(name)]
    bare = [name for name in names if is_settings and name.isidentifier()]
    return Needs(guesses=_here_or_beside(file, paths), bare_words=_here_or_beside(file, bare))


def _here_or_beside(file: str, names: list[str]) -> list[str]:
    folder = posixpath.dirname(file)
    return names + [f"{folder}/{name}" for name in names if folder]


def _starts_unknown(path: str) -> bool:
    """Whether neither the folder nor the name of a path is known."""
    first, last = path.removeprefix("./").partition("/")[0], path.rpartition("/")[2]
    return UNKNOWN in first and not re.search(r"\w", last)


def _writes(call: ast.Call) -> bool:
    name = name_of(call.func)
    if name != "open":
        return bool(_WRITES.fullmatch(name))
    modes = [*call.args[:2], *(k.value for k in call.keywords if k.arg == "mode")]
    return any(re.fullmatch(r"[wxa][bt+]*", str(getattr(m, "value", ""))) for m in modes)


def _first_path(call: ast.Call, texts: Evaluator) -> Texts:
    """The path that a call is given, or else the one whose method it is."""
    name, given = name_of(call.func), [*call.args, *(keyword.value for keyword in call.keywords)]
    if isinstance(call.func, ast.Attribute):
        owner = texts.of(call.func.value)
        is_method = name in ("read_text", "read_bytes", "write_text", "write_bytes")
        if is_method or not given or (name == "open" and owner != (UNKNOWN,)):
            return owner
    return texts.of(given[0]) if given else ()


def _add_call(needs: Needs, call: ast.Call, texts: Evaluator) -> None:
    name = name_of(call.func)
    if patterns := texts.listed_by(call):
        needs.paths += patterns
    elif _moves_lookups(call):
        needs.paths += [path for path in texts.of(call.args[-1]) if not _starts_unknown(path)]
    elif name in _OPENS:
        needs.paths += _first_path(call, texts)
    elif _LOADS.fullmatch(name) and (call.args or call.keywords):
        known = (path for path in _first_path(call, texts) if not _starts_unknown(path))
        needs.paths += [EVERYTHING if path in (".", "./") else path for path in known]
    elif name in _IMPORTS and call.args:
        needs.modules += [t.partition(".")[0].replace("*", UNKNOWN) for t in texts.of(call.args[0])]
    elif _STARTS.fullmatch(name) and call.args:
        _add_command(needs, call.args, texts)
    elif isinstance(call.func, ast.Attribute) and (name_of(call.func.value), name) == _PYTEST:
        _add_tests(needs, call, texts)
    elif name in ("exec", "eval") and call.args:
        needs.modules += _IMPORTED_IN_TEXT.findall(" ".join(texts.of(call.args[0])))
    elif name in ("mkdir", "makedirs"):
        needs.makes_folders = True


def _moves_lookups(call: ast.Call) -> bool:
    """Whether a call makes Python look for modules or files in the folder that it is given."""
    match call:
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), method), [_, *_]):
            return method in ("insert", "append", "extend")
    return name_of(call.func) in ("addsitedir", "chdir") and bool(call.args)


def _add_tests(needs: Needs, call: ast.Call, texts: Evaluator) -> None:
    """Add the files that `pytest.main` collects: those that it names, or else all of the tests."""
    given = [*call.args[:1], *(k.value for k in call.keywords if k.arg == "args")]
    words = [word.partition("::")[0] for argument in given for word in texts.of(argument)]
    needs.guesses += [word for word in words if word.endswith(".py")]
    if not given or all(word.startswith("-") or word in (".", "./") for word in words):
        needs.guesses += [f"{EVERYTHING}/test_*.py", f"{EVERYTHING}/*_test.py"]


def _add_command(needs: Needs, given: list[ast.expr], texts: Evaluator) -> None:
    """Add the words of a command, which is a line for a shell or a list."""
    lines = [line for argument in given for line in texts.of(argument)]
    words = [word for line in lines for word in (line, *_WORD.findall(line))]
    needs.guesses += [word for word in words if re.search(r"\w", word)]
    needs.modules += _IMPORTED_IN_TEXT.findall(" " + " ".join(lines))
    first = given[0].elts[0] if isinstance(given[0], ast.List) and given[0].elts else given[0]
    commands = (part for line in texts.of(first) for part in re.split(r"[;&|\n]", line))
    needs.programs += [part.split()[0] for part in commands if part.strip()]


def _composed_texts(nodes: Sequence[ast.AST]) -> Iterator[ast.expr]:
    """The expressions that build a text or are one, less their parts, messages and globs."""
    inner: set[ast.AST] = set()
    kinds = {ast.Raise, ast.Expr, ast.Call, ast.Constant, ast.JoinedStr, ast.BinOp}
    for node in nodes:
        if type(node) not in kinds or node in inner:
            continue
        match node:
            case ast.Raise() | ast.Expr(ast.Constant()):
                inner.update(ast.walk(node))
            case ast.Call(called, given) if name_of(called) in _SAYS or name_of(called) in GLOBS:
                inner.update(part for text in given for part in _pieces(text))
            case ast.Constant(str(text)) if _LIKE_A_PATH.fullmatch(text):
                yield node
            case ast.Call(called) if name_of(called) not in _COMPOSES:
                continue
            case ast.JoinedStr() | ast.BinOp(op=ast.Add() | ast.Div() | ast.Mod()) | ast.Call():
                inner.update(_pieces(node))
                yield node


def _pieces(node: ast.AST) -> Iterator[ast.AST]:
    """An expression, and the pieces of text that it is put together from."""
    yield node
    match node:
        case ast.JoinedStr(parts):
            yield from parts
        case ast.BinOp():
            # In a loop, since a long sum is deeper than Python's stack.
            while isinstance(node, ast.BinOp):
                yield from (node, node.right)
                node = node.left
            yield node
        case ast.Call(ast.Attribute(template, "format")):
            yield template
        case ast.Call(called, given) if name_of(called) == "join":
            yield from (piece for part in given for piece in _pieces(part))
