"""Which commit a change is compared with."""

import pytest
from support.repositories import WORKS, Repo

from harness.envs.programs import Programs
from harness.envs.sources.repository import open_repository
from harness.errors import InputError
from harness.verify.sides import find_sides


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A remote with pull requests in each state, and a clone that was made before all of them."""
    root = tmp_path_factory.mktemp("sides")
    repo = Repo(root / "remote")
    repo.commit("first", WORKS)
    repo.commit("second")
    repo.clone(root / "stale")
    repo.commit("start")
    for number, branch in enumerate(("open", "merged", "forwarded"), 1):
        repo.switch(branch, "main")
        repo.commit(f"{branch} 1")
        repo.git("update-ref", f"refs/pull/{number}/head", repo.commit(f"{branch} 2"))
    repo.switch("main")
    repo.git("merge", "--quiet", "forwarded")
    repo.merge("merged", "merge")
    repo.commit("later")
    repo.clone(root / "clone")
    repo.clone(root / "shallow", "--depth=1")
    places = {name: str(root / name) for name in ("stale", "clone", "shallow")} | {"url": repo.url}
    return {name: open_repository(one, Programs(), root / "cache") for name, one in places.items()}


@pytest.mark.parametrize(
    ("place", "ref", "base", "change"),
    [
        ("clone", "main", "merge", "later"),
        ("clone", "origin/open^{commit}", "open 1", "open 2"),
        ("clone", "open", "start", "open 2"),
        ("url", "open", "start", "open 2"),
        ("clone", "merged", "start", "merged 2"),
        ("clone", "main~1", "forwarded 2", "merge"),
        ("url", "refs/pull/1/head", "start", "open 2"),
        ("stale", "refs/pull/1/head", "start", "open 2"),
        ("stale", "refs/pull/2/head", "start", "merged 2"),
    ],
)
def test_a_commit_has_its_parent_and_a_branch_its_start(world, place, ref, base, change):
    sides = find_sides(world[place], ref, None)
    assert (sides.base.title, sides.change.title, sides.fork) == (base, change, None)


def test_a_branch_starts_at_the_nearest_of_the_lines_that_it_may_come_from(tmp_path):
    repo = Repo(tmp_path / "remote")
    repo.commit("released", WORKS)
    repo.switch("develop", "main")
    repo.commit("another's fix")
    repo.switch("topic", "develop")
    repo.commit("mine 1")
    repo.commit("mine 2")
    repo.switch("develop")
    for place in (repo.url, str(repo.clone(tmp_path / "clone"))):
        opened = open_repository(place, Programs(), tmp_path / "cache")
        assert find_sides(opened, "topic", None).base.title == "another's fix"


def test_a_named_base_that_has_moved_on_comes_with_the_fork(world):
    sides = find_sides(world["clone"], "open", "main")
    assert (sides.base.title, sides.fork.title) == ("later", "start")


@pytest.mark.parametrize(
    ("place", "ref", "base", "message"),
    [
        ("shallow", "main", None, "is a shallow clone"),
        ("stale", "main~1", None, "the first commit"),
        ("clone", "main", "HEAD", "the change itself"),
        ("clone", "merged", "main", "already has merged in its history"),
        ("url", "refs/pull/3/head", None, "nothing tells where this pull request started"),
    ],
)
def test_a_base_is_never_guessed(world, place, ref, base, message):
    with pytest.raises(InputError, match=message):
        find_sides(world[place], ref, base)
