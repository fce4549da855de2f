import threading
from functools import partial

import pytest

from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.run.scheduler import OverlapTracker, Task, run_tasks

# Reached only when a test fails.
PATIENCE = 30
A, B, C = (Lock(python=f"3.{minor}", platform="any", packages={}) for minor in (10, 11, 12))


class Runner:
    def __init__(self, seats=100):
        self.seats = lambda lock: seats
        self.stopping = threading.Event()
        self.stop = self.stopping.set


def task(lock, run):
    return Task(lock, run, pytest.fail)


def no_build(lock):
    pass


def test_alone_each_environment_is_built_once_and_just_before_its_tasks():
    events = []
    tasks = [task(lock, partial(events.append, n)) for n, lock in enumerate([A, B, A, B])]
    run_tasks(tasks, Runner(), events.append, jobs=1, ahead=0)
    assert events == [A, 0, 2, B, 1, 3]


@pytest.mark.parametrize(("jobs", "seats", "expected"), [(3, 100, 3), (4, 2, 2)])
def test_as_many_tasks_run_at_once_as_jobs_and_seats_allow(jobs, seats, expected):
    together, room = threading.Barrier(expected), threading.Semaphore(expected)
    intruder = threading.Event()

    def run():
        if not room.acquire(blocking=False):
            intruder.set()
        together.wait(PATIENCE)
        intruder.wait(0.05)
        room.release()

    run_tasks([task(A, run)] * 12, Runner(seats), no_build, jobs, ahead=1)
    assert not intruder.is_set()


def test_the_next_environment_builds_while_a_task_runs_but_not_the_one_after():
    built = {lock.digest: threading.Event() for lock in (A, B, C)}
    running = threading.Event()

    def build(lock):
        assert lock is A or running.wait(PATIENCE)
        built[lock.digest].set()

    def first():
        running.set()
        assert built[B.digest].wait(PATIENCE)
        assert not built[C.digest].wait(0.05)

    tasks = [task(A, first), task(B, lambda: None), task(C, lambda: None)]
    run_tasks(tasks, Runner(), build, jobs=1, ahead=1)
    assert built[C.digest].is_set()


def test_an_environment_that_cannot_be_built_costs_only_its_own_tasks():
    outcomes = []

    def build(lock):
        if lock is A:
            raise Unavailable("no wheel")

    tasks = [Task(lock, partial(outcomes.append, "ran"), outcomes.append) for lock in (A, B, A)]
    run_tasks(tasks, Runner(), build, jobs=2, ahead=1)
    assert sorted(map(str, outcomes)) == ["no wheel", "no wheel", "ran"]


def test_an_interrupt_stops_what_runs_and_starts_nothing_more():
    runner, events = Runner(), []

    def interrupt():
        raise KeyboardInterrupt

    runs = [lambda: events.append(runner.stopping.wait(PATIENCE)), interrupt]
    tasks = [task(A, run) for run in (*runs, partial(events.append, "late"))]
    with pytest.raises(KeyboardInterrupt):
        run_tasks(tasks, runner, no_build, jobs=2, ahead=0)
    assert events == [True]


def test_work_is_crowded_if_any_other_overlaps_it():
    crowd = OverlapTracker()
    with crowd.join() as first, crowd.join() as second:
        pass
    with crowd.join() as later:
        pass
    assert [event.is_set() for event in (first, second, later)] == [True, True, False]


def test_the_longest_go_first_and_a_family_stays_together():
    events = []
    costs = [
        (A, None, 1),
        (B, "x", 2),
        (B, "y", 3),
        (B, "x", 4),
        (B, "x", 1),
        (B, "x", 1.5),
        (C, None, 2),
    ]
    tasks = [
        Task(lock, partial(events.append, n), pytest.fail, fork_group, seconds)
        for n, (lock, fork_group, seconds) in enumerate(costs)
    ]
    run_tasks(tasks, Runner(), no_build, jobs=1, ahead=0)
    # The last family starts just before the first runs out.
    assert events == [3, 1, 5, 2, 4, 6, 0]


def test_two_jobs_start_two_parents_and_do_not_both_wait_for_one():
    together, events = threading.Barrier(2), []

    def run(lock):
        events.append(lock)
        if len(events) <= 2:
            together.wait(PATIENCE)

    tasks = [Task(lock, partial(run, lock), pytest.fail, "family") for lock in (A, A, B, B)]
    run_tasks(tasks, Runner(), no_build, jobs=2, ahead=1)
    assert events[0] is not events[1]


def test_two_jobs_take_a_sweep_from_two_places():
    locks = [Lock(python=f"3.{minor}", platform="any", packages={}) for minor in range(4)]
    together, events = threading.Barrier(2), []

    def run(number):
        events.append(number)
        together.wait(PATIENCE)

    tasks = [task(lock, partial(run, number)) for number, lock in enumerate(locks)]
    run_tasks(tasks, Runner(), no_build, jobs=2, ahead=0)
    assert (set(events[:2]), set(events[2:])) == ({0, 2}, {1, 3})
