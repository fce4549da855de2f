"""Reading the pylock.toml (PEP 751) that `uv pip compile` prints."""

import tomllib

from packaging import pylock

from harness.envs.lock import Package
from harness.errors import Unavailable


def read_pylock(text: str) -> dict[str, Package]:
    """The resolved packages by name, without the URLs that they came from."""
    table = tomllib.loads(text)
    for entry in table.setdefault("packages", []):
        # uv lists old sdists, such as a .tar.bz2 beside the wheels, whose names packaging refuses.
        if "sdist" in entry:
            entry["sdist"]["name"] = f"{entry['name']}-{entry.get('version')}.tar.gz"
    try:
        entries = pylock.Pylock.from_dict(table).packages
    except pylock.PylockValidationError as error:
        raise Unavailable(f"uv wrote a lock that is not valid: {error}") from None
    return {entry.name: _package(entry) for entry in entries}


def _package(entry: pylock.Package) -> Package:
    files: list[pylock.PackageWheel | pylock.PackageSdist] = list(entry.wheels or ())
    if entry.sdist and not files:
        files = [entry.sdist]
    times = [file.upload_time for file in files if file.upload_time]
    hashes = {file.hashes["sha256"] for file in files if "sha256" in file.hashes}
    return Package(
        version=str(entry.version),
        hashes=tuple(f"sha256:{value}" for value in sorted(hashes)),
        size=next((file.size or 0 for file in files), 0),
        released=str(min(times).date()) if times else None,
    )
