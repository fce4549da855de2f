"""Which of a post's snippets make one script, and which such script is likeliest the bug."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness.frameworks.idioms import VERSION_QUERY
from harness.frameworks.lost_imports import STANDALONE_KERAS, import_of
from harness.intake.readings.rewrite import called_name
from harness.intake.readings.snippet import Snippet
from harness.spec.source import shared_tree

MAX_NAMES = 100


@dataclass(frozen=True)
class Chain:
    """The snippets of one script."""

    # The one that the script is for. The others prepare for it.
    anchor: Snippet
    # In the post's order, with the anchor.
    parts: tuple[Snippet, ...]
    # One whose statements take the place of those that define the same names.
    substitute: Snippet | None = None
    is_control: bool = False
    is_unsure: bool = False

    @property
    def members(self) -> tuple[Snippet, ...]:
        return (*self.parts, self.substitute) if self.substitute else self.parts

    @property
    def evidence(self) -> int:
        """How plainly the report says that this one shows the bug."""
        told = [self.substitute or self.anchor, *(p for p in self.parts if not p.acts)]
        return max((s.role == "fails") + (s.raised and s.role != "works") for s in told)


def chains_of(snippets: list[Snippet]) -> list[Chain]:
    """Each script that the snippets may make, likeliest first."""
    own = [s for s in snippets if s.role not in ("source", "fix") and s.statements]
    own = [s for s in own if s.raised or not _only_asks_versions(s)]
    own = [s for s in own if not _is_quoted(s, own)]
    usable = [s for s in own if s.parses]
    bases = [_chain(s, usable) for s in usable if s.acts or _has_entry(s, usable)]
    if not bases and usable:
        bases = [Chain(usable[-1], tuple(usable))]
    chains = [chain for base in bases for chain in _with_rivals(base, usable)]
    chains = [_weighed(chain, chains, own) for chain in chains]
    chains = sorted(
        (c for c in chains if not _only_prepares(c, chains)), key=lambda c: _rank(c, chains)
    )
    if together := _all_in_order(usable):
        chains.insert(sum(not chain.is_control for chain in chains[:4]), together)
    return chains


def _only_asks_versions(snippet: Snippet) -> bool:
    """Whether this is a command by which a form has people find their versions and devices."""
    body = shared_tree(snippet.code).body if snippet.parses else []
    work = [node for node in body if not isinstance(node, ast.Import)]
    lines = [ast.get_source_segment(snippet.code, node) or "" for node in work[:8]]
    return bool(work) and all(VERSION_QUERY.fullmatch(line) for line in lines)


def _is_quoted(snippet: Snippet, snippets: list[Snippet]) -> bool:
    """Whether the snippet only repeats lines of a longer one, to talk about them."""
    lines = set(snippet.statements)
    for other in snippets:
        if other.parses and other.role != "works" and lines < set(other.statements):
            is_fragment = bool(snippet.names.needed & other.names.own) or not snippet.parses
            is_lone = len(lines) == 1 and not snippet.has_imports
            if is_fragment or is_lone or not snippet.acts:
                other.raised |= snippet.raised
                return True
    return False


def _has_entry(snippet: Snippet, snippets: list[Snippet]) -> bool:
    """Whether it has a test or a function that no snippet calls, and that could be run."""
    used = {name for s in snippets for name in s.names.needed | (s.names.own if s.acts else set())}
    is_test = "def test" in snippet.code
    is_main = snippet.role == "fails" or not any(s.acts for s in snippets)
    defined = snippet.names.defined
    return bool(defined - used) if is_test else is_main and bool(defined) and not defined & used


def _chain(anchor: Snippet, snippets: list[Snippet]) -> Chain:
    """The anchor with what defines its names, and with the steps that lie between those and it."""
    parts = _with_providers([anchor], snippets)
    first = min(part.number for part in parts)
    for snippet in (s for s in snippets if s.number < anchor.number and s not in parts):
        made = {name for part in parts if part.number < snippet.number for name in part.names.own}
        is_step = first < snippet.number and bool(snippet.names.needed & made) and snippet.acts
        is_setup = not snippet.names.own and not any(
            part.has_imports and part.number > snippet.number for part in parts
        )
        is_setup &= not snippet.role or not snippet.acts or snippet.has_imports
        is_setup &= all(map(_is_importable, snippet.names.needed)) and _is_setting(snippet)
        if (is_step or is_setup) and not _is_other_try(snippet, anchor):
            parts = _with_providers([*parts, snippet], snippets)
    parts.sort(key=lambda part: part.number)
    return Chain(anchor, tuple(parts), is_control=anchor.role == "works")


def _is_importable(name: str) -> bool:
    return bool(import_of(name, STANDALONE_KERAS, is_module=True))


def _is_setting(snippet: Snippet) -> bool:
    """Whether its only calls are such as `enable_debug_mode()`, which change what comes after."""
    calls = [n.value for n in shared_tree(snippet.code).body if isinstance(n, ast.Expr)]
    settings = ("set", "enable", "disable", "experimental_", "run_functions", "update", "seed")
    prints = sum(called_name(call) == "print" for call in calls)
    if prints > len(VERSION_QUERY.findall(snippet.code[:2000])):
        return False
    return not snippet.acts or all(
        called_name(call).startswith((*settings, "print")) for call in calls
    )


def _with_providers(parts: list[Snippet], snippets: list[Snippet]) -> list[Snippet]:
    """The parts, and for each name that one needs, the nearest snippet that has it."""
    for part in parts:  # It grows as it is read.
        for name in sorted(part.needs)[:MAX_NAMES]:
            having = [s for s in snippets if name in s.gives and s is not part]
            earlier = [s for s in reversed(having) if s.number < part.number]
            # Of two definitions, one that is said to work makes only a control.
            ranked = sorted(earlier or having, key=lambda s: s.role == "works" and not s.acts)
            ranked = [
                s for s in ranked if not (s.role == "works" and s.names.needed & {name})
            ] or ranked
            is_there = not earlier and any(s in parts for s in having)
            if ranked and ranked[0] not in parts and not is_there:
                parts.append(ranked[0])
    return parts


def _is_other_try(snippet: Snippet, anchor: Snippet) -> bool:
    """Whether it is another way to do the anchor's step, or one after which nothing would run."""
    if snippet.raised and snippet.echoes != "all":
        return True
    is_alike = _last_call(snippet) == _last_call(anchor) != "print"
    return bool(snippet.role and anchor.role) and is_alike and snippet.acts


