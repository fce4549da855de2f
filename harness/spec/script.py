"""From a script on disk to a repro, with the files beside it that it needs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import decode_source
from pathlib import Path

from harness.errors import InputError
from harness.files import digest
from harness.frameworks.backends import insists_on_backend, usable_backends
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.spec.header import split_header
from harness.spec.neighbours.exclusions import Reason
from harness.spec.neighbours.gather import Neighbours, gather
from harness.spec.repro import Repro, Steps, Variant
from harness.spec.source import nodes_of, packages_of, parse_what_can_be
from harness.spec.user_files import read_bytes
from harness.text import listed, one_line, shortened

MAX_NEIGHBOUR_BYTES = 200_000_000
# How many of the files that stay behind for one reason are named.
MAX_NAMED = 3


def load_repro(
    path: Path,
    shown_as: str | None = None,
    *,
    beside: Sequence[str] = (),
    neighbours: Neighbours | None = None,
    installed: tuple[str, ...] = (),
) -> Repro:
    """The repro in a script. Raises InputError if the script or its header cannot be used.

    `shown_as` is how commands in a report name the script. `beside` names files to take along if
    they are there. `neighbours` stands in for those that would be gathered. The modules in
    `installed` come from its environment, even if they lie beside it.
    """
    data = read_bytes(path)
    source = _decode(data, path)
    header, code = split_header(source, path)
    if not code.strip():
        raise InputError(f"{path}: there is no code in this script, so it would always be clean")
    table = header.tool.repro
    variants = table.whole_variants()
    tree = parse_what_can_be(source)
    nodes = nodes_of(tree)
    words = [*_header_words(variants.values()), *beside]
    neighbours = neighbours or gather(
        path, nodes, words, table.files, MAX_NEIGHBOUR_BYTES, installed
    )
    imports, declared = neighbours.imports, header.dependencies
    # A helper in a folder may be imported through `sys.path`.
    known = {
        *PACKAGE_OF_IMPORT,
        *installed,
        *(Path(n).stem for n in neighbours.files if n.endswith(".py")),
    }
    repro = Repro(
        name=path.stem,
        filename=path.name,
        path=shown_as or shareable_path(path),
        typed_path=shown_as or str(path),
        file_path=str(path.resolve()),
        source=source,
        digest=_digest(path.name, code, neighbours),
        has_header=code != source,
        title=table.title or path.stem,
        upstream=table.upstream,
        dependencies=packages_of(imports) if declared is None else declared,
        requires_python=header.requires_python,
        backends=usable_backends(packages_of(imports)),
        own_backend=neighbours.own_backend,
        insists_on_backend=bool(neighbours.own_backend) and insists_on_backend(tree),
        unknown_imports=tuple(n for n in imports if declared is None and n not in known),
        variants=variants,
        claims=table.claims,
        units=table.units,
        installed=installed,
        left_behind=in_words(neighbours.left_behind, neighbours.unnamed),
    )
    # Validation would turn an `Executable` into plain bytes.
    return repro.replace(files={path.name: data} | neighbours.files)


def read_source(path: Path) -> str:
    """A script's text. Raises InputError."""
    return _decode(read_bytes(path), path)


def shareable_path(path: Path) -> str:
    """A path to show in a report: below the working folder, or else the bare file name."""
    relative = os.path.relpath(path)
    return path.name if relative.startswith("..") else relative


def _decode(data: bytes, path: Path) -> str:
    """A script's text, decoded as Python does: by its BOM or coding comment, else as UTF-8."""
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        raise InputError(f"{path}: Python cannot read this text; save it as UTF-8") from None


def _header_words(variants: Iterable[Variant]) -> list[str]:
    """The arguments and the values of variables that may name files."""
    words = []
    for variant in variants:
        arguments = list(variant.args)
        if steps := variant.steps:
            # A file that both steps name is what the one writes for the other.
            arguments += [a for a in (*steps.write, *steps.read) if _in_one_step(a, steps)]
        words += [part for argument in arguments for part in argument.split("=")]
        words += [part for value in variant.env.values() for part in value.split(":")]
    return words


def _in_one_step(argument: str, steps: Steps) -> bool:
    value = argument.rpartition("=")[2]
    return not all(any(a.endswith(value) for a in step) for step in (steps.write, steps.read))


def _digest(filename: str, code: str, neighbours: Neighbours) -> str:
    files = {name: digest(data) for name, data in neighbours.files.items()}
    # Programs count only where there are some, so that other scripts keep their stored results.
    return digest([filename, code, files, *neighbours.programs])


def in_words(left_behind: Mapping[str, Reason], unnamed: Sequence[str] = ()) -> str:
    """What stays behind, in a few words for each reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_behind.items():
        by_reason.setdefault(reason.value, []).append(name)
    parts = [f"{_some(names)} ({reason})" for reason, names in by_reason.items()]
    if unnamed:
        parts.append(f"{_some(unnamed)} (not named in its code or its header's `files`)")
    return one_line("; ".join(parts))


def _some(names: Sequence[str]) -> str:
    rest = len(names) - MAX_NAMED
    return listed([shortened(n, 80) for n in names[:MAX_NAMED]] + [f"{rest} more"] * (rest > 0))
