"""The text of a new repro: its header, then its code."""

from collections.abc import Mapping, Sequence

from harness.spec.header_writing import header_text


def repro_text(
    code: str, dependencies: Sequence[str], about: Mapping[str, str], symptom: Mapping[str, str]
) -> str:
    """A script with a header. `about` fills [tool.repro], and empty values are left out."""
    tables = {
        name: {key: value for key, value in table.items() if value}
        for name, table in (("tool.repro", about), ("tool.repro.symptom", symptom))
    }
    return f"{header_text({'dependencies': dependencies}, tables)}\n{code}"