def _last_call(snippet: Snippet) -> str:
    return called_name(getattr(shared_tree(snippet.code).body[-1], "value", ast.Pass()))


def _with_rivals(base: Chain, snippets: list[Snippet]) -> Iterator[Chain]:
    """The chain, and the same with each other definition that the post gives for its names."""
    yield base
    for rival in (s for s in snippets if s not in base.parts):
        names = rival.names
        changed = [p for p in base.parts if p.names.defined & names.defined]
        is_control = rival.role == "works" or (base.is_control and rival.role != "fails")
        if changed and not rival.acts:
            if any(part.acts or part is base.anchor for part in changed):
                is_control = rival.role == "works"
                yield replace(base, substitute=rival, is_control=is_control)
            else:
                kept = [part for part in base.parts if part not in changed]
                parts = sorted(_with_providers([rival, *kept], snippets), key=lambda s: s.number)
                parts = [p for p in parts if p not in changed or p.names.own - names.own]
                yield replace(base, parts=tuple(parts), is_control=is_control)
        elif rival.role == "fails" and _replaces_a_line(rival, base):
            yield replace(base, substitute=rival, is_control=False)


def _replaces_a_line(rival: Snippet, base: Chain) -> bool:
    """Whether it is one assignment, given as a change to a script that makes it once."""
    match shared_tree(rival.code).body:
        case [ast.Assign([ast.Name(name)])] if name not in rival.names.needed:
            trees = [shared_tree(part.code) for part in base.parts]
            targets = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Assign)]
            count = sum(getattr(node.targets[0], "id", "") == name for node in targets)
            return count == 1 and rival.number > base.anchor.number and not base.anchor.raised
    return False


def _weighed(chain: Chain, chains: list[Chain], snippets: list[Snippet]) -> Chain:
    """The chain, marked as unsure if the bug may lie in a snippet that it does not have."""
    left = [s for s in snippets if s not in chain.members]
    is_broken = any(not s.parses and len(s.statements) > 2 and s.role != "works" for s in left)
    lies_elsewhere = any(s.role == "fails" for s in left) or is_broken
    is_a_part = any(other.substitute is chain.anchor for other in chains) or (
        any(_continuations(chain, chains)) and not chain.anchor.raised
    )
    is_unsure = not chain.is_control and (is_a_part or (lies_elsewhere and not chain.evidence))
    return replace(chain, is_unsure=is_unsure or any(s.is_unsure for s in chain.members))


def _continuations(chain: Chain, chains: list[Chain]) -> Iterator[Chain]:
    """The chains that go on from where this one ends, but for controls."""
    for other in chains:
        is_later = other.anchor.number > chain.anchor.number
        if chain.anchor in other.parts and is_later and not other.is_control:
            yield other


def _is_start_of_another(chain: Chain, chains: list[Chain]) -> bool:
    """Whether a longer chain goes on from it, and is at least as likely the bug."""
    return any(other.evidence or not chain.evidence for other in _continuations(chain, chains))


def _only_prepares(chain: Chain, chains: list[Chain]) -> bool:
    """Whether nothing is said of the chain, and it is the start of one that is said to fail."""
    said_to_fail = [other for other in chains if other.evidence]
    return not chain.evidence and _is_start_of_another(chain, said_to_fail)


def _rank(chain: Chain, chains: list[Chain]) -> tuple[object, ...]:
    """A key that is least for the likeliest. Of equals the first wins, as workarounds come last."""
    ends_early = _is_start_of_another(chain, chains) and not chain.anchor.raised
    borrows_a_script = any(p.acts and p.number > chain.anchor.number for p in chain.parts)
    return (
        chain.is_control,
        ends_early,
        borrows_a_script,
        -chain.evidence,
        not any(part.has_imports for part in chain.parts),
        chain.substitute is not None,
        chain.anchor.number,
    )


def _all_in_order(snippets: list[Snippet]) -> Chain | None:
    """All the snippets as one script, for a bug that is a difference between what two print."""
    if sum(s.acts for s in snippets) < 2 or all(s.role == "works" for s in snippets if s.acts):
        return None
    stand_apart = snippets[-1].has_imports or any(s.role == "works" for s in snippets)
    if stand_apart and any(s.raised for s in snippets):
        return None
    return Chain(snippets[-1], tuple(snippets), is_unsure=True)
