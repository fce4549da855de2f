"""A file of tests on five releases: with `run`, and with `nox -j`."""

from measuring import WORK
from peer import failed_in_nox
from whole_jobs import AgainstNox

from harness.run.request import Request

TESTS = WORK / "layer_tests.py"
RELEASES = ("3.3.3", "3.6.0", "3.9.2", "3.12.0", "3.15.1")


class SuiteOnReleases(AgainstNox):
    """Each release has the packages of its own day. The answer is where a test fails."""

    peer_name = "nox -j"

    def ours(self) -> tuple[float, object]:
        self._tests = self.bench.folder / "upgrade" / "test_layers.py"
        self._tests.parent.mkdir(exist_ok=True)
        self._tests.write_bytes(TESTS.read_bytes())
        environments = (f"--env=keras=={release}" for release in RELEASES)
        seconds, answer = self.bench.ours("run", self._tests, *environments, "--backend=numpy")
        self._cells = answer["cells"]
        failing = (cell for cell in self._cells if cell["verdict"] != "clean")
        return seconds, {cell["packages"]["keras"] for cell in failing}

    def evidence(self) -> dict[str, Request]:
        return self.requests_of((cell["id"], self._tests) for cell in self._cells)

    def peer_requests(self) -> dict[str, Request]:
        return self.evidence()

    def peer(self) -> tuple[float, object]:
        seconds, failed = self.time_peer(), failed_in_nox(self.bench)
        return seconds, {self._requests[key].lock.versions["keras"] for key in failed}
