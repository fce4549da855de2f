"""The snippets of a post: found among its prose, made to parse, and given their roles."""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace

from harness.frameworks.idioms import LIBRARY_SOURCE
from harness.intake.readings.imports import unknown_modules
from harness.intake.readings.indentation import evened, guessed
from harness.intake.readings.logs import is_listed_by_pytest
from harness.intake.readings.regions import Region
from harness.intake.readings.rewrite import compiles, quoted
from harness.intake.readings.roles import (
    Role,
    is_heading,
    role_from_above,
    role_from_below,
    role_in,
)
from harness.intake.readings.snippet import IMPORT_LINE, Snippet
from harness.intake.readings.stretches import Stretch, stretches_of
from harness.intake.readings.typos import with_underscores
from harness.intake.statements import is_blank, margin_of, shifted, statement_in

MAX_SNIPPETS = 24

GUESSED_INDENTATION = "Guessed the indentation, which was lost."

_OTHER_LANGUAGES = re.compile(
    r"c|c\+\+|cc|cpp|java|kotlin|swift|js|javascript|go|r|rust|mlir|ya?ml"
)
_METHOD_CALL = re.compile(r"(?:\w++ = )?(\w++)[\w.]*+\(")
_PROSE_OR_OUTPUT = re.compile(r"\s*+(?:[^a-z\s]|[\w'’,]++:? [\w'’]|\w++:|\w++$|\w*+\.?\w*+\()")


class _Collector:
    """Gathers stretches into snippets, and keeps the prose that lies between them."""

    def __init__(self) -> None:
        self.snippets: list[Snippet] = []
        self.prose: list[str] = []
        self.heading = ""
        self.open: Snippet | None = None
        # What has come since the last statement, in this region.
        self.pending: list[Stretch] = []

    def add(self, stretch: Stretch, region: Region) -> None:
        if stretch.kind in ("code", "session", "program"):
            self._add_code(stretch, region)
        elif stretch.kind == "error":
            if self.open and is_listed_by_pytest(stretch.lines[0]) and not self.open.has_imports:
                self.open.role = "source"
            self.close(region)
            if self.snippets and sum(map(bool, self.prose)) <= 3:
                self.snippets[-1].raised = True
                if self.snippets[-1].echoes == "last" and "repr" not in "".join(stretch.lines):
                    self.snippets[-1].echoes = "none"
        else:
            self.pending.append(stretch)

    def _add_code(self, stretch: Stretch, region: Region) -> None:
        if not stretch.lines:
            return
        if self.open and self._is_parted_from(stretch, region):
            lead = self._leading_comments(region)
            self.close(region)
            self.pending += lead
        if self.open:
            self._bridge(self.open)
        else:
            self._start(region)
        assert self.open
        self.open.lines += stretch.lines
        self.open.edits += stretch.edits
        self.open.raised |= stretch.raised
        if stretch.kind == "session":
            self.open.echoes = "all"
        elif stretch.kind == "program":
            self.open.echoes = "none"
            self.close(region)

    def _is_parted_from(self, stretch: Stretch, region: Region) -> bool:
        """Whether this code starts a new snippet, and does not go on with the open one."""
        text = [line for s in self.pending if s.kind == "text" for line in s.lines]
        if not region.is_fenced:
            titles = [x for s in self.pending for x in s.lines if re.match(r"#{2,4} [A-Z]", x)]
            # One that says nothing of the code may as well be a comment.
            text += [title for title in titles if role_in(title[:200])]
        if stretch.kind == "program":
            return True
        is_inner = self.open and margin_of(stretch.lines[0]) > margin_of(self.open.lines[0])
        if not text or (is_inner and (region.is_fenced or len(text) == 1)):
            return False
        is_labelled = bool(role_in(text[-1][:300])) and text[-1].endswith(":")
        return not region.is_fenced or is_labelled or bool(IMPORT_LINE.match(stretch.lines[0]))

    def _leading_comments(self, region: Region) -> list[Stretch]:
        """Takes the pending comments, commands and typos that the next code starts with."""
        lead: list[Stretch] = []
        while self.pending and (last := self.pending[-1]).kind in ("blank", "gap", "typo"):
            line = "".join(last.lines[:1])
            if re.match(r"#{2,4} [A-Z]", line) or (last.lines == [""] and not region.is_fenced):
                break
            lead.append(self.pending.pop())
        return lead[::-1]

    def _start(self, region: Region) -> None:
        lead = self._leading_comments(region)
        self.close(region)
        self.note_role_from_below()
        role = role_from_above(self.prose, self.heading, follows_code=bool(self.snippets))
        self.open = Snippet([], list(region.edits), role, number=len(self.snippets) + 1)
        self.snippets.append(self.open)
        self.prose, self.pending = [], lead
        self._bridge(self.open)

    def _bridge(self, snippet: Snippet) -> None:
        """Puts what is pending into a snippet, whose code goes on after it."""
        for stretch in self.pending:
            snippet.edits += stretch.edits
            if stretch.kind in ("blank", "typo"):
                snippet.lines += stretch.lines
            elif stretch.kind == "gap":
                snippet.lines.append(" " * margin_of(stretch.lines[0]) + "...")
                snippet.is_unsure = True
            else:
                _leave_out(stretch, snippet)
        self.pending = []

    def close(self, region: Region) -> None:
        """Ends the open snippet with the comments that belong to it. The rest is prose."""
        rest = self.pending
        if self.open:
            kept = 0
            for stretch in rest:
                line = "".join(stretch.lines[:1])
                is_apart = stretch.kind == "typo" and kept and rest[kept - 1].lines == [""]
                is_title = not region.is_fenced and re.match(r"#{2,4} |# [A-Z][\w ]*+$", line)
                if stretch.kind == "text" or is_apart or is_title:
                    break
                kept += 1
            self.pending, rest = rest[:kept], rest[kept:]
            self._bridge(self.open)
            for stretch in (s for s in rest if region.is_fenced and s.kind in ("text", "typo")):
                _leave_out(stretch, self.open)
                break
        elif region.is_fenced and self.snippets:
            _leave_out_broken_step(rest, self.snippets[-1])
        for line in (line for stretch in rest for line in stretch.lines):
            if is_heading(line) and (not region.is_fenced or line.startswith("### ")):
                self.heading = line
            if not region.is_fenced or self.open or is_heading(line) or line.endswith(":"):
                self.prose.append(line)
        self.open, self.pending = None, []

    def note_role_from_below(self) -> None:
        if self.snippets and not self.snippets[-1].role:
            self.snippets[-1].role = role_from_below(self.prose)


