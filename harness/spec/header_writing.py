"""Writing a PEP 723 header. `header.py` reads one."""

import re
from collections.abc import Iterator, Mapping, Sequence

Setting = str | bool | int | Sequence[str] | Mapping[str, str | bool]
Table = Mapping[str, Setting]

# An array that would make a longer line than this, before the `# `, gets a line for each item.
MAX_LINE = 86


def header_text(top: Table, tables: Mapping[str, Table]) -> str:
    """A whole `# /// script` block, with a newline at its end.

    `top` holds keys such as `dependencies`. `tables` is by dotted name, such as `tool.uv`, and an
    empty table is left out. Every string stays on one line, so no text can close the block early.
    """
    lines = ["/// script", *_entries(top)]
    for name, table in tables.items():
        if table:
            lines += ["", f"[{name}]", *_entries(table)]
    return "".join(f"# {line}".rstrip() + "\n" for line in [*lines, "///"])


def _entries(table: Table) -> Iterator[str]:
    for key, value in table.items():
        line = f"{_key(key)} = {_value(value)}"
        if len(line) <= MAX_LINE or isinstance(value, str | int | Mapping):
            yield line
        else:
            yield from (f"{_key(key)} = [", *(f"    {_string(item)}," for item in value), "]")


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _string(key)


def _value(value: Setting) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    return f"[{', '.join(map(_string, value))}]"


def _string(text: str) -> str:
    """A TOML string: in single quotes where that spares a pattern from doubled backslashes."""
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(letter: str) -> str:
    if letter in '"\\':
        return "\\" + letter
    if letter.isprintable():
        return letter
    # TOML cannot hold half of a surrogate pair, even escaped.
    code = 0xFFFD if "\ud800" <= letter <= "\udfff" else ord(letter)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
