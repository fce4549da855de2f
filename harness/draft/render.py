"""A case as an issue, a comment, a notebook or a script, with notes for whoever will send it."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.draft import paragraphs, standalone
from harness.draft.case import Case
from harness.draft.destination import Destination, destination_of
from harness.draft.expectation import expected_behavior
from harness.draft.notebook import notebook_of
from harness.draft.timeline import Timeline
from harness.frameworks import trackers
from harness.report.formats.markup import code_block, code_span, escaped
from harness.report.privacy import scrub, scrub_code
from harness.spec.repro import DEFAULT_VARIANT

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters.update(code_block=code_block, code_span=code_span, escaped=escaped)


@dataclass(frozen=True)
class Draft:
    """The text to send, and notes for its sender, such as which repository suits it."""

    text: str
    notes: list[str]


def draft_of(case: Case, to: str | None = None, kind: str = "issue") -> Draft:
    """Render a case. `kind` is `issue`, `comment`, `notebook` or `script`.

    `to` is a key of `trackers.REPOSITORIES`. Without it, the evidence picks the repository.
    """
    destination = Destination(to, "--to names it") if to else destination_of(case)
    timeline = Timeline(case, _main_package(case, destination.name))
    facts = _facts(case, timeline)
    notes = _cautions(case, timeline)
    if kind == "script":
        return Draft(facts["script"], [*notes, f"Run it with:\n{facts['commands']}"])
    if kind == "notebook":
        return Draft(notebook_of(case, _render("notebook", facts)), notes)
    template = "form" if kind == "issue" and destination.name == "tensorflow" else kind
    if len(_body(template, facts, case)) > trackers.MAX_BODY - paragraphs.MAX_TITLE * 3:
        facts["script"] = ""
        notes.append(
            "The script is too long for GitHub, so it is left out. Cut it down with "
            "`repro-matrix shrink`, or attach what `--format script` prints."
        )
    body = _body(template, facts, case)
    if kind == "comment":
        return Draft(body, notes)
    if destination.name:
        notes.insert(0, f"For {trackers.REPOSITORIES[destination.name]}: {destination.why}.")
        fields = _form(facts, case) if template == "form" else {"body": body}
        notes.append(_link_note(destination.name, facts["title"], fields))
    else:
        notes.insert(0, f"Not for Keras or TensorFlow: {destination.why}. --to overrides that.")
    return Draft(f"# {escaped(facts['title'])}\n\n{body}", notes)


def _main_package(case: Case, destination: str | None) -> str:
    """The package whose releases the maintainers will ask about."""
    names = [destination or "", *(["keras"] if destination == "tf-keras" else []), *case.subjects]
    return next((name for name in names if name in case.example.packages), "")


def _facts(case: Case, timeline: Timeline) -> dict[str, Any]:
    """The values that the templates are filled with."""
    example, package = case.example, timeline.package
    upstream = scrub(case.repro.upstream)
    setup = standalone.setup_command(example)
    status = [timeline.newest_sentence(), timeline.nightly_sentence()] if package else []
    return {
        "title": paragraphs.title(case),
        "about": example.cell.settings.about[:500],
        "actual": paragraphs.actual_behavior(case),
        "expected": expected_behavior(case, package),
        "filename": case.repro.filename,
        "script": standalone.script_of(case),
        "needs_conda": bool(setup),
        "commands": "\n".join(filter(None, [setup, *standalone.run_commands(case)])),
        "other_files": paragraphs.other_files(case),
        "log": paragraphs.log_excerpt(case),
        "timeline": [*timeline.origin(), *status, *paragraphs.related_variants(case, package)],
        # Readers of a thread want to know first whether the newest release still has the bug.
        "news": [*status[:1], *timeline.origin(), *status[1:]],
        "table": timeline.table() if package else "",
        "workarounds": paragraphs.workarounds(case, package),
        "system": paragraphs.system(example),
        "upstream": upstream if re.fullmatch(r"https?://[\w./#%-]{1,300}", upstream) else "",
    }


def _cautions(case: Case, timeline: Timeline) -> list[str]:
    """What the sender should know or check before sending the draft."""
    cell, code = case.example.cell, standalone.code_of(case)
    notes = []
    if cell.variant != DEFAULT_VARIANT:
        notes.append(f"This is about the variant {cell.variant}, not the default one.")
    if fixed := timeline.seems_fixed_in():
        notes.append(f"The bug is not seen on {timeline.name} {fixed}, so it may be fixed already.")
    if case.repro.upstream:
        notes.append(
            f"This bug has a thread, and `--format comment` drafts a reply: {case.repro.upstream}"
        )
    if scrub_code(code) != code:
        notes.append(
            "A path, name or secret was removed from the script. Check that it still runs."
        )
    if names := paragraphs.other_files(case):
        notes.append(f"The script needs {names}. The draft holds only the script.")
    return notes


def _render(name: str, facts: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(f"{name}.md").render(facts).strip() + "\n"


def _body(template: str, facts: dict[str, Any], case: Case) -> str:
    if template != "form":
        return _render(template, facts)
    fields, sections = _form(facts, case), []
    for name, label in trackers.TENSORFLOW_FORM.items():
        text = fields.get(name, "").strip()
        if text and name in trackers.FENCED_FIELDS:
            text = code_block(text, trackers.FENCED_FIELDS[name])
        sections.append(f"### {label}\n\n{text or '_No response_'}\n")
    return "\n".join(sections)


def _form(facts: dict[str, Any], case: Case) -> dict[str, str]:
    """The answers to TensorFlow's issue form, by the id of each field."""
    system = facts["system"]
    return {
        "issue-type": "Bug",
        "tf-nightly": "Yes" if Timeline(case, "tensorflow").nightly_has_bug() else "No",
        "source": "binary",
        "tfversion": case.example.packages.get("tensorflow", "not installed"),
        "Code": "Yes",
        "OS": system.get("Platform", ""),
        "Python": system.get("Python", ""),
        "Cuda": system.get("CUDA", ""),
        "Gpu": system.get("GPU", ""),
        "what-happened": _render("behavior", facts),
        "code-to-reproduce": facts["script"] or f"# {case.repro.filename} is attached.",
        "logs": facts["log"],
    }


def _link_note(destination: str, title: str, fields: dict[str, str]) -> str:
    """A note with the link to a new issue. The longest fields are dropped until the link fits."""
    is_form = "body" not in fields
    template = trackers.TEMPLATES.get(destination)
    fixed = {"template": template} if template else {}
    kept = {name: text for name, text in fields.items() if text and name not in trackers.DROP_DOWNS}
    page = f"https://github.com/{trackers.REPOSITORIES[destination]}/issues/new?"
    pasted = []
    while True:
        link = page + urlencode(fixed | {"title": title} | kept, quote_via=quote)
        if len(link) <= trackers.MAX_LINK or not kept:
            break
        longest = max(kept, key=lambda name: len(kept[name]))
        del kept[longest]
        pasted.append(f'"{trackers.TENSORFLOW_FORM[longest]}"' if is_form else "the text")
    sentences = ["Nothing was posted."]
    sentences += ["Set the four drop-downs yourself."] * is_form
    sentences += [f"Paste {' and '.join(pasted)}: too long for a link."] * bool(pasted)
    return f"{' '.join(sentences)} This opens the new issue:\n{link}"
