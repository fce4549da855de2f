"""Opens a session, with the runner, resolver and store that the options name."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.envs.cache import Cache
from harness.envs.once import Once
from harness.envs.pythons import Pythons
from harness.envs.release import Release
from harness.envs.resolve import Resolver
from harness.envs.settings import read_settings
from harness.envs.uv import Uv
from harness.errors import InputError
from harness.run.docker.beside import ImagesBeside
from harness.run.gpu.proof import ProvingRunner
from harness.run.local.runner import local_runner
from harness.run.runner import Runner
from harness.store.store import Store

if TYPE_CHECKING:
    from harness.envs.sources.building import Sources
    from harness.spec.project.backend import BuildTask

# How long a cancel may go unnoticed.
CANCEL_POLL_SECONDS = 0.05


@contextmanager
def open_session(
    options: Options,
    listener: Listener,
    store: Store | None = None,
    listings: Once[list[Release]] | None = None,
    cache: Cache | None = None,
) -> Iterator[Session]:
    """A session with the runner that the options name. It stops when the listener wants it to.

    Sessions that are given the same `listings` ask the index about each package once among them.
    """
    options.check_runner()
    cache, uv = cache or Cache.of_user(), Uv(read_settings())
    pythons = Pythons(uv, cache / "pythons", listener.say)
    if options.cluster is not None:
        from harness.run.cluster.runner import ClusterRunner

        cluster = ClusterRunner(options.cluster, listener.say, uv.programs.stop)
        options = options.replace(jobs=options.jobs or max(cluster.threads, 1))
        runner: Runner = cluster
    else:
        try:
            runner = ProvingRunner(_runner(options, uv, pythons, cache, listener), cache / "guards")
        except OSError as error:
            cause = f"the cache {cache.root} cannot be used: {error.strerror}"
            raise InputError(f"{cause}. Set REPRO_MATRIX_CACHE to move it") from None
    # In this order, since a runner that closes may trim the cache, which takes a while.
    with _stopping_when_asked(runner, listener), closing(runner), ExitStack() as stack:
        resolver = Resolver(uv, pythons, cache / "locks", runner.platform, listener.say)
        resolver.allow_stale = not options.strict
        resolver.listings = listings or resolver.listings
        if options.refresh:
            resolver.refresh()
        store = store or Store(options.out, listener.say)
        opened: Once[Sources] = Once()
        builder = partial(_build_source, options, _WithinSession(listener, runner))

        def open_sources() -> "Sources":
            # Imported late: most runs have no source.
            from harness.envs.sources.building import Sources

            return stack.enter_context(closing(Sources(cache, uv.programs, builder)))

        sources = partial(opened.get, "sources", open_sources)
        yield Session(options, uv, resolver, runner, store, cache, listener, sources)


def _build_source(
    options: Options, listener: Listener, task: "BuildTask", name: str, day: date
) -> tuple[str, bytes]:
    """Build a wheel in a session of its own, which has none of the cells' network or variables."""
    from harness.engine.builds import whole_wheel

    with (
        open_session(options.for_a_build(), listener) as session,
        session.activity(f"building a wheel of {name}"),
    ):
        return whole_wheel(task, day, session)


class _WithinSession(Listener):
    """The listener of a session that another has opened. It stops when that one does."""

    def __init__(self, listener: Listener, runner: Runner) -> None:
        self._listener, self._runner = listener, runner
        self._said: Once[None] = Once()

    def say(self, message: str) -> None:
        self._said.get(message, partial(self._listener.say, message))

    def began(self, activity: str) -> None:
        self._listener.began(activity)

    def ended(self, activity: str) -> None:
        self._listener.ended(activity)

    def wants_to_stop(self) -> bool:
        return self._runner.stopped or self._listener.wants_to_stop()


@contextmanager
def _stopping_when_asked(runner: Runner, listener: Listener) -> Iterator[None]:
    """Watch the listener from a thread, since the session's own may be waiting for a cell."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(CANCEL_POLL_SECONDS):
            if listener.wants_to_stop():
                runner.stop()
                return

    watcher = threading.Thread(target=watch, name="repro-matrix-cancel", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _runner(options: Options, uv: Uv, pythons: Pythons, cache: Cache, listener: Listener) -> Runner:
    def open_docker() -> Runner:
        from harness.run.docker.engine import native_platform
        from harness.run.docker.runner import DockerRunner

        platform = options.platform or native_platform()
        return DockerRunner(uv, cache, platform, options.image, listener.say)

    if options.runner == "docker":
        cache.check_writable()
        return open_docker()
    local = local_runner(uv, pythons, cache, listener.say, needs_sandbox=options.needs_isolation)
    return ImagesBeside(local, open_docker)
