"""A git repository to read commits from: the user's own clone, or our mirror of a remote one."""

import os
import re
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.envs.programs import Programs
from harness.envs.sources.git import Git, GitFailed
from harness.errors import InputError, Unavailable, closest
from harness.files import digest, locked, write_atomically
from harness.spec.source_packages import (
    is_remote,
    pull_request_in,
    pull_request_ref,
    without_logins,
)
from harness.text import one_line

# How long a remote may take to list its refs. A fetch may take longer, as long as it moves.
ANSWER_SECONDS = 20

_WHOLE_HASH = re.compile("[0-9a-f]{40}")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
# In a fork's clone, `upstream` has the pull requests.
_REMOTES = ("upstream", "origin")
_USUAL_BRANCHES = ("main", "master")


class Commit(NamedTuple):
    """One commit's facts."""

    hash: str
    parents: tuple[str, ...]
    # When it was committed, in UTC.
    day: date
    title: str


class Repository:
    """The commits of one repository, by whole hashes. `open_repository` makes one."""

    def __init__(self, git: Git, location: str, subdirectory: str = "") -> None:
        self.git = git
        self.location = location
        # The folder within the repository that `location` names, if it is not the top.
        self.subdirectory = subdirectory

    def __str__(self) -> str:
        return without_logins(self.location)

    def resolve(self, ref: str) -> str:
        """The commit that a ref names. Raises InputError if there is none."""
        number = pull_request_in(ref)
        if found := self._pull_request(number) if number else self._find(ref):
            return found
        if number:
            raise InputError(f"{self} has no pull request {number}")
        names = self.git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags")
        hint = f" Did you mean {near!r}?" if (near := closest(ref, names.split())) else ""
        if self.is_shallow:
            hint += " It is a shallow clone, which `git fetch --unshallow --tags` completes."
        raise InputError(f"{self} has no branch, tag or commit {ref!r}.{hint}")

    def commit(self, hash: str) -> Commit:
        line = self.git("log", "-1", "--format=%P%x00%ct%x00%s", hash, "--")
        parents, seconds, title = line.split("\0", 2)
        day = datetime.fromtimestamp(int(seconds), UTC).date()
        return Commit(hash, tuple(parents.split()), day, one_line(title))

    def is_branch(self, ref: str) -> bool:
        """Whether a ref names a line of work, and not one commit."""
        if pull_request_in(ref):
            return True
        names = (
            self.git.or_empty("rev-parse", "--verify", "--symbolic-full-name", one)
            for one in self._spellings(ref)
        )
        return next(filter(None, names), "").startswith(("refs/heads/", "refs/remotes/"))

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def check_history(self, purpose: str) -> None:
        """Raise InputError for a shallow clone. `purpose` is as in "a bisect"."""
        if self.is_shallow:
            raise InputError(
                f"{self} is a shallow clone, and {purpose} needs its history: run "
                "`git fetch --unshallow --tags` in it, or check it out with `fetch-depth: 0`"
            )

    def tags(self) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags").split()

    def default_branches(self) -> dict[str, list[str]]:
        """By name, the tips of the branches that may be the default one, the likeliest first.

        A clone has several copies of a branch, of which some may be stale.
        """
        heads = [f"refs/remotes/{remote}/HEAD" for remote in _REMOTES]
        targets = [self.git.or_empty("symbolic-ref", "--quiet", head) for head in heads]
        found = {}
        for name in (*(one.split("/", 3)[3] for one in targets if one), *_USUAL_BRANCHES):
            refs = [f"refs/heads/{name}", *(f"refs/remotes/{one}/{name}" for one in _REMOTES)]
            if tips := list(dict.fromkeys(filter(None, map(self._commit_of, refs)))):
                found[name] = tips
        return found or {"HEAD": [self._commit_of("HEAD")]}

    def tip_of_remote(self) -> str | None:
        """The remote's default branch as it is now, which a pull request is measured against."""
        return self._fetch("HEAD") if self._remote else None

    @cached_property
    def url(self) -> str:
        """The address of the repository's remote, without its login. Empty if it has none."""
        remote = self._remote and self.git.or_empty("remote", "get-url", self._remote)
        return without_logins(remote)

    @cached_property
    def _remote(self) -> str:
        remotes = self.git("remote").split()
        return next((name for name in (*_REMOTES, *remotes) if name in remotes), "")

    def _spellings(self, ref: str) -> list[str]:
        # A clone has most branches only under its remote's name.
        return [] if ref.startswith("-") else [ref, *(f"{one}/{ref}" for one in _REMOTES)]

    def _find(self, ref: str) -> str | None:
        return next(filter(None, map(self._commit_of, self._spellings(ref))), None)

    def _commit_of(self, ref: str) -> str:
        return self.git.or_empty("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")

    def _pull_request(self, number: int) -> str | None:
        ref = pull_request_ref(number)
        return self._fetch(ref) if self._remote else self._commit_of(ref)

    def _fetch(self, ref: str) -> str | None:
        """Fetch the commit that a ref has on the remote. No ref is written here."""
        tips = (line.split("\t") for line in self._ask_remote(ref).splitlines())
        tip = next((hash for hash, name in tips if name == ref), None)
        if tip:
            self._download("--refmap=", "--", self._remote, ref)
        return tip

    def _ask_remote(self, ref: str, *options: str) -> str:
        try:
            return self.git("ls-remote", *options, "--", self._remote, ref, timeout=ANSWER_SECONDS)
        except GitFailed as error:
            raise Unavailable(f"{self.url} does not answer: {error}") from None

    def _download(self, *arguments: str) -> None:
        try:
            self.git(*_FETCH, *arguments)
        except GitFailed as error:
            raise Unavailable(f"{self.url} could not be fetched: {error}") from None


