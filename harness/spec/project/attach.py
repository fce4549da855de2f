"""Puts a repro in a project: its files, its dependencies and its place among them. Pure."""

import posixpath
from pathlib import Path

from harness.files import digest
from harness.frameworks.backends import usable_backends
from harness.frameworks.packages import FRAMEWORK_BACKENDS, HEADLINE, PACKAGE_OF_IMPORT
from harness.spec.project.load import LoadedProject
from harness.spec.repro import Project, Repro
from harness.spec.requirements import parse_requirement
from harness.spec.script import in_words
from harness.spec.tree import digest_of

# Where the project's copy goes if a repro from outside it has other files of the same names.
_APART = ".repro-matrix/project"


def in_project(repro: Repro, loaded: LoadedProject) -> Repro:
    """The repro as it runs in the project, with the project's root as its working folder.

    A repro from outside the project is put at that root, with the files beside it.
    """
    project, tree = loaded.project, loaded.tree
    file = Path(repro.file_path)
    is_inside = file.is_relative_to(tree.root)
    filename = file.relative_to(tree.root).as_posix() if is_inside else repro.filename
    start = filename.removesuffix(repro.filename)
    own = {posixpath.join(start, name): data for name, data in repro.files.items()}
    files = tree.files
    if not is_inside and any(files.get(name, data) != data for name, data in own.items()):
        files, project = {f"{_APART}/{n}": data for n, data in files.items()}, _moved(project)
    # The repros in a project share one dict, unless one names a file that the tree left behind.
    files = files if own.keys() <= files.keys() else own | files
    # Editing a header's symptom runs nothing again, and the repro's own digest has the rest.
    contents = digest_of(files | {filename: b""}) if repro.has_header else tree.digest
    dependencies = (*project.requirements, *_own_dependencies(repro, loaded))
    lacking = {name: why for name, why in tree.left_behind.items() if name not in files}
    modules = {module for one in project.distributions for module in one.modules}
    # An import's name need not be its package's, so only an empty list rules that out.
    unknown = () if project.requirements else repro.unknown_imports
    return repro.replace(
        filename=filename,
        files=files,
        digest=digest([repro.digest, filename, contents, _installation(project)]),
        dependencies=dependencies,
        backends=usable_backends([parse_requirement(text).family for text in dependencies]),
        unknown_imports=tuple(name for name in unknown if name not in modules),
        left_behind=in_words(lacking),
        project=project,
    )


def _installation(project: Project) -> object:
    """What a cell sees of the project besides its files. A new tag changes the version alone."""
    return project.model_dump(include={"import_roots", "renamed", "distributions"})


def _moved(project: Project) -> Project:
    return project.replace(
        import_roots=tuple(f"{_APART}/{root}" for root in project.import_roots),
        renamed={name: f"{_APART}/{folder}" for name, folder in project.renamed.items()},
    )


def _own_dependencies(repro: Repro, loaded: LoadedProject) -> list[str]:
    """Those of the repro's dependencies that the project's do not make needless."""
    project = loaded.project
    declared = {parse_requirement(text).family for text in project.requirements}
    modules = (module for one in project.distributions for module in one.modules)
    local = {one.name for one in project.distributions if one.version}
    local |= {PACKAGE_OF_IMPORT[module] for module in modules if module in PACKAGE_OF_IMPORT}
    # Tests often import what is optional, such as every backend, and skip what they cannot.
    is_guess = bool(repro.suite) and not repro.has_header
    has_framework = not declared.isdisjoint(HEADLINE)

    def is_needed(text: str) -> bool:
        one = parse_requirement(text)
        if one.name in local or (one.family in declared and not (one.specifier or one.channel)):
            return False
        if not is_guess or one.name == "pytest":
            return True
        if one.family in HEADLINE:
            return not (has_framework and one.family in FRAMEWORK_BACKENDS)
        return not loaded.declares_tests

    return list(filter(is_needed, repro.dependencies))
