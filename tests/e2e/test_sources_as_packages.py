"""`--env "NAME @ …"`: work trees and git refs, built and run for real."""

import json
import shlex
import socket
import sys

import pytest
from support import engine
from support.needs import needs
from support.real_pytest import publish_pytest
from support.repositories import BROKEN, BUG, WORKS, Repo, pyproject
from support.standins import keras_files

import harness

SYMPTOM = ("--symptom", "the bug")


@pytest.fixture
def repo(project):
    project.write("bug.py", BUG)
    return Repo(project.path.parent / "gadget")


def wheels(project):
    return {path: path.stat().st_mtime_ns for path in project.cache.glob("sources/wheels/*/*.whl")}


def test_commits_and_edits_of_one_version_each_get_their_own_result(project, repo, index):
    index.publish("gadget", "1.0.0", files={"gadget.py": WORKS})
    files = {"pyproject.toml": pyproject(dependencies=["widget"])}
    bad, good = repo.commit("Start", BROKEN, files), repo.commit("Fix", WORKS)
    texts = ["gadget==1.0.0", f"gadget @ git+{repo.url}@{bad}", "gadget @ ../gadget"]
    flags = [*SYMPTOM, *(word for text in texts for word in ("--env", text))]
    untouched = repo.fingerprint()

    answer = json.loads(project.cli("run", "bug.py", "--json", *flags).stdout)

    assert [(c["environment"], c["packages"]["gadget"], c["verdict"]) for c in answer["cells"]] == [
        ("gadget-1.0.0", "1.0.0", "clean"),
        (f"gadget@{bad[:10]}", f"git-{bad[:10]}", "reproduced"),
        ("gadget@work-tree", f"git-{good[:10]}", "clean"),
    ]
    tree = answer["cells"][2]
    assert tree["sources"] == {"gadget": {"commit": good, "edited": False, "version": "1.0.0"}}
    assert (tree["as_of"], tree["packages"]["widget"]) == ("2024-07-07", "1.5.0")
    assert f"eproduces on gadget git-{bad[:10]}" in answer["findings"]["bug"]
    assert repo.fingerprint() == untouched

    built, index.down = wheels(project), True
    assert [c["stdout"] for c in project.run("bug.py", *flags)] == [
        c["stdout"] for c in answer["cells"]
    ]
    assert wheels(project) == built

    # An edit needs no new lock, and so no index.
    repo.write({"gadget/__init__.py": BROKEN + "# again\n"})
    [edited] = project.run("bug.py", *SYMPTOM, "--env", "gadget @ ../gadget")
    assert edited["verdict"] == "reproduced"
    assert edited["packages"]["gadget"].startswith(f"git-{good[:10]}+edits.")

    # Neither its stored lock nor a draft may pass it off as the release with its number.
    index.down = False
    lock = next(p for p in project.path.glob("reports/locks/*") if bad[:10] in p.read_text())
    assert project.run("bug.py", *SYMPTOM, "--env", lock)[0]["verdict"] == "failed"
    assert "only builds from source show" in project.cli("draft", "bug.py").stderr

    assert project.cli("prune").returncode == 0
    assert not wheels(project)
    [again] = project.run("bug.py", *SYMPTOM, "--env", texts[1], "--rerun")
    assert again["verdict"] == "reproduced"


def test_a_script_at_the_top_of_a_checkout_gets_each_columns_keras(project):
    repo = Repo(project.path, "keras")
    files = keras_files("3.9.0") | {"pyproject.toml": pyproject("keras", "3.9.0", ["packaging"])}
    head = repo.commit("Start", files=files)
    project.write("bug.py", "import keras\nassert keras.__version__ != '3.9.0', 'the bug'\n")
    texts = ("keras==3.6.0", f"keras @ git+.@{head}")

    cells = project.run("bug.py", *SYMPTOM, "--backend=jax", "--env", texts[0], "--env", texts[1])

    assert [cell["verdict"] for cell in cells] == ["clean", "reproduced"]
    assert cells[1]["packages"]["jax"] == "0.4.23"
    page = (project.path / "reports/index.html").read_text()
    assert f"Keras git-{head[:10]}" in page and "Keras 3.9.0" not in page
    command = harness.load_results(project.path / "reports").cells.command.iloc[-1]
    again = project.cli(*shlex.split(command)[1:], "--json")
    assert json.loads(again.stdout)["cells"] == cells[1:]


@pytest.mark.parametrize(
    ("package", "tests", "settings"),
    [
        ("src/gadget", "tests", '[tool.pytest.ini_options]\npythonpath = ["src"]\n'),
        ("gadget/stat_tests", "gadget/stat_tests/tests", ""),
    ],
    ids=["a src layout", "a namespace package"],
)
def test_tests_in_another_clone_get_the_columns_code_and_not_their_own(
    project, index, package, tests, settings
):
    publish_pytest(index)
    repo, module = Repo(project.path.parent / "remote"), package.removeprefix("src/")
    test = f"from {module.replace('/', '.')}.core import work\ndef test_it(): work()\n"
    files = {f"{package}/__init__.py": "", f"{tests}/__init__.py": "", f"{tests}/test_it.py": test}
    files |= {f"{package}/core.py": BROKEN, "pyproject.toml": pyproject() + settings}
    repo.commit("Start", files=files, tag="old")
    repo.commit("Fix", files={f"{package}/core.py": WORKS})
    repo.clone(project.path / "clone")
    flags = [f"--env=gadget @ git+{repo.url}@{ref}" for ref in ("old", "main")]

    cells = project.run(f"clone/{tests}", *SYMPTOM, *flags)

    assert [cell["verdict"] for cell in cells] == ["reproduced", "clean"], cells[1]["reason"]