class _Mirror(Repository):
    """Our own copy of a remote repository, which is brought up to date when it is first needed."""

    def __init__(self, programs: Programs, url: str, folder: Path) -> None:
        super().__init__(Git(programs, folder), url)
        # The URL is given to each command, so that no file has its login.
        self._remote, self.url = url, without_logins(url)
        self._folder, self._programs = folder, programs
        self._is_current = False

    def resolve(self, ref: str) -> str:
        # A whole hash cannot move, so it needs no network once it is here.
        is_here = _WHOLE_HASH.fullmatch(ref) and self._folder.is_dir() and self._commit_of(ref)
        if not is_here:
            self._update()
        return super().resolve(ref)

    def tags(self) -> list[str]:
        self._update()
        return super().tags()

    def default_branches(self) -> dict[str, list[str]]:
        head = self.tip_of_remote()
        return ({"HEAD": [head]} if head else {}) | super().default_branches()

    def tip_of_remote(self) -> str | None:
        self._update()
        return self._commit_of("HEAD") or None

    def _find(self, ref: str) -> str | None:
        found = super()._find(ref)
        if not found and ref.startswith("refs/"):
            return self._fetch(ref)
        if not found and _WHOLE_HASH.fullmatch(ref):
            # Most servers also hand out a commit that is on no branch.
            self.git.or_empty(*_FETCH, "--", self._remote, ref)
            return self._commit_of(ref)
        return found

    def _update(self) -> None:
        with locked(self._folder.with_suffix(".lock"), stopped=self._programs.is_stopped):
            if self._is_current:
                return
            self._folder.mkdir(exist_ok=True)
            self.git("init", "--quiet", "--bare", "--template=")
            # We hold the only right to write here, so these were left by a git that was killed.
            for stale in (*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")):
                stale.unlink()
            head = re.search(r"ref: (\S+)\tHEAD", self._ask_remote("HEAD", "--symref"))
            everything = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            self._download("--prune", "--update-shallow", "--", self._remote, *everything)
            if head:
                self.git("symbolic-ref", "HEAD", head[1])
            self._is_current = True


def open_repository(location: str, programs: Programs, cache: Path) -> Repository:
    """The repository at a path or a URL, with our files for it in `cache`. Raises InputError.

    A user's repository is never changed: what must be fetched for it is kept in `cache`.
    """
    if is_remote(location):
        return _Mirror(programs, location, cache / digest(without_logins(location)))
    folder = Path(os.path.expanduser(location)).resolve()
    if not folder.is_dir():
        raise InputError(f"{location}: there is no such folder")
    try:
        facts = Git(programs, folder)("rev-parse", "--git-path", "objects", "--show-prefix")
    except GitFailed as error:
        cause = "it is no git repository" if "not a git" in str(error) else error
        raise InputError(f"{location}: {cause}") from None
    objects, _, prefix = facts.partition("\n")
    theirs = (folder / objects).resolve()
    ours = cache / digest(str(theirs))
    (ours / "pack").mkdir(parents=True, exist_ok=True)
    write_atomically(ours / "info" / "alternates", f"{theirs}\n")
    return Repository(Git(programs, folder, ours), location, prefix.strip("/"))
