"""Plans made from command lines, against a package index that is only a table."""

import textwrap
from datetime import date
from pathlib import Path

from packaging.version import Version

from harness.api.operations.recording import read_matrix
from harness.api.operations.run import RunRequest
from harness.cli.main import verbs
from harness.envs.release import Release
from harness.plan.planner import plan_cells
from harness.plan.scripts import load_scripts

# Each later release has wheels for later Pythons, so a sweep has a choice to make.
_PYTHONS = [{"3.9", "3.10"}, {"3.9", "3.10", "3.11"}, {"3.10", "3.11", "3.12"}, {"3.12"}]


class Catalog:
    """Every package has the releases 1.0.0 to 1.3.0."""

    platform = "linux-x86_64"

    def releases(self, name):
        return [
            Release(name, Version(f"1.{n}.0"), date(2024, n + 1, 10), False, frozenset(pythons))
            for n, pythons in enumerate(_PYTHONS)
        ]


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).removeprefix("\n"))


def parsed(verb, words):
    """The keywords that a verb's function is called with."""
    # click keeps a verb's help flag as it was first made, so the root's settings must be there.
    return verbs.commands[verb].make_context(verb, list(words), **verbs.context_settings).params


def request_of(words):
    """What the real command line parser makes of the words after `run`."""
    keywords = parsed("run", words)
    del keywords["as_json"], keywords["only_list"]
    return RunRequest.parse(**keywords)


def planned(*words):
    """The cells of `run` with these words, in the working folder."""
    request = request_of(words)
    matrix, _ = read_matrix(request.options)
    scripts = load_scripts(request.scripts, matrix, request.overrides)
    return plan_cells(scripts, matrix, request.plan, Catalog())


def planned_ids(*words):
    return [cell.id for cell in planned(*words)]
