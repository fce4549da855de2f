"""Gathers the files that a script needs, following each helper to the files that it needs."""

import ast
import os
import posixpath
import re
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness.errors import InputError
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.spec.neighbours.bundle import MAX_FILES_IF_BROAD, Bundle
from harness.spec.neighbours.exclusions import Reason, is_repro
from harness.spec.neighbours.folder import Folder
from harness.spec.neighbours.needs import (
    Needs,
    needs_of_code,
    needs_of_data,
    needs_of_shell,
)
from harness.spec.neighbours.texts import EVERYTHING, UNKNOWN
from harness.spec.repro import Executable
from harness.spec.source import CodeFacts, facts_of, is_standard, parse_what_can_be
from harness.text import decode

# A larger list or table is not searched for the names of files.
MAX_SEARCHED_BYTES = 200_000
MAX_SEARCHED_FILES = 50

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_LISTS = (".txt", ".csv", ".tsv", ".lst", ".jsonl")
# Python has loaded these before it looks in the script's folder.
_NEVER_HIDDEN = {*sys.builtin_module_names, "os", "io", "abc", "site", "stat", "codecs"}


@dataclass(frozen=True)
class Neighbours:
    """The files that come along with a script, and those that stay behind."""

    # By their path from the script's folder. A name that ends in `/` is an empty folder.
    files: dict[str, bytes]
    # Those of them that are started as programs, so that their mode matters.
    programs: list[str]
    # What all the code imports from outside the folder, less the standard library.
    imports: tuple[str, ...]
    # The backend that the script itself sets, if it does.
    own_backend: str | None
    # What the code reaches for and does not get.
    left_behind: dict[str, Reason]
    # If the code opens a path that cannot be worked out: what else lies beside the script.
    unnamed: list[str]


def gather(
    script: Path,
    nodes: list[ast.AST],
    words: list[str],
    declared: Sequence[str],
    max_bytes: int,
    installed: Sequence[str] = (),
) -> Neighbours:
    """The neighbours of a script. Raises InputError if those that it names pass `max_bytes`.

    `nodes` are those of its syntax tree. `words` are the arguments and variables that its header
    gives it, and `declared` its `files`. The modules in `installed` are left to the environment.
    """
    return _Gathering(script, max_bytes, installed).run(nodes, words, declared)


