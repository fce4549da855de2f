"""A user's working folder, in which the command runs as a real process."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from pathlib import Path

from uv import find_uv_bin

from support.launcher import can_fork, run_forked, start_server

# Far above any real run. It only keeps a hang from stalling the whole suite.
PATIENCE_SECONDS = 300

_LEFT_OUT = ("UV_", "PIP_", "REPRO_MATRIX_", "GITHUB_", "PYTHONDONTWRITEBYTECODE", "FORCE_COLOR")
_KEPT = ("UV_PYTHON_INSTALL_DIR",)


@cache
def _uv_notes_on_python():
    """The files in which uv caches what it has asked our base Python about itself."""
    python = os.path.realpath(sys._base_executable)
    with tempfile.TemporaryDirectory() as folder:
        command = [find_uv_bin(), "python", "find", "--no-config", "--cache-dir", folder, python]
        subprocess.run(command, env={}, cwd="/", check=True, capture_output=True)
        notes = (path for path in Path(folder).glob("interpreter-*/**/*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in notes}


class Project:
    def __init__(self, root, index):
        self.path = root / "project"
        self.path.mkdir()
        self.cache = root / "cache"
        self.uv_cache = root / "uv-cache"
        self.environ = {
            name: value
            for name, value in os.environ.items()
            if name in _KEPT or not (name.startswith(_LEFT_OUT) or name.lower().endswith("_proxy"))
        } | {
            "REPRO_MATRIX_CACHE": str(self.cache),
            "UV_CACHE_DIR": str(self.uv_cache),
            "UV_DEFAULT_INDEX": index.url,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_NO_CONFIG": "1",
            "PIP_CONFIG_FILE": os.devnull,
        }
        # Asking takes uv longer than resolving does. The cache still starts with no page or wheel.
        for name, data in _uv_notes_on_python().items():
            self.write(self.uv_cache / "repro-matrix" / name, data)
        self._started = []
        # Started now, so that a test which counts its child processes does not find a new one.
        start_server()

    def write(self, name, text):
        """Text is dedented and loses its leading newline. Bytes are written as they are."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, str):
            text = textwrap.dedent(text).removeprefix("\n").encode()
        path.write_bytes(text)
        return path

    def start(self, *args, env=None, **options):
        """`env` adds to `environ`, where None removes a variable. `options` go to Popen."""
        defaults = {
            "cwd": self.path,
            "env": self._variables(env),
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "replace",
            "start_new_session": True,
        }
        command = [sys.executable, "-m", "harness", *map(str, args)]
        self._started.append(subprocess.Popen(command, **defaults | options))
        return self._started[-1]

    def _variables(self, env):
        variables = self.environ | (env or {})
        return {name: str(value) for name, value in variables.items() if value is not None}

    def cli(self, *args, env=None, **options):
        """Run the command to its end."""
        variables = self._variables(env)
        if not options and can_fork(self.path, variables):
            return run_forked(list(map(str, args)), self.path, variables, PATIENCE_SECONDS)
        process = self.start(*args, env=env, **options)
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *args, env=None):
        """The cells of `run --json`."""
        done = self.cli("run", "--json", *args, env=env)
        assert done.returncode in (0, 3), f"exit status {done.returncode}\n{done.stderr}"
        return json.loads(done.stdout)["cells"]

    def close(self):
        for process in self._started:
            with process:
                process.kill()
