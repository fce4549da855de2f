"""A lock: all that it takes to build one environment again."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import model_validator

from harness.files import digest
from harness.frameworks.packages import HEADLINE, with_families
from harness.value import Value

# How the note on an override ended when locks had no `overrides`. It must stay as it was written.
_OLD_OVERRIDE_NOTE = " overrides another package's bound"


class Package(Value):
    """One locked package."""

    version: str
    hashes: tuple[str, ...] = ()
    # Bytes to download, where the index says.
    size: int = 0
    # The day of upload, as YYYY-MM-DD, where the index says.
    released: str | None = None


def source_label(commit: str | None, edits: str) -> str:
    """What a report calls a build from source, in place of a version.

    `edits` is a hash of the wheel, if that is not just the commit's.
    """
    if commit is None:
        return f"folder-{edits[:10]}"
    return f"git-{commit[:10]}" + (f"+edits.{edits[:6]}" if edits else "")


class LockedSource(Value):
    """What a locked package was built from, if it is no release."""

    label: str
    # None for a folder that is not in git.
    commit: str | None
    # Whether it is a work tree that differs from that commit.
    edited: bool
    # Its path in the wheelhouse, and the top-level names that it makes importable.
    wheel: str
    modules: tuple[str, ...]

    @property
    def in_words(self) -> str:
        if self.commit is None:
            return "a folder"
        return f"commit {self.commit[:10]}" + (" with edits" if self.edited else "")


class Lock(Value):
    """The exact Python and packages of an environment.

    It holds no URL, so it names no index and no credentials.
    """

    python: str
    platform: str
    packages: dict[str, Package]
    # CUDA libraries from conda-forge, for a TensorFlow too old to get them from the index.
    libraries: tuple[str, ...] = ()
    # Nothing uploaded after this day was considered. None if no day was imposed.
    as_of: str | None = None
    # The packages that were asked for by version, most important first.
    pinned: tuple[str, ...] = ()
    # Choices that the user would not expect, such as a pin that overrode a bound.
    notes: tuple[str, ...] = ()
    # An environment that is taken as it is: where it is, and a hash of its present contents.
    interpreter: str | None = None
    image: str | None = None
    contents: str = ""
    # The pins that won over another package's bound, as requirements: `keras==3.0.4`.
    overrides: tuple[str, ...] = ()
    # Those of the packages that were built from source, by name.
    sources: dict[str, LockedSource] = {}
    # Whether a stranger may have chosen its packages, so that none may run outside a cell.
    untrusted: bool = False

    @model_validator(mode="before")
    @classmethod
    def _recover_overrides(cls, data: Any) -> Any:
        """Fill in `overrides` for a stored lock that has them only in its notes."""
        if not isinstance(data, dict) or "overrides" in data:
            return data
        notes = data.get("notes")
        if not isinstance(notes, list | tuple):
            return data
        pins = [
            note.removesuffix(_OLD_OVERRIDE_NOTE)
            for note in notes
            if isinstance(note, str) and note.endswith(_OLD_OVERRIDE_NOTE)
        ]
        return data | {"overrides": pins}

    @cached_property
    def digest(self) -> str:
        """A hash that is the same for any two locks that build the same environment."""
        files = {name: [p.version, sorted(p.hashes)] for name, p in self.packages.items()}
        # Two commits may give one wheel, and a result must still name the right one.
        labels = [source.label for source in self.sources.values()]
        extras = [*self.libraries, *labels, *["untrusted"] * self.untrusted]
        return digest([self.python, self.platform, files, self.contents, *extras])

    @cached_property
    def versions(self) -> dict[str, str]:
        """Versions by distribution, and by everyday name: `tensorflow` beside `tensorflow-cpu`."""
        return with_families({name: package.version for name, package in self.packages.items()})

    @cached_property
    def source_labels(self) -> dict[str, str]:
        """What to show in place of the versions of packages that were built from source."""
        return with_families({name: source.label for name, source in self.sources.items()})

    @property
    def built_modules(self) -> list[str]:
        """The top-level names that its sources make importable."""
        return [module for source in self.sources.values() for module in source.modules]

    @property
    def headline(self) -> str:
        """Up to three packages that best name the lock: `keras 3.6.0, tensorflow 2.17.0`."""
        versions = self.versions | self.source_labels
        names = [name for name in dict.fromkeys((*HEADLINE, *self.pinned)) if name in versions]
        return (
            ", ".join(f"{n} {versions[n]}" for n in (names or list(versions))[:3]) or "no packages"
        )

    @property
    def taken_as_is(self) -> bool:
        """Whether it describes the user's own interpreter or image, which is not built."""
        return bool(self.interpreter or self.image)

    def text(self, wheels: Mapping[str, Path] | None = None) -> str:
        """The lock as a requirements file, which pip, uv and `--env` all read.

        `wheels` has the files of its sources. Without it their lines name no real place, so that
        no installer takes the release with the same number instead.
        """
        lines = [f"# python: {self.python}", f"# platform: {self.platform}"]
        if self.as_of:
            lines.append(f"# as-of: {self.as_of}")
        lines += [f"# from conda-forge: {library}" for library in self.libraries]
        # Installers want a hash for every package or for none.
        hashed = all(package.hashes for package in self.packages.values())
        for name, package in self.packages.items():
            hashes = "".join(f" --hash={value}" for value in package.hashes if hashed)
            if source := self.sources.get(name):
                place = wheels[name].as_uri() if wheels else f"file:///built-from/{source.label}"
                lines.append(f"{name} @ {place}{hashes}")
            else:
                lines.append(f"{name}=={package.version}{hashes}")
        return "\n".join(lines) + "\n"


class LockRecord(Value):
    """A lock, with what the cache keeps beside it."""

    lock: Lock
    floats: bool
    resolved_at: float
    # The lock's notes on what became of a file, or of a project's bounds. Every run says them.
    file_notes: tuple[str, ...] = ()
