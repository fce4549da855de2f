import random

import pytest

from harness.judge.noise import attempts_needed, chance_of_false_clean, threshold


def test_the_stated_chance_of_a_false_clean_is_how_often_one_happens():
    chance, misses, cases = random.Random(0), 0, 0
    while cases < 4000:
        rate = chance.random()
        if sum(chance.random() < rate for _ in range(5)) == 2:
            cases += 1
            misses += all(chance.random() >= rate for _ in range(4))
    assert misses / cases == pytest.approx(chance_of_false_clean(2, 5, 4), abs=0.02)


def test_a_rarer_bug_gets_more_attempts():
    needed = [attempts_needed(shown, 20) for shown in (19, 10, 3)]
    assert needed == sorted(set(needed))
    assert (
        chance_of_false_clean(3, 20, needed[-1])
        <= 0.01
        < chance_of_false_clean(3, 20, needed[-1] - 1)
    )


def test_a_threshold_is_drawn_only_where_noise_does_not_reach():
    assert threshold([10, 11], [29, 30], None) == 20
    assert threshold([10, 10], [29, 30], 2) == 20
    assert threshold([10, 10], [15, 15], 2) is None
    assert threshold([10, 18], [21, 30], None) is None
