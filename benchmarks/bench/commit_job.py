"""Finding the commit that brought a bug: with `bisect --repo`, and with `git bisect run`."""

import re
import time

from made_repository import AS_OF, FIRST, LAST, PACKAGE, SCRIPT, SYMPTOM, make_repository
from measuring import Bench, timed
from peer import python_for, uv_variables
from whole_jobs import WholeJob

from harness.run.request import Request

_STEP = f"uv pip install -q --exclude-newer {AS_OF} --reinstall-package {PACKAGE} . || exit 125"


class CommitBisect(WholeJob):
    """The peer installs each commit into one environment, and takes the two ends on trust."""

    peer_name = "git bisect run"

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._repository, self._script = bench.folder / "repository", bench.folder / "bug.py"
        bench.clear("repository")
        make_repository(self._repository)
        self._script.write_text(SCRIPT)

    def ours(self) -> tuple[float, object]:
        refs = ("--repo", self._repository, "--good", FIRST, "--bad", LAST)
        seconds, answer = self.bench.ours("bisect", self._script, *refs, "--symptom", SYMPTOM)
        [self._change] = answer["changes"]
        return seconds, self._change["commit"]["hash"]

    def evidence(self) -> dict[str, Request]:
        return self.requests_of((cell, self._script) for cell in self._change["cells"])

    def peer(self) -> tuple[float, object]:
        venv = self.bench.folder / "peer" / ".nox" / "venv"
        variables = uv_variables(self.bench) | {"VIRTUAL_ENV": str(venv)}
        options = {"cwd": self._repository, "env": variables}
        step = f"{_STEP}; {venv}/bin/python {self._script}"
        python = python_for("3.11")
        began = time.perf_counter()
        timed("uv", "venv", "--allow-existing", "--python", python, venv, **options)
        timed("git", "bisect", "start", LAST, FIRST, **options)
        printed = timed("git", "bisect", "run", "sh", "-c", step, **options)[1]
        seconds = time.perf_counter() - began
        timed("git", "bisect", "reset", **options)
        timed("git", "clean", "-dfx", **options)
        return seconds, re.findall(r"(\w{40}) is the first .?bad.? commit", printed)[0]
