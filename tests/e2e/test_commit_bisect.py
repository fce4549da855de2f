"""`bisect --repo` on real git repositories."""

import json

import pytest
from support.repositories import BROKEN, BUG, CRASHES, UNIMPORTABLE, WORKS, Repo, pyproject
from support.standins import module, tensorflow_files

SYMPTOM = ("--symptom", "the bug")


@pytest.fixture
def repo(project):
    # A header, since a draft installs what it lists.
    project.write("bug.py", f'# /// script\n# dependencies = ["gadget"]\n# ///\n{BUG}')
    return Repo(project.path.parent / "gadget")


def bisect(project, *args):
    done = project.cli("bisect", "bug.py", *args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def release(index, repo, version, code):
    index.publish("gadget", version, str(repo.day), module("gadget", version, code))


def test_each_change_between_releases_is_taken_to_its_commit(project, repo, index):
    """The bug comes on a merged branch. Its fix is released from a branch, in a squashed commit."""
    repo.commit("Start", WORKS)
    repo.switch("r1.0", "main")
    repo.commit("Release 1.0.0", tag="v1.0.0")
    release(index, repo, "1.0.0", WORKS)
    repo.switch("topic", "main")
    culprit = repo.commit("Speed up work", BROKEN, {"NEWS": "faster"})
    repo.switch("main")
    repo.commit("Break the build", files={"before_build.py": "raise OSError"})
    repo.commit("Mend the build", files={"before_build.py": None})
    repo.merge("topic", "Merge pull request #7 from someone/topic")
    repo.commit("Release 1.1.0", tag="v1.1.0")
    release(index, repo, "1.1.0", BROKEN)
    original = repo.commit("Fix <b>work</b> (#8) (#9)", WORKS)
    repo.commit("Go on")
    repo.switch("r1.1", "v1.1.0")
    squashed = repo.commit("Patch release (#12)", WORKS, tag="v1.1.1")
    release(index, repo, "1.1.1", WORKS)
    repo.switch("main")
    repo.git("remote", "add", "origin", "git@github.com:example/gadget.git")
    untouched = repo.fingerprint()

    answer = bisect(project, "gadget", "--repo", repo, *SYMPTOM)

    broke, fixed = (change["commit"] for change in answer["changes"])
    assert (broke["hash"], broke["title"], broke["pull_request"]) == (culprit, "Speed up work", 7)
    assert (broke["candidates"], broke["files"]) == ([culprit], ["NEWS", "gadget/__init__.py"])
    assert broke["link"] == f"https://github.com/example/gadget/commit/{culprit}"
    assert (fixed["hash"], fixed["pull_request"]) == (squashed, 12)
    on_main = fixed["on_default_branch"]
    assert (on_main["hash"], on_main["pull_request"]) == (original, 9)
    sides = [cell for cell in answer["trials"] if cell["id"] in broke["cells"]]
    assert [(cell["started"], cell["attempts"] >= 2) for cell in sides] == [("fresh", True)] * 2
    assert repo.fingerprint() == untouched

    page = (project.path / "reports/index.html").read_text()
    assert f'href="{broke["link"]}"' in page and "Fix &lt;b&gt;work&lt;/b&gt; (#8)" in page
    draft = project.cli("draft", "bug.py", "--to", "keras").stdout
    assert f"It starts in commit {culprit[:10]}, Speed up work, from pull request 7" in draft
    assert f"On the default branch it ends in commit {original[:10]}" in draft


def test_untestable_commits_leave_candidates_and_no_guess(project, repo):
    repo.commit("Start", WORKS, tag="good")
    untestable = [
        repo.commit("Crash otherwise", CRASHES),
        repo.commit("Do not import", UNIMPORTABLE),
        repo.commit("Do not build", BROKEN, {"pyproject.toml": "[oops"}),
    ]
    first_seen = repo.commit("Build again", files={"pyproject.toml": pyproject()})
    command = ("--repo", repo.url, "--good", "good", "--bad", "main", *SYMPTOM)

    [change] = bisect(project, *command)["changes"]

    assert change["commit"]["hash"] is None
    assert change["commit"]["candidates"] == [first_seen, *reversed(untestable)]
    assert (change["from"], change["to"]) == ("clean", "reproduced")
    printed = project.cli("bisect", "bug.py", *command).stdout
    assert "Broke in one of 4 gadget commits" in printed and "gadget does not import" in printed


def test_a_fix_is_found_while_dependencies_move_and_the_script_lies_in_the_checkout(project, index):
    for name in ("before", "after"):
        index.publish(name, "1.0")
    repo = Repo(project.path)
    needing = {
        name: {"pyproject.toml": pyproject(dependencies=[name])} for name in ("before", "after")
    }
    bad = repo.commit("Start", f"import before\n{BROKEN}", needing["before"])
    fix = repo.commit("Fix it with a package that is not declared yet", f"import after\n{WORKS}")
    repo.commit("Declare it", files=needing["after"])
    project.write("bug.py", BUG)

    [change] = bisect(project, "--repo", ".", "--good", "HEAD", "--bad", bad)["changes"]

    assert change["headline"] == f"Fixed in gadget commit {fix[:10]}"
    assert (change["before"], change["from"], change["to"]) == (
        f"git-{bad[:10]}",
        "failed",
        "clean",
    )


def test_a_dropped_dependency_and_a_second_try_after_a_revert_are_the_commits(project, repo, index):
    index.publish("helper", "1.0")
    code, with_it = "def work():\n    import helper\n", pyproject(dependencies=["helper"])
    repo.commit("Start", code, {"pyproject.toml": with_it}, tag="good")
    repo.commit("Edit the docs")
    repo.commit("Drop it (#5)", files={"pyproject.toml": pyproject()})
    repo.commit("Edit them again")
    repo.commit('Revert "Drop it (#5)"', files={"pyproject.toml": with_it})
    culprit = repo.commit("Drop it after all", files={"pyproject.toml": pyproject()})
    repo.commit("Edit them once more")

    [change] = bisect(project, "--repo", repo, "--good", "good", "--bad", "main")["changes"]

    assert change["commit"]["hash"] == culprit


def test_a_fix_is_found_from_a_bad_tag_that_is_off_the_branch(project, repo):
    repo.commit("Start", BROKEN)
    repo.switch("r1.0", "main")
    repo.commit("Release", tag="v1.0.0")
    repo.switch("main")
    fix = repo.commit("Fix", WORKS)
    [change] = bisect(project, "--repo", repo, "--good", "main", "--bad", "v1.0.0")["changes"]
    assert (change["to"], change["commit"]["hash"]) == ("clean", fix)


def test_a_commit_must_print_what_its_release_did(project, repo, index):
    for version, released, committed in (("1.0.0", "a", "a"), ("1.1.0", "b", "c")):
        repo.commit("Release", f"def work(): print('got {committed}')\n", tag=f"v{version}")
        release(index, repo, version, f"def work(): print('got {released}')\n")
    [change] = bisect(project, "gadget", "--repo", repo, "--no-blame")["changes"]
    assert (change["output"]["after"], change["commit"]) == (["got b"], None)


def test_a_bug_of_a_release_branch_alone_is_not_blamed_on_the_next_release(project, repo, index):
    repo.commit("Start", WORKS)
    repo.switch("r1.0", "main")
    picked = repo.commit("Pick a bad patch", BROKEN, tag="v1.0.1")
    release(index, repo, "1.0.1", BROKEN)
    repo.switch("main")
    repo.commit("Release 1.1.0, with no tag")
    release(index, repo, "1.1.0", WORKS)

    answer = bisect(project, "gadget", "--repo", repo, "--no-blame", *SYMPTOM)

    assert answer["changes"][0]["commit"] is None
    assert "There is no tag for 1.1.0" in answer["notes"][0]
    assert f"on the branch of v1.0.1, at {picked[:10]} (Pick a bad patch)" in answer["notes"][1]


def test_a_source_is_held_still_while_another_package_is_searched(project, repo):
    code = "import widget\ndef work():\n    widget.work()\n"
    head = repo.commit("Start", code, {"pyproject.toml": pyproject(dependencies=["widget"])})

    answer = bisect(project, "widget>=1.1,<=1.2", "--env", "gadget @ ../gadget")

    [change] = answer["changes"]
    assert (change["after"], change["blame"], change["commit"]) == ("1.2.0", ["widget"], None)
    cells = [*answer["cells"], *answer["trials"]]
    assert {cell["packages"]["gadget"] for cell in cells} == {f"git-{head[:10]}"}


def test_tensorflow_is_not_built_but_narrowed_to_the_commits_of_two_nightlies(project, index):
    for day, commit, works in (
        ("07-01", "a" * 11, True),
        ("08-01", "b" * 11, True),
        ("10-30", "c" * 11, False),
    ):
        version = f"2.18.0.dev2024{day.replace('-', '')}"
        names = f"class version:\n    GIT_VERSION = 'v1.12.1-99-g{commit}'\nWORKS = {works}\n"
        files = {name: code + names for name, code in tensorflow_files(version).items()}
        index.publish("tf-nightly", version, f"2024-{day}", files)
    script = "import tensorflow as tf\nassert vars(tf).get('WORKS', tf.__version__ < '2.18')\n"
    project.write("bug.py", script)
    command = ("tensorflow>=2.17", "--repo", "../tensorflow", "--no-blame", "--json")

    done = project.cli("bisect", "bug.py", *command)

    assert done.stderr.startswith("TensorFlow is not built from source"), done.stderr
    commit = json.loads(done.stdout)["changes"][0]["commit"]
    assert (commit["hash"], commit["between"]) == (None, ["b" * 11, "c" * 11])
    assert commit["link"].endswith(f"/tensorflow/compare/{'b' * 11}...{'c' * 11}")


def test_a_wrong_question_gets_its_cause_and_no_search(project, repo, index, tmp_path):
    repo.commit("Begin", CRASHES, tag="crashes")
    repo.commit("Start", BROKEN, tag="old")
    repo.commit("Fix", WORKS, tag="fixed")
    repo.commit("Go on")
    repo.clone(tmp_path / "shallow", "--depth=2")
    plain = Repo(tmp_path / "plain")
    plain.commit("Start", files={"pyproject.toml": None})
    refs = ("--good", "old", "--bad", "main")
    refused = {
        (repo, *refs): "--good old is not good: it is reproduced. --bad is clean, so swap the two",
        (repo, "--good", "fixed", "--bad", "main"): "--bad main is not bad",
        (repo, "--good", "main", "--bad", "crashes"): "--bad crashes does not show the symptom",
        (repo, "--good", "odl", "--bad", "main"): "has no branch, tag or commit 'odl'",
        (repo, "--good", "HEAD", "--bad", "main"): "are the same commit",
        (repo, "widget"): "--repo holds gadget, and widget is another package",
        ("../shallow", "gadget"): "../shallow is a shallow clone",
        (plain, "gadget"): "is no package",
        ("../tensorflow", *refs): "TensorFlow is not built from source",
    }
    for (location, *rest), message in refused.items():
        done = project.cli("bisect", "bug.py", "--repo", location, *rest, *SYMPTOM)
        assert done.returncode == 2 and message in done.stderr, done.stderr
    done = project.cli("bisect", "bug.py", "gadget", "--repo", f"{repo.url}-gone")
    assert done.returncode == 3 and "does not answer" in done.stderr
    assert not index.requests
