"""Environment variables as `NAME=VALUE` words: reading them out of `--env`, and showing them."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.files import digest
from harness.frameworks.packages import KNOWN_PACKAGES, SPELLINGS
from harness.frameworks.variables import framework_variables
from harness.spec.source_packages import without_logins

# Stands for a variable's value that may be a secret, wherever a command is stored or shown.
HIDDEN_VALUE = "..."

# Where a path can start within a variable's value, as in `a:b` or `--flag=path`.
_PATH_START = r"(?<![^\s:=,])"
# Capitals tell a variable from a loosely typed pin, such as `keras=3.6`.
_ASSIGNMENT = re.compile(
    r"""(?<![^\s,])(?P<name>[A-Z_][A-Z0-9_]*)=(?!=)(?P<value>(?:'[^']*'|"[^"]*"|\S)*)\s*"""
)
_MISTYPED_SWITCH = re.compile(r"(?i)(?<![^\s,])(\w+)\s*(==?)\s*([01]|true|false)(?![^\s,])")
_SEPARATING_COMMA = re.compile(r"""[^'"]*,[A-Za-z]""")
_VERSION = re.compile(r"(?i)v?\d+(\.[\w*]+)*|latest|nightly")
_FINGERPRINT = re.compile(rf"{re.escape(HIDDEN_VALUE)}[0-9a-f]{{4}}")
_FIT_FOR_AN_ID = re.compile(r"[A-Za-z0-9_.-]{0,16}")
# A report hides all that follows `NAME=` for such a name, which would be the rest of an id.
_HIDDEN_IN_REPORTS = re.compile(r"(?i)token|secret|key|passw")
# These outweigh a framework's prefix. `KEY` alone does not: JAX has switches for its random keys.
_NAMES_A_SECRET = re.compile(r"(?:^|_)(TOKEN|SECRET|PASSW[A-Z]*|(API|ACCESS)_?KEY)(?:_|$)")


def split_variables(text: str) -> tuple[str, dict[str, str]]:
    """An `--env` without its `NAME=VALUE` words, and the variables. Raises ValueError."""
    variables: dict[str, str] = {}

    def take(word: re.Match[str]) -> str:
        if _is_a_pin(word):
            return word[0]
        name, value = word["name"], _value_of(word)
        if value == HIDDEN_VALUE or _FINGERPRINT.fullmatch(value):
            raise ValueError(f"{name}={value} stands for a value that was hidden: fill it in")
        if variables.setdefault(name, value) != value:
            raise ValueError(f"{name} is given two values: keep one, or pass --env for each")
        return ""

    rest = _ASSIGNMENT.sub(take, text)
    for name, operator, value in _MISTYPED_SWITCH.findall(rest):
        is_a_plain_pin = operator == "==" and not name.isupper()
        if (
            not is_a_plain_pin
            and framework_variables([name.upper()])
            and not _is_known_package(name)
        ):
            raise ValueError(f"to set a variable, write it as {name.upper()}={value}")
    if variables and not rest.strip(", "):
        raise ValueError(
            f"{next(iter(variables))} is a variable, and no environment is named. Put packages or "
            "a file before it, or pass it with --set to have it in every environment"
        )
    return (rest.strip(", ") if variables else text), variables


def variable_names(text: str) -> list[str]:
    """The names of the variables that are set among these requirements."""
    return [word["name"] for word in _ASSIGNMENT.finditer(text) if not _is_a_pin(word)]


def _is_known_package(name: str) -> bool:
    return canonicalize_name(name) in {*KNOWN_PACKAGES, *SPELLINGS}


def _is_a_pin(word: re.Match[str]) -> bool:
    """Whether a word in capitals is a package's version all the same, as `JAX=0.4.30` is."""
    name, value = word["name"], word["value"].partition(",")[0]
    if not _VERSION.fullmatch(value):
        return False
    if "_" in name:
        return _is_known_package(name) and not value.isdigit()
    return _is_known_package(name) or value.count(".") == 2


def _value_of(word: re.Match[str]) -> str:
    name = word["name"]
    if "\0" in word["value"]:
        raise ValueError(f"{name}: a NUL character cannot be passed to a script")
    if _SEPARATING_COMMA.match(word["value"]):
        raise ValueError(f"{name}: put a space after its value, or quote a value with a comma")
    try:
        return with_home_expanded(name, "".join(shlex.split(word["value"].rstrip(","))))
    except ValueError:
        raise ValueError(f"the value of {name} has a quote that is not closed") from None


def without_secrets(text: str) -> str:
    """An `--env` as it may be stored and shown."""

    def hide(word: re.Match[str]) -> str:
        if _is_a_pin(word):
            return word[0]
        return word[0].replace(f"={word['value']}", f"={shown_value(word['name'], word['value'])}")

    return _ASSIGNMENT.sub(hide, without_logins(text))


def assignment_words(variables: Mapping[str, str]) -> list[str]:
    """The words that set these variables in an `--env`, as they may be shown."""
    shown = {name: shown_value(name, value) for name, value in sorted(variables.items())}
    return [f"{name}={_quoted(value)}" for name, value in shown.items()]


def _quoted(value: str) -> str:
    quoted = shlex.quote(value)
    return f"'{value}'" if "," in value and quoted == value else quoted


def name_suffix(variables: Mapping[str, str]) -> str:
    """What these variables add to a column's name. A value unfit for an id is hashed."""
    parts = []
    for name, value in sorted(recorded_values(variables).items()):
        if _FINGERPRINT.fullmatch(value):
            parts.append(f"+{name}-{value.removeprefix(HIDDEN_VALUE)}")
        elif _FIT_FOR_AN_ID.fullmatch(value) and not _HIDDEN_IN_REPORTS.search(name):
            parts.append(f"+{name}={value}")
        else:
            parts.append(f"+{name}-{_short_hash(value)}")
    return "".join(parts)


def recorded_values(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables as they may be stored. A hidden value keeps a hash, so that a change shows."""
    return {
        name: shown_value(name, value)
        if _is_public(name)
        else (value if _FINGERPRINT.fullmatch(value) else HIDDEN_VALUE + _short_hash(value))
        for name, value in variables.items()
    }


def _short_hash(value: str) -> str:
    # Enough to tell columns apart, and too little to recover a token from.
    return digest(value)[:4]


def shown_value(name: str, value: str) -> str:
    """A variable's value as it may be shown."""
    return abbreviate_home(value) if _is_public(name) else HIDDEN_VALUE


def _is_public(name: str) -> bool:
    """Whether a variable is known to hold no secret, as only a framework's own settings are."""
    return bool(framework_variables([name])) and not _NAMES_A_SECRET.search(name)


def abbreviate_home(text: str) -> str:
    """The text with `~/` for this user's home folder, wherever a path starts with it."""
    return re.sub(_PATH_START + re.escape(f"{Path.home()}/"), "~/", text)


def with_home_expanded(name: str, value: str) -> str:
    """A variable's value with the home folder that `shown_value` may have abbreviated."""
    if not framework_variables([name]):
        return value
    # A shell leaves `~` alone inside quotes, which is how a printed command has it.
    return re.sub(_PATH_START + "~/", lambda _: f"{Path.home()}/", value)
