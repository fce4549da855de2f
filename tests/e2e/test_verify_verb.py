"""`verify` on real git repositories."""

import itertools
import json
import socketserver
import threading

import pytest
from support.in_process import take_variables
from support.real_pytest import publish_pytest
from support.repositories import BROKEN, BUG, CRASHES, UNIMPORTABLE, WORKS, Repo, pyproject
from support.standins import keras_files

from harness import api
from harness.judge.noise import attempts_needed

SYMPTOM = ("--symptom", "the bug")
NOVEL_TEST = "import keras.src.novel\ndef test_it(): pass\ndef test_more(): assert False\n"


@pytest.fixture
def repo(project):
    project.write("bug.py", BUG)
    return Repo(project.path.parent / "gadget")


def verify(project, *args, env=None):
    done = project.cli("verify", *args, "--json", env=env)
    assert done.stdout, done.stderr
    return json.loads(done.stdout) | {"exit": done.returncode}


def test_only_a_bug_that_gives_way_to_a_clean_run_is_fixed(project, repo):
    bug, fix = repo.commit("Start", BROKEN), repo.commit("Fix", WORKS)
    later, back = repo.commit("Go on"), repo.commit("Undo the fix", BROKEN)
    still, crash = repo.commit("Try"), repo.commit("Crash instead", CRASHES)
    unimportable, mended = repo.commit("Half", UNIMPORTABLE), repo.commit("Mend", WORKS)
    answers = {
        (fix,): ("fixes", 0, "The base shows the symptom, and the change is clean."),
        (later,): ("no-evidence", 3, "The base does not show the bug"),
        (back,): ("breaks", 1, "The base is clean, and the change shows the symptom."),
        (still,): ("does-not-fix", 1, "The change shows the symptom, as the base does."),
        (crash,): ("does-not-fix", 1, "in another way: it fails (KeyError: 'another matter')"),
        (unimportable, "--base", bug): ("no-evidence", 3, "gadget does not import"),
        (mended, "--base", crash): ("no-evidence", 3, "does not show the symptom, but fails"),
    }
    for flags, (status, exit_status, reason) in answers.items():
        answer = verify(project, "bug.py", "--repo", repo, *SYMPTOM, "--ref", *flags)
        assert (answer["status"], answer["exit"]) == (status, exit_status), answer["reason"]
        assert reason in answer["reason"]
        commits = [cell["sources"]["gadget"]["commit"] for cell in answer["cells"]]
        assert commits == [answer["base"]["hash"], flags[0]]
        assert len({cell["as_of"] for cell in answer["cells"]}) == 1
    page = (project.path / "reports" / "index.html").read_text()
    assert "7 findings: 1 breaking, 2 not a fix, 3 with no evidence, 1 verified" in page
    assert f"commit {fix[:10]} fixes the bug" in page
    stored = json.loads((project.path / "reports" / "report.json").read_text())["searches"]
    sides = [(s["verified"]["base"]["showing"], s["verified"]["change"]["showing"]) for s in stored]
    assert (sides[0], sides[-1]) == (("other", "right"), ("bug", "right"))


def test_a_branch_gets_no_credit_for_lacking_a_bug_that_came_after_it_left(project, repo):
    repo.commit("Start", WORKS)
    repo.switch("topic", "main")
    repo.commit("Edit the docs")
    repo.switch("main")
    repo.commit("Break", BROKEN)

    answer = verify(project, "bug.py", "--repo", repo, "--ref", "topic", "--base", "main")

    assert answer["status"] == "no-evidence"
    assert "has commits that the change lacks" in answer["reason"]


