"""What runs on a worker: the local runner, with that machine's cache, index and GPUs."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from harness.envs.cache import Cache
from harness.envs.pythons import Pythons
from harness.envs.settings import read_settings
from harness.envs.sources.wheelhouse import Wheelhouse, Wheels
from harness.envs.uv import Uv
from harness.errors import InputError, Unavailable
from harness.files import digest
from harness.run.cluster.placement import WorkerFacts
from harness.run.gpu.listing import NoGpu
from harness.run.gpu.proof import ProvingRunner
from harness.run.local.runner import local_runner
from harness.run.observation import Observation
from harness.run.request import Request
from harness.run.scheduler import OverlapTracker

# The packages whose code builds and runs a cell.
_CELL_PACKAGES = ("run", "envs", "frameworks")


def code_digest(package: Path) -> str:
    """A hash of the code that builds and runs a cell. Two checkouts can share a version number."""
    sources: list[Path] = []
    for name in _CELL_PACKAGES:
        if not (found := list((package / name).rglob("*.py"))):
            raise FileNotFoundError(f"repro-matrix is incomplete: {package / name} holds no code")
        sources += found
    return digest(b"".join(path.read_bytes() for path in sorted(sources)))


CODE_DIGEST = code_digest(Path(__file__).parents[2])


class _ClientRunner:
    """The runner that a worker keeps for one client, so that its Ctrl-C stops no other's cells."""

    def __init__(self) -> None:
        self.cache, uv = Cache.of_user(), Uv(read_settings())
        say = logging.getLogger(__name__).info
        local = local_runner(uv, Pythons(uv, self.cache / "pythons", say), self.cache, say)
        self.sandboxed = local.sandboxed
        self.runner = ProvingRunner(local, self.cache / "guards")
        self.users = 0


_client_runners: dict[str, _ClientRunner] = {}
_guard = threading.Lock()
_overlaps = OverlapTracker()


@contextmanager
def _runner_of(client: str) -> Iterator[_ClientRunner]:
    """The client's runner, made on first use, and closed once it is stopped and idle."""
    with _guard:
        own = _client_runners[client] = _client_runners.get(client) or _ClientRunner()
        own.users += 1
    try:
        yield own
    finally:
        with _guard:
            own.users -= 1
            if own.runner.stopped and not own.users:
                _client_runners.pop(client).runner.close()


def _describe_failure(error: Exception) -> str:
    cause = (error.strerror or type(error).__name__) if isinstance(error, OSError) else error
    return f"the worker's machine failed: {cause}"


def _facts(client: str) -> WorkerFacts:
    try:
        with _runner_of(client) as own:
            built = {installed.lock.digest for _, installed in own.cache.built()}
            facts = WorkerFacts(own.runner.platform, own.sandboxed, environments=built)
            try:
                facts.gpus = tuple(own.runner.gpus())
            except NoGpu as error:
                facts.why_no_gpu = error.reason
            return facts
    except (OSError, InputError, Unavailable) as error:
        return WorkerFacts(fault=_describe_failure(error))


def _end(client: str) -> None:
    if client in _client_runners:
        with _runner_of(client) as own:
            own.runner.stop()


# These two are called in the worker's event loop, which must not block.
async def describe(client: str, code: str) -> WorkerFacts | None:
    """This worker's facts. None for a client with other code, which might misread them."""
    return await asyncio.to_thread(_facts, client) if code == CODE_DIGEST else None


async def end(client: str) -> None:
    """Stop the client's cells, and release its runner."""
    await asyncio.to_thread(_end, client)


def run(client: str, request: Request, wheels: Wheels) -> Observation | Unavailable | None:
    """Run one cell as a Dask task, and return its observation or the reason that it has none.

    `wheels` are those of its lock that the client built from source.
    Returns None if the worker is closing, as when its batch job ends, which is no result.
    """
    worker = import_module("distributed").get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def closing() -> bool:
        return worker.status.name in ("closing", "closed", "failed")

    # Dask cannot end a thread. It only marks the task, also when its client is killed.
    answer = _observe(client, request, wheels, lambda: closing() or task.state == "cancelled")
    return None if closing() else answer


def _observe(
    client: str, request: Request, wheels: Wheels, unwanted: Callable[[], bool]
) -> Observation | Unavailable:
    try:
        with _runner_of(client) as own, _overlaps.join() as crowded, ThreadPoolExecutor(1) as pool:
            Wheelhouse.of(own.cache).receive(wheels)
            cell = pool.submit(own.runner.run, request)
            while wait([cell], timeout=0.1).not_done:
                if unwanted():
                    own.runner.stop()
            return cell.result().replace(crowded=crowded.is_set())
    except Unavailable as error:
        return error
    except (OSError, InputError) as error:
        return Unavailable(_describe_failure(error))
