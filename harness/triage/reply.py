"""The reply to a report: a few lines of Markdown that a maintainer can post as they are.

It claims nothing that the assessment does not hold, and never calls what it saw a bug.
"""

from collections.abc import Callable, Iterator, Sequence

from harness.report.formats.markup import code_span, escaped
from harness.report.model.marks import Status
from harness.report.model.versions import version_order
from harness.text import listed, some_of
from harness.triage.assessment import Assessment, Trial
from harness.triage.quoting import markdown_output, markdown_sentence, tidied
from harness.triage.statuses import named_release
from harness.triage.tried import (
    backend_words,
    one_script_per_backend,
    places_in_words,
    release_of,
    tracks_of,
    trials_of_script,
)

MAX_ITEMS = 20


def reply_to(assessment: Assessment) -> str:
    """The reply's Markdown. It is empty for `untested`, which is no answer."""
    if assessment.status == "untested":
        return ""
    paragraphs = [*_ANSWERS[assessment.status](assessment), *_small_print(assessment)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def stand_ins_sentence(assessment: Assessment) -> str:
    """What was made up for the runs, in plain text. Empty if nothing was."""
    names = some_of(assessment.stand_ins, MAX_ITEMS)
    return names and f"Made-up values stood in for {names}."


def _open(found: Assessment) -> Iterator[str]:
    place = _words(f"{_newest(found)},", _backend(found)).rstrip(",")
    yield _quoting(f"This still happens on {place}", found.symptom)
    first, good = (_release(found, version) for version in (found.first_bad, found.last_good))
    history = ""
    if first and good:
        history = f"It first shows on {first}. The same script runs correctly on {good}."
    elif first and found.first_bad != found.newest:
        history = f"It also shows on {first}."
    yield _words(_expectation(found), history)


def _fixed(found: Assessment) -> Iterator[str]:
    fix, newest = _release(found, found.fixed_in), _newest(found)
    if fix:
        answer, upgrade = f"This is fixed as of {fix}.", f"to {fix} or later"
        right = newest if found.fixed_in == found.newest else f"{fix} and on {newest}"
    elif found.newest and found.last_bad == found.newest:
        answer, upgrade = "This no longer happens with up-to-date packages.", "your packages"
        right = "that release with the newest versions of the other packages"
    else:
        right = _release(found, found.newest) or newest
        answer, upgrade = "This no longer happens on the newest release.", f"to {right}"
    yield _quoting(_words(answer, _reproduced(found, "it")), found.symptom)
    yield _words(
        _expectation(found),
        f"The same script runs correctly on {right}.",
        _in_between(found),
        f"Please upgrade {upgrade}, and let us know if you still see it.",
    )


def _changed(found: Assessment) -> Iterator[str]:
    yield _quoting(_reproduced(found, "this"), found.symptom)
    does = "gives this instead" if found.instead else "does something else"
    yield _quoting(f"On {_newest(found)}, the same script {does}", found.instead)
    question = "Is the new behavior acceptable to you? If so, we can close this."
    yield _words(_expectation(found), question)


def _not_reproduced(found: Assessment) -> Iterator[str]:
    yield from _all_tried(found, "I could not reproduce this.", "without showing the problem")
    usual = "the full output, your operating system and the output of `pip freeze`"
    yield _request("If you still see it, could you post", found, usual)


def _needs_gpu(found: Assessment) -> Iterator[str]:
    # Not "could not reproduce": a wrong value on a GPU gives nothing to look for on a CPU.
    answer = "I could try this only on a CPU." if _ran(found) else "I could not test this."
    yield from _all_tried(found, answer, "to its end")
    yield (
        "It may need hardware that I did not have. "
        f"Could someone who has it run the script on {_newest(found)}, and post the output?"
    )
    yield _request("Could you also post", found)


def _needs_info(found: Assessment) -> Iterator[str]:
    yield "Thanks for the report. I need a little more to look into it."
    ran = trials_of_script(found, _ran(found))
    finished = [trial for trial in ran if trial.showing == "right"]
    output = found.instead or ("" if finished else next((t.saw for t in ran if t.saw), ""))
    if output:
        where = _on(found, [trial for trial in ran if trial.saw == output])
        yield _quoting(_words("When I run the script", where) + ", I get", output)
    elif finished:
        yield _words("The script runs to its end", _on(found, finished)) + "."
    usual = "a short script that runs on its own, what it prints, and what you expected"
    yield _request("Could you post", found, usual)


_ANSWERS: dict[Status, Callable[[Assessment], Iterator[str]]] = {
    "open": _open,
    "fixed": _fixed,
    "changed": _changed,
    "not-reproduced": _not_reproduced,
    "needs-gpu": _needs_gpu,
    "needs-info": _needs_info,
}


def _reproduced(found: Assessment, what: str) -> str:
    """Where the problem shows. Releases between the two that are named may not have been run."""
    versions = list(dict.fromkeys(filter(None, [found.first_bad, found.last_bad])))
    releases = _release(found, listed(versions)) or "an earlier release"
    return _words(f"I can reproduce {what} on {releases}", _backend(found))


def _expectation(found: Assessment) -> str:
    expected = tidied(found.expected or "")
    return f"The report expects {code_span(expected)}." if expected else ""


def _in_between(found: Assessment) -> str:
    """The releases after the last bad one that are no place to upgrade to."""
    after, before = version_order(found.last_bad), version_order(found.fixed_in or found.newest)
    trials = next(iter(tracks_of(found).values()), [])
    versions = [
        version
        for trial in trials
        for version in [trial.versions.get(found.package or "", "")]
        if trial.showing == "other" and after < version_order(version) < before
    ]
    if not versions:
        return ""
    releases = _release(found, listed(list(dict.fromkeys(versions))))
    return f"In between, on {releases}, it goes wrong in another way."


def _all_tried(found: Assessment, answer: str, how: str) -> Iterator[str]:
    """The answer, and then every place that was tried, under what happened there.

    `how` completes "The script runs", for the places in which it did not fail.
    """

    def place(trial: Trial) -> tuple[object, ...]:
        return release_of(trial, found.package), trial.backend, trial.device

    tried = one_script_per_backend(found)
    right = [trial for trial in tried if trial.showing == "right"]
    named = set(map(place, right))
    others: dict[str, list[Trial]] = {}
    for trial in tried:
        if trial.showing != "untested" and place(trial) not in named:
            others.setdefault(tidied(trial.saw), []).append(trial)
            named.add(place(trial))
    where = _on(found, right)
    yield _words(answer, where and f"The script runs {how} {where}.")
    for saw, trials in others.items():
        result = "I get" if saw else "it goes wrong in another way"
        yield _quoting(_words("When I run it", _on(found, trials)) + f", {result}", saw)
    if missed := _on(found, [trial for trial in tried if place(trial) not in named]):
        yield f"I could not try it {missed}."


def _request(opening: str, found: Assessment, usual: str = "") -> str:
    """The question for all that the report lacks, or else for the `usual` things, if any."""
    wanted = list(dict.fromkeys(ask.what.rstrip(".?") for ask in found.asks)) or [usual]
    if len(wanted) > 1:
        return f"{opening} the following?\n\n{_bullets(wanted)}"
    return f"{opening} {markdown_sentence(wanted[0])}?" if wanted[0] else ""


def _small_print(found: Assessment) -> Iterator[str]:
    """What limits the answer: caveats, stand-ins and edits."""
    yield " ".join(map(_sentence, found.caveats[:MAX_ITEMS]))
    if not (_ran(found) or found.first_bad):
        return
    if found.stand_ins:
        yield markdown_sentence(stand_ins_sentence(found))
    if found.edits:
        summary = "<summary>I edited the script to run it</summary>"
        yield f"<details>\n{summary}\n\n{_bullets(found.edits)}\n\n</details>"


def _ran(found: Assessment) -> list[Trial]:
    return [trial for trial in found.trials if trial.showing != "untested"]


def _on(found: Assessment, trials: Sequence[Trial]) -> str:
    places = [f"on {escaped(place)}" for place in places_in_words(trials, found.package)]
    # A place has its own "and", so a comma keeps two of them apart.
    return ", and ".join(filter(None, [", ".join(places[:-1]), *places[-1:]]))


def _release(found: Assessment, version: str | None) -> str:
    return escaped(named_release(found, version))


def _newest(found: Assessment) -> str:
    release = _release(found, found.newest)
    return f"{release}, the newest release" if release else "the newest release"


def _backend(found: Assessment) -> str:
    return escaped(backend_words(found.package, [found.backend]))


def _quoting(sentence: str, output: str | None) -> str:
    """A sentence that lacks its last mark, and the output that it leads to, if there is any."""
    return f"{sentence}:\n\n{markdown_output(output)}" if output else f"{sentence}."


def _sentence(text: str) -> str:
    return markdown_sentence(text if text.endswith((".", "?", "!")) else f"{text}.")


def _bullets(items: Sequence[str]) -> str:
    rest = [f"and {len(items) - MAX_ITEMS} more"] if len(items) > MAX_ITEMS else []
    return "\n".join(f"- {markdown_sentence(item)}" for item in [*items[:MAX_ITEMS], *rest])


def _words(*parts: str) -> str:
    return " ".join(filter(None, parts))
