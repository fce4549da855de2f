"""The program that builds, measures and drops environments inside a container. See `tasks.py`."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from harness.envs.build import Builder
from harness.envs.cache import Cache
from harness.envs.disk.folder import FolderStorage
from harness.envs.lock import Lock
from harness.envs.pythons import Pythons
from harness.envs.settings import IndexSettings
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.envs.uv import Uv
from harness.errors import Unavailable

VOLUME = Path("/repro-matrix-cache")
_WHEELS = VOLUME / "uv"


def main(job: dict[str, Any]) -> None:
    """Do the job's task, `build`, `survey` or `drop`, and print one JSON answer."""
    threading.Thread(target=_end_with_the_harness, daemon=True).start()
    # Only root may read uv's cache: it names the indexes, and cells see this volume.
    _WHEELS.mkdir(mode=0o700, exist_ok=True)
    try:
        print(
            json.dumps({"answer": _build(job) if job["task"] == "build" else _survey_or_drop(job)})
        )
    except Unavailable as error:
        print(json.dumps({"error": str(error)}))


def _build(job: dict[str, Any]) -> str:
    os.environ.update(job["variables"])
    os.environ["UV_PYTHON_INSTALL_DIR"] = f"{VOLUME}/uv-pythons"
    cache, uv = Cache(VOLUME), Uv(IndexSettings(**job["settings"]), _WHEELS)
    # Not in the volume: once it is installed, a source's wheel is of no more use here.
    wheelhouse = Wheelhouse(Path("/tmp/wheels"))
    wheelhouse.receive(job["wheels"])
    pythons = Pythons(uv, cache / "pythons", lambda _: None)
    builder = Builder(uv, pythons, cache, None, shared=True, wheelhouse=wheelhouse)
    with builder.lend(Lock.model_validate_json(job["lock"])) as installed:
        return installed.model_dump_json()


def _survey_or_drop(job: dict[str, Any]) -> str:
    storage = FolderStorage(Cache(VOLUME), _WHEELS, lambda: False, job["volume"])
    incoming = Lock.model_validate_json(job["lock"]) if job["lock"] else None
    if job["task"] == "survey":
        return storage.survey(incoming).model_dump_json()
    storage.drop(job["names"], incoming)
    return ""


def _end_with_the_harness() -> None:
    """Exit when stdin closes, which means that the harness has gone."""
    os.read(0, 1)
    os._exit(1)
