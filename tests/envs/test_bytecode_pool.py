"""The pool of bytecode, with real compilers."""

import marshal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import source_hash

from support.waiting import wait_until

from harness.envs.bytecode_pool import BytecodePool, name_for
from harness.envs.cache import Cache
from harness.envs.programs import Programs


class Counting(Programs):
    """Notes the sources that each compiler is given."""

    def __init__(self):
        super().__init__()
        self.compiled = []

    def run_for_bytes(self, command, variables, **options):
        self.compiled += [source for _, source in marshal.loads(options["given"])]
        return super().run_for_bytes(command, variables, **options)


def pool_in(folder, programs=None, untrusted=False):
    programs = programs or Programs()
    return BytecodePool(Cache(folder), programs, lambda: sys.executable, "tag", untrusted=untrusted)


def test_a_source_is_compiled_and_not_run_and_its_bytecode_is_checked_by_hash(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\nanswer = 42\n".encode()
    pool = pool_in(tmp_path)

    pool.compile([source])

    data = (pool.listing()[name_for(source)] / name_for(source)).read_bytes()
    assert data[4:16] == (0b11).to_bytes(4, "little") + source_hash(source)
    assert 42 in marshal.loads(data[16:]).co_consts
    assert not (tmp_path / "ran").exists()


def test_what_the_compiler_refuses_or_warns_of_is_left_to_the_import(tmp_path):
    pool = pool_in(tmp_path)

    pool.compile([b"print 'old'", b"1 is 1", b"\0", b"\xff", b"fine = 1"])

    assert list(pool.listing()) == [name_for(b"fine = 1")]


def test_releases_that_share_files_compile_each_once_even_at_the_same_time(tmp_path):
    programs = Counting()
    releases = [[b"n = %d" % n for n in range(start, start + 150)] for start in (0, 50, 100)]

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda sources: pool_in(tmp_path, programs).compile(sources), releases))

    assert sorted(programs.compiled) == sorted(b"n = %d" % n for n in range(250))
    assert len(pool_in(tmp_path).listing()) == 250


def test_nothing_trusted_takes_from_the_untrusted(tmp_path):
    pool_in(tmp_path).compile([b"trusted = 1"])
    pool_in(tmp_path, untrusted=True).compile([b"trusted = 1", b"untrusted = 1"])

    assert list(pool_in(tmp_path).listing()) == [name_for(b"trusted = 1")]
    assert len(pool_in(tmp_path, untrusted=True).listing()) == 2


def test_the_first_import_of_a_wheel_goes_alone_and_later_ones_together(tmp_path):
    pool, together, found = pool_in(tmp_path), threading.Barrier(2), []

    def later():
        with pool.turn_to_import("jax-1"):
            found.append(pool.has_imported("jax-1"))
            together.wait(30)

    with ThreadPoolExecutor(2) as threads:
        with pool.turn_to_import("jax-1"):
            waiting = [threads.submit(later) for _ in range(2)]
            wait_until(lambda: all(one.running() for one in waiting), "both threads")
            with pool.turn_to_import("jax-2"):
                pool.mark_imported("jax-1")
        for one in waiting:
            one.result()

    assert found == [True, True]
