"""The peer: the matrix as one would write it by hand, with uv, `-j` and bytecode written.

There is one session for each environment. plan.json, beside it, names their locks and cells.
"""

import json
import os
from pathlib import Path
from typing import Any

import nox
from nox.command import CommandFailed

nox.options.default_venv_backend = "uv"


def add_session(name: str, environment: dict[str, Any]) -> None:
    @nox.session(name=name, python=environment["python"], allow_parallel=True)
    def run(session: nox.Session) -> None:
        session.chdir(name)
        session.run_install("uv", *environment["install"], "--quiet")
        for cell in environment["cells"]:
            with Path(f"{cell['key']}.log").open("w") as log:
                try:
                    session.run(*cell["command"], env=cell["variables"], stdout=log, external=True)
                except CommandFailed:
                    Path(f"{cell['key']}.failed").touch()


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for name, environment in json.loads(Path("plan.json").read_text()).items():
    add_session(name, environment)
