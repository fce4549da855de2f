"""Finding the Keras release that fixed a bug: with `bisect`, and by hand over `uv run`."""

import subprocess
import time
from datetime import timedelta

from measuring import ROOT
from peer import python_for, uv_variables
from whole_jobs import WholeJob

from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.envs.cutoff import DAYS_AFTER_RELEASE, end_of_day
from harness.envs.release import Release
from harness.run.request import Request
from harness.spec.requirements import parse_range

SCRIPT = ROOT / "tests/acceptance/cases/tile_loses_static_shape.py"
RANGE, SYMPTOM = "keras>=3,<=3.16", "static shape lost"

# The engineer knows what we do: the CPU build, each release's own day, and the one override.
_HEADER = """\
# /// script
# dependencies = ["keras=={version}", "tensorflow-cpu"]
# [tool.uv]
# exclude-newer = "{cutoff}"
# override-dependencies = ["keras=={version}"]
# ///
"""


class ReleaseBisect(WholeJob):
    """The peer runs both ends, where we guess at the oldest. Neither looks for what to blame."""

    peer_name = "by hand"

    def ours(self) -> tuple[float, object]:
        flags = ("--symptom", SYMPTOM, "--no-blame")
        seconds, answer = self.bench.ours("bisect", SCRIPT, RANGE, *flags)
        [self._change] = answer["changes"]
        return seconds, (self._change["before"], self._change["after"])

    def evidence(self) -> dict[str, Request]:
        return self.requests_of((cell, SCRIPT) for cell in self._change["cells"])

    def prepare_peer(self) -> None:
        span = parse_range(RANGE)
        with open_session(Options(out=self.bench.folder / "reports"), Listener()) as session:
            finals = (one for one in session.releases("keras") if not one.version.is_prerelease)
            self._releases = [one for one in finals if span.allows(one.version)]
        self._python, self._variables = python_for("3.11"), uv_variables(self.bench)

    def peer(self) -> tuple[float, object]:
        began, releases = time.perf_counter(), self._releases
        bad, good = 0, len(releases) - 1
        if not self._shows_bug(releases[bad]) or self._shows_bug(releases[good]):
            return 0, "the ends are not a bad and a good one"
        while good - bad > 1:
            middle = (bad + good) // 2
            bad, good = (middle, good) if self._shows_bug(releases[middle]) else (bad, middle)
        return time.perf_counter() - began, tuple(str(releases[i].version) for i in (bad, good))

    def _shows_bug(self, release: Release) -> bool:
        assert release.uploaded
        cutoff = end_of_day(release.uploaded + timedelta(DAYS_AFTER_RELEASE))
        script = self.bench.folder / "peer" / f"on-{release.version}.py"
        header = _HEADER.format(version=release.version, cutoff=cutoff)
        script.write_text(header + SCRIPT.read_text())
        command = ["uv", "run", "--python", self._python, script.name]
        options = {"cwd": script.parent, "env": self._variables, "text": True}
        done = subprocess.run(command, capture_output=True, **options)
        if done.returncode and SYMPTOM not in done.stderr:
            raise RuntimeError(f"{release} fails in another way:\n{done.stderr[-2000:]}")
        return bool(done.returncode)
