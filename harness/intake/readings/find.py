"""The scripts that a report may mean, likeliest first."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.intake.asks import Ask
from harness.intake.complaint.claims import claims_in
from harness.intake.readings.backend import with_backend_left_open
from harness.intake.readings.chains import Chain, chains_of
from harness.intake.readings.commented import with_failing_lines
from harness.intake.readings.doubts import ask_for_script, doubts_about, undefined_in
from harness.intake.readings.echo import with_echo, with_results_printed
from harness.intake.readings.entry_points import with_entry_point
from harness.intake.readings.files import with_places_to_write
from harness.intake.readings.gather import GUESSED_INDENTATION, snippets_in
from harness.intake.readings.handled_errors import (
    past_the_expected_error,
    with_stored_errors_printed,
)
from harness.intake.readings.imports import (
    with_lost_imports,
    with_renamed_modules,
    without_unused_imports,
)
from harness.intake.readings.joining import joined
from harness.intake.readings.missing_steps import may_miss_a_step
from harness.intake.readings.notebooks import notebook_reading, snippets_in_script
from harness.intake.readings.reading import Reading, Readings
from harness.intake.readings.regions import regions_of
from harness.intake.readings.rewrite import called_name, compiles, quoted
from harness.intake.readings.snippet import Snippet
from harness.intake.thread import Post, Thread, tidy
from harness.spec.source import UNPARSABLE, parse, read_code

MAX_READINGS = 6
MAX_POSTS = 30
# GitHub allows a post 65,536 characters. A file may hold more, which is mostly a log.
MAX_LINES = 20_000
MAX_SCRIPT_CHARACTERS = 150_000

_INLINE_CODE = re.compile(r"(?<!`)`([^`\n]{8,300})`(?!`)")
_STARTS_CODE = re.compile(
    r"```|^In ?\[|^\$ |^python|^(?:def|class|for|with) |^[\w.]++\(|^\d+ +import "
)


def readings_of(thread: Thread) -> Readings:
    """Each way to read a report's code as one script, or else what to ask its reporter for."""
    if not thread.posts:
        return Readings((), (ask_for_script("", []),))
    opening, *comments = thread.posts
    later = [post for post in comments if post.author == opening.author][:MAX_POSTS]
    report = tidy("\n".join([thread.title, *(post.text for post in [opening, *later])]))
    if report.count("\n") + (opening.code or "").count("\n") > MAX_LINES:
        what = f"a short script that shows the problem, in under {MAX_LINES:,} lines with its log"
        return Readings((), (Ask(kind="script", what=what),))
    found = _best_of(list(_readings_in(opening, thread.title, report)))
    for post in later:
        found += _whole_scripts(post, report, "Took the script from the reporter's later comment.")
    if not any(_is_whole(reading) and not reading.is_control for reading in found):
        others = [post for post in comments if post.author != opening.author][:MAX_POSTS]
        found += islice(_scripts_of_others(others, report), 1)
    found = found or list(_inline(opening.text, report))
    if found and claims_in(thread.title) & {"wrong", "differ", "nan"}:
        found[:1] = with_results_printed(found[0])
    found = _distinct(found)
    if not found:
        return Readings((), (ask_for_script(report, _snippets(opening, thread.title, False)),))
    return Readings(tuple(_doubted(reading, report) for reading in found))


def _doubted(reading: Reading, report: str) -> Reading:
    """The reading, marked as unsure if a clean run of it would say nothing of the bug."""
    is_partial = not _is_whole(reading) or may_miss_a_step(reading.code, report)
    return replace(reading, is_unsure=reading.is_unsure or is_partial)


def _snippets(post: Post, title: str, long_bodies: bool) -> list[Snippet]:
    if post.code is not None:
        return snippets_in_script(tidy(post.code))
    first, _, rest = (text := tidy(post.text)).lstrip().partition("\n")
    # A title speaks of the bug, and not of the block that happens to come first.
    is_title = first.strip("# \t") == title.strip() and not _STARTS_CODE.search(first)
    text = rest if title and is_title else text
    return snippets_in(regions_of(text, with_quotes=True), long_bodies=long_bodies)


def _readings_in(post: Post, title: str, report: str) -> Iterator[Reading]:
    if post.cells:
        yield from _finished(notebook_reading(post.cells), report)
        return
    for long_bodies in (False, True):
        snippets = _snippets(post, title, long_bodies)
        for chain in chains_of(snippets)[: MAX_READINGS + 2]:
            if sum(len(part.code) for part in chain.members) <= MAX_SCRIPT_CHARACTERS:
                yield from _finished(joined(chain, snippets), report)
        if not any(GUESSED_INDENTATION in snippet.edits for snippet in snippets):
            return


