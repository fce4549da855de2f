"""A repro's text: its header, then its code."""

import json
from collections.abc import Mapping, Sequence


def repro_text(
    code: str, dependencies: Sequence[str], about: Mapping[str, str], symptom: Mapping[str, str]
) -> str:
    lines = ["/// script", f"dependencies = {json.dumps(list(dependencies))}"]
    for table, values in (("tool.repro", about), ("tool.repro.symptom", symptom)):
        if entries := [f"{key} = {_string(value)}" for key, value in values.items() if value]:
            lines += ["", f"[{table}]", *entries]
    return "".join(f"# {line}".rstrip() + "\n" for line in [*lines, "///"]) + "\n" + code


def _string(value: str) -> str:
    """A TOML string on one line. JSON's escapes are TOML's too."""
    value = "".join(letter if letter.isprintable() else " " for letter in value)
    if "\\" in value and "'" not in value:
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
