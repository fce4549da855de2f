"""Repros, cells and observations for tests that need no environment."""

import subprocess
import sys
import textwrap

from harness.plan.cell import Cell
from harness.run.observation import Ending, Observation, RaisedException, Seen
from harness.spec.environment import from_argument
from harness.spec.script import load_repro


def with_header(toml, code=""):
    """A script whose TOML starts on line 2."""
    lines = ["/// script", *textwrap.dedent(toml).strip().split("\n"), "///"]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines) + textwrap.dedent(code)


def make_repro(folder, table="", code="pass", name="bug.py"):
    """`table` is what stands under [tool.repro], from line 3."""
    path = folder / name
    toml = "[tool.repro]\n" + textwrap.dedent(table).strip()
    path.write_text(with_header(toml, code), encoding="utf-8")
    return load_repro(path)


def make_cell(repro, variant="default", env="keras==3.6.0", backend="tensorflow", device="cpu"):
    return Cell(repro, variant, from_argument(env), backend, device)


def observed(ending=0, stdout="", stderr="", raised=None, seen=None, **fields):
    """`ending` is an exit status, a signal's name, "timeout" or "memory"."""
    if isinstance(ending, int):
        ending = Ending(how="exit", status=ending)
    elif ending.startswith("SIG"):
        ending = Ending(how="signal", signal=ending)
    else:
        ending = Ending(how=ending)
    seen = {"python": "3.11.7", "exception": raised and error(raised)} | (seen or {})
    return Observation(
        ending=ending, stdout=stdout.encode(), stderr=stderr.encode(), seen=Seen(**seen), **fields
    )


def error(text):
    kind, _, message = text.partition(": ")
    return RaisedException(type=kind, message=message)


def really_run(folder, repro):
    """What plain Python makes of the script, with its folder named as a runner names it."""
    folder = folder.resolve()
    command = [sys.executable, "-S", "-E", "-X", "utf8", str(folder / repro.filename)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    logs = (log.replace(str(folder), "<work>") for log in (done.stdout, done.stderr))
    return observed(done.returncode, *logs)
