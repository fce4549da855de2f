"""Reading real git repositories, and keeping wheels. Nothing is built here."""

import os
import socket

import pytest
from support.repositories import BROKEN, WORKS, Repo
from support.wheels import build_wheel

from harness.envs.programs import Programs
from harness.envs.sources import history, repository, snapshot, wheelhouse
from harness.envs.sources.repository import open_repository
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.errors import InputError, Unavailable
from harness.spec.project.source_task import task_for
from harness.spec.repro import Executable


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "gadget")
    repo.commit("Start", WORKS, tag="v1.0.0")
    return repo


@pytest.fixture
def opened(tmp_path):
    return lambda location: open_repository(str(location), Programs(), tmp_path / "cache")


def test_a_commit_has_all_its_files_and_links_stand_for_their_targets(repo, opened):
    repo.write(
        {".gitattributes": "gadget/hidden.py export-ignore\n", "gadget/hidden.py": "A = 1\n"}
    )
    repo.write({"shared/é x.txt": "data\n", "run.sh": "true\n"})
    (repo.path / "run.sh").chmod(0o755)
    links = {"gadget/data": "../shared", "README": "run.sh", "out": "/etc/passwd", "loop": "."}
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    (repo.path / "vendor").mkdir()

    found = snapshot.of_commit(opened(repo), repo.commit("Add odd files"))

    assert found.files["gadget/hidden.py"] == b"A = 1\n"
    assert found.files["gadget/data/é x.txt"] == b"data\n"
    assert found.files["README"] == b"true\n" and isinstance(found.files["run.sh"], Executable)
    assert "out" not in found.files and "vendor" in found.lacks
    assert (found.tag, str(found.day), found.edited) == ("v1.0.0", "2024-07-03", False)


@pytest.mark.parametrize(
    ("edit", "is_edited"),
    [
        ({}, False),
        ({"gadget/__pycache__/a.pyc": "", "gadget.egg-info/PKG-INFO": ""}, False),
        ({"gadget/__init__.py": BROKEN}, True),
        ({"gadget/new.py": ""}, True),
        ({"gadget/credentials/__init__.py": None}, True),
    ],
)
def test_a_work_tree_goes_by_its_commit_only_while_it_has_no_edit(repo, opened, edit, is_edited):
    head = repo.commit(
        "Add a module named like a secret", files={"gadget/credentials/__init__.py": ""}
    )
    repo.write(edit)
    found = snapshot.of_work_tree(repo.path, opened(repo))
    assert (found.commit, found.edited) == (head, is_edited)


def test_a_link_brings_no_file_from_outside_a_work_tree(repo, opened, tmp_path):
    (tmp_path / "private.txt").write_text("mine")
    (repo.path / "gadget/link.txt").symlink_to(tmp_path / "private.txt")
    repo.commit("Add a link")
    found = snapshot.of_work_tree(repo.path, opened(repo))
    assert "gadget/link.txt" not in found.files and not found.edited


@pytest.mark.parametrize(("tool", "is_listed"), [("setuptools_scm>=8", True), ("wheel", False)])
def test_a_backend_that_would_ask_git_for_the_files_is_given_their_list(tool, is_listed):
    system = f'[build-system]\nrequires = ["setuptools", "{tool}"]\n'.encode()
    task = task_for({"pyproject.toml": system, "MANIFEST.in": b"prune docs\n"}, "v1.2")
    manifest = task.tree.files["MANIFEST.in"]
    assert (manifest.startswith(b"global-include *"), manifest.endswith(b"prune docs\n")) == (
        is_listed,
        True,
    )


def test_a_package_may_lie_in_a_folder_of_the_repository(repo, opened):
    head = repo.commit("Add another", files={"libs/other/setup.py": "pass\n"})
    for found in (
        snapshot.of_commit(opened(repo.path / "libs/other"), head),
        snapshot.of_commit(opened(repo), head, "libs/other"),
        snapshot.of_work_tree(repo.path / "libs/other", opened(repo.path / "libs/other")),
    ):
        assert (found.files, found.edited) == ({"setup.py": b"pass\n"}, False)


