"""Turns a candidate's bare code into a script: formatted by ruff, under the original's header."""

import re
import subprocess
import sys
from pathlib import Path

from harness.errors import Unavailable
from harness.spec.header import split_header
from harness.spec.repro import Repro


def header_of(repro: Repro) -> str:
    """The `# /// script` block as it was written, after the shebang if there is one."""
    lines = repro.source.split("\n")
    length = len(lines) - len(split_header(repro.source, Path(repro.filename))[1].split("\n"))
    start = next((n for n, s in enumerate(lines) if re.fullmatch(r"\s*#\s*///\s*script\s*", s)), 0)
    shebang = lines[:1] if lines[0].startswith("#!") else []
    return "".join(f"{line}\n" for line in (*shebang, *lines[start : start + length]))


def format_script(header: str, code: str) -> str:
    """The header, and then the code as ruff formats it.

    Candidates are formatted before they run, so the result is known to work on the cell's Python.
    """
    command = [sys.executable, "-P", "-m", "ruff", "format", "--isolated", "--no-cache"]
    command += ["--line-length", "100", "--target-version", "py37", "-"]
    # In a session of its own, ruff does not get the terminal's Ctrl-C and seem to have failed.
    done = subprocess.run(
        command, input=code, capture_output=True, encoding="utf-8", start_new_session=True
    )
    if done.returncode:
        raise Unavailable(f"ruff could not format a candidate: {done.stderr.strip()}")
    return header + done.stdout
