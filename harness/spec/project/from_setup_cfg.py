"""A project's metadata as its setup.cfg states it."""

import configparser
import re
from dataclasses import replace

from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.spec.project.dependencies import url_sources
from harness.spec.project.layout import from_package_dir, has_unmapped, normal
from harness.spec.project.metadata import Metadata
from harness.spec.tree import Tree
from harness.spec.user_files import text_of

SETUP_CFG = "setup.cfg"

Sections = dict[str, dict[str, str]]


def read_sections(data: bytes, name: str) -> Sections:
    """The sections of an INI file, such as setup.cfg or entry_points.txt. Raises InputError."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    # The names of commands and extras keep their case.
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text_of(data, name), name)
    except configparser.Error as error:
        raise InputError(" ".join(str(error).split())) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def read_setup_cfg(tree: Tree) -> Sections:
    """The sections that are about the package, with their keys as setuptools spells them."""
    sections = read_sections(tree.files.get(SETUP_CFG, b""), str(tree.root / SETUP_CFG))
    for name in {"metadata", "options"} & sections.keys():
        sections[name] = {k.lower().replace("-", "_"): v for k, v in sections[name].items()}
    return {
        name: keys for name, keys in sections.items() if name.startswith(("metadata", "options"))
    }


def is_static(sections: Sections) -> bool:
    """Whether the name and the version are given, and nothing that we read lies in another file."""
    about = sections.get("metadata", {})
    options = (keys for name, keys in sections.items() if name != "metadata")
    values = [about.get("version", ""), *(value for keys in options for value in keys.values())]
    is_named = about.get("name") and about.get("version")
    return bool(is_named) and not any(re.match(r"\s*(attr|file):", value) for value in values)


def from_setup_cfg(sections: Sections, rest: Metadata) -> Metadata:
    """`rest`, which is what pyproject.toml says, with what these static sections do."""
    options = sections.get("options", {})
    dependencies = _requirements(options.get("install_requires", ""))
    extras = {
        str(canonicalize_name(name)): _requirements(value)
        for name, value in sections.get("options.extras_require", {}).items()
    }
    for_tests = (*rest.groups.get("test", ()), *_requirements(options.get("tests_require", "")))
    folders = _pairs(options.get("package_dir", "").replace(",", "\n"))
    roots, renamed = from_package_dir(folders)
    where = sections.get("options.packages.find", {}).get("where", "").split()
    if has_unmapped(options.get("packages", "").replace(",", " ").split(), folders):
        where = where or ["."]
    every = (*dependencies, *for_tests, *(text for texts in extras.values() for text in texts))
    return replace(
        rest,
        name=canonicalize_name(sections["metadata"]["name"]),
        version=sections["metadata"]["version"],
        requires_python=options.get("python_requires", "").strip(),
        dependencies=dependencies,
        extras=extras,
        groups={**rest.groups, "test": for_tests},
        sources=url_sources(every) | dict(rest.sources),
        import_roots=normal([*roots, *where]) or (() if renamed else rest.import_roots),
        renamed=renamed,
        entry_points={
            group: _pairs(value)
            for group, value in sections.get("options.entry_points", {}).items()
        },
    )


def _requirements(value: str) -> tuple[str, ...]:
    """A list with one item a line, or else with semicolons between the items, as setuptools has."""
    items = (
        value.splitlines() if "\n" in value else re.split(r";(?!\s*\w+\s*[<>=!~]+\s*['\"])", value)
    )
    return tuple(text for item in items if (text := re.sub(r"(^|\s)#.*", "", item).strip()))


def _pairs(value: str) -> dict[str, str]:
    parts = (line.partition("=") for line in value.splitlines())
    return {key.strip(): rest.strip() for key, equals, rest in parts if equals}
