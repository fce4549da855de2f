"""From a thread to a repro, with an account of each choice."""

import re
from dataclasses import dataclass

from harness.errors import InputError
from harness.frameworks.idioms import GPU_MENTION
from harness.intake.choose_blocks import Block, blocks_of, choose, code_of
from harness.intake.code import obstacles_in, read_leniently, with_customary_imports
from harness.intake.dependencies import dependencies_of
from harness.intake.symptom import fits_title, proposals
from harness.intake.thread import Thread
from harness.intake.writing import repro_text
from harness.text import counted

MAX_LISTED = 8

_LINK = re.compile(r"https?://[^\s<>)\]`\"']{1,200}")
_NOTEBOOK_LINK = re.compile(r"colab\.|gist\.github|kaggle\.com")


@dataclass(frozen=True)
class Intake:
    """A new repro's text, notes on what was chosen, and what the user must mend to run it."""

    text: str
    notes: list[str]
    obstacles: list[str]


def take_in(thread: Thread, block: int | None = None) -> Intake:
    """The repro in a thread. `block` is the number of the block to take, if the user chose one.

    Raises InputError if the thread has no script.
    """
    blocks = blocks_of(thread)
    parts = choose(thread, blocks, block)
    if not parts:
        raise InputError(_no_script(thread, blocks))
    code, import_notes = with_customary_imports(code_of(parts))
    post = parts[0].post
    # Versions and errors are sought in the script's own post first, then in its author's others.
    posts = [post, *(p for p in thread.posts if p.author == post.author and p is not post)]
    reporters_text = "\n\n".join(f"{p.text}\n{p.code or ''}" for p in posts)
    facts = read_leniently(code)
    dependencies, version_notes, obstacles = dependencies_of(facts, reporters_text)
    symptoms = next(filter(None, (proposals(p.text, thread.title, code) for p in posts)), [])
    from_comment = not symptoms
    if from_comment:
        others = (s for p in thread.posts for s in proposals(p.text, thread.title, code))
        symptoms = [s for s in others if fits_title(s, thread.title)][:1]

    notes = [f"Script: {' + '.join(_description(part) for part in parts)}"]
    notes += [f"Not taken: {_description(b)}" for b in blocks if b not in parts][:MAX_LISTED]
    notes += [*(note for part in parts for note in part.notes), *import_notes]
    notes += [f"Dependencies: {', '.join(dependencies) or 'none'}", *version_notes]
    notes += [f"Symptom: {s.key} = {s.value}" for s in symptoms[:1]]
    if from_comment and symptoms:
        notes.append("The reporter pasted no log: that is from a comment, and fits the title.")
    notes += [f"Also in the log: {s.line}" for s in symptoms[1:MAX_LISTED]]
    if GPU_MENTION.search(reporters_text):
        notes.append("The report mentions a GPU, so the bug may not show on a CPU.")
    obstacles = [*obstacles_in(code), *obstacles]
    if facts.own_backend:
        obstacles.append(
            f"The script sets its backend to {facts.own_backend}. Remove that to try others."
        )
    if not symptoms:
        obstacles.append(
            "No error or warning was found to serve as the symptom. Add [tool.repro.symptom]."
        )
    about = {"title": " ".join(thread.title.split())[:200], "upstream": thread.url}
    symptom = {s.key: s.value for s in symptoms[:1]}
    return Intake(repro_text(code, dependencies, about, symptom), notes, obstacles)


def _description(block: Block) -> str:
    author = f" by {block.post.author}" if block.post.author else ""
    size = counted(len(block.lines), "line")
    return f"block {block.number}{author} ({size}, `{block.lines[0][:40]}`)"


def _no_script(thread: Thread, blocks: list[Block]) -> str:
    """The message for a thread without a script, which says where one might be found."""
    text = "\n".join(post.text for post in thread.reporters_posts)
    links = [link.rstrip(".,") for link in _LINK.findall(text)]
    message = "the reporter gave no script."
    if notebooks := [link for link in links if _NOTEBOOK_LINK.search(link)]:
        message += f" There is only a link, {notebooks[0]}: download it as .ipynb and pass that."
    elif links:
        message += f" It may be behind <{links[0]}>."
    if blocks:
        choices = "; ".join(_description(block) for block in blocks[:MAX_LISTED])
        message += f" To take code from a comment, pass --block N: {choices}"
    return message
