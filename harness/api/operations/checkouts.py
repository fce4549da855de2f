"""Scripts and tests that lie in the checkout of a package which is built from source.

Such a file would import the checkout's code, whichever commit or release its cell installs. So
that code is left out of its files.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.errors import Unavailable
from harness.plan.environments import find_environment
from harness.plan.request import CellRequest
from harness.run.protocol import inside_source
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.source_packages import is_remote, usual_module
from harness.spec.suites.checkout import InstalledCode


def installed_code(modules: Iterable[str]) -> InstalledCode | None:
    """What `load_scripts` needs in order to leave these modules to the environment."""
    names = tuple(sorted(set(modules)))
    return InstalledCode(names, inside_source("forwarder.py")) if names else None


def modules_of_sources(
    cells: CellRequest, overrides: Overrides, matrix: Matrix, options: Options, listener: Listener
) -> list[str]:
    """The modules of the sources that the flags name, and of the matrix's own work trees.

    A script may lie in any clone of a source, so that is not told by their paths.
    """
    reference = overrides.reference_environment
    texts = [*cells.env, *cells.writer, *([reference] if reference else [])]
    sources = [source for text in texts for source in find_environment(text, matrix).sources]
    if not cells.env:
        named = (source for one in matrix.environments.values() for source in one.sources)
        sources += [source for source in named if _holds_working_folder(source.location)]
    modules: list[str] = []
    if sources:
        with open_session(options.for_a_build(), listener) as session:
            for source in dict.fromkeys(sources):
                try:
                    modules += session.sources.built(source).wheel.modules
                except Unavailable:
                    # Its cells will say why. Those of a release must not get the checkout's code.
                    modules.append(usual_module(source.name))
    return modules


def _holds_working_folder(location: str) -> bool:
    folder = Path(os.path.expanduser(location)).resolve()
    return not is_remote(location) and Path.cwd().is_relative_to(folder)
