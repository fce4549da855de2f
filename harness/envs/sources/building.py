"""From a source to its wheel: take a snapshot, and have it built unless that was done before."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

from harness.envs.cache import SOURCES, Cache
from harness.envs.layers import Layer
from harness.envs.lock import source_label
from harness.envs.once import Once
from harness.envs.programs import Programs
from harness.envs.sources import snapshot as snapshots
from harness.envs.sources.repository import Repository, open_repository
from harness.envs.sources.snapshot import Snapshot
from harness.envs.sources.unbuilt import Layout
from harness.envs.sources.wheelhouse import Wheel, Wheelhouse
from harness.errors import InputError, Unavailable
from harness.files import digest, locked
from harness.frameworks.packages import family
from harness.spec.project.backend import BuildTask
from harness.spec.project.source_task import has_packaging, task_for
from harness.spec.source_packages import SourcePackage, without_logins

# Raise this when the same files should give another wheel.
BUILD_VERSION = 1

# Runs a build in containment, and gives the wheel's name and bytes. It is also given a name for
# the source and the source's day. Raises Unavailable.
WheelBuilder = Callable[[BuildTask, str, date], tuple[str, bytes]]


@dataclass(frozen=True)
class BuiltSource:
    """A source's wheel, and the snapshot that it was built from."""

    wheel: Wheel
    commit: str | None
    edited: bool
    day: date
    # Its requirements that, by its own settings, do not come from a public index.
    private: tuple[str, ...] = ()
    # The submodules that the build did without.
    lacks: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return source_label(self.commit, self.wheel.sha256 if self.edited else "")


class Sources:
    """The sources of one session. A branch or a work tree is read once, so all its cells agree."""

    def __init__(self, cache: Cache, programs: Programs, build: WheelBuilder) -> None:
        self._cache = cache
        self._programs = programs
        self._build = build
        self._wheelhouse = Wheelhouse.of(cache)
        self._held = ExitStack()
        self._in_use: Once[None] = Once()
        self._repositories: Once[Repository] = Once()
        self._built: Once[BuiltSource] = Once(remember=Unavailable)
        self._layouts: Once[Layout] = Once()

    def repository(self, location: str) -> Repository:
        """The repository at a path or a URL. Raises InputError if there is none at that path."""
        self._in_use.get(SOURCES, self._keep_from_eviction)
        folder = self._cache / SOURCES / "git"
        opening = partial(open_repository, location, self._programs, folder)
        return self._repositories.get(location, opening)

    def built(self, source: SourcePackage) -> BuiltSource:
        """The wheel of a source.

        Raises InputError if the source is named wrongly, and Unavailable if it cannot be built.
        """
        built = self.built_at(source.location, source.ref, source.subdirectory)
        if family(built.wheel.name) != source.requirement.family:
            # A package may have been renamed, and one such commit must not end a search.
            error = Unavailable if source.ref else InputError
            place = without_logins(source.location)
            raise error(f"{place} holds the package {built.wheel.name}, and not {source.name}")
        return built

    def built_at(self, location: str, ref: str, subdirectory: str = "") -> BuiltSource:
        """As `built`, for whichever package is there. With no ref, it is of the work tree."""
        place = location, ref, subdirectory
        return self._built.get(place, partial(self._wheel_of, *place))

    def layer_at(self, location: str, commit: str, like: str) -> Layer:
        """A commit's files, unbuilt, laid out as the wheel of the commit `like` is.

        Raises Unavailable.
        """
        repository, wheel = self.repository(location), self.built_at(location, like).wheel

        def layout() -> Layout:
            source = snapshots.of_commit(repository, like).files
            return Layout(source, self._wheelhouse.files_of(wheel), wheel.modules)

        source = snapshots.of_commit(repository, commit).files
        return self._layouts.get(wheel.path, layout).layer(source)

    def close(self) -> None:
        self._held.close()

    def _keep_from_eviction(self) -> None:
        guard = self._cache.guard(SOURCES, "use")
        self._held.enter_context(locked(guard, shared=True, stopped=self._programs.is_stopped))
        guard.touch()

    def _wheel_of(self, location: str, ref: str, subdirectory: str) -> BuiltSource:
        if ref:
            repository = self.repository(location)
            snapshot = snapshots.of_commit(repository, repository.resolve(ref), subdirectory)
            name = f"commit {(snapshot.commit or '')[:10]}"
        else:
            folder = os.path.join(location, subdirectory) if subdirectory else location
            snapshot, name = self._work_tree(folder), f"the folder {folder}"
        try:
            task = task_for(snapshot.files, snapshot.tag)
            key = digest([task.tree.digest, task.variables, BUILD_VERSION])
            # Another run may be building the same files.
            with locked(self._cache.guard(key[:2], "wheel"), stopped=self._programs.is_stopped):
                wheel = self._wheelhouse.find(key)
                wheel = wheel or self._wheelhouse.add(key, *self._build(task, name, snapshot.day))
        except Unavailable as error:
            raise error.within(f"{name} does not build") from None
        private = tuple(n for n, one in task.declared.sources.items() if one.kind != "index")
        return BuiltSource(
            wheel, snapshot.commit, snapshot.edited, snapshot.day, private, snapshot.lacks
        )

    def _work_tree(self, location: str) -> Snapshot:
        folder = Path(os.path.expanduser(location))
        if not folder.is_dir():
            raise InputError(f"{location}: there is no such folder")
        if not has_packaging(os.listdir(folder)):
            raise InputError(
                f"the folder {location} is no package: it has no pyproject.toml or setup.py"
            )
        self._in_use.get(SOURCES, self._keep_from_eviction)
        in_git = any((place / ".git").exists() for place in (folder, *folder.resolve().parents))
        return snapshots.of_work_tree(folder, self.repository(location) if in_git else None)
