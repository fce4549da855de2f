"""What every page is rendered with: templates that scrub and escape, and an inline script."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import ClassVar
from urllib.parse import quote

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from harness.report.model.marks import ANSWER_SYMBOLS, SHOWINGS
from harness.report.privacy import scrub, shareable
from harness.text import counted


class _CompiledTemplates(jinja2.BytecodeCache):
    """Keeps templates compiled for the life of the process, which may write many pages."""

    _code: ClassVar[dict[str, bytes]] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        if bucket.key in self._code:
            bucket.bytecode_from_string(self._code[bucket.key])

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


def safe_templates(*packages: str) -> jinja2.Environment:
    """The templates of some packages and of the report, which scrub and escape every string."""
    made_shareable = cache(shareable)

    def finalize(value: object) -> object:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return made_shareable(value) if is_text else value

    loaders = [jinja2.PackageLoader(package) for package in (*packages, "harness.report.html")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(counted=counted)
    templates.globals.update(symbols=ANSWER_SYMBOLS, showings=SHOWINGS)
    return templates


def inline_script(*names: str) -> dict[str, Markup]:
    """A template's `script`, and the `script_hash` by which the page's policy lets it run."""
    folder = files("harness.report.html") / "templates"
    script = "".join((folder / name).read_text("utf-8") for name in ("copy.js", *names))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return {"script": Markup(script), "script_hash": Markup(digest)}


def anchor(name: str) -> Markup:
    """A name as part of an element's id, and so of an address."""
    return Markup(quote(scrub(name), safe="/+@", errors="replace"))
