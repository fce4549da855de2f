"""Which of a thread's blocks is the script."""

from dataclasses import dataclass

from harness.errors import InputError
from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.intake.blocks import python_blocks
from harness.intake.code import (
    as_python,
    read_leniently,
    syntax_error,
    undefined_names,
    with_customary_imports,
)
from harness.intake.thread import Post, Thread
from harness.spec.definitions import calls_nothing


@dataclass(frozen=True)
class Block:
    """One stretch of code in a thread. `number`, from 1, is what `--block` takes."""

    number: int
    post: Post
    code: str
    # What was changed to make it plain Python.
    notes: tuple[str, ...]

    @property
    def lines(self) -> list[str]:
        """Its lines of code, without blank lines and comments."""
        return [line for line in self.code.split("\n") if line.strip()[:1] not in ("", "#")]

    @property
    def uses_framework(self) -> bool:
        imports = read_leniently(with_customary_imports(self.code)[0]).imports
        return any(name.startswith(FRAMEWORK_MODULES) for name in imports)


def blocks_of(thread: Thread) -> list[Block]:
    """Every block of code in a thread, in order."""
    blocks: list[Block] = []
    for post in thread.posts:
        for text in python_blocks(post.text) if post.code is None else [post.code]:
            code, notes = as_python(text)
            block = Block(len(blocks) + 1, post, code, tuple(notes))
            if block.lines:
                blocks.append(block)
    return blocks


def choose(thread: Thread, blocks: list[Block], number: int | None) -> list[Block]:
    """The blocks that make the script, in order. Empty, if the reporter gave no script."""
    if number is not None and number > len(blocks):
        raise InputError(f"--block {number}: the text has {len(blocks)} blocks of code")
    if number is not None:
        return _with_its_parts(blocks[number - 1], blocks)
    report = thread.posts[0]
    # A reporter's later comments hold workarounds and quotations, so only a whole script counts.
    candidates = [b for b in blocks if b.post is report] or [
        b
        for b in blocks
        if b.post.author == report.author and b.uses_framework and not syntax_error(b.code)
    ]
    return _with_its_parts(max(candidates, key=_rank), blocks) if candidates else []


def _rank(block: Block) -> tuple[bool, bool, int]:
    """A key that is greatest for the block most likely to be the script.

    Of whole scripts the first wins, as workarounds follow the bug. Of fragments, the longest wins.
    """
    whole = block.uses_framework and len(block.lines) > 2 and not undefined_names(block.code)
    return whole, block.uses_framework, 0 if whole else len(block.lines)


def _with_its_parts(main: Block, blocks: list[Block]) -> list[Block]:
    """A block, with earlier ones that define what it lacks and later ones that carry on from it."""
    parts = [main]
    siblings = [b for b in blocks if b.post is main.post and not syntax_error(b.code)]
    for block in reversed([b for b in siblings if b.number < main.number]):
        if set(undefined_names(code_of(parts))) - set(undefined_names(code_of([block, *parts]))):
            parts.insert(0, block)
    for block in (b for b in siblings if b.number > main.number):
        lacks = set(undefined_names(with_customary_imports(block.code)[0]))
        carries_on = lacks and not lacks & set(undefined_names(code_of([*parts, block])))
        if calls_nothing(code_of(parts)) or (carries_on and not calls_nothing(block.code)):
            parts.append(block)
    return parts


def code_of(blocks: list[Block]) -> str:
    """The code of these blocks as one script."""
    return "\n".join(block.code for block in blocks)
