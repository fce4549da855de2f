"""Whether a release has come out since an assessment was made."""

from collections.abc import Mapping

from packaging.version import InvalidVersion, Version

from harness.engine.session import Session
from harness.envs.release import IndexDown
from harness.triage.places import Releases


class NewReleases:
    """The newest release of each package, which is looked up once for a whole run."""

    def __init__(self, session: Session) -> None:
        self._releases = Releases(session.releases)
        self._say = session.say
        self._newest: dict[str, str | None] = {}

    def outdate(self, as_of: Mapping[str, str]) -> bool:
        """Whether one of these packages has a later release than the one named."""
        try:
            return any(
                (newest := self._look_up(package)) and Version(newest) > Version(version)
                for package, version in as_of.items()
            )
        except InvalidVersion:
            return True

    def _look_up(self, package: str) -> str | None:
        if package not in self._newest:
            try:
                self._newest[package] = self._releases.newest(package)
            except IndexDown as error:
                self._newest[package] = None
                self._say(f"{package}: {error}. Stored answers are kept, and may miss a release.")
        return self._newest[package]