def test_a_pull_request_is_fetched_without_a_change_to_the_users_clone(repo, opened, tmp_path):
    clone = repo.clone(tmp_path / "clone")
    repo.switch("theirs", "main")
    head = repo.commit("Break it", BROKEN)
    repo.git("update-ref", "refs/pull/7/head", head)
    before, ours = clone.fingerprint(), opened(clone)

    assert ours.resolve("refs/pull/7/head") == head
    assert snapshot.of_commit(ours, head).files["gadget/__init__.py"] == BROKEN.encode()
    with pytest.raises(InputError, match="has no pull request 8"):
        ours.resolve("refs/pull/8/head")
    assert clone.fingerprint() == before


def test_a_mirror_follows_its_remote_and_serves_a_known_hash_without_it(repo, opened, tmp_path):
    first = opened(repo.url).resolve("HEAD")
    second = repo.commit("Move on")
    assert [opened(repo.url).resolve(ref) for ref in ("v1.0.0", "main")] == [first, second]

    url = repo.url
    repo.path.rename(tmp_path / "gone")
    assert opened(url).resolve(first) == first
    with pytest.raises(Unavailable, match="does not answer"):
        opened(url).resolve("main")


def test_a_silent_remote_is_given_up_and_its_login_is_not_shown(opened, monkeypatch, tmp_path):
    monkeypatch.setattr(repository, "ANSWER_SECONDS", 0.5)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        place = f"127.0.0.1:{silent.getsockname()[1]}/gadget"
        with pytest.raises(Unavailable) as raised:
            opened(f"http://me:hunter2@{place}").resolve("main")
    assert str(raised.value) == f"http://{place} does not answer: nothing came within 0.5 s"
    kept = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in kept)


def test_a_wrong_place_or_ref_is_named(repo, opened, tmp_path):
    with pytest.raises(InputError, match=r"no branch, tag or commit 'mian'\. Did you mean 'main'"):
        opened(repo).resolve("mian")
    with pytest.raises(InputError, match="no branch, tag or commit '--all'"):
        opened(repo.url).resolve("--all")
    with pytest.raises(InputError, match="no such folder"):
        opened(tmp_path / "nowhere")
    with pytest.raises(InputError, match="no git repository"):
        opened(tmp_path)


def test_a_commit_gets_the_last_number_of_its_title_or_that_of_its_merge(repo, opened):
    squashed = repo.commit("Fix a crash (#12) in tile (#34)")
    repo.switch("topic", "main")
    merged = repo.commit("Work on it")
    repo.switch("main")
    direct = repo.commit('Revert "Mention #5 (#6)"')
    tip = repo.merge("topic", "Merge pull request #56 from someone/topic")
    ours = opened(repo)
    commits = map(ours.commit, (squashed, merged, direct, tip))
    assert [history.pull_request_of(ours, one, tip) for one in commits] == [34, 56, None, 56]


def test_a_wheel_is_kept_by_its_content_until_it_has_long_been_unused(tmp_path):
    house = Wheelhouse(tmp_path)
    old = house.add("a", *build_wheel("gadget", "1.0", {"gadget/a.py": "", "alone.py": ""}, ["x"]))
    assert (old.modules, old.requires) == (("alone", "gadget"), ("x",))
    assert house.find("a") == old and house.find("b") is None

    long_ago = os.path.getmtime(tmp_path) - wheelhouse.KEPT_SECONDS - 60
    for path in tmp_path.rglob("*"):
        os.utime(path, (long_ago, long_ago))
    new = house.add("b", *build_wheel("gadget", "1.0", {"gadget/b.py": ""}))

    assert new.path != old.path and house.find("a") is None
    assert {path.name for path in tmp_path.iterdir()} == {"b.json", new.path.partition("/")[0]}


def test_a_compiled_or_damaged_wheel_is_refused(tmp_path):
    compiled = build_wheel("gadget", "1.0", {}, tag="cp311-cp311-linux_x86_64")
    with pytest.raises(Unavailable, match="only pure Python"):
        Wheelhouse(tmp_path).add("a", *compiled)
    with pytest.raises(Unavailable, match="no valid wheel"):
        Wheelhouse(tmp_path).add("a", "gadget-1.0-py3-none-any.whl", b"text")