def _finished(reading: Reading | None, report: str) -> list[Reading]:
    """The reading made to run, and the same with each commented-out line that is said to fail."""
    finished = []
    # Our own walks of a tree have Python's limit on depth.
    with suppress(*UNPARSABLE):
        variants = with_failing_lines(with_stored_errors_printed(reading)) if reading else []
        for variant in (each for one in variants for each in past_the_expected_error(one)):
            variant = with_places_to_write(
                with_entry_point(without_unused_imports(with_renamed_modules(variant), report))
            )
            variant = with_echo(with_lost_imports(with_backend_left_open(variant), report))
            if compiles(variant.code):
                finished.append(replace(variant, doubts=doubts_about(variant.code)))
    return finished


def _uses_framework(reading: Reading) -> bool:
    return any(name.startswith(FRAMEWORK_MODULES) for name in read_code(reading.code).imports)


def _is_whole(reading: Reading) -> bool:
    return all(doubt.kind != "whole-script" for doubt in reading.doubts)


def _best_of(readings: list[Reading]) -> list[Reading]:
    """Those of a post's readings that are worth a run, with whole scripts before fragments."""
    with_framework = [reading for reading in readings if _uses_framework(reading)]
    readings = with_framework or [r for r in readings if read_code(r.code).imports]
    if any(_is_whole(r) and not r.is_control for r in readings):
        readings = [r for r in readings if _is_whole(r) or not r.is_unsure]
    elif any(map(_is_whole, readings)):
        # "This works" may be said of a script that runs and gives the wrong answer.
        doubted = [replace(r, is_control=False, is_unsure=True) for r in readings if _is_whole(r)]
        readings = [r for r in readings if not r.is_control] + doubted
    return sorted(readings, key=lambda r: (r.is_control, len(undefined_in(r.code)) > 0))


def _whole_scripts(post: Post, report: str, edit: str, role: str | None = None) -> list[Reading]:
    """The scripts in a comment that stand by themselves. The rest is workarounds and quotations."""
    text = tidy(post.text)
    if "import " not in text or text.count("\n") > MAX_LINES // MAX_POSTS:
        return []
    snippets = snippets_in(regions_of(text, with_quotes=False), long_bodies=False)
    chains = [c for c in chains_of(snippets) if not c.is_control and role in (None, c.anchor.role)]
    return [
        replace(
            reading, edits=(edit, *reading.edits), is_unsure=reading.is_unsure or not chain.evidence
        )
        for chain in chains[:2]
        if any(part.has_imports for part in chain.parts) and chain.anchor.acts
        for reading in _finished(joined(chain, snippets), report)
        if _is_whole(reading) and _uses_framework(reading)
    ]


def _scripts_of_others(posts: list[Post], report: str) -> Iterator[Reading]:
    """The scripts with which other people say that they see the bug."""
    edit = "Took the script from another person's comment, since the reporter gave no whole one."
    for post in posts:
        for reading in _whole_scripts(post, report, edit, "fails"):
            yield replace(reading, is_unsure=True)


def _inline(text: str, report: str) -> Iterator[Reading]:
    """The calls and imports that are quoted within a sentence, and can run by themselves."""
    for code in _INLINE_CODE.findall(tidy(text))[:40]:
        match parse(code).body[-1:] if compiles(code) else []:
            case [ast.Expr(ast.Call() as call)] if call.args or call.keywords:
                is_usable = called_name(call) and "..." not in code
            case [ast.ImportFrom() | ast.Import()]:
                is_usable = "import" in report.lower().replace(code.lower(), "")
            case _:
                is_usable = False
        if is_usable:
            snippets = [Snippet([code], [f"Took {quoted(code)} out of a sentence."])]
            readings = _finished(
                joined(Chain(snippets[0], tuple(snippets), is_unsure=True), snippets), report
            )
            yield from (r for r in readings if not r.doubts and _uses_framework(r))


def _distinct(readings: list[Reading]) -> list[Reading]:
    """The first few that differ in more than comments and spaces, with controls last."""
    by_tree: dict[str, Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.is_control):
        with suppress(*UNPARSABLE):
            by_tree.setdefault(ast.dump(parse(reading.code)), reading)
    return list(by_tree.values())[:MAX_READINGS]
