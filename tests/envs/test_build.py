"""Installs that run at the same time, with real uv and an index on loopback."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.company import PYTHON
from support.waiting import wait_until

from harness.envs import build
from harness.envs.cache import Cache
from harness.envs.disk.wheels import unpacked_wheels
from harness.envs.lock_inputs import LockInputs
from harness.envs.platforms import host_platform
from harness.envs.pythons import Pythons
from harness.envs.resolve import Resolver
from harness.files import locked
from harness.spec.environment import from_argument


@pytest.fixture
def site(machine, serve, monkeypatch):
    """The cache, and a function that builds an environment in it. Every wheel counts as big."""
    monkeypatch.setattr(build, "BIG_WHEEL_BYTES", 1)
    index = serve(None)
    for name in ("shared", "own"):
        index.publish(name, "1.0")
    machine.set(UV_DEFAULT_INDEX=index.url)
    cache = Cache(machine.root / "cache")
    uv = machine.uv(cache / "wheels")
    pythons = Pythons(uv, cache / "pythons", print)

    def install(text):
        inputs = LockInputs(from_argument(text).replace(python=PYTHON), host_platform())
        lock = Resolver(uv, pythons, cache / "locks", host_platform(), print).resolve(inputs)
        with build.Builder(uv, pythons, cache, None, shared=True).lend(lock) as installed:
            return sorted(installed.sizes)

    return cache, install


def downloaded(cache):
    return sorted(wheel.package for wheel in unpacked_wheels(cache / "wheels"))


def test_an_install_gets_its_own_wheels_while_another_downloads_one_that_they_share(site):
    cache, install = site
    with ThreadPoolExecutor(1) as thread:
        with locked(cache / "guards/shared-1.0"):
            installing = thread.submit(install, "shared==1.0 own==1.0")
            wait_until(lambda: downloaded(cache), "a download")
            assert downloaded(cache) == ["own"] and not installing.done()

        assert installing.result() == downloaded(cache) == ["own", "shared"]


def test_an_install_does_not_wait_for_a_wheel_that_is_here(site):
    cache, install = site
    install("shared==1.0")
    with ThreadPoolExecutor(1) as thread, locked(cache / "guards/shared-1.0"):
        assert thread.submit(install, "shared==1.0 own==1.0").result(60) == ["own", "shared"]
