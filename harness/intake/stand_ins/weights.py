"""Stand-ins for the ImageNet weights of `keras.applications`, and for the names of its classes."""

import ast

from harness.frameworks.downloads import (
    APPLICATION,
    APPLICATIONS_MODULE,
    DECODE_PREDICTIONS,
    PRETRAINED,
    PRETRAINED_CLASSES,
    weights_position,
)
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.script import Script, argument, last_name

_WRAPPER = "with_random_weights"
# Keras's own initial values will not do: they are not seeded, and in a deep network that was never
# trained they make every output nearly zero, so that any two results would agree.
_RANDOM_WEIGHTS = '''
def with_random_weights(application):
    """A Keras application with seeded random weights in place of ImageNet's."""
    import functools
    import numpy as np

    @functools.wraps(application)
    def build(*args, **kwargs):
        if kwargs.get("weights", "imagenet") != "imagenet":
            return application(*args, **kwargs)
        model = application(*args, **dict(kwargs, weights=None))
        rng, weights = np.random.RandomState(0), model.get_weights()
        # Without a gain, the input would fade away in these networks.
        gain = 3 if model.name.lower().startswith(("mobilenet", "efficientnet")) else 1
        for n, old in enumerate(weights):
            if old.ndim > 1:
                spread = np.prod(old.shape[:-1]) ** -0.5
                if old.ndim == 4 and old.shape[-1] == 1:  # A depthwise kernel.
                    spread = gain / old.shape[0]
                weights[n] = rng.normal(0, spread, old.shape).astype(old.dtype)
            elif old.ndim:
                weights[n] = (old + rng.normal(0, 0.01, old.shape)).astype(old.dtype)
        model.set_weights(weights)
        return model

    return build
'''
_DECODE = '''
def decode_made_up_classes(preds, top=5):
    """`decode_predictions` with made-up names in place of ImageNet's."""
    import numpy as np

    rows = np.asarray(preds.detach().cpu() if hasattr(preds, "detach") else preds)
    if rows.ndim != 2 or rows.shape[1] != 1000:
        raise ValueError("`decode_predictions` expects a batch of predictions: (samples, 1000)")
    return [[("n%08d" % n, "class%d" % n, row[n]) for n in row.argsort()[::-1][:top]]
            for row in rows]
'''


def make_up_weights(patch: Patch) -> None:
    """Wrap each application that would download its weights, and replace `decode_predictions`."""
    script = patch.script
    for node, found in script.uses(APPLICATION):
        if not script.is_alias(node):
            _wrap(patch, node, found["name"])
    for call in script.calls:
        is_lookup = last_name(call.func) == "getattr" and len(call.args) == 2
        if is_lookup and script.match(call.args[0], APPLICATIONS_MODULE):
            name = script.string(call.args[1])
            # What is looked up by an unknown name may be a module or `preprocess_input`.
            if APPLICATION.fullmatch(f"keras.applications.{name}") or (
                name is None and _is_built(script, call)
            ):
                _wrap(patch, call, name or "the application")
    for node, _ in script.uses(DECODE_PREDICTIONS):
        if not script.is_alias(node):
            patch.replace(node, patch.define("decode_made_up_classes", _DECODE))
            patch.stand_ins.append("ImageNet class names")
            patch.edits.append("Put made-up names in place of those of ImageNet's classes.")


def _wrap(patch: Patch, node: ast.expr, name: str) -> None:
    """Give one mention of an application random weights, unless it downloads none."""
    script = patch.script
    parent = script.parents[node]
    if isinstance(parent, ast.Call) and last_name(parent.func).startswith(_WRAPPER):
        return
    if not (calls := _calls(script, node)) and isinstance(parent, ast.Attribute | ast.ClassDef):
        return
    position = weights_position(name)
    wanting = [call for call in calls if _may_download(script, call, position)]
    if calls and not wanting:
        return
    if any(len(call.args) > position + 1 or _is_refused(script, call) for call in calls):
        patch.ask_for(f"a version of the script that builds {name} with `weights=None`")
        return
    for call in calls:
        if len(call.args) > position:
            patch.wrap(call.args[position], "weights=")
    patch.wrap(node, f"{patch.define(_WRAPPER, _RANDOM_WEIGHTS)}(", ")")
    patch.stand_ins.append("ImageNet weights")
    patch.edits.append(f"Gave {name} random weights in place of ImageNet's.")


def _calls(script: Script, node: ast.expr) -> list[ast.Call]:
    """The calls of an expression: at once, or through the variable that it is assigned to."""
    match script.parents[node]:
        case ast.Assign([ast.Name(variable)]):
            calls = [script.call_of(reader) for reader in script.readers(variable)[:50]]
        case _:
            calls = [script.call_of(node)]
    return [call for call in calls if call]


def _is_built(script: Script, node: ast.expr) -> bool:
    """Whether an expression is called as an application is: with keywords only."""
    return any(not call.args for call in _calls(script, node))


def _may_download(script: Script, call: ast.Call, position: int) -> bool:
    weights = script.literal(argument(call, "weights", position))
    return not isinstance(weights, ast.Constant) or weights.value == PRETRAINED


def _is_refused(script: Script, call: ast.Call) -> bool:
    """Whether ImageNet's weights do not fit this call. Random ones would hide that error."""
    if not isinstance(script.literal(argument(call, "weights")), ast.Constant | None):
        return False
    if getattr(argument(call, "weights"), "value", PRETRAINED) != PRETRAINED:
        return False
    match script.literal(argument(call, "input_shape")):
        case ast.Tuple([ast.Constant(first), _, ast.Constant(last)]) if 3 not in (first, last):
            return True
    classes = script.literal(argument(call, "classes"))
    top = script.literal(argument(call, "include_top", 0))
    has_top = top is None or getattr(top, "value", None) is True
    return has_top and isinstance(classes, ast.Constant) and classes.value != PRETRAINED_CLASSES
