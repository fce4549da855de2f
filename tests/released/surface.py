"""Questions about the public surface, put to the release when recording and to today's code."""

import csv
import json
import shutil
import subprocess
import sys

import click
from released.internals import root_command
from released.replay import FIXTURE, add_gpu, add_store, attempts_in, launch
from support.project import PATIENCE_SECONDS

TABLES = ("cells", "metrics", "events", "claims")
BISECT = "bisect lost_shape keras>=3.5 --all"
SANDBOXED_RUN = "run sandboxed.py --env old"


def command_tree():
    """By verb: its arguments in order, and its flags under each of their spellings."""
    root = root_command()
    top = click.Context(root, **root.context_settings)
    tree = {"repro-matrix": _parameters(top)}
    for name in root.list_commands(top):
        tree[name] = _parameters(click.Context(root.get_command(top, name), parent=top))
    return tree


def _parameters(context):
    arguments, flags = [], {}
    for parameter in context.command.get_params(context):
        facts = {"required": parameter.required, "many": parameter.multiple or parameter.nargs < 0}
        if isinstance(parameter, click.Argument):
            arguments.append(facts)
            continue
        facts["takes_value"] = not parameter.is_flag
        facts["choices"] = list(getattr(parameter.type, "choices", ()))
        for spellings in (parameter.opts, parameter.secondary_opts):
            flags |= {name: facts | {"spellings": sorted(spellings)} for name in spellings}
    return {"arguments": arguments, "flags": dict(sorted(flags.items()))}


def nox(project, noxfile, *words):
    shutil.copy(noxfile, project.path / "noxfile.py")
    return subprocess.run(
        [sys.executable, "-m", "nox", "--script-mode", "none", *words],
        cwd=project.path,
        env=project.environ,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


def nox_sessions(project, noxfile):
    """Each session's tags, by its name. Without a filter, nox lists only the default session."""
    done = nox(project, noxfile, "--list", "--json", "--keywords", "not no-such-session")
    assert done.returncode == 0, done.stderr
    return {one["session"]: sorted(one["tags"]) for one in json.loads(done.stdout)}


def read_store(project):
    """What the verbs that only read make of the release's store."""
    out = add_store(project)
    reading = launch(project, "report", "diff --json", "draft lost_shape")
    return {
        "report": json.loads((out / "report.json").read_text()),
        "diff": json.loads(reading[1].stdout),
        "draft": reading[2].stdout,
        "warnings": (reading[0].stderr + reading[1].stderr).splitlines(),
        "new attempts": sorted(attempts_in(out) - attempts_in(FIXTURE / "reports")),
        "files": sorted(path.name for path in out.glob("[!.]*")),
        "tables": {name: read_table(out / f"{name}.csv") for name in TABLES},
    }


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def json_answers(project):
    """What each verb prints with --json, and report.json. The store spares most of the running."""
    out = add_store(project)
    project.write("long.py", "import keras\nprint('one')\nprint('the bug')\n")
    project.write("on_gpu.py", "import torch\n")
    add_gpu(project)
    commands = {
        "diff": "diff",
        "nightly": "nightly --profile default",
        "run": "run",
        "run --list": "run --list",
        "run --device gpu": "run on_gpu.py --env torch==2.5.0 --device gpu",
        "bisect": BISECT,
        "shrink": "shrink long.py -o short.py --env old --symptom 'the bug'",
        "envs": "envs",
        "doctor": "doctor",
    }
    finished = launch(project, *(f"{command} --json" for command in commands.values()))
    answers = {name: json.loads(done.stdout) for name, done in zip(commands, finished, strict=True)}
    return answers | {"report.json": json.loads((out / "report.json").read_text())}