def _leave_out(stretch: Stretch, snippet: Snippet) -> None:
    snippet.edits.append(f"Left out text that is not code, from {quoted(stretch.lines[0])}.")
    snippet.is_unsure |= stretch.kind == "typo" or not _PROSE_OR_OUTPUT.match(stretch.lines[0])


def _leave_out_broken_step(block: list[Stretch], snippet: Snippet) -> None:
    """Notes a block such as `model.fit(<data>)`, which goes on from the snippet but is broken."""
    first = next((stretch for stretch in block if stretch.kind != "blank"), None)
    if not first or first.kind != "typo":
        return
    call = _METHOD_CALL.match(first.lines[0])
    if call and any(line.lstrip().partition("=")[0].rstrip() == call[1] for line in snippet.lines):
        _leave_out(first, snippet)


def snippets_in(
    regions: list[Region], *, long_bodies: bool, known: Iterable[str] = ()
) -> list[Snippet]:
    """The snippets in a post's regions.

    `long_bodies` picks a guess at lost indentation, and `known` has names that exist already.
    """
    collector, words = _Collector(), set(known)
    for region in regions:
        if _OTHER_LANGUAGES.fullmatch(region.language) and not any(
            map(IMPORT_LINE.match, region.lines)
        ):
            continue
        for stretch in stretches_of(region, words):
            collector.add(stretch, region)
        collector.close(region)
    collector.note_role_from_below()
    del collector.snippets[MAX_SNIPPETS:]
    for snippet in (s for s in collector.snippets if not s.is_too_long):
        _indent(snippet, long_bodies)
        snippet.role = _final_role(snippet)
    _join_files(collector.snippets)
    failing = {name for s in collector.snippets if s.role == "fails" for name in s.names.defined}
    for snippet in (s for s in collector.snippets if s.role == "works elsewhere"):
        snippet.role = "works" if snippet.names.defined & failing and not snippet.acts else ""
    return collector.snippets


def _indent(snippet: Snippet, long_bodies: bool) -> None:
    """Moves a snippet to the margin, and mends its indentation if it then does not compile."""
    first = next((line for line in snippet.lines if not is_blank(line)), "")
    pasted, edits = with_underscores("\n".join(snippet.lines).strip("\n"))
    snippet.edits += edits
    lines = pasted.split("\n")
    code = "\n".join(shifted(lines, -margin_of(first)))
    is_even = all(is_blank(x) or margin_of(x) >= margin_of(first) for x in lines)
    if not (is_even and compiles(code)):
        if even := evened(pasted):
            code = even
            snippet.edits.append("Evened out the indentation.")
        elif guess := guessed(pasted, long_bodies=long_bodies):
            code, snippet.is_unsure = guess, True
            snippet.edits.append(GUESSED_INDENTATION)
    snippet.lines = code.split("\n")


def _join_files(snippets: list[Snippet]) -> None:
    """Takes out each import from a module of the reporter's whose code is in another snippet."""
    for at, snippet in enumerate(snippets):
        others = {name for s in snippets if s is not snippet and s.parses for name in s.names.own}
        lines, edits = list(snippet.lines), list(snippet.edits)
        for line in snippet.lines if others else []:
            node = statement_in(line) if line.startswith("from ") and ";" not in line else None
            is_own = isinstance(node, ast.ImportFrom) and all(
                alias.name in others and not alias.asname for alias in node.names
            )
            if node and is_own and unknown_modules(node):
                lines.remove(line)
                edits.append(f"Left out {quoted(line)}: another block is that module.")
        if lines != snippet.lines:
            snippets[at] = replace(snippet, lines=lines, edits=edits)


def _final_role(snippet: Snippet) -> Role:
    """The role from the prose, checked against the code and its comments."""
    names, role = snippet.names, snippet.role
    is_method = re.search(r"(?m)^def (?!test|setUp)\w+\(\s*self\b", snippet.code)
    if ("self" in names.needed and not snippet.has_imports) or LIBRARY_SOURCE.search(snippet.code):
        return "source"
    if is_method and not snippet.acts:
        return "source"
    if role == "source" and snippet.has_imports and snippet.acts:
        role = ""
    comments = [role_in(c[:200]) for c in re.findall(r"(?m)(?:^| )# ?(.+)", snippet.code)[:200]]
    if role in ("", "works", "works elsewhere") and (snippet.raised or "fails" in comments):
        # "This works, and this fails", with the second said in a comment or by its log.
        return "fails"
    is_short = len(snippet.statements) <= 3 or is_blank(snippet.code[:1])
    return role or ("works" if is_short and comments[:1] == ["works"] else "")
