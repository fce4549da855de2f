"""From scripts and flags to repros, environments and cells."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.cli.survey import subject_of, telling_environments
from harness.envs.release import Release
from harness.errors import InputError, closest, nearest
from harness.files import digest
from harness.plan.cell import Cell
from harness.plan.expand import Selection, plan, with_any_writer
from harness.plan.sweep import Catalog, on_one_python, releases_in, with_release
from harness.spec.environment import Environment, from_argument
from harness.spec.matrix import DEFAULT_PROFILE, Matrix, Profile, matching
from harness.spec.overrides import overridden
from harness.spec.repro import Repro, Symptom
from harness.spec.requirements import Requirement, parse_requirement
from harness.spec.script import load_repro

Flags = Mapping[str, Any]

_SELECTING = (
    *("profile", "sweep", "env", "as_of", "python", "backend", "device", "variant", "cell"),
    *("writer", "reference"),
)


def choose_repros(scripts: Sequence[str], matrix: Matrix, flags: Flags) -> list[Repro]:
    """Each script is a path, a folder of scripts, or the name of one of the matrix's repros."""
    known = matrix.scripts()
    if not (scripts or known):
        raise InputError(f"name a script to run: there are none in {matrix.repro_folder}")
    paths: dict[Path, Path] = {}
    for script in scripts or map(str, known.values()):
        path = Path(script)
        if path.is_dir() and script not in known:
            found = sorted(path.glob("[!._]*.py"))
        else:
            found = [path] if path.is_file() else [p for n, p in known.items() if n == script]
        if not found:
            nearby = [*known, *map(str, path.parent.glob("*.py"))]
            raise InputError(f"{script}: no such script.{nearest(script, nearby)}")
        paths |= {file.resolve(): file for file in found}
    repros = [load_repro(path, _name_to_show(path, known)) for path in paths.values()]
    _refuse_twins("scripts", (repro.name for repro in repros))
    if flags["symptom"]:
        symptom = Symptom(output=(flags["symptom"],))
        repros = [
            repro.replace(
                variants={n: v.replace(symptom=symptom) for n, v in repro.variants.items()},
                # They are about the header's symptom.
                claims=(),
            )
            for repro in repros
        ]
    return [overridden(repro, flags) for repro in repros]