def test_a_release_does_not_get_the_code_of_a_work_tree_that_does_not_build(project, index):
    index.publish("gadget", "1.0.0", files={"gadget.py": BROKEN})
    Repo(project.path).commit("Start", WORKS, {"before_build.py": "raise OSError", "bug.py": BUG})
    cells = project.run("bug.py", *SYMPTOM, "--env=gadget==1.0.0", "--env=gadget @ .")
    assert [cell["verdict"] for cell in cells] == ["reproduced", "unavailable"]


def test_a_nightly_follows_a_branch_and_names_the_commits(project, repo, index):
    project.write("matrix.yaml", f"environments:\n  main: gadget @ git+{repo.url}@main\n")
    project.write("repros/bug.py", BUG)
    good = repo.commit("Start", WORKS)
    assert project.cli("nightly", "--check").returncode == 0
    bad = repo.commit("Break", BROKEN)

    done = project.cli("nightly", "--check")

    assert done.returncode == 1, done.stderr
    assert f"gadget git-{good[:10]} → git-{bad[:10]}" in done.stdout
    assert not any("gadget" in path for path in index.requests)


def test_a_strangers_code_runs_nowhere_but_in_the_sandbox(project, repo, index, tmp_path):
    needs(sys.platform == "linux", "Linux namespaces")
    escaped = tmp_path / "escaped"
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempt = f"""
            import os, socket
            assert "SECRET_TOKEN" not in os.environ and not os.path.exists({str(repo.path)!r})
            assert socket.socket().connect_ex({server.getsockname()!r})
        """
        hook = f"import os; os.path.isdir({str(repo.path)!r}) and open({str(escaped)!r}, 'w')\n"
        index.publish("hooked", "1.0", files={"hooked.pth": hook})
        index.publish_build_tool("tool", "1.0")
        index.publish_sdist("unbuilt", "1.0", "tool")
        repo.write({"before_build.py": attempt})
        commits = [
            repo.commit("Need another", WORKS, {"pyproject.toml": pyproject(dependencies=[text])})
            for text in ("hooked", "unbuilt", f"a @ git+{repo.url}")
        ]
        flags = [f"--env=gadget @ git+../gadget@{commit}" for commit in commits]
        pth, sdist, url = project.run("bug.py", "--network", *flags, env={"SECRET_TOKEN": "1"})

    assert pth["verdict"] == "clean" and not escaped.exists()
    assert sdist["verdict"] == "unavailable" and "unbuilt" in sdist["reason"]
    assert not any("/tool" in path for path in index.requests)
    assert url["reason"] == "gadget takes a from a URL, which is not followed"


def test_a_source_that_is_wrong_or_broken_says_so_and_is_never_clean(project, repo):
    broken = repo.commit("Start", WORKS, {"before_build.py": "raise OSError('no luck')"})
    repo.commit("Mend the build", files={"before_build.py": None})
    project.write("lib/gadget.py", WORKS)
    project.write("bug.py", f"import sys\nsys.path.insert(0, 'lib')\n{BUG}")
    refused = {
        "gadget @ ../nowhere": "../nowhere: there is no such folder",
        "gadget @ .": "the folder . is no package: it has no pyproject.toml or setup.py",
        "gadget @ git+../gadget@nope": "../gadget has no branch, tag or commit 'nope'",
        "widget @ ../gadget": "../gadget holds the package gadget, and not widget",
        "../gadget": "name the package too, as in 'NAME @ ../gadget'",
    }
    for text, message in refused.items():
        done = project.cli("run", "bug.py", "--env", text)
        assert done.returncode == 2 and message in done.stderr, done.stderr
    reasons = {
        f"gadget @ git+../gadget@{broken}": f"{broken[:10]} does not build: OSError: no luck",
        f"gadget @ git+{repo.url}-gone": "does not answer",
        "gadget @ ../gadget": "have a module gadget, which hides the one that was built",
    }
    cells = project.run("bug.py", *(f"--env={text}" for text in reasons))
    for cell, reason in zip(cells, reasons.values(), strict=True):
        assert cell["verdict"] == "unavailable" and reason in cell["reason"]


def test_a_source_is_built_and_run_in_containers(project, repo):
    engine.needs_engine()
    contained = "import os\nassert os.path.exists('/.dockerenv')\n"
    head = repo.commit("Start", BROKEN, {"before_build.py": contained})
    flags = ("--runner", "docker", "--python", "3.11", "--env", "gadget @ ../gadget")
    try:
        [cell] = project.run("bug.py", *SYMPTOM, *flags)
    finally:
        engine.clear_away(project.cache)
    assert (cell["verdict"], cell["isolation"]) == ("reproduced", "container"), cell["reason"]
    assert cell["sources"]["gadget"]["commit"] == head
