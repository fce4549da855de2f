"""Puts a lab together from the user's settings."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.envs.cache import Cache
from harness.envs.pythons import Pythons
from harness.envs.resolve import Resolver
from harness.envs.settings import read_settings
from harness.envs.uv import Uv
from harness.errors import InputError
from harness.run.docker.beside import ImagesBeside
from harness.run.gpu.proof import ProvingRunner
from harness.run.local.runner import local_runner
from harness.run.runner import Runner


@contextmanager
def open_session(options: Options, listener: Listener) -> Iterator[Session]:
    cache, uv = Cache.of_user(), Uv(read_settings())
    pythons = Pythons(uv, cache / "pythons", listener.say)

    def resolver_for(runner: Runner) -> Resolver:
        resolver = Resolver(uv, pythons, cache / "locks", runner.platform, listener.say)
        if options.refresh:
            resolver.refresh()
        return resolver

    if options.cluster is not None:
        from harness.run.cluster.runner import ClusterRunner

        if options.runner != "local":
            raise InputError("--cluster runs cells with each worker's own runner: drop --runner")
        with closing(ClusterRunner(options.cluster, listener.say, uv.programs.stop)) as cluster:
            jobs = options.jobs if options.jobs_given else max(cluster.threads, 1)
            yield Session(replace(options, jobs=jobs), resolver_for(cluster), cluster, listener)
        return
    try:
        runner = _runner(options, uv, pythons, cache, listener)
    except OSError as error:
        cause = f"the cache {cache.root} cannot be used: {error.strerror}"
        raise InputError(f"{cause}. Set REPRO_MATRIX_CACHE to move it") from None
    with closing(runner):
        yield Session(
            options, resolver_for(runner), ProvingRunner(runner, cache / "guards"), listener
        )


def _runner(options: Options, uv: Uv, pythons: Pythons, cache: Cache, listener: Listener) -> Runner:
    def open_docker() -> Runner:
        from harness.run.docker.engine import native_platform
        from harness.run.docker.runner import DockerRunner

        return DockerRunner(uv, cache.root, options.platform or native_platform(), options.image)

    if options.runner == "docker":
        cache.root.mkdir(parents=True, exist_ok=True)
        return open_docker()
    return ImagesBeside(local_runner(uv, pythons, cache, listener.say), open_docker)