def test_a_flaky_bug_must_stay_away_for_longer(project, repo):
    """The script counts its runs on a server, and shows the bug in every fourth on the base."""
    repo.commit("Start", "BUGGY = True\n")
    repo.commit("Fix", "BUGGY = False\n")
    runs = itertools.count()

    class Counter(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(bytes([next(runs) % 4]))

    with socketserver.TCPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        turn = f"socket.create_connection({server.server_address!r}).recv(1)[0]"
        project.write("bug.py", f"import gadget, socket\nassert not gadget.BUGGY or {turn}\n")
        answer = verify(project, "bug.py", "--repo", repo, "--ref", "main", "--network")
        server.shutdown()

    assert answer["status"] == "fixes"
    assert "it showed in 5 of 20 attempts" in answer["notes"][0]
    assert answer["cells"][1]["attempts"] == attempts_needed(5, 20) > 5


def test_a_pull_requests_own_test_is_run_against_its_base(project, index, tmp_path):
    """As in Keras, the tests lie in the package, and the base has an older file of that name."""
    publish_pytest(index)
    remote = Repo(tmp_path / "remote", "keras")
    files = keras_files("3.9.0") | {"pyproject.toml": pyproject("keras", "3.9.0", ["packaging"])}
    files |= {"keras/src/tile.py": BROKEN, "keras/src/tile_test.py": "def test_old(): pass\n"}
    remote.commit("Start", files=files | {"conftest.py": "import keras.src.backend\n"})
    clone = remote.clone(tmp_path / "clone")
    remote.switch("theirs", "main")
    tests = """
        import subprocess, sys
        from . import tile
        def test_old():
            subprocess.run([sys.executable, "-c", "import keras.src.tile"], check=True)
        def test_new():
            assert tile.work() == 42
    """
    changed = {"keras/src/tile.py": WORKS, "keras/src/tile_test.py": tests}
    changed |= {"keras/src/novel.py": "", "keras/src/novel_test.py": NOVEL_TEST}
    remote.git("update-ref", "refs/pull/7/head", remote.commit("Fix <tile> @all", files=changed))
    remote.switch("main")
    summary, untouched = tmp_path / "summary.md", clone.fingerprint()
    flags = ("--repo", "../clone", "--pr", "7", "--backend", "jax")

    answer = verify(
        project, "../clone/keras/src/tile_test.py", *flags, env={"GITHUB_STEP_SUMMARY": summary}
    )

    assert answer["status"] == "fixes", answer["reason"]
    assert [(test["id"], test["base"], test["change"]) for test in answer["tests"]] == [
        ("tile_test.py::test_old", "clean", "clean"),
        ("tile_test.py::test_new", "failed", "clean"),
    ]
    assert summary.read_text().startswith("## The change fixes the bug")
    assert "Fix \\<tile\\> @\u2060all" in summary.read_text()
    assert clone.fingerprint() == untouched

    # A test that cannot even be collected on the base has shown no bug there.
    novel = verify(project, "keras/src/novel_test.py::test_it", *flags)
    assert (novel["status"], novel["exit"]) == ("no-evidence", 3)
    assert "the base never got to the test" in novel["reason"]
    assert verify(project, "keras/src/novel_test.py", *flags)["status"] == "does-not-fix"

    refused = project.cli("verify", "bug.py", *flags, env={"REPRO_MATRIX_SANDBOX": "off"})
    assert refused.returncode == 2 and "--no-sandbox" in refused.stderr
    missing = project.cli("verify", "keras/src/tile_tests.py", *flags)
    assert missing.returncode == 2 and "Did you mean 'keras/src/tile_test.py'" in missing.stderr


def test_tests_beside_a_package_are_bisected_and_may_show_what_a_fix_breaks(project, index):
    publish_pytest(index)
    repo = Repo(project.path)
    tests = "import gadget\ndef test_a(): assert gadget.A\ndef test_b(): assert gadget.B\n"
    repo.commit("Start", "A, B = 0, 1\n", {"tests/test_gadget.py": tests}, tag="start")
    trade = repo.commit("Trade one for the other", "A, B = 1, 0\n")

    answer = verify(project, "tests", "--repo", ".", "--ref", "HEAD")

    assert answer["status"] == "breaks"
    assert "For test_gadget.py::test_b," in answer["reason"]
    assert answer["reason"].endswith("It does mend test_gadget.py::test_a.")

    refs = ("--repo", ".", "--good", "start", "--bad", "main", "--json")
    [change] = json.loads(project.cli("bisect", "tests/test_gadget.py::test_b", *refs).stdout)[
        "changes"
    ]
    assert (change["tests"], change["commit"]["hash"]) == (["test_gadget.py::test_b"], trade)


def test_it_works_from_python(project, repo, monkeypatch):
    repo.commit("Start", BROKEN)
    fix = repo.commit("Fix", WORKS)
    take_variables(project, monkeypatch)
    monkeypatch.chdir(project.path)

    found = api.verify("bug.py", repo=repo.path, ref="main", symptom="the bug")

    with pytest.raises(api.InputError, match="either --ref or --pr"):
        api.verify("bug.py", repo=repo.path)
    assert (found.status, found.change) == ("fixes", {"hash": fix, "title": "Fix"})
    assert [(cell.verdict, cell.attempts) for cell in found.cells] == [
        ("reproduced", 5),
        ("clean", 5),
    ]