class _Gathering:
    """Takes first what is named outright, so that a guess never uses up its room."""

    def __init__(self, script: Path, max_bytes: int, installed: Sequence[str]) -> None:
        self._script = script
        self._folder = Folder(script.resolve().parent, installed)
        self._bundle = Bundle(script, self._folder, max_bytes)
        self._compiled = [n for n in self._folder.names_in("") if n.endswith((".so", ".pyc"))]
        self._imports: dict[str, None] = {}
        self._unmet: deque[Needs] = deque()
        self._met: list[Needs] = []
        self._strings: list[str] = []
        self._searches_left = MAX_SEARCHED_FILES

    def run(self, nodes: list[ast.AST], words: list[str], declared: Sequence[str]) -> Neighbours:
        for pattern in declared:
            self._take_declared(pattern)
        for word in words:
            self._take_named(word)
        self._unmet.append(Needs(guesses=words))
        facts = self._read_code(nodes, self._script.name)
        while self._bundle.unread or self._unmet:
            if self._bundle.unread:
                self._read_file(self._bundle.unread.popleft())
            else:
                self._meet(self._unmet.popleft())
        if not any(needs.makes_folders for needs in self._met):
            self._add_empty_folders()
        started = {posixpath.normpath(p) for needs in self._met for p in needs.programs}
        files, left = self._bundle.files, self._bundle.left_behind
        return Neighbours(
            files=dict(sorted(files.items())),
            programs=sorted(name for name in started if isinstance(files.get(name), Executable)),
            imports=tuple(self._imports),
            own_backend=facts.own_backend,
            left_behind={n: why for n, why in left.items() if why.value and n not in files},
            unnamed=self._unnamed() if any(needs.is_unsure for needs in self._met) else [],
        )

    def _read_file(self, name: str) -> None:
        data = self._bundle.files[name]
        first_line = data[:100].partition(b"\n")[0] if data.startswith(b"#!") else b""
        if name.endswith(".py") or b"python" in first_line:
            self._read_code(list(ast.walk(parse_what_can_be(data))), name)
        elif len(data) > MAX_SEARCHED_BYTES:
            return
        elif first_line or name.endswith(".sh"):
            self._unmet.append(needs_of_shell(decode(data), name))
        elif name.endswith(_SETTINGS + _LISTS) and self._searches_left:
            self._searches_left -= 1
            text = decode(data).removeprefix("\ufeff")
            self._unmet.append(needs_of_data(text, name, is_settings=name.endswith(_SETTINGS)))

    def _read_code(self, nodes: list[ast.AST], file: str) -> CodeFacts:
        facts = facts_of(nodes)
        for text in facts.strings:
            self._take_named(text)
        self._strings += facts.strings
        for module in facts.imports:
            if not self._take_module(module):
                self._imports[module] = None
        needs = needs_of_code(nodes, file)
        needs.modules += facts.standard_imports
        if folder := posixpath.dirname(file):
            # Started as a program, it imports from its own folder.
            needs.guesses += [f"{folder}/{m}{end}" for m in facts.imports for end in (".py", "")]
        if "pytest" in facts.imports:
            needs.guesses += ["conftest.py", "pytest.ini"]
            self._note_pytest_settings()
        self._unmet.append(needs)
        return facts

    def _note_pytest_settings(self) -> None:
        """A project's file has much else, whose edits should not run a cell again."""
        for name in ("pyproject.toml", "tox.ini", "setup.cfg"):
            path = self._folder.root / name
            with suppress(OSError):
                if path.is_file() and re.search(rb"(?m)^\[(tool[.:])?pytest", path.read_bytes()):
                    self._bundle.left_behind[name] = Reason.SETTINGS

    def _meet(self, needs: Needs) -> None:
        self._met.append(needs)
        for module in needs.modules:
            if module == UNKNOWN:
                for text in self._strings:
                    self._take_module(text.partition(".")[0])
            elif UNKNOWN in module:
                self._bundle.take_path(f"{module}.py", is_opened=False)
            else:
                self._take_module(module)
        for word in needs.bare_words:
            self._bundle.take_as_data(word)
        # A whole listing comes last, so that it leaves room for the rest.
        paths = dict.fromkeys(needs.guesses, False) | dict.fromkeys(needs.paths, True)
        for path in sorted(paths, key=lambda path: path.endswith(EVERYTHING)):
            self._bundle.take_path(path, is_opened=paths[path])

    def _take_declared(self, pattern: str) -> None:
        place, parts = f"{self._script}: files:", Path(pattern).parts
        if not parts or Path(pattern).is_absolute() or ".." in parts:
            raise InputError(f"{place} {pattern!r} must lie below the script's folder")
        if any(EVERYTHING in part and part != EVERYTHING for part in parts):
            raise InputError(f"{place} in {pattern!r}, ** must stand alone, as in '**/*.npy'")
        root = self._folder.root
        names = ("/".join(path.relative_to(root).parts) for path in root.glob(pattern))
        entries = [entry for name in names for entry in self._folder.entries_at(name)]
        if all(entry.reason for entry in entries):
            cause = next((f": {name} stays behind ({r.value})" for name, r in entries if r), "")
            raise InputError(f"{place} nothing beside the script matches {pattern!r}{cause}")
        self._bundle.take(entries)

    def _take_named(self, text: str) -> None:
        """Take the file or folder that a string names exactly, if there is one."""
        if not text or len(text) > 200 or "\0" in text or text.startswith("/"):
            return
        name = posixpath.normpath(text)
        if name != "." and name.partition("/")[0] != ".." and self._folder.has(name):
            self._bundle.take(self._folder.entries_at(name))

    def _take_module(self, module: str) -> bool:
        """Take the files that make up a top-level module. False if it is not beside the script."""
        folder = self._folder
        if not module.isidentifier() or module in _NEVER_HIDDEN:
            return False
        if os.path.isfile(folder.root / f"{module}.py"):
            entries = list(folder.entries_at(f"{module}.py", in_module=True))
        elif folder.is_folder(module):
            # A plain folder called `keras` or `html` does not hide the installed package.
            is_installed = module in PACKAGE_OF_IMPORT or is_standard(module)
            if is_installed and not self._folder.has(f"{module}/__init__.py"):
                return False
            entries = list(folder.entries_at(module, in_module=True))
            if not any(entry.name.endswith(".py") or entry.name == module for entry in entries):
                return False
        else:
            names = (name for name in self._compiled if name.partition(".")[0] == module)
            entries = [entry for name in names for entry in folder.entries_at(name)]
        self._bundle.take(entries)
        return any(
            entry.name in self._bundle.files or entry.name == self._script.name for entry in entries
        )

    def _add_empty_folders(self) -> None:
        """Add the folders that the script writes into, where no file that came along makes them."""
        paths = [*self._strings, *(p for needs in self._met for p in needs.paths + needs.written)]
        for path in dict.fromkeys(paths):
            name = posixpath.normpath(path.partition(UNKNOWN)[0] or ".")
            for folder in (name, posixpath.dirname(name)):
                if folder[:1] in "./" or not self._folder.is_folder(folder):
                    continue
                held = self._folder.names_in(folder)
                if (folder == name and set(held) - {".gitkeep"}) or "runs" in held:
                    break
                is_made = any(other.startswith(f"{folder}/") for other in self._bundle.files)
                if not is_made and self._folder.may_come(folder):
                    self._bundle.files[f"{folder}/"] = b""
                break

    def _unnamed(self) -> list[str]:
        """What lies beside the script, could have come along, and did not."""
        seen = (*self._bundle.files, *self._bundle.left_behind, self._script.name)
        taken = {name.partition("/")[0] for name in seen}
        names = (name for name in self._folder.names_in("") if name not in taken)
        return [
            name
            for name in islice(names, MAX_FILES_IF_BROAD)
            if any(not entry.reason for entry in self._folder.entries_at(name))
            and not is_repro(self._folder.root / name)
        ]
