"""The files that make a project look installed in a cell: its metadata and its commands. Pure."""

import re

from harness.spec.repro import Distribution, Executable, Project

# Below a cell's root. It is on PYTHONPATH, and its `bin` is on PATH.
FOLDER = "project"

_COMMAND_GROUPS = ("console_scripts", "gui_scripts")
_ENTRY_POINT = re.compile(r"\s*([\w.]+)\s*:\s*([\w.]+)")
# A path may be too long for `#!`, or hold a space, so the shell starts Python.
_COMMAND = """#!/bin/sh
'''exec' "{python}" "$0" "$@"
' '''
import sys
from {module} import {first}
sys.exit({function}())
"""


def installed_files(project: Project, python: str, hook: str) -> dict[str, bytes]:
    """The files of `FOLDER`, by their paths from a cell's root. `hook` is inside/editable.py."""
    files = {
        "sitecustomize.py": hook.encode(),
        "layout": ascii((project.import_roots, project.renamed)).encode(),
    }
    for distribution in project.distributions:
        files |= _metadata(distribution) | _commands(distribution, python)
    return {f"{FOLDER}/{name}": data for name, data in files.items()}


def _metadata(distribution: Distribution) -> dict[str, bytes]:
    """A dist-info folder. It lists no requirement, since a pin may have overridden one."""
    name, version = distribution.name, distribution.version
    if not version:
        return {}
    groups = [
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in entries.items())
        for group, entries in distribution.entry_points.items()
    ]
    texts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "INSTALLER": "repro-matrix\n",
        "RECORD": "",
        "entry_points.txt": "\n".join(groups),
        "top_level.txt": "".join(f"{module}\n" for module in distribution.modules),
    }
    folder = f"metadata/{name.replace('-', '_')}-{version}.dist-info"
    return {f"{folder}/{file}": text.encode() for file, text in texts.items()}


def _commands(distribution: Distribution, python: str) -> dict[str, bytes]:
    commands: dict[str, bytes] = {}
    for group in _COMMAND_GROUPS:
        for name, value in distribution.entry_points.get(group, {}).items():
            if (match := _ENTRY_POINT.match(value)) and "/" not in name:
                module, function = match.groups()
                first = function.partition(".")[0]
                text = _COMMAND.format(python=python, module=module, first=first, function=function)
                commands[f"bin/{name}"] = Executable(text.encode())
    return commands
