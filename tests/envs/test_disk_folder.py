"""What a cache folder counts and drops."""

import errno
import os
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.envs.cache import Cache, Installed, user_wheel_cache, usual_uv_cache
from harness.envs.disk.cap import CacheCap, growing_by_at_most
from harness.envs.disk.eviction import by_last_use
from harness.envs.disk.folder import LOCAL, FolderStorage
from harness.envs.disk.inventory import Entry, Inventory, Share
from harness.envs.disk.ledger import Build
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.files import locked

ENVIRONMENT = "0123456789abcdef0123"


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


def write(path, size=10_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"x" * size)
    return path


def cap_on(cache, *volumes, stopped=lambda: False):
    storages = [*volumes, FolderStorage(cache, cache / "uv-wheels", stopped)]
    return CacheCap(cache, lambda: nullcontext(storages), print, stopped)


def prune(cap):
    return cap.prune(lambda candidate, left: True)


def test_only_our_own_folders_are_dropped_and_no_link_is_followed(cache, tmp_path):
    outside = write(tmp_path / "outside/ready.json").parent
    outside.chmod(0o755)
    names = ("envs/conda/bin/python", "downloads/thesis.pdf", "bytecode/notes")
    theirs = [outside / "ready.json", *(write(cache / name) for name in names)]
    (cache / f"envs/{ENVIRONMENT}").symlink_to(outside)
    (cache / "downloads/tensorflow_datasets").symlink_to(outside)
    names = (f"envs/{ENVIRONMENT}-copy1/venv/a", "downloads/.keras/datasets/a", "downloads/cuda/a")
    ours = [write(cache / name) for name in names]

    prune(cap_on(cache))

    assert [path for path in theirs + ours if path.exists()] == theirs
    assert outside.stat().st_mode & 0o777 == 0o755


def test_our_wheels_are_apart_even_if_the_cache_is_the_users_whole_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("UV_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("REPRO_MATRIX_CACHE", str(tmp_path))
    assert user_wheel_cache() != usual_uv_cache()


def test_our_wheels_do_not_follow_uv_cache_dir_to_another_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("REPRO_MATRIX_CACHE", str(tmp_path))
    monkeypatch.setenv("UV_CACHE_DIR", "/dev/uv")
    assert user_wheel_cache() == tmp_path.resolve() / "uv-wheels"


def test_an_eviction_that_is_cut_short_leaves_no_part_of_a_data_set(cache, monkeypatch):
    data_set = write(cache / "downloads/tensorflow_datasets/mnist/labels").parent

    def die(path, **options):
        if path.exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", die)
        prune(cap_on(cache))

    assert not data_set.exists()
    prune(cap_on(cache))
    assert not list((cache / "downloads").iterdir())


def test_a_stop_ends_the_wait_for_another_programs_uv(cache):
    write(cache / f"envs/{ENVIRONMENT}/venv/a")
    with locked(cache / "uv-wheels/.lock", shared=True), pytest.raises(Unavailable):
        prune(cap_on(cache, stopped=lambda: True))


def test_a_disk_too_full_for_the_ledger_can_be_pruned(cache, monkeypatch):
    half_built, ledger = write(cache / f"envs/{ENVIRONMENT}/venv/a"), write(cache / "usage.json")

    def refuse(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    prune(cap_on(cache))

    assert not half_built.exists()
    assert not ledger.exists()


class MountedVolume:
    name = "mounted"

    def survey(self, incoming):
        share = Share(entries=frozenset([self.name]), size=10**9)
        return Inventory(entries=(Entry(name=self.name, kind="downloads"),), shares=(share,))

    def drop(self, names, incoming):
        raise Unavailable("volume is in use")


def test_a_volume_that_cannot_be_dropped_stops_neither_the_eviction_nor_the_build(cache, capsys):
    half_built = write(cache / f"envs/{ENVIRONMENT}/venv/a")
    lock = Lock(python="3.11", platform="any", packages={})
    installed = Installed(lock=lock, python="python", folders={})
    cap = cap_on(Cache(cache.root, cap=10**6), MountedVolume())

    assert cap.build(Build(lock=lock, storage=LOCAL), lambda: installed, within_cap=True)

    assert not half_built.exists()
    assert "may go over its cap: volume is in use" in capsys.readouterr().out


def test_a_bound_on_growth_starts_from_what_is_there_and_yields_to_the_users_cap(cache):
    write(cache / "downloads/cuda/kernel", 1_000_000)
    assert growing_by_at_most(cache, 5_000).cap == 5_000

    cap_on(cache).prune(lambda candidate, left: False)

    assert 1_005_000 <= growing_by_at_most(cache, 5_000).cap < 1_100_000
    assert growing_by_at_most(cache, 10**15).cap is None
    assert growing_by_at_most(Cache(cache.root, 10**12), 5_000).cap == 10**12


def test_under_a_bound_on_growth_what_was_there_before_is_dropped_last(cache):
    bounded = growing_by_at_most(cache, 5_000)
    entries = tuple(Entry(name=name, kind="environment") for name in ("before", "first", "second"))
    for entry, seconds in zip(entries, (-100, 10, 20), strict=True):
        moment = bounded.spares_before + seconds
        os.utime(write(cache.guard(entry.name, "use")), (moment, moment))

    def order(cache):
        inventories = {LOCAL: SimpleNamespace(entries=entries)}
        return [one.entry.name for one in by_last_use(cache, inventories)]

    assert order(cache) == ["before", "first", "second"]
    assert order(bounded) == ["first", "second", "before"]
