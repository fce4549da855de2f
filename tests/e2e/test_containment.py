"""What the sandbox keeps from a script, and what a flag or a header gives back."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.index import Index
from support.needs import needs
from support.project import Project
from support.standins import publish_standins

FETCH = """
import os, sys, urllib.request
path = os.path.expanduser("~/.keras/datasets/data")
if not os.path.exists(path):
    data = urllib.request.urlopen(sys.argv[1]).read()
    with open(path, "wb") as file:
        file.write(data)
print(os.path.getsize(path) > 0)
"""
# The error that a failed lookup gives. A real one would leave the machine if the sandbox failed.
LOOKUP = """
import socket
raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
"""


FILL_SHARED_MEMORY = """
import time
with open("/dev/shm/hoard", "wb") as file:
    for _ in range(150):
        file.write(bytes(1_000_000))
time.sleep(30)
"""


def with_header(code, *settings):
    return "".join(f"# {s}\n" for s in ("/// script", "[tool.repro]", *settings, "///")) + code


def printed(cell):
    return Path(cell["stdout"]).read_text().strip()


@pytest.fixture(scope="module", autouse=True)
def linux():
    needs(sys.platform == "linux", "Linux namespaces")


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    root = tmp_path_factory.mktemp("contained")
    with Index() as index, closing(Project(root, index)) as project:
        publish_standins(index)
        private = project.write("home/private.txt", "private")
        address = f"args = ['{index.url}jax/']"
        scripts = {
            "interfaces": "import socket\nprint([name for _, name in socket.if_nameindex()])",
            "fetches": with_header(FETCH, address),
            "fetches_broad": with_header(FETCH, address, "symptom = 'Error'"),
            "fills_shared_memory": FILL_SHARED_MEMORY,
            "looks_up": LOOKUP,
            "allowed": with_header(FETCH, address, "network = true"),
            "home": f"import os\nprint(os.path.exists({str(private)!r}))",
            "results": f"import os\nprint(os.path.exists({str(project.path)!r}))",
            "writes_package": "import widget\nopen(widget.__file__, 'a')",
            "writes_python": "import os\nopen(os.__file__, 'a')",
        }
        for name, text in scripts.items():
            project.write(f"scripts/{name}.py", text)
        ran = project.run(
            "scripts", "--env", "widget", "--memory", "100MB", env={"HOME": private.parent}
        )
        return {cell["repro"]: cell for cell in ran}


def test_each_result_records_its_isolation(cells):
    assert {cell["isolation"] for cell in cells.values()} == {"namespaces"}


def test_a_cell_has_no_network(cells):
    assert "'lo'" in printed(cells["interfaces"])
    assert "Connection refused" in Path(cells["fetches"]["stderr"]).read_text()


@pytest.mark.parametrize("name", ["fetches", "fetches_broad", "looks_up"])
def test_a_failure_for_lack_of_network_names_the_flag(cells, name):
    assert cells[name]["verdict"] == "failed"
    assert "--network" in cells[name]["reason"]


def test_a_header_allows_the_network(cells):
    assert printed(cells["allowed"]) == "True"


@pytest.mark.parametrize("name", ["home", "results"])
def test_a_cell_sees_none_of_the_users_files(cells, name):
    assert printed(cells[name]) == "False"


@pytest.mark.parametrize("name", ["writes_package", "writes_python"])
def test_the_environment_is_read_only(cells, name):
    assert "Read-only file system" in cells[name]["reason"]


def test_files_in_shared_memory_count_against_the_cap(cells):
    assert cells["fills_shared_memory"]["reason"] == "out of memory (the cap is 100 MB)"


def test_the_flag_allows_the_network_and_cells_share_their_downloads(project, index):
    for name in ("first", "second"):
        project.write(f"{name}.py", with_header(FETCH, f"args = ['{index.url}jax/']"))
    ran = project.run("first.py", "second.py", "--env", "widget", "--network", "--jobs", "1")
    assert [printed(cell) for cell in ran] == ["True", "True"]
    assert index.requests.count("/simple/jax/") == 1


def test_without_a_sandbox_the_run_and_the_result_say_so(project):
    project.write("plain.py", "pass")
    off = {"REPRO_MATRIX_SANDBOX": "off"}
    done = project.cli("run", "plain.py", "--env", sys.executable, "--json", env=off)
    assert "without a sandbox" in done.stderr
    assert '"isolation": "none"' in done.stdout


def test_an_interpreter_runs_as_it_is_even_behind_a_link_or_a_shim(project, index, tmp_path):
    link, shim = tmp_path / "links" / "python", tmp_path / "shims" / "python"
    python = tmp_path / "own" / "bin" / "python"
    link.parent.mkdir()
    link.symlink_to(os.path.realpath(sys.executable))
    subprocess.run([link, "-m", "venv", "--without-pip", tmp_path / "own"], check=True)
    [site] = (tmp_path / "own").glob("lib/*/site-packages")
    editable = project.write("source/patched.py", "WORD = 'mine'")
    (site / "editable.pth").write_text(f"{editable.parent}\n")
    project.write(shim, f'#!/bin/sh\nexec "{python}" "$@"\n').chmod(0o755)
    project.write("own.py", "import patched\nprint(patched.WORD)")
    project.write("plain.py", "print('ran')")

    for script, interpreter, word in (
        ("own.py", python, "mine"),
        ("own.py", shim, "mine"),
        ("plain.py", link, "ran"),
    ):
        [cell] = project.run(script, "--env", interpreter)
        assert (cell["verdict"], cell["reason"], cell["isolation"]) == ("clean", "", "namespaces")
        assert printed(cell) == word
    editable.write_text("WORD = 'edited'")
    assert printed(project.run("own.py", "--env", python)[0]) == "edited"
    assert index.requests == []
