"""Composed scripts in forked, fresh and Docker cells: none that fails anywhere is `clean`."""

import sys
from contextlib import closing

import pytest
from support import engine
from support.index import Index
from support.needs import needs
from support.project import Project
from support.standins import publish_standins
from support.ways_to_fail import HANDLED, failing_scripts, succeeding_scripts

# By name: the flags, the seed of its sample, and the scripts that must be clean.
MODES = {
    "forked": ((), 1, HANDLED | succeeding_scripts()),
    "fresh": (("--fresh",), 2, HANDLED),
    "docker": (("--runner", "docker", "--python", "3.11"), 3, dict(list(HANDLED.items())[:4])),
}


@pytest.mark.parametrize("mode", MODES)
def test_a_script_is_clean_only_if_nothing_in_it_went_wrong(tmp_path, mode):
    flags, seed, sound = MODES[mode]
    if mode == "docker":
        engine.needs_engine()
    else:
        needs(sys.platform == "linux", "Linux namespaces")
    failing = failing_scripts(seed, count=1)
    with Index() as index, closing(Project(tmp_path, index)) as project:
        publish_standins(index)
        # A framework's import at the top is what lets a script be forked.
        paths = [
            project.write(f"{name}/{name}.py", f"import jax\n{source}")
            for name, source in (failing | sound).items()
        ]
        try:
            cells = project.run(*paths, "--env", "jax==0.4.33", "--symptom", "the bug", *flags)
        finally:
            if mode == "docker":
                engine.clear_away(project.cache)

    verdicts = {cell["repro"]: cell["verdict"] for cell in cells}
    assert verdicts == dict.fromkeys(failing, "failed") | dict.fromkeys(sound, "clean")
    forks = [cell["verdict"] for cell in cells if cell["started"] == "forked"]
    assert forks.count("failed") >= 10 if mode == "forked" else not forks
