"""Describing a Python interpreter on this machine: its folders and its packages."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from harness.envs.cache import Installed
from harness.envs.dist_info import installed_versions
from harness.envs.lock import Lock, Package
from harness.envs.platforms import host_platform
from harness.envs.programs import Programs
from harness.errors import Unavailable
from harness.files import digest, walk_files

_DESCRIBE = """
import os, platform, site, sys
print(repr({
    "python": platform.python_version(),
    "executable": sys.executable,
    "prefix": sys.prefix,
    "base": [sys.base_prefix, os.path.dirname(os.path.dirname(os.path.realpath(sys.executable)))],
    "path": [folder for folder in sys.path[1:] if os.path.isdir(folder)],
    # An editable install may be found through an import hook, and not on the path.
    "hooked": [
        folder
        for name, module in sorted(sys.modules.items()) if name.startswith("__editable__")
        for folder in getattr(module, "MAPPING", {}).values() if os.path.isdir(folder)
    ],
    "user": site.getuserbase() if site.ENABLE_USER_SITE else None,
}))
"""


def describe(python: Path, programs: Programs, lock: Lock | None = None) -> Installed:
    """Ask an interpreter where its files are.

    Without `lock`, the interpreter is the user's own, and a lock is made from what it holds.
    """
    try:
        home = {"HOME": str(Path.home()), "PYTHONDONTWRITEBYTECODE": "1"}
        done = programs.run([python, "-c", _DESCRIBE], home, timeout=60)
        facts = ast.literal_eval(done.stdout.splitlines()[-1])
    except OSError as error:
        raise Unavailable(f"the interpreter cannot be started: {error.strerror}") from None
    except (IndexError, SyntaxError, ValueError):
        raise Unavailable("the interpreter does not run, or is not Python 3.6 or later") from None
    folders = {facts["prefix"]: "<env>"}
    for folder in facts["base"]:
        folders.setdefault(folder, "<python>")
    for folder in facts["path"] + facts["hooked"]:
        if not any(Path(folder).is_relative_to(known) for known in folders):
            folders[folder] = "<site>"
    for link in _links_from(facts["executable"]):
        if not any(Path(link).is_relative_to(known) for known in folders):
            folders[link] = "<python>"
    return Installed(
        lock=lock or _lock_of(python, facts["python"], facts["path"] + facts["hooked"]),
        # What was named may be a shim, which would not run in a sandbox.
        python=facts["executable"],
        folders=folders,
        variables={"PYTHONUSERBASE": facts["user"]} if facts["user"] else {},
    )


def _links_from(path: str) -> Iterator[str]:
    """Each link on the way to the real file, since a sandbox must show them all."""
    yield path
    while os.path.islink(path):
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
        yield path


def _lock_of(python: Path, version: str, path: list[str]) -> Lock:
    versions = installed_versions(entry for folder in path for entry in os.listdir(folder))
    # Not just versions: an editable or patched package changes under the same number.
    added = [f for f in path if not Path(f).name.startswith(("python3", "lib-dynload"))]
    return Lock(
        python=version,
        platform=host_platform(),
        packages={name: Package(version=number) for name, number in versions.items()},
        interpreter=python.name,
        contents=digest([str(python), *(fingerprint(Path(f), bytecode=False) for f in added)]),
    )


def fingerprint(folder: Path, *, bytecode: bool = True) -> str:
    """A hash that changes when a file below the folder is written, added or removed.

    It includes ctimes, which no program can set back. Without `bytecode`, it leaves out ctimes and
    `.pyc` files, so that mere use of an environment does not change it.
    """
    return digest(
        sorted(
            (path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns if bytecode else 0)
            for path, stat in walk_files(folder)
            if bytecode or not path.endswith(".pyc")
        )
    )
