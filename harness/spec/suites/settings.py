"""The few of a project's pytest settings that say where its tests are. pytest reads the rest."""

import configparser
import shlex
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.spec.user_files import read_text

# In the order in which pytest looks, each with its section. The first four count even without one.
_FILES = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_PYTHON_FILES = ("test_*.py", "*_test.py")
_NOT_SEARCHED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


@dataclass(frozen=True)
class PytestSettings:
    """The settings that hold for a folder. Each field is pytest's option of that name."""

    # The folder of the file that has them. None if they are pytest's defaults.
    folder: Path | None = None
    python_files: tuple[str, ...] = _PYTHON_FILES
    norecursedirs: tuple[str, ...] = _NOT_SEARCHED
    testpaths: tuple[str, ...] = ()
    pythonpath: tuple[str, ...] = ()
    addopts: tuple[str, ...] = ()

    @property
    def has_usual_names(self) -> bool:
        return self.python_files == _PYTHON_FILES

    @property
    def runs_doctests(self) -> bool:
        return "--doctest-modules" in self.addopts

    def names_tests(self, file: Path) -> bool:
        """Whether a file's name is that of a file of tests."""
        return file.suffix == ".py" and _fits(file, self.python_files)

    def passes_over(self, folder: Path) -> bool:
        return _fits(folder, self.norecursedirs)


def _fits(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(
        fnmatchcase(str(path), f"*/{one}") if "/" in one else fnmatchcase(path.name, one)
        for one in patterns
    )


def settings_for(folder: Path) -> PytestSettings:
    """The settings in this folder, or in the nearest above it that has some.

    Raises InputError if their file cannot be read.
    """
    for place in (folder, *folder.parents):
        for name in _FILES:
            if (place / name).is_file() and (table := _table_in(place / name)) is not None:
                known = ("python_files", "norecursedirs", "testpaths", "pythonpath", "addopts")
                return PytestSettings(place, **{k: _words(table[k]) for k in known if k in table})
        if is_project_root(place):
            break
    return PytestSettings()


def is_project_root(folder: Path) -> bool:
    """Whether a folder is the top of a package's source or of a repository."""
    return any((folder / name).exists() for name in ("pyproject.toml", "setup.py", ".git"))


def _words(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(str, value))
    try:
        return tuple(shlex.split(str(value)))
    except ValueError:
        return tuple(str(value).split())


def _table_in(file: Path) -> dict[str, Any] | None:
    """The settings of pytest in a file, or None if it is about other tools only."""
    text, is_its_own = read_text(file), "pytest" in file.name
    if not (is_its_own or "pytest" in text):
        return None
    try:
        if file.name == "pyproject.toml":
            table = tomllib.loads(text).get("tool", {}).get("pytest")
            return None if table is None else dict(table.get("ini_options", table))
        if file.suffix == ".toml":
            return dict(tomllib.loads(text).get("pytest", {}))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text, file.name)
    except (ValueError, TypeError, AttributeError, configparser.Error) as error:
        raise InputError(f"{file}: pytest's settings cannot be read: {error}") from None
    if parser.has_section(_FILES[file.name]):
        return dict(parser[_FILES[file.name]])
    return {} if is_its_own else None
