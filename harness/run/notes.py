"""Reading the notes that the probe (`inside/probe.py`) wrote in a cell's process."""

import ast

from harness.envs.dist_info import installed_versions
from harness.run.observation import BrokenImport, RaisedException, Seen


def _raised(kind: str, message: str) -> RaisedException:
    # A file name that is not UTF-8 puts lone surrogates in a message, and JSON cannot hold them.
    return RaisedException(type=kind, message=message.encode(errors="backslashreplace").decode())


def read_notes(notes: str, frameworks: tuple[str, ...]) -> Seen:
    """What the notes say that the script loaded and raised. Damaged lines are skipped."""
    seen = Seen()
    unfinished: str | None = None
    failed: list[BrokenImport] = []
    missing: list[str] = []
    for line in notes.splitlines():
        try:
            note = ast.literal_eval(line)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            continue
        match note:
            case ("started", str(python), list(entries)):
                seen = seen.replace(python=python, packages=installed_versions(map(str, entries)))
            case ("importing", str(name)):
                unfinished = name
            case ("imported", str(), None):
                unfinished = None
            case ("imported", str(name), (str(kind), str(message))):
                unfinished = None
                failed.append(BrokenImport(module=name, error=_raised(kind, message)))
            case ("needed", str(name)) if failed:
                failed[-1] = failed[-1].replace(module=name)
            case ("missing", str(name)):
                missing.append(name)
            case ("hidden", str(name)):
                error = RaisedException(
                    type="ImportError", message="a file beside the script has its name"
                )
                failed.append(BrokenImport(module=name, error=error))
            case ("loaded", str(name), str(version)):
                seen = seen.replace(loaded=seen.loaded | {name: version})
            case ("backend", str(backend)) if backend not in seen.backends:
                seen = seen.replace(backends=(*seen.backends, backend))
            case ("left gpu",):
                seen = seen.replace(left_gpu=True)
            case ("exception", (str(kind), str(message))):
                seen = seen.replace(exception=_raised(kind, message))
    # A script may catch a failed import and exit 0, which must not read as clean.
    broken = [f for f in failed if f.module in frameworks or f.error == seen.exception]
    for name in missing:
        error = RaisedException(type="ModuleNotFoundError", message=f"No module named {name!r}")
        if error == seen.exception or not seen.loaded:
            broken.append(BrokenImport(module=name, error=error))
    if unfinished:
        broken.append(BrokenImport(module=unfinished))
    return seen.replace(broken_import=next(iter(broken), None))
