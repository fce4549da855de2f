"""The base of the typed inputs: flags and API keywords, checked once and written back as words."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from harness.errors import InputError, nearest
from harness.value import Value

# Text that may also be given as a path object.
Text = Annotated[str, BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)]
# How many attempts each cell gets.
Repeat = Annotated[int, Field(ge=1, le=1000)]


class Inputs(Value):
    """A group of flags. A field's name or alias is that of its flag, with `_` for `-`.

    A field that is itself a group adds its flags to this one's. A field's validator reads what
    users type, and its serializer writes the same back, so the two always stand together.
    """

    model_config = ConfigDict(extra="forbid", validate_by_name=True, serialize_by_alias=True)

    # Fields that are arguments and not flags, such as the script.
    positional: ClassVar[tuple[str, ...]] = ()
    # Flags of a group within this one that mean nothing here.
    not_taken: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def parse(cls, **keywords: object) -> Self:
        """Check the values of flags, where None is one that was not given. Raises InputError."""
        known = cls.keywords()
        for name in keywords:
            if name not in known:
                raise InputError(f"unknown keyword {name!r}.{nearest(name, known)}")
        given = {name: value for name, value in keywords.items() if value is not None}
        try:
            return cls.model_validate(cls._grouped(given))
        except ValidationError as error:
            raise InputError("\n".join(cls._mistakes(error))) from None

    @classmethod
    def from_words(cls, words: Sequence[str], **more: object) -> Self:
        """The inputs that `to_words` wrote as these words. `more` gives the arguments."""
        switches = [name for name, field in cls._flags().items() if field.annotation is bool]
        values: dict[str, list[object]] = {}
        rest = iter(words)
        for word in rest:
            name = word.removeprefix("--").replace("-", "_")
            values.setdefault(name, []).append(True if name in switches else next(rest, ""))
        keywords = {name: many if many[1:] else many[0] for name, many in values.items()}
        return cls.parse(**keywords | more)

    def to_words(self, only: Collection[str] | None = None) -> list[str]:
        """The flags that differ from their defaults, as words of a command line."""
        spelled = self.model_dump(mode="json", exclude_defaults=True, exclude=set(self._groups()))
        words = []
        for name, value in spelled.items():
            if name not in self.positional and (only is None or name in only):
                words += _words(name, value)
        for group in self._groups():
            words += getattr(self, group).to_words(only)
        return words

    @classmethod
    def keywords(cls) -> list[str]:
        """The names that `parse` takes."""
        return list(cls._flags())

    @classmethod
    def _flags(cls) -> dict[str, FieldInfo]:
        groups = cls._groups()
        flags: dict[str, FieldInfo] = {}
        for name, field in cls.model_fields.items():
            if not field.exclude:
                flags |= groups[name]._flags() if name in groups else {field.alias or name: field}
        return {name: field for name, field in flags.items() if name not in cls.not_taken}

    @classmethod
    def _groups(cls) -> dict[str, type["Inputs"]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {n: k for n, k in kinds.items() if isinstance(k, type) and issubclass(k, Inputs)}

    @classmethod
    def _grouped(cls, given: Mapping[str, object]) -> dict[str, object]:
        """The keywords, with those of each group gathered under that group's field."""
        data = dict(given)
        for field, group in cls._groups().items():
            data[field] = group._grouped({n: data.pop(n) for n in group.keywords() if n in data})
        return data

    @classmethod
    def _mistakes(cls, error: ValidationError) -> Iterator[str]:
        for detail in error.errors():
            name = str(next(part for part in detail["loc"] if part not in cls._groups()))
            cause = detail.get("ctx", {}).get("error")
            if detail["type"] == "missing":
                cause = "this is required"
            groups = (cls, *cls._groups().values())
            place = name.upper() if any(name in g.positional for g in groups) else flag(name)
            yield f"{place}: " + str(cause or f"{detail['msg']}, got {detail['input']!r:.60}")


def flag(name: str) -> str:
    """How a keyword is written on the command line: `--as-of` for `as_of`."""
    return "--" + name.replace("_", "-")


def script_word(path: str) -> str:
    """A script's path as a word of a command line, where a leading dash would make it a flag."""
    return f"./{path}" if path.startswith("-") else path


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in (flag(name), str(item))]
