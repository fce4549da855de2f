"""The nightly's error rates, from the simulation that docs/history.md reports at greater length."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

simulation = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/noisy_nights.py"))
)
NOISES = simulation.NOISES


def counted(noise, nights, every, seeds=1):
    counts = simulation.Counts()
    for seed in range(seeds):
        simulation.simulate(NOISES[noise], seed, nights, every, counts)
    return counts


def test_a_year_of_100_unseeded_metrics_is_quiet_and_tells_each_shift_on_its_first_night():
    counts = counted("normal", nights=365, every=15)
    assert (counts.nights, counts.shifts) == (365, 24)
    assert counts.alarms <= counts.nights / 100
    assert counts.misses == 0


@pytest.mark.parametrize("noise", NOISES)
def test_the_first_weeks_are_quiet_and_tell_shifts_whatever_the_noise(noise):
    counts = counted(noise, nights=21, every=7)
    assert (counts.alarms, counts.misses) == (0, 0)


def test_the_second_night_tells_a_shift_though_there_is_one_value_to_go_by():
    counts = counted("normal", nights=1, every=1, seeds=5)
    assert (counts.alarms, counts.misses) == (0, 0)


@pytest.mark.parametrize("noise", NOISES)
def test_a_new_level_is_told_once_and_so_is_the_way_back(noise):
    script = simulation.Script(NOISES[noise], seed=0, metrics=3)
    script.moved = lambda night: NOISES[noise].shift * (20 <= night < 50)
    assert simulation.nights_told(script, 80) == [20, 50]


def test_a_slow_drift_adds_up_until_it_is_told():
    script = simulation.Script(NOISES["normal"], seed=0, metrics=1)
    script.moved = lambda night: night / 20
    assert len(simulation.nights_told(script, 100)) == 1
