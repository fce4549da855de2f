"""YAML read as text, lists and mappings, with the line of everything in it.

Scalars stay strings, so `python: 3.10` is not the number 3.1.
"""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from harness.errors import InputError
from harness.spec.validation import KeyPath

# Limits on a document with its aliases expanded, since a small file can expand to gigabytes.
MAX_VALUES = 100_000
MAX_DEPTH = 20


@dataclass
class Document:
    """A YAML file as plain data, with the line of each value."""

    path: Path
    data: object = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    value_count: int = 0

    def line_of(self, place: KeyPath) -> int:
        """The line of a key, or else that of the nearest table around it."""
        spellings = (place, tuple(p.replace("_", "-") if isinstance(p, str) else p for p in place))
        for spelling in spellings:
            if spelling in self.lines:
                return self.lines[spelling]
        return self.line_of(place[:-1]) if place else 1

    def mistake(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self.path}:{node.start_mark.line + 1}: {message}")

    def convert(self, node: yaml.Node, place: KeyPath) -> object:
        """A node as plain data. Its line, and those of all below it, are recorded."""
        self.value_count += 1
        if self.value_count > MAX_VALUES or len(place) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self.mistake(
                node, f"with its aliases expanded, this passes the limit of {limits}"
            )
        self.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: KeyPath) -> dict[str, object]:
        own: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.mistake(key, "a key must be plain text")
            if key.value in own:
                first = self.lines[*place, key.value]
                raise self.mistake(key, f"duplicate key {key.value!r}, first given on line {first}")
            self.lines[*place, key.value] = key.start_mark.line + 1
            own[key.value] = self.convert(value, (*place, key.value))
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.mistake(node, "only a mapping can be merged with <<")
            own = defaults | own
        return own


def parse_yaml(text: str, path: Path) -> Document:
    """The document in a YAML text. Raises InputError, with the line, if it is not valid."""
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        if "\xa0" in text:
            line, cause = text.count("\n", 0, text.index("\xa0")) + 1, "it has a no-break space"
        raise InputError(f"{path}:{line}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise InputError(f"{path}:{line}: not valid YAML: {str(error).splitlines()[0]}") from None
    document = Document(path)
    document.data = {} if root is None else document.convert(root, ())
    return document
