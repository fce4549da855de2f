"""Reading the PEP 723 header of a repro. `header_writing.py` writes one."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, model_validator

from harness.errors import InputError, closest, nearest
from harness.spec.overrides import with_implied_symptom
from harness.spec.repro import DEFAULT_VARIANT, Claim, Settings, Variant
from harness.spec.requirements import RequirementTexts
from harness.spec.validation import KeyPath, Many, Mistake, Name, UserTable, validate
from harness.value import Value

_OPENING = re.compile(r"\s*#\s*///\s*script\s*")
_CLOSING = re.compile(r"\s*#\s*///\s*")
_TABLE = re.compile(r"#\s*\[+tool\.repro\b[^]]*\]+\s*$")


class ReproTable(Settings):
    """The [tool.repro] table."""

    title: str = ""
    upstream: str = ""
    files: Many[str] = ()
    units: dict[str, str] = {}
    variants: dict[Name, Variant] = {}
    claims: tuple[Claim, ...] = ()

    @model_validator(mode="after")
    def _claims_name_variants(self) -> Self:
        known = {DEFAULT_VARIANT, *self.variants}
        for number, claim in enumerate(self.claims):
            for key, cells in (("on", claim.on), ("versus", claim.versus)):
                for name in set(cells.variant if cells else ()) - known:
                    message = f"no variant is named {name!r}.{nearest(name, known)}"
                    raise Mistake(message, "claims", number, key)
        return self

    def whole_variants(self) -> dict[str, Variant]:
        """Each variant with all that it inherits, the default one first."""
        variants = {DEFAULT_VARIANT: Variant()} | self.variants
        return {name: with_implied_symptom(self._inherit(v)) for name, v in variants.items()}

    def _inherit(self, variant: Variant) -> Variant:
        unset = Settings.model_fields.keys() - variant.model_fields_set
        return variant.replace(**{name: getattr(self, name) for name in unset}).replace(
            args=self.args + variant.args,
            env=self.env | variant.env,
            applies=self.applies.replace(**variant.applies.model_dump(exclude_unset=True)),
        )


class _Tools(Value):
    """The [tool] table. Other tools' keys pass, but a misspelt `repro` would drop the symptom."""

    repro: ReproTable = ReproTable()

    @model_validator(mode="before")
    @classmethod
    def _no_near_miss(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key != "repro" and ("repro" in key.lower() or closest(key, ["repro"])):
                raise Mistake(f"unknown table {key!r}. Did you mean [tool.repro]?", key)
        return data


class Header(UserTable):
    """A script's whole header. `dependencies` is None if the header does not give them."""

    dependencies: RequirementTexts | None = None
    requires_python: Annotated[str, AfterValidator(lambda text: str(SpecifierSet(text)))] = ""
    tool: _Tools = _Tools()


@dataclass(frozen=True)
class _Block:
    """The lines between the two fences, and the number of the opening fence's line."""

    start: int
    lines: list[str]

    def line_of(self, place: KeyPath) -> int:
        """The script's line that sets a key.

        tomllib keeps no positions, so this finds the shortest start of the block that holds the
        key.
        """
        best, best_depth, statement_start = self.start, 0, 0
        for end in range(1, min(len(self.lines), 1000) + 1):
            with suppress(tomllib.TOMLDecodeError):
                depth = _depth(tomllib.loads("\n".join(self.lines[:end])), place)
                if depth > best_depth:
                    best, best_depth = self.start + statement_start + 1, depth
                statement_start = end
        return best


def _depth(data: Any, place: KeyPath) -> int:
    """How many steps of a key's path are present in the data."""
    for depth, part in enumerate(place):
        if isinstance(data, dict) and isinstance(part, str):
            data = data.get(part, data.get(part.replace("_", "-")))
        elif isinstance(data, list) and isinstance(part, int) and part < len(data):
            data = data[part]
        else:
            data = None
        if data is None:
            return depth
    return len(place)


def _find_block(lines: list[str], path: Path) -> _Block | None:
    openings = [number for number, line in enumerate(lines, 1) if _OPENING.fullmatch(line)]
    if not openings:
        return None
    if len(openings) > 1:
        raise InputError(f"{path}:{openings[1]}: a script can have only one '# /// script' header")
    body: list[str] = []
    for line in lines[openings[0] :]:
        if _CLOSING.fullmatch(line):
            return _Block(openings[0], body)
        if line.strip() and not line.lstrip().startswith("#"):
            break
        body.append(line.lstrip().removeprefix("#").removeprefix(" "))
    raise InputError(f"{path}:{openings[0]}: this header is never closed by a line '# ///'")


def _check_no_stray_table(lines: list[str], block: _Block | None, path: Path) -> None:
    """Refuse a [tool.repro] comment outside the header, where it would be silently ignored."""
    inside = range(block.start, block.start + len(block.lines) + 1) if block else range(0)
    for number, line in enumerate(lines, 1):
        if _TABLE.match(line) and number not in inside:
            raise InputError(
                f"{path}:{number}: this table must stand between '# /// script' and '# ///'"
            )


def split_header(source: str, path: Path) -> tuple[Header, str]:
    """A script's header, and the script without it."""
    lines = source.split("\n")
    block = _find_block(lines, path)
    _check_no_stray_table(lines, block, path)
    if block is None:
        return Header(), source
    try:
        data = tomllib.loads("\n".join(block.lines))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause, _, position = str(error).partition(" (at ")
        offset = re.match(r"line (\d+)", position)
        line = block.start + (int(offset[1]) if offset else len(block.lines))
        if cause.startswith(("Cannot overwrite", "Duplicate")):
            cause = "duplicate key"
        hint = ". Put a pattern in 'single quotes'" if "Unescaped" in cause else ""
        raise InputError(f"{path}:{line}: the header is not valid TOML: {cause}{hint}") from None
    code = lines[: block.start - 1] + lines[block.start + len(block.lines) + 1 :]
    return validate(Header, data, path, block.line_of), "\n".join(code)
