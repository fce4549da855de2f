"""From a script on disk to a repro, with the files beside it that it needs."""

import os
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path

from harness.errors import InputError
from harness.files import digest, human_size, walk_files
from harness.frameworks.backends import usable_backends
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.spec.header import split_header
from harness.spec.output_folder import without_output
from harness.spec.repro import Repro
from harness.spec.source import CodeFacts, packages_of, read_code
from harness.spec.user_files import read_bytes

MAX_NEIGHBOUR_BYTES = 200_000_000


def load_repro(path: Path, shown_as: str | None = None) -> Repro:
    """The repro in a script. Raises InputError if the script or its header cannot be used.

    `shown_as` is how commands in a report name the script.
    """
    data = read_bytes(path)
    source = _decode(data, path)
    header, code = split_header(source, path)
    if not code.strip():
        raise InputError(f"{path}: there is no code in this script, so it would always be clean")
    table = header.tool.repro
    variants = table.whole_variants()
    facts = read_code(source)
    arguments = [part for v in variants.values() for arg in v.args for part in arg.split("=")]
    neighbours, imports = _neighbours(path, facts, arguments, table.files)
    declared = header.dependencies
    return Repro(
        name=path.stem,
        filename=path.name,
        path=shown_as or _shortest(path),
        typed_path=shown_as or str(path),
        source=source,
        digest=digest([path.name, code, {name: digest(d) for name, d in neighbours.items()}]),
        has_header=code != source,
        title=table.title or path.stem,
        upstream=table.upstream,
        dependencies=packages_of(imports) if declared is None else declared,
        requires_python=header.requires_python,
        backends=usable_backends(packages_of(imports)),
        own_backend=facts.own_backend,
        unknown_imports=tuple(
            n for n in imports if declared is None and n not in PACKAGE_OF_IMPORT
        ),
        variants=variants,
        claims=table.claims,
        units=table.units,
        files={path.name: data} | neighbours,
    )


def _shortest(path: Path) -> str:
    """A path to show in a report: below the working folder, or else the bare file name."""
    relative = os.path.relpath(path)
    return path.name if relative.startswith("..") else relative


def _decode(data: bytes, path: Path) -> str:
    """A script's text, decoded as Python does: by its BOM or coding comment, else as UTF-8."""
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        raise InputError(f"{path}: Python cannot read this text; save it as UTF-8") from None


def _neighbours(
    script: Path, facts: CodeFacts, arguments: list[str], patterns: tuple[str, ...]
) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """The files that the script imports, names or declares, and all their outside imports."""
    folder = script.resolve().parent
    queue = [*_declared_files(script, folder, patterns), *_named_files(folder, arguments)]
    imports: dict[str, None] = {}

    def follow(code: CodeFacts) -> None:
        queue.extend(_named_files(folder, code.strings))
        for name in code.imports:
            if local := _module_files(folder, name):
                queue.extend(local)
            else:
                imports[name] = None

    follow(facts)
    files: dict[str, bytes] = {}
    size = 0
    for path in queue:
        name = path.relative_to(folder).as_posix()
        if name in files or name == script.name:
            continue
        try:
            size += path.stat().st_size
            if size > MAX_NEIGHBOUR_BYTES:
                limit = human_size(MAX_NEIGHBOUR_BYTES)
                raise InputError(f"{script}: with {name}, its files pass the limit of {limit}")
            files[name] = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if path.suffix == ".py":
            follow(read_code(files[name]))
    return dict(sorted(files.items())), tuple(imports)


def _files_at(path: Path, folder: Path) -> list[Path]:
    """The file at `path`, or all below it, less bytecode and output. `folder` is the script's."""
    paths = [path] if path.is_file() else [Path(name) for name, _ in walk_files(path)]
    return sorted(
        p for p in without_output(paths, folder) if p.is_file() and "__pycache__" not in p.parts
    )


def _module_files(folder: Path, name: str) -> list[Path]:
    """The files beside the script that make up the module `name`. Empty if it is not local."""
    if (folder / f"{name}.py").is_file():
        return [folder / f"{name}.py"]
    # A plain folder called `keras` does not hide the installed package.
    if name in PACKAGE_OF_IMPORT and not (folder / name / "__init__.py").exists():
        return []
    files = _files_at(folder / name, folder)
    return files if any(file.suffix == ".py" for file in files) else []


def _named_files(folder: Path, strings: tuple[str, ...] | list[str]) -> Iterator[Path]:
    """The files that these strings name.

    Hidden files, links and paths outside the folder stay out, since a stranger wrote the strings.
    """
    for text in strings:
        parts = Path(text).parts
        if not parts or len(text) > 200 or "\0" in text or any(p[0] in "./" for p in parts):
            continue
        if os.path.exists(folder / text):
            yield from _plain_files_at(folder / text, folder)


def _plain_files_at(path: Path, folder: Path) -> Iterator[Path]:
    """As `_files_at`, less hidden files and those that a link leads to."""
    for file in _files_at(path, folder):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not hidden and file.resolve() == file:
            yield file


def _declared_files(script: Path, folder: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    """The files that the header's `files` patterns match."""
    for pattern in patterns:
        parts = Path(pattern).parts
        if not parts or Path(pattern).is_absolute() or ".." in parts:
            raise InputError(f"{script}: files: {pattern!r} must lie below the script's folder")
        found = [file for path in folder.glob(pattern) for file in _plain_files_at(path, folder)]
        if not found:
            raise InputError(f"{script}: files: nothing beside the script matches {pattern!r}")
        yield from found
