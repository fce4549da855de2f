"""A case as an issue, a comment, a notebook or a script, with notes for whoever will send it."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.draft import advice, paragraphs, standalone, variants
from harness.draft.case import Case
from harness.draft.destination import Destination, destination_of
from harness.draft.expectation import expected_behavior
from harness.draft.notebook import notebook_of
from harness.draft.timeline import Timeline
from harness.frameworks import trackers
from harness.report.formats.markup import code_block, code_span, escaped
from harness.report.privacy import scrub

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters.update(code_block=code_block, code_span=code_span, escaped=escaped)
# The template of each tracker that has a form of its own. `form` is TensorFlow's, field by field.
_FORMS = {"tensorflow": "form", "tf-keras": "tf-keras"}


@dataclass(frozen=True)
class Draft:
    """The text to send, and what its sender should know or do, none of which is in that text."""

    text: str
    # Such as which repository suits it, and what has not been tried.
    advice: list[str]
    # How to use the text: the link to a new issue, or the command that runs the script.
    last_step: str = ""

    @property
    def notes(self) -> list[str]:
        return [*self.advice, *filter(None, [self.last_step])]


def draft_of(case: Case, to: str | None = None, kind: str | None = None) -> Draft:
    """Render a case. `kind` is `issue`, `comment`, `notebook` or `script`.

    `to` is a key of `trackers.REPOSITORIES`. The evidence picks whichever of the two is not given.
    """
    destination = Destination(to, "--to names it") if to else destination_of(case)
    timeline = Timeline(case, _main_package(case, destination.name))
    facts = _facts(case, timeline)
    notes = advice.cautions(case, timeline)
    why_not_new = advice.against_a_new_report(case, timeline)
    if why_not_new and not kind:
        notes.insert(
            0, f"{why_not_new} So this is a comment. `--format issue` writes a new report."
        )
    elif why_not_new and kind == "issue":
        notes.insert(0, f"{why_not_new} `--format comment` writes a comment in place of a report.")
    kind = kind or ("comment" if why_not_new else "issue")
    if kind == "script":
        return Draft(facts["script"], notes, f"Run it with:\n{facts['commands']}")
    if kind == "notebook":
        return Draft(notebook_of(case, _render("notebook", facts)), notes)
    template = _FORMS.get(destination.name or "", kind) if kind == "issue" else kind
    if len(_body(template, facts, case)) > trackers.MAX_BODY - paragraphs.MAX_TITLE * 3:
        facts["script"] = ""
        notes.append(
            "The script is too long for GitHub, so it is left out. Attach what `--format script` "
            "prints."
        )
    body = _body(template, facts, case)
    if kind == "comment":
        return Draft(body, [*notes, advice.where_to_comment(case, destination.name)])
    if not paragraphs.has_own_title(case):
        notes.append("The title is made from the log. To choose one, set `title` in the header.")
    text = f"# {escaped(facts['title'])}\n\n{body}"
    if not destination.name:
        elsewhere = f"Not for Keras or TensorFlow: {destination.why}. --to overrides that."
        return Draft(text, [elsewhere, *notes])
    notes.insert(0, f"For {trackers.REPOSITORIES[destination.name]}: {destination.why}.")
    fields = _form(facts, case) if template == "form" else {"body": body}
    return Draft(text, notes, _link_note(destination.name, facts["title"], fields))


def _main_package(case: Case, destination: str | None) -> str:
    """The package whose releases the maintainers will ask about."""
    names = [destination or "", *(["keras"] if destination == "tf-keras" else []), *case.subjects]
    return next((name for name in names if name in case.example.packages), "")


def _facts(case: Case, timeline: Timeline) -> dict[str, Any]:
    """The values that the templates are filled with."""
    example, package = case.example, timeline.package
    upstream = scrub(case.repro.upstream)
    setup = standalone.setup_command(example)
    newest, nightly = timeline.newest_sentence(), timeline.nightly_sentence()
    course = [timeline.affected(), *timeline.origin()]
    # A bisect's findings are long, and get an item each.
    course = course if case.changes else [" ".join(course).strip()]
    related = variants.related_variants(case, package)
    return {
        "title": paragraphs.title(case),
        "actual": paragraphs.actual_behavior(case),
        "expected": expected_behavior(case, package),
        "filename": case.repro.filename,
        "script": standalone.script_of(case),
        "needs_conda": bool(setup),
        "commands": "\n".join(filter(None, [setup, *standalone.run_commands(case)])),
        "other_files": paragraphs.other_files(case),
        "log": paragraphs.log_excerpt(case),
        "timeline": list(filter(None, [*course, newest, nightly, *related])),
        # Readers of a thread want to know first whether the newest release still has the bug.
        "news": list(filter(None, [newest, *course, nightly, *related])),
        "table": timeline.table() if package else "",
        "workarounds": variants.workarounds(case, package),
        "tensorflow": example.packages.get("tensorflow", "not installed"),
        "system": paragraphs.system(example),
        "upstream": upstream if re.fullmatch(r"https?://[\w./#%-]{1,300}", upstream) else "",
    }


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
        "tfversion": facts["tensorflow"],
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
