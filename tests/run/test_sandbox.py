"""The bubblewrap sandbox, without a runner around it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.needs import needs

from harness.run.local.sandbox import ROOT, Sandbox
from harness.run.protocol import inside_source

TWO_CELLS = f"""
own_the_process_ids()
for _ in range(2):
    if not fork_as_process_1():
        enter({ROOT!r}, "cell", [])
        os.write(1, b"%d as %d\\n" % (os.getpid(), os.getuid()))
        os._exit(0)
    os.wait()
"""


def test_a_parent_without_root_can_make_its_cells_namespaces(monkeypatch):
    """bubblewrap nests its own differently there. That user may not be able to read our Python."""
    bubblewrap, python, user = shutil.which("bwrap"), Path("/usr/bin/python3"), os.getuid() or 65534
    needs(bubblewrap and python.exists(), "bubblewrap and the system's Python")
    monkeypatch.setattr(os, "getuid", lambda: user)
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        for folder in ("system", "cell/system"):
            Path(scratch, folder).mkdir(parents=True)
        os.chown(scratch, user, -1)
        command = Sandbox(bubblewrap).command_for_parent(Path(scratch), [], forks=True)
        command += [python, "-c", inside_source("namespaces.py") + TWO_CELLS]
        done = subprocess.run(command, user=user, cwd="/", capture_output=True, text=True)
    assert done.stderr == ""
    assert done.stdout == f"1 as {user}\n" * 2


def test_a_new_sandbox_does_not_mount_a_system_file_that_has_gone(tmp_path, monkeypatch):
    def mounts_usr():
        return "/usr" in Sandbox("bwrap").command_for_parent(tmp_path, [], forks=False)

    assert mounts_usr()
    monkeypatch.setattr(os.path, "exists", lambda path: path != "/usr")
    assert not mounts_usr()
