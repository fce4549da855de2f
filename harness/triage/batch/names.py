"""The name of each report's folder, which is also that of its script and starts its cells' ids."""

import re
import sys
import unicodedata
from pathlib import Path

from harness.files import digest, locked, write_atomically
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.spec.output_folder import TRIAGE_OWNER_FILE
from harness.text import decode

MAX_LENGTH = 60


def safe_name(stem: str) -> str:
    """A name for a script that hides no module, and that pytest does not take for a file of tests.

    Any plain word may be a module that the script imports, so only a name with an issue's number,
    as in `k19303` or `bug_2`, stays as it is.
    """
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", errors="ignore").decode()
    # The end is kept, since an issue's number stands there.
    name = re.sub(r"[^a-z0-9]+", "_", letters.lower())[-MAX_LENGTH:].strip("_")
    is_module = name in sys.stdlib_module_names or name in PACKAGE_OF_IMPORT
    if is_module or not re.match(r"(?!test)[a-z].*[_\d]\d", name):
        name = f"report_{name or 'unnamed'}"
    return name + "s" if name.endswith("_test") else name


def claim_folder(root: Path, stem: str, identity: str) -> Path:
    """The folder below `root` that is this report's, now and in every later run.

    The first report to ask for a name gets it. Another gets a hash of its identity added.
    """
    name = safe_name(stem)
    plain, marked = root / name, root / f"{name}_x{digest(identity)[:10]}"
    with locked(root / ".lock"):
        for folder in (plain, marked):
            if _owner(folder) == identity:
                return folder
        folder = marked if _is_taken(plain) else plain
        write_atomically(folder / TRIAGE_OWNER_FILE, identity + "\n")
        return folder


def _owner(folder: Path) -> str:
    try:
        return decode((folder / TRIAGE_OWNER_FILE).read_bytes()).strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _is_taken(folder: Path) -> bool:
    """Whether anything is there, but the hidden draft that a kill may have left."""
    return folder.is_file() or any(folder.glob("[!.]*"))
