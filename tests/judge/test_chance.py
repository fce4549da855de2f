from itertools import combinations

import pytest

from harness.judge.chance import chance_of_a_cluster, chance_of_so_few, pairs_out_of_order


@pytest.mark.parametrize(("old", "new"), [(1, 1), (3, 5), (6, 4)])
def test_the_rank_test_agrees_with_counting_every_ordering(old, new):
    ranks = set(range(old + new))
    pairs = [pairs_out_of_order(ranks - set(high), high) for high in combinations(ranks, new)]
    for most in range(old * new + 1):
        assert chance_of_so_few(most, old, new) == sum(n <= most for n in pairs) / len(pairs)


def test_a_tie_is_out_of_order():
    assert pairs_out_of_order([1, 2], [2, 3]) == 1


def test_a_cluster_agrees_with_counting_every_placement():
    among_newest = [min(places) >= 7 for places in combinations(range(13), 4)]
    assert chance_of_a_cluster(4, 6, 7) == sum(among_newest) / len(among_newest)
