"""What an answer says of the commit that was found: its title, pull request, files and link."""

import re

from harness.bisect.commits.graph import Found
from harness.envs.sources import history
from harness.envs.sources.repository import Repository
from harness.frameworks.trackers import repository_page
from harness.store.answer import Candidate, FoundCommit

# Such as `https://github.com/owner/name.git`, `git@github.com:owner/name` and their ssh:// form.
_ON_A_FORGE = re.compile(
    r"(?:[a-z+]+://)?(?:[\w.-]+@)?((?:github|gitlab|codeberg)\.[\w.-]+)[:/]([\w./-]+?)(?:\.git)?/?"
)
MOST_TITLES = 40


def page_of(repository: Repository, package: str) -> str:
    """The address of a repository's web page, by its remote or else by its package. Or empty."""
    match = _ON_A_FORGE.fullmatch(repository.url)
    return f"https://{match[1]}/{match[2]}" if match else repository_page(package)


def described(found: Found, repository: Repository, package: str, tip: str) -> FoundCommit:
    """The facts of a search's answer. `tip` is the end that has it in its history."""
    page, newest = page_of(repository, package), repository.commit(found.candidates[0])
    if len(found.candidates) > 1:
        commits = map(repository.commit, found.candidates[:MOST_TITLES])
        return FoundCommit(
            link=page and f"{page}/compare/{found.before[0]}...{newest.hash}",
            candidates=tuple(found.candidates),
            titles=tuple(Candidate(hash=one.hash, title=one.title) for one in commits),
        )
    return FoundCommit(
        hash=newest.hash,
        title=newest.title,
        pull_request=history.pull_request_of(repository, newest, tip),
        link=page and f"{page}/commit/{newest.hash}",
        candidates=(newest.hash,),
        files=history.files_changed(repository, newest),
        day=str(newest.day),
        is_merge=len(newest.parents) > 1,
    )
