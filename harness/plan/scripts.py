"""Finds and loads the scripts that a command names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError, nearest
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.project import LoadedProject, in_project, load_project
from harness.spec.repro import Repro
from harness.spec.script import load_repro

MISTAKES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Script:
    """A repro, and where it was found."""

    repro: Repro
    file: Path
    # The matrix's own repros run on its profiles. Any other script runs on its dependencies.
    in_matrix: bool


def load_scripts(names: Sequence[str], matrix: Matrix, overrides: Overrides | None) -> list[Script]:
    """Each name is a file, a folder of scripts, or one of the matrix's repros. None is all those.

    With no overrides, a repro is just as its header has it. The error for scripts that do not load
    names each of them, so that they can all be mended at once.
    """
    known = matrix.scripts()
    if not (names or known):
        raise InputError(f"name a script to run: there are none in {matrix.repro_folder}")
    found = [file for name in names for file in _files_named(name, known)] or known.values()
    project = load_project(Path(overrides.project)) if overrides and overrides.project else None
    scripts, mistakes = [], []
    for file in {file.resolve(): file for file in found}.values():
        try:
            scripts.append(_load(file, known, overrides, project))
        except InputError as error:
            mistakes.append(str(error))
    if mistakes:
        raise InputError("\n".join(list(dict.fromkeys(mistakes))[:MISTAKES_SHOWN]))
    return scripts


def load_one_script(name: str, matrix: Matrix, overrides: Overrides | None, purpose: str) -> Script:
    """For a verb that takes one script. `purpose` is as in "a bisect"."""
    scripts = load_scripts([name], matrix, overrides)
    if len(scripts) > 1:
        raise InputError(f"{name} is a folder of {len(scripts)} scripts, and {purpose} takes one")
    return scripts[0]


def _files_named(name: str, known: dict[str, Path]) -> list[Path]:
    path = Path(name)
    if path.is_file():
        return [path]
    if name in known:
        return [known[name]]
    if path.is_dir() and (found := sorted(path.glob("[!._]*.py"))):
        return found
    nearby = [*known, *map(str, path.parent.glob("*.py"))]
    raise InputError(f"{name}: no such script.{nearest(name, nearby)}")


def _load(
    file: Path, known: dict[str, Path], overrides: Overrides | None, project: LoadedProject | None
) -> Script:
    in_matrix = file.stem in known and known[file.stem].resolve() == file.resolve()
    # A file of the repro's name in the working folder would be taken in its place.
    by_name = in_matrix and not Path(file.stem).is_file()
    repro = load_repro(file, file.stem if by_name else None)
    if project:
        repro = in_project(repro, project)
    return Script(overrides.apply(repro) if overrides else repro, file, in_matrix)
