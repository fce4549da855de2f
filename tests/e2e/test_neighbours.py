"""What runs under plain `python` runs in a cell, and what stays behind is said."""

import json
import sys
from contextlib import closing

import pytest
from support import engine
from support.index import Index
from support.needs import needs
from support.project import Project
from support.standins import publish_standins

FLAGS = ("--env", "keras==3.6.0 jax", "--backend", "jax", "--symptom", "bug shown")
SAYS = 'print("bug shown")\n'
# Each in a folder of its own. `keras` comes first, so that the cell can be forked.
CASES = {
    "globbed": (
        'import glob\nfor path in glob.glob("data/*.txt"):\n    print(open(path).read())',
        {"data/a.txt": "bug shown"},
    ),
    "listed": (
        'for name in os.listdir("."):\n    if name.endswith("txt"): print(open(name).read())',
        {"a.txt": "bug shown"},
    ),
    "child": ('os.system("python worker.py")', {"worker.py": "import deep", "deep.py": SAYS}),
    "behind_exists": (
        'path = __file__[:-3] + "_1.txt"\nif os.path.exists(path): print(open(path).read())',
        {"behind_exists_1.txt": "bug shown"},
    ),
    "f_string": ('print(open(f"in_{1 + 1}.txt").read())', {"in_2.txt": "bug shown"}),
    "import_module": ('import importlib\nimportlib.import_module("helper")', {"helper.py": SAYS}),
    "named_code": ("import code", {"code.py": SAYS}),
    "executable": ('os.system("./run.sh")', {"run.sh": "#!/bin/sh\ncat a", "a": "bug shown"}),
    "writes_into": (f'open("plots/new.png", "w").close()\n{SAYS}', {"plots/old.png": ""}),
    "secret": ('if os.path.exists(".env"): print("bug shown")', {".env": "TOKEN=1"}),
}
MODES = {"forked": (), "fresh": ("--fresh",), "docker": ("--runner", "docker", "--python", "3.11")}


def write_cases(project, names):
    for name in names:
        code, files = CASES[name]
        project.write(f"{name}/{name}.py", f"import keras\nimport os\n{code}\n")
        for file, text in files.items():
            project.write(f"{name}/{file}", text).chmod(0o755 if file.endswith(".sh") else 0o644)
    return [f"{name}/{name}.py" for name in names]


@pytest.fixture(scope="module", params=MODES)
def batch(request, tmp_path_factory):
    """The mode, the command's JSON, and what it said beside that."""
    if request.param == "docker":
        engine.needs_engine()
    else:
        needs(sys.platform == "linux", "Linux namespaces")
    with Index() as index, closing(Project(tmp_path_factory.mktemp("batch"), index)) as project:
        publish_standins(index)
        done = project.cli(
            "run", "--json", *write_cases(project, CASES), *FLAGS, *MODES[request.param]
        )
        if request.param == "docker":
            engine.clear_away(project.cache)
    assert done.returncode == 0, done.stderr
    return request.param, json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("name", [name for name in CASES if name != "secret"])
def test_a_script_finds_its_helpers_and_data(batch, name):
    mode, answer, said = batch
    [cell] = (cell for cell in answer["cells"] if cell["repro"] == name)
    assert cell["verdict"] == "reproduced", cell["reason"]
    assert f"{name}.py runs without" not in said
    # A script is never forked if it hides a standard module, or if its calls must be watched.
    if name != "named_code" and "os.system" not in CASES[name][0]:
        assert cell["started"] == ("forked" if mode == "forked" else "fresh")


def test_a_clean_that_may_rest_on_a_missing_file_says_so(batch):
    _, answer, said = batch
    [cell] = (cell for cell in answer["cells"] if cell["repro"] == "secret")
    assert cell["verdict"] == "clean"
    assert "secret.py runs without .env (may hold a secret)." in said
    assert cell["left_behind"] == ".env (may hold a secret)"
    assert "The script ran without .env (may hold a secret)." in answer["findings"]["secret"]


def test_editing_the_data_runs_the_cell_again_and_our_own_output_does_not(project):
    scripts = write_cases(project, ["globbed", "listed"])

    def run():
        return project.run(*scripts, "--env", "keras==3.6.0", *FLAGS[2:], "--out", "listed/any")

    before = run()
    project.write("globbed/data/a.txt", "fine")
    after = run()
    assert [cell["verdict"] for cell in after] == ["clean", "reproduced"]
    assert after[1]["stdout"] == before[1]["stdout"]
