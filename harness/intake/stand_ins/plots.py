"""A stand-in that does nothing, for plotting libraries and for a notebook's own modules."""

import ast
import re

from harness.frameworks.displays import (
    DRAWING_FUNCTION,
    FRAME_PLOTS,
    MATPLOTLIB,
    NOTEBOOK,
    OTHER_PLOTTERS,
)
from harness.intake.readings.names import bound_by
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.plot_flow import only_draws
from harness.intake.stand_ins.script import Script, imported_name, last_name
from harness.text import listed

_IGNORED = '''
class Ignored:
    """Takes the place of plots and of a notebook's calls: it accepts anything, and does nothing."""

    def __init__(self, *args):
        pass

    def __call__(self, *args, **kwargs):
        return self

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __iter__(self):
        return iter([self])

    def __repr__(self):
        return "<not shown>"

    __getitem__ = __setitem__ = __enter__ = __call__
    __exit__ = __init__
'''
_SUBPLOTS = """
    def subplots(self, nrows=1, ncols=1, *args, squeeze=True, **kwargs):
        import numpy as np

        axes = np.empty((nrows, ncols), object)
        axes.fill(self)
        return self, axes.squeeze()[()] if squeeze else axes
"""
_PYPLOT_SUBPLOTS = re.compile(r"(?:matplotlib\.pyplot|(?:matplotlib\.)?pylab)\.subplots")
_CHOOSES_BACKEND = re.compile(r"matplotlib\.(?:use|pyplot\.switch_backend)")
_AGG = 'matplotlib.use("Agg")'
# A script with one of these may read a figure back.
_READS_PICTURES = {
    *("BytesIO", "StringIO", "imread", "load_img", "read_file", "Image", "listdir", "glob"),
    *("exists", "image_dataset_from_directory", "flow_from_directory"),
}


def ignore_plots(patch: Patch) -> None:
    """Replace what only draws or talks to a notebook. Matplotlib stays if its results are used."""
    script = patch.script
    frames = _frames_that_plot(script)
    notebook = _sources(script, NOTEBOOK)
    sinks = [*notebook, *script.readers("print_values")]
    ignored = [NOTEBOOK, DRAWING_FUNCTION]
    others = _sources(script, OTHER_PLOTTERS)
    plots = [*_sources(script, MATPLOTLIB), *others, *(script.parents[f] for f in frames)]
    if _can_do_without_matplotlib(script) and only_draws(script, plots, sinks):
        ignored += [MATPLOTLIB, OTHER_PLOTTERS]
    else:
        _keep_matplotlib(patch, bool(frames))
        frames = []
        if only_draws(script, others, sinks):
            ignored.append(OTHER_PLOTTERS)
    names = [name for pattern in ignored for name in _ignore(patch, pattern)]
    for frame in frames:
        patch.wrap(frame, f"{_define(patch)}(", ")")
        names.append("pandas's plots")
    if names:
        patch.edits.append(f"Made {listed(sorted(set(names)))} do nothing.")


def _sources(script: Script, pattern: re.Pattern[str]) -> list[ast.expr]:
    return [node for node, _ in script.uses(pattern)]


def _define(patch: Patch) -> str:
    return patch.define("Ignored", _IGNORED + _SUBPLOTS * ("subplots" in patch.script.words))


def _ignore(patch: Patch, pattern: re.Pattern[str]) -> list[str]:
    """Replace the imports and the other mentions of what matches. Returns names for those."""
    script = patch.script
    names, variables = [], set()
    # A framework's own import stays, since its failure may be the bug.
    for statement, alias in script.imports if pattern is not DRAWING_FUNCTION else ():
        if not pattern.fullmatch(imported := imported_name(statement, alias)[:200]):
            continue
        patch.drop_import(statement, alias)
        names.append(_title(imported))
        variable = bound_by(alias)
        # `import google.colab` sets `google`, which is more than Colab.
        is_ours = alias.asname or variable == alias.name or pattern.fullmatch(variable)
        if is_ours and script.readers(variable):
            variables.add(variable)
            patch.after_import(statement, f"{variable} = {_define(patch)}()")
    for node, found in script.uses(pattern):
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if last_name(root) in variables or script.is_alias(node):
            continue
        # After `from IPython.display import *`, any unknown name might be IPython's.
        if pattern is NOTEBOOK and found[0].startswith("IPython") and not _is_shown(root):
            continue
        patch.replace(node, f"{_define(patch)}().{last_name(node)}")
        names.append(_title(found[0]))
    return names


def _is_shown(name: ast.expr) -> bool:
    return last_name(name) in ("clear_output", "Image", "HTML", "SVG", "Markdown", "Audio")


def _title(dotted: str) -> str:
    """What a sentence calls a library or a function."""
    if DRAWING_FUNCTION.fullmatch(dotted):
        return f"`{dotted.rpartition('.')[2]}`"
    if MATPLOTLIB.fullmatch(dotted):
        return "Matplotlib"
    package = dotted.partition(".")[0]
    return {"google": "Colab's calls", "builtins": "IPython"}.get(package, package)


def _frames_that_plot(script: Script) -> list[ast.expr]:
    """The `frame` of each `frame.plot(…)` or `frame.plot.bar(…)` that is taken for pandas's."""
    if "pandas" not in script.words:
        return []
    axes = {"plt", "ax", "axs", "axes"}
    return [
        node.value
        for node in script.nodes
        if isinstance(node, ast.Attribute)
        and node.attr in FRAME_PLOTS
        and node.attr not in script.functions
        and (script.call_of(node) or isinstance(script.parents[node], ast.Attribute))
        and (node.attr == "plot" or script.call_of(node))
        and not script.match(node, MATPLOTLIB)
        and not script.match(node, OTHER_PLOTTERS)
        and last_name(getattr(node.value, "value", node.value)).rstrip("0123456789") not in axes
        and not last_name(node.value).startswith("Ignored")
    ]


def _can_do_without_matplotlib(script: Script) -> bool:
    """False where the script uses it in a way that following its values would not show."""
    for statement, alias in script.imports:
        if alias.name == "*" and MATPLOTLIB.fullmatch(imported_name(statement, alias)):
            return False
    if script.words & {"savefig", "imsave"} and script.words & _READS_PICTURES:
        return False
    # A figure's own `subplots` returns other things than pyplot's.
    subplots = [call.func for call in script.calls if last_name(call.func) == "subplots"]
    return all(script.match(function, _PYPLOT_SUBPLOTS) for function in subplots)


def _keep_matplotlib(patch: Patch, has_frames: bool) -> None:
    """Have the real Matplotlib draw off screen, if the script uses it."""
    script = patch.script
    imports = (imported_name(statement, alias) for statement, alias in script.imports)
    if f"\n{_AGG}" in script.code or not (has_frames or any(map(MATPLOTLIB.fullmatch, imports))):
        return
    patch.import_first("matplotlib")
    patch.run_first(_AGG)
    for call in script.calls:
        if script.match(call.func, _CHOOSES_BACKEND) and call.args:
            patch.replace(call.args[0], '"Agg"')
    patch.edits.append("Made Matplotlib draw off screen.")
