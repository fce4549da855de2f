"""The search for a commit, held to a scan of every commit on random histories."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.bisect.commits.graph import MOST_UNTESTABLE, Found, ancestors, find_change


@st.composite
def histories(draw):
    """A graph whose commits are numbered from 0, the root. The last has merged all the others."""
    count = draw(st.integers(2, 22))
    parents = {0: []}
    for commit in range(1, count):
        earlier = st.integers(max(0, commit - 5), commit - 1)
        parents[commit] = draw(st.lists(earlier, min_size=1, max_size=2, unique=True))
    loose = set(range(count - 1)) - {parent for some in parents.values() for parent in some}
    parents[count - 1] += sorted(loose)
    return {str(commit): list(map(str, parents[commit])) for commit in reversed(parents)}


def search(graph, old, new, sides):
    asked = []

    def test(commit):
        asked.append(commit)
        return sides[commit]

    found = find_change(graph, old, new, test)
    assert len(asked) == len(set(asked))
    return found, asked


def scan(graph, sides):
    """Every true answer: a new commit with only old ones before it, past any untestable."""
    answers = []
    for commit in (one for one in graph if sides[one] == "new"):
        candidates, before, waiting = {commit}, set(), list(graph[commit])
        for parent in waiting:
            (before if sides[parent] else candidates).add(parent)
            waiting += [] if sides[parent] else graph[parent]
        if {sides[one] for one in before} == {"old"}:
            answers.append((candidates, before))
    return answers


@settings(max_examples=300)
@given(histories(), st.data())
def test_the_search_finds_what_a_scan_of_every_commit_finds(graph, data):
    new = next(iter(graph))
    culprit = data.draw(st.sampled_from(list(graph)[:-1]))
    truth = {one: "new" if culprit in ancestors(graph, one) else "old" for one in graph}
    old = data.draw(st.sampled_from([one for one in graph if truth[one] == "old"]))
    broken = data.draw(st.sets(st.sampled_from(list(graph)))) - {old, new, "0"}
    sides = truth | dict.fromkeys(broken)

    found, _ = search(graph, old, new, sides)

    assert (set(found.candidates), set(found.before)) in scan(graph, sides)
    assert culprit in found.candidates
    if broken.isdisjoint([culprit, *graph[culprit]]):
        assert found.candidates == [culprit]


@settings(max_examples=300)
@given(histories(), st.data())
def test_a_fix_is_never_put_on_a_branch_that_left_before_the_bug_came(graph, data):
    new, commits = next(iter(graph)), list(graph)
    start = data.draw(st.sampled_from(commits[1:]))
    has_bug = [one for one in commits if start in ancestors(graph, one)]
    fix = data.draw(st.sampled_from([one for one in has_bug if one != start]))
    unfixed = [one for one in has_bug if fix not in ancestors(graph, one)]
    sides = {one: "old" if one in unfixed else "new" for one in graph}
    old = data.draw(st.sampled_from(unfixed))

    assert search(graph, old, new, sides)[0].candidates == [fix]

    broken = data.draw(st.sets(st.sampled_from(commits), max_size=4)) - {old, new}
    found, _ = search(graph, old, new, sides | dict.fromkeys(broken))
    assert len(found.candidates) > 1 or found.candidates == [fix]


@settings(max_examples=300)
@given(histories(), st.data())
def test_whatever_the_commits_do_an_answer_rests_on_tests_of_both_its_sides(graph, data):
    new = next(iter(graph))
    sides = {one: data.draw(st.sampled_from(["old", "new", None])) for one in graph}
    sides |= {"0": "old", new: "new"}

    found, asked = search(graph, "0", new, sides)

    tip = found.candidates[0]
    assert {tip, *found.before} <= {*asked, "0", new}
    assert sides[tip] == "new" and {sides[one] for one in found.before} == {"old"}
    assert len(found.candidates) == 1 or None in sides.values()


def line(count):
    return {str(n): [str(n - 1)] if n else [] for n in reversed(range(count))}


def test_a_thousand_commits_take_ten_tests():
    sides = {str(n): "new" if n >= 618 else "old" for n in range(1001)}
    found, asked = search(line(1001), "0", "1000", sides)
    assert found == Found(["618"], ["617"])
    assert len(asked) <= math.ceil(math.log2(1000))


def test_a_long_run_of_broken_commits_is_bounded_and_not_tried_one_by_one():
    sides = {str(n): "old" if n < 300 else "new" if n >= 700 else None for n in range(1001)}
    found, asked = search(line(1001), "0", "1000", sides)
    assert found == Found([str(n) for n in range(700, 299, -1)], ["299"])
    assert sum(sides[one] is None for one in asked) == MOST_UNTESTABLE


def test_there_is_no_answer_if_only_another_branch_has_the_old_behaviour():
    graph = {"new": ["middle"], "old": ["fork"], "middle": ["fork"], "fork": ["root"], "root": []}
    sides = {"middle": "new", "fork": None, "root": "new"}
    assert search(graph, "old", "new", sides)[0] is None
