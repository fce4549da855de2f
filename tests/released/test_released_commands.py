"""The verbs, flags and exit statuses of release d220882. More may be added, and none taken away."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from released.replay import add_store, recorded, recorded_setting
from released.surface import command_tree

RELEASED = recorded("commands")
PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"


def accepts_all_of(now, then):
    """Whether whatever could be typed for a parameter then can be typed now."""
    return (
        now.get("takes_value") == then.get("takes_value")
        and now["many"] == then["many"]
        and now["required"] <= then["required"]
        and set(now.get("spellings", ())) >= set(then.get("spellings", ()))
        and bool(now.get("choices")) <= bool(then.get("choices"))
        and set(now.get("choices", ())) >= set(then.get("choices", ()))
    )


@pytest.mark.parametrize("verb", RELEASED)
def test_a_verb_still_takes_each_of_its_flags(verb):
    now, then = command_tree()[verb]["flags"], RELEASED[verb]["flags"]
    broken = [name for name in then if not (name in now and accepts_all_of(now[name], then[name]))]
    assert broken == []


@pytest.mark.parametrize("verb", RELEASED)
def test_a_verb_still_takes_its_arguments_in_order(verb):
    now, then = command_tree()[verb]["arguments"], RELEASED[verb]["arguments"]
    assert list(map(accepts_all_of, now, then)) == [True] * len(then)


@pytest.mark.parametrize("verb", RELEASED)
def test_a_verb_requires_nothing_new(verb):
    now, then = command_tree()[verb], RELEASED[verb]
    added = [facts for name, facts in now["flags"].items() if name not in then["flags"]]
    added += now["arguments"][len(then["arguments"]) :]
    assert [facts for facts in added if facts["required"]] == []


def test_the_installed_command_is_still_named_repro_matrix():
    entry_point = tomllib.loads(PYPROJECT.read_text())["project"]["scripts"]["repro-matrix"]
    code = f"import pkgutil; pkgutil.resolve_name({entry_point!r})()"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert done.stdout.startswith("Usage: repro-matrix "), done.stderr


@pytest.mark.parametrize(
    ("status", "command"),
    [
        pytest.param(0, "diff", id="a change, without --check"),
        pytest.param(0, "run lost_shape --env keras==3.7.0 --out new", id="a bug reproduces"),
        pytest.param(1, "diff --check", id="a confirmed change"),
        pytest.param(2, "run --no-such-flag", id="an unknown flag"),
        pytest.param(2, "run no_such_script", id="an unknown script"),
        pytest.param(2, "run --cell no/such/cell", id="no cell is selected"),
        pytest.param(3, "run lost_shape --env keras==99 --out new", id="no cell is available"),
    ],
)
def test_an_exit_status_keeps_its_meaning(tmp_path, status, command):
    with recorded_setting(tmp_path) as (project, _):
        add_store(project)
        done = project.cli(*command.split())
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
