"""The sentences that answer "can I upgrade?" for one lane. They never say more than was run.

The helpers return sentences with no full stop, which `lane_sentences` adds.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from harness.report.model.suites.choice import Choice
from harness.report.model.suites.groups import Group, fails_everywhere
from harness.report.model.suites.standing import Standing
from harness.report.model.suites.table import count_of, many, where_tried
from harness.text import listed, one_line, shortened, some_of

# Of each sort of sentence that there can be one of for each column.
MAX_SENTENCES = 3
MAX_REASON = 200


def lane_sentences(choice: Choice, groups: Sequence[Group]) -> list[str]:
    """Where everything passes, what fails elsewhere, the ways out, and what is not known."""
    alternatives = [one for one in choice.alternatives if one.was_tried]
    if len(alternatives) > MAX_SENTENCES:
        # Some may be cut, and the newest matter most.
        alternatives.reverse()
    sentences = [
        *_lead(choice),
        *_limited(list(_failures(choice, groups))),
        *_other_python(choice),
        *_limited([_alternative(one, choice) for one in alternatives]),
        *_limited(list(_gaps(choice))),
    ]
    return [one_line(sentence.rstrip(".") + ".") for sentence in sentences]


def names_of(standings: Sequence[Standing], *, ranges: bool = False) -> str:
    """Columns in words: `Keras 3.6.0 and 3.7.0`. With `ranges`, three or more are neighbours."""
    first, *rest = (standing.column for standing in standings)
    release = first.name.removesuffix(first.version or "")
    names = [first.name]
    names += [c.version if c.version and c.name == release + c.version else c.name for c in rest]
    if ranges and len(names) > 2:
        return f"the {len(names)} releases tried from {names[0]} to {names[-1]}"
    return some_of(names)


def _limited(sentences: list[str]) -> list[str]:
    rest = sentences[MAX_SENTENCES:]
    if len(rest) < 2:
        return sentences
    return [*sentences[:MAX_SENTENCES], f"The table shows {len(rest)} more such results"]


def _all_pass(standing: Standing) -> str:
    """`all 6 tests pass`, or as much of that as is true."""
    passed = standing.counts["passed"]
    that_ran = " that ran" * (passed + len(standing.failing) < standing.counts.total())
    if passed == 1:
        return f"the {'other' if standing.failing else 'one'} test{that_ran} passes"
    if passed == 2 and not standing.failing:
        return f"both tests{that_ran} pass"
    return f"{'the other' if standing.failing else 'all'} {many(passed, 'test')}{that_ran} pass"


def _but(standing: Standing) -> str:
    """The clause that qualifies a column in which the suite leaves tests out. It may be empty."""
    if not standing.left_out:
        return ""
    count = len(standing.left_out)
    states = sorted({row.entries[standing.index].state for row in standing.left_out}, reverse=True)
    verbs = "that runs elsewhere is" if count == 1 else "that run elsewhere are"
    return f", but {many(count, 'test')} {verbs} {listed(states, 'or')} there"


def _capital(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _lead(choice: Choice) -> Iterator[str]:
    """The first sentences: the newest release on which everything passes, if there is one."""
    tried, best = choice.tried, choice.best
    noun = "release" if choice.is_ordered else "environment"
    if not any(standing.was_tried for standing in choice.standings):
        yield "No test ran, so this shows nothing"
        return
    always = {row.id: row for one in tried for row in one.failing if fails_everywhere(row)}
    passes = "tried passes" if all(one.failing for one in choice.plain) else "was seen to pass"
    if always:
        verb = "fails" if len(always) == 1 else "fail"
        failure = f"{count_of(always.values())} {verb} {where_tried(list(always.values()))}"
        yield f"No {noun} {passes} everything: {failure}"
    if not best:
        if not always and len(tried) > 1:
            plain = "plain " * bool(choice.alternatives)
            yield f"No {plain}{noun} {passes} everything"
        return
    good = [one for one in tried if one.is_as_good_as_any]
    claim = _all_pass(best)
    if not choice.is_ordered:
        # Columns that cannot be ordered are each told alike, with their own qualification.
        for (claim, but), same in groupby(good, lambda one: (_all_pass(one), _but(one))):
            yield f"{_capital(claim)} on {names_of(list(same))}{but}"
        return
    name, newer = best.column.name, [one for one in choice.plain if choice.is_newer(one, best)]
    if len(good) == len(choice.plain) and len({(_all_pass(s), _but(s)) for s in good}) == 1:
        yield f"{_capital(claim)} on {names_of(good, ranges=True)}{_but(best)}"
    elif not newer:
        plain = "plain " * any(choice.is_newer(one, best) for one in choice.alternatives)
        yield f"{_capital(claim)} on {name}, the newest {plain}release tried{_but(best)}"
    elif all(one.failing for one in newer):
        yield f"Of the releases tried, {name} is the newest on which {claim}{_but(best)}"
    else:
        yield f"{name} is the newest release on which {claim}, as far as is known{_but(best)}"
    if (whole := choice.best_with_none_left_out) and whole is not best:
        claim = f"{_all_pass(whole)}, with none left out"
        yield f"{whole.column.name} is the newest release on which {claim}"


def _failures(choice: Choice, groups: Sequence[Group]) -> Iterator[str]:
    """A sentence for each streak of plain columns in which the same tests fail."""
    best = choice.best
    everywhere = any(group.kind == "everywhere" for group in groups)

    def failures(standing: Standing) -> tuple[object, ...]:
        return tuple((row.id, row.entries[standing.index].state) for row in standing.own_failures)

    streaks = [list(streak) for failed, streak in groupby(choice.tried, failures) if failed]
    if best and choice.is_ordered:
        streaks.sort(key=lambda streak: not choice.is_newer(streak[0], best))
    for streak in streaks:
        where = names_of(streak, ranges=choice.is_ordered)
        if best and choice.is_ordered and choice.is_newer(best, streak[-1]):
            where += ", which is older" if len(streak) == 1 else ", which are older"
        yield f"On {where}, {_what_fails(streak, groups, more=everywhere)}"


def _other_python(choice: Choice) -> Iterator[str]:
    """A warning on the first pair of columns that differ in their Python as well as in a test."""
    pairs = [*pairwise(choice.tried)]
    pairs += [(plain, one) for one in choice.ways_out if (plain := choice.plain_release_of(one))]
    for one, other in pairs:
        ours, theirs = one.column, other.column
        if not (ours.python and theirs.python) or ours.python == theirs.python:
            continue
        outcomes = (
            {row.entries[one.index].state, row.entries[other.index].state}
            for row in (*one.failing, *other.failing)
        )
        if any("passed" in states for states in outcomes):
            yield (
                f"Python may be a cause too: {ours.name} ran on {ours.python}, "
                f"and {theirs.name} on {theirs.python}"
            )
            return


def _what_fails(streak: Sequence[Standing], groups: Sequence[Group], *, more: bool) -> str:
    """`4 tests fail, for 2 reasons, and 1 test is flaky`. With `more`, others fail everywhere."""
    index, rows = streak[0].index, streak[0].own_failures
    flaky = [row for row in rows if row.entries[index].state == "flaky"]
    failed = [row for row in rows if row.entries[index].state != "flaky"]
    indexes, ids = {standing.index for standing in streak}, {row.id for row in failed}
    own = (g for g in groups if g.columns & indexes and any(row.id in ids for row in g.rows))
    reasons = len({group.signature for group in own})
    clauses = []
    if failed:
        why = f", for {many(reasons, 'reason')}" * (len(failed) > 1)
        verb = "fails" if len(failed) == 1 else "fail"
        clauses.append(f"{count_of(failed)} {verb}{' as well' * more}{why}")
    if flaky:
        clauses.append(f"{count_of(flaky)} {'is' if len(flaky) == 1 else 'are'} flaky")
    return ", and ".join(clauses)


def _alternative(standing: Standing, choice: Choice) -> str:
    """What other packages or variables beside a release do, against that release alone."""
    name = standing.column.name
    if standing in choice.ways_out:
        return f"{name} is a way out: {_all_pass(standing)}{_but(standing)}"
    if not standing.own_failures:
        if standing.is_as_good_as_any:
            return f"On {name}, {_all_pass(standing)}{_but(standing)}"
        return f"On {name}, no {'other ' * bool(standing.failing)}test was seen to fail"
    rows = standing.own_failures
    sentence = f"On {name}, {count_of(rows)} {'does' if len(rows) == 1 else 'do'} not pass"
    if plain := choice.plain_release_of(standing):
        mended = [r for r in plain.failing if r.entries[standing.index].state == "passed"]
        broken = [r for r in rows if r.entries[plain.index].state == "passed"]
        changes = {"mends": mended, "breaks": broken}
        if len(broken) == len(rows) and not mended:
            sentence += (
                f", though {'they do' if rows[1:] else 'it does'} on {plain.column.name} alone"
            )
        elif done := [f"{verb} {len(own):,}" for verb, own in changes.items() if own]:
            sentence += f": against {plain.column.name} alone, that {listed(done)}"
    return sentence


def _gaps(choice: Choice) -> Iterator[str]:
    """Sentences on the columns that lack evidence. Those that lack the same share one."""
    alike: dict[str, list[Standing]] = {}
    for standing in choice.standings:
        if gap := _gap(standing):
            alike.setdefault(gap, []).append(standing)
    yield from (f"On {names_of(standings)}, {gap}" for gap, standings in alike.items())


def _gap(standing: Standing) -> str:
    clauses = []
    if standing.was_tried and standing.skipped_files:
        names = [file.name for file in standing.skipped_files]
        which = names[0] if len(names) == 1 else many(len(names), "file")
        clauses.append(f"{which} {'was' if len(names) == 1 else 'were'} wholly skipped")
    if rows := standing.not_run:
        reasons = Counter(row.entries[standing.index].case.reason for row in rows)
        reason = shortened(one_line(reasons.most_common(1)[0][0]).rstrip("."), MAX_REASON)
        verb = "was" if len(rows) == 1 else "were"
        what = f"{count_of(rows)} {verb} not run" if standing.was_tried else "nothing ran"
        clauses.append(
            f"{what} ({'for example, ' * (len(reasons) > 1)}{reason})" if reason else what
        )
    elif not standing.was_tried:
        clauses.append("every test was skipped")
    lead = "no test fails, but " * (standing.was_tried and not standing.failing)
    return lead + ", and ".join(clauses) if clauses else ""
