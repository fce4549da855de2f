"""A lock: all that it takes to build one environment again."""

from functools import cached_property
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
        return digest([self.python, self.platform, files, self.contents, *self.libraries])

    @cached_property
    def versions(self) -> dict[str, str]:
        """Versions by distribution, and by everyday name: `tensorflow` beside `tensorflow-cpu`."""
        return with_families({name: package.version for name, package in self.packages.items()})

    @property
    def headline(self) -> str:
        """Up to three packages that best name the lock: `keras 3.6.0, tensorflow 2.17.0`."""
        versions = self.versions
        names = [name for name in dict.fromkeys((*HEADLINE, *self.pinned)) if name in versions]
        return (
            ", ".join(f"{n} {versions[n]}" for n in (names or list(versions))[:3]) or "no packages"
        )

    @property
    def taken_as_is(self) -> bool:
        """Whether it describes the user's own interpreter or image, which is not built."""
        return bool(self.interpreter or self.image)

    def text(self) -> str:
        """The lock as a requirements file, which pip, uv and `--env` all read."""
        lines = [f"# python: {self.python}", f"# platform: {self.platform}"]
        if self.as_of:
            lines.append(f"# as-of: {self.as_of}")
        lines += [f"# from conda-forge: {library}" for library in self.libraries]
        # Installers want a hash for every package or for none.
        hashed = all(package.hashes for package in self.packages.values())
        for name, package in self.packages.items():
            hashes = "".join(f" --hash={value}" for value in package.hashes if hashed)
            lines.append(f"{name}=={package.version}{hashes}")
        return "\n".join(lines) + "\n"


class LockRecord(Value):
    """A lock, with what the cache keeps beside it."""

    lock: Lock
    floats: bool
    resolved_at: float
    # The lock's notes on what became of a file, or of a project's bounds. Every run says them.
    file_notes: tuple[str, ...] = ()