def selection_of(scripts: Sequence[str], flags: Flags) -> str:
    """What was asked for, not the cells that it came to: a new repro or release changes those."""
    asked = {name: flags.get(name) for name in _SELECTING}
    if not (scripts or flags["env"] or flags["sweep"]):
        asked["profile"] = flags["profile"] or DEFAULT_PROFILE
    asked["scripts"] = tuple(Path(script).resolve().stem for script in scripts)
    return digest(
        {
            name: sorted(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in asked.items()
            if value
        }
    )


def _name_to_show(path: Path, known: dict[str, Path]) -> str | None:
    return path.stem if _is_known(path, known) else None


def _is_known(path: Path, known: dict[str, Path]) -> bool:
    return path.stem in known and known[path.stem].resolve() == path.resolve()


def _refuse_twins(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"two {kind} are named {name!r}, so their cells would share ids: rename one"
            )


def choose_environment(text: str, matrix: Matrix) -> Environment:
    if text in matrix.environments:
        return matrix.environments[text]
    environment = from_argument(text)
    # `tf-2.1` reads as a package too, but nobody means that.
    looks_named = environment.names_releases and environment.requirements == (environment.name,)
    if looks_named and "." in text and closest(text, matrix.environments):
        hint = nearest(text, matrix.environments)
        raise InputError(f"--env: {matrix.path} has no environment {text!r}.{hint}")
    return environment


def held(environments: Iterable[Environment], flags: Flags) -> list[Environment]:
    unique = {environment.argument: environment for environment in environments}.values()
    chosen = [
        env if env.taken_as_is else env.with_date_and_python(flags["as_of"], flags["python"])
        for env in unique
    ]
    _refuse_twins("environments", (environment.name for environment in chosen))
    return chosen


def choose_cells(
    repros: Sequence[Repro], matrix: Matrix, flags: Flags, resolver: Catalog
) -> list[Cell]:
    """`--env` and `--sweep` replace the profile, unless one is named too; then they add to it."""
    asked = [choose_environment(text, matrix) for text in flags["env"]]
    cells: list[Cell] = []
    # With no environments this only checks --variant, which any one of the scripts may have.
    plan(repros, [], Selection(variants=flags["variant"]))
    if span := flags["sweep"]:
        asked = environments_of_sweep(span, releases_in(span, resolver), matrix, flags)
        cells += on_one_python(plan_in(repros, asked, matrix, flags), resolver)
    elif asked:
        cells += plan_in(repros, held(asked, flags), matrix, flags)
    elif not flags["profile"]:
        own = [repro for repro in repros if repro.path != repro.name]
        for repro in own:
            environments = [own_environment(repro)]
            if subject := surveyed(repro, flags):
                environments = telling_environments(repro, subject, resolver.releases)
            cells += plan_in([repro], held(environments, flags), matrix, flags)
        repros = [repro for repro in repros if repro not in own]
    if repros and (flags["profile"] or not asked):
        cells += _profile_cells(repros, matrix, flags)
    return list({cell.id: cell for cell in cells}.values())


def surveyed(repro: Repro, flags: Flags) -> str | None:
    """The package to survey, for a script of the user's own when nothing says where to run it."""
    steered = any(flags[name] for name in ("env", "sweep", "profile", "as_of", "python"))
    return None if steered or repro.path == repro.name else subject_of(repro)


def environments_of_sweep(
    span: Requirement, releases: Sequence[Release], matrix: Matrix, flags: Flags
) -> list[Environment]:
    """Each release, with each `--env` held still beside it."""
    named: list[Environment | None] = [choose_environment(text, matrix) for text in flags["env"]]
    still = named or [None]
    return held((with_release(one, span, str(r.version)) for one in still for r in releases), flags)


def plan_in(
    repros: Sequence[Repro], environments: Sequence[Environment], matrix: Matrix, flags: Flags
) -> list[Cell]:
    return _plan_some(repros, environments, _selection(Profile(), matrix, flags))


def _plan_some(
    repros: Sequence[Repro], environments: Sequence[Environment], selection: Selection
) -> list[Cell]:
    """For a part of the run's scripts, which may lack variants that the others have."""
    names = [name for repro in repros for name in repro.variants]
    variants = tuple(v for v in selection.variants if any(matching((v,), name) for name in names))
    if selection.variants and not variants:
        return []
    return plan(repros, environments, replace(selection, variants=variants))


def own_environment(repro: Repro) -> Environment:
    """For a script of the user's own: its dependencies, at their newest unless it pins them."""
    pinned = any(parse_requirement(text).specifier for text in repro.dependencies)
    first = [text for text in repro.dependencies if pinned or text == "keras"]
    return Environment(
        name="declared" if pinned else "latest",
        argument="",
        requirements=tuple(first or repro.dependencies[:1]),
    )


def _profile_cells(repros: Sequence[Repro], matrix: Matrix, flags: Flags) -> list[Cell]:
    profile = matrix.profile(flags["profile"] or DEFAULT_PROFILE)
    environments = [
        e for e in matrix.environments.values() if matching(profile.environments, e.name)
    ]
    # A date or Python from a flag renames an environment, so the profile picks by the old name.
    renamed = dict(zip((e.name for e in environments), held(environments, flags), strict=True))
    selection = _selection(profile, matrix, flags)
    # Here --backend narrows the profile, where with --env it sets the backends.
    cells = _plan_some(repros, environments, replace(selection, backends=(), cells=()))
    cells = [replace(cell, environment=renamed[cell.environment.name]) for cell in cells]
    return [
        cell
        for cell in cells
        if matching(selection.backends, cell.backend) and matching(selection.cells, cell.id)
    ]


def _selection(profile: Profile, matrix: Matrix, flags: Flags) -> Selection:
    return Selection(
        profile=profile.replace(variants=()) if flags["variant"] else profile,
        variants=flags["variant"],
        backends=flags["backend"],
        devices=tuple(dict.fromkeys(flags["device"] or profile.devices or matrix.devices)),
        cells=with_any_writer(flags.get("cell", ())),
    )


def nothing_selected(repros: Sequence[Repro]) -> InputError:
    bounds = []
    for repro in repros[:3]:
        applies = next(iter(repro.variants.values())).applies
        parts = (*applies.releases, *(applies.backends or repro.backends), *applies.devices)
        if parts:
            bounds.append(f" {repro.name} applies to: {', '.join(parts)}.")
    return InputError("no cell is selected." + "".join(bounds) + " `run --list` shows the cells.")
