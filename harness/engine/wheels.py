"""Builds a project's wheel to learn its metadata, which is kept until the project is edited."""

from contextlib import suppress

from pydantic import ValidationError

from harness.engine.builds import describe_wheel
from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.envs.cache import Cache
from harness.files import digest, write_atomically
from harness.run.protocol import inside_source
from harness.spec.project.backend import BuildTask, BuiltWheel


def build_wheel(task: BuildTask, options: Options, listener: Listener) -> BuiltWheel:
    """What the wheel of a tree holds. Raises Unavailable if it cannot be built."""
    # One file for each folder, so that a year of edits leaves no pile of them.
    path = Cache.of_user() / "locks" / f"project-{digest(str(task.tree.root))}"
    key = digest([task.tree.digest, task.variables, inside_source("building.py")])
    with suppress(OSError, ValidationError, UnicodeError):
        stored_key, _, text = path.read_text(encoding="utf-8").partition("\n")
        if stored_key == key:
            return BuiltWheel.model_validate_json(text)
    with (
        open_session(options.for_a_build(), listener) as session,
        session.activity("building the project"),
    ):
        wheel = describe_wheel(task, session)
    with suppress(OSError):
        write_atomically(path, f"{key}\n{wheel.model_dump_json()}")
    return wheel
