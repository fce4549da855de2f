"""Removes from a report what must not be shared: home folders, the user's name, and secrets."""

import getpass
import io
import os
import re
import shlex
import tokenize
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from harness.frameworks.packages import HEADLINE
from harness.text import printable, shortened

HIDDEN = "<hidden>"
USER = "<user>"

# User names that identify nobody. They are everyday parts of paths, so they are left alone.
_IMPERSONAL = {"root", "admin", "user", "test", "tests", "dev", "app", "build", "runner"}
_IMPERSONAL |= {"ubuntu", "python", "default", "latest", "runs", "data", *HEADLINE}

# Each repeat is bounded or is tried from one place only, so that time stays linear.
_NAME = r"""[^\s/\\:;,'"`<>|()\[\]{}]{1,64}"""
_HOME = re.compile(
    rf"(?:\b[A-Za-z]:|/mnt/[a-z])[\\/]{{1,4}}(?i:Users|Documents and Settings)[\\/]{{1,4}}"
    rf"(?:{_NAME}(?: {_NAME}){{1,3}}(?=[\\/])|{_NAME})"
    rf"|(?:(?<![\w.~/-])|(?<=file://)|(?<=\s-[IL]))"
    rf"(?:(?:/var|/usr|/export)?/(?:home|Users)/{_NAME}|(?:/var)?/root(?![\w.-]))"
)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s/?#]{1,2000}(?=@)")
_TOKEN = re.compile(
    r"(?<![\w-])(?:"
    r"(?:gh[pousr]_|hf_|npm_)[A-Za-z0-9]{20,}"
    r"|(?:github_pat_|glpat-|pypi-Ag|sk-|xox[abprs]-|AIza|ya29\.)[\w-]{20,}"
    r"|A[KS]IA[A-Z0-9]{16}\b"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
_AUTHORIZATION = re.compile(
    r"(\bBearer (?=[\w.~+/=-]{16})|(?i:authorization)['\"]?: ['\"]?(?:Basic|[Tt]oken) )[\w.~+/=-]+"
)
# A short value, as in `pad_token=0`, is a model's setting and no secret. After a mere `key`, only
# a long run of letters and digits is one.
_NAMED_SECRET = re.compile(
    r"""((?:token|secret|(?:api|access|secret|private)[_-]?key|[?&]sig|-signature)"""
    r"""(?:=|['"] ?[:=] ?| = (?=['"])|: (?=[\w-]{0,40}\d))['"]?(?=[\w.~+/=%-]{8})"""
    r"""|key(?:=|['"] ?[:=] ?| = )['"]?(?=[a-z0-9]{24})(?=[a-z]{0,23}\d)"""
    r"""|passw(?:or)?d(?:=|['"] ?[:=] ?| = (?=['"]))['"]?)[^\s'"&<]+""",
    re.IGNORECASE,
)
_FOLDERS = re.compile(r"^((?:[\w-]+=)*)/.*/(?=[^/])")
# Those of a source in an --env, as in `keras @ git+/path/keras@REF`.
_SOURCE_FOLDERS = re.compile(
    r"""(@ ?"?(?:git\+)?|^)(?:file://)?(?<=[@ "+/])/[^@#"]*/(?=[^/@#\s])"""
)
_TEXT_TOKENS = ("STRING", "COMMENT", "FSTRING_MIDDLE")
_ASSIGNED_TO = re.compile(r"""\w{1,60}['"]?\]? ?[=:] ?$""")
# An option's default goes by the option's name, as in `add_argument("--api-key", default=`.
_OPTION_DEFAULT = re.compile(r"""['"]--([\w-]{1,60})['"].{0,200}\bdefault ?= ?$""")


def scrub(text: str) -> str:
    """Text with home folders, this user's name and anything like a secret replaced."""
    home, name = _home_and_name(*map(os.environ.get, ("HOME", "LOGNAME", "USER")))
    # Most texts lack the words that a pattern needs, and looking for those is far quicker.
    lower = text.lower()
    if "@" in text:
        text = _URL_CREDENTIALS.sub(HIDDEN, text)
    text = _TOKEN.sub(HIDDEN, text)
    if "bearer" in lower or "authorization" in lower:
        text = _AUTHORIZATION.sub(rf"\1{HIDDEN}", text)
    if any(word in lower for word in ("token", "secret", "key", "sig", "passw")):
        text = _NAMED_SECRET.sub(rf"\1{HIDDEN}", text)
    text = home.sub("~", text) if home else text
    if any(word in lower for word in ("users", "documents", "/home", "/root")):
        text = _HOME.sub("~", text)
    return name.sub(rf"\g<before>{USER}", text) if name else text


def scrubbed_start(text: str, limit: int) -> str:
    """Text that is scrubbed before it is cut, since half a secret would not be recognised."""
    return shortened(scrub(text), limit)


def shareable(text: str) -> str:
    """Text that is scrubbed, and free of control codes."""
    return scrub(printable(text))


def scrub_code(code: str) -> str:
    """Code with private text removed from its strings and comments.

    The rest is left alone: `pad_token=tokenizer.pad` is no secret, and must still run.
    """
    lines = io.StringIO(code).readlines()
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        return scrub(code)
    for token in reversed(tokens):
        if tokenize.tok_name[token.type] not in _TEXT_TOKENS:
            continue
        (first, start), (last, end) = token.start, token.end
        before = lines[first - 1][:start]
        assigned = _ASSIGNED_TO.search(before)
        name = assigned[0].replace("]", "") if assigned else ""
        if option := _OPTION_DEFAULT.search(before):
            name = f"{option[1]}="
        safe = scrub(name + token.string)
        if safe != name + token.string and safe.startswith(name):
            lines[first - 1 : last] = [before + safe[len(name) :] + lines[last - 1][end:]]
    return "".join(lines)


def stored_path(log: str) -> str:
    """A log's path relative to the output folder."""
    return "runs/" + Path(log).as_posix().rpartition("/runs/")[2]


def without_folders(command: str) -> str:
    """A command in which each absolute path is cut down to its last part."""
    if "/" not in command:
        return command
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    # The pattern after --symptom may look like a path, and must stay whole.
    return shlex.join(
        word if before == "--symptom" else _FOLDERS.sub(r"\1", _SOURCE_FOLDERS.sub(r"\1", word))
        for before, word in zip(["", *words], words, strict=False)
    )


def scrubbed(value: Any) -> Any:
    """A copy of a JSON-like value, with every string in it scrubbed."""
    # Most strings occur many times.
    once = cache(scrub)

    def walk(part: Any) -> Any:
        if isinstance(part, str):
            return once(part)
        if isinstance(part, dict):
            return {once(key): walk(item) for key, item in part.items()}
        return list(map(walk, part)) if isinstance(part, list | tuple) else part

    return walk(value)


@lru_cache(maxsize=8)
def _home_and_name(
    *_variables: str | None,
) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    """Patterns for this user's home folder and name. The arguments serve only as the cache key."""
    folder = os.path.expanduser("~").rstrip("/")
    # A container's home may be / or /tmp, which is nobody's.
    home = rf"(?<![\w.~-]){re.escape(folder)}(?![\w-]|\.\w)" if folder.count("/") > 1 else None
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = ""
    name = re.escape(user)
    as_a_name = (
        rf"(?P<before>[/\\~]|-of-|(?i:user(?:name)?|logname|owner)['\"]?(?:=|: )['\"]?"
        rf"|(?<![\w.-])(?={name}@\w)){name}(?!\w|\.\w)"
    )
    personal = user and user.lower() not in _IMPERSONAL and not user.isdigit()
    return re.compile(home) if home else None, re.compile(as_a_name) if personal else None
