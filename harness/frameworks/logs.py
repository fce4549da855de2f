"""What the frameworks write to a log, as patterns.

Every repeat is bounded, or is tried from one place only, so that a search stays linear in time.
"""

import re
from collections.abc import Mapping

# The start of a logged message: TensorFlow's C++ format, absl's, or that of Python's logging.
MESSAGE_PREFIX = re.compile(
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{1,9}: (?P<old>[IWEF]) (?P<path>[^\s\]]{1,300}:\d{1,7})\] ?"
    r"|(?P<absl>[IWEF])\d{4} \d\d:\d\d:\d{1,12}\.\d{1,9} {1,20}-?\d{1,20} "
    r"(?P<file>[^\s\]]{1,300}:\d{1,7})\] ?"
    r"|(?P<level>DEBUG|INFO|WARNING|ERROR|CRITICAL):"
    r"(?:[\d-]{10} [\d:,]{12}:)?(?P<logger>[A-Za-z_][\w.]{0,100}):"
    r"|WARNING: (?=All log messages before absl|Logging before flag parsing)"
)

# Keras's progress bar: who draws it, its step and total, its time for a step, and each value.
BAR_SOURCE = "keras"
BAR_START = re.compile(r" *(\d{1,12})/(?:(\d{1,12}) (?:\[[=>.]+\]|━+|(?=- \d))|Unknown\b)")
BAR_PACE = re.compile(r" (\d{1,12}(?:\.\d{1,12})?)(s|ms|us|µs)/step")
BAR_VALUE = re.compile(
    r" - (?!ETA: )([\w/.@]{1,100}): (-?(?:\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d+)?|nan|inf))"
)

# A loss in a progress bar or in a METRIC line, up to its value. These two are searched for like a
# user's patterns, so they are not compiled. An attempt whose log was cut stores NAN_LOSS's text.
LOSS = r"(?i)(?: - [\w/.]{0,100}loss: |METRIC +\w{0,100}loss\w{0,100} *= *)[-+]?"
NAN_LOSS = LOSS + r"(?:nan|inf|infinity)(?![a-z_])"

# Keras and TensorFlow wrap an error in these lines, and put its cause further down.
ERROR_WRAPPER = re.compile(
    r"Exception encountered when calling|Graph execution error|in (user|converted) code"
    r"|Detected at node|<stack traces unavailable>|Traceback \(most recent|\d+ root error"
)

# A line in which native code announces that it is about to crash.
FATAL_LINE = re.compile(
    r"\bF\d{4} |: F |ERROR|[Ff]atal|terminate called|what\(\)|Check failed|Assert"
)

# Warnings and errors that TensorFlow logs as it starts on a healthy machine.
START_UP_NOISE = re.compile(
    r"Unable to register cu|Could not (?:load dynamic library|find cuda)|TF-TRT|cuInit"
    r"|All log messages before|computation placer already|dlopen some GPU|Your CPU supports"
)

# By the module that a traceback gives: the public names under which people know its exceptions.
ERROR_MODULE_ALIASES = {
    "tensorflow.python.framework.errors_impl": ("tf.errors", "tensorflow.errors"),
    "jax._src.errors": ("jax.errors",),
}


def only_turns_up_logging(variables: Mapping[str, str]) -> bool:
    """Whether some variables are set, and all that they do is to bring out more messages."""
    return bool(variables) and all(
        name in ("TF_CPP_VMODULE", "TF_CPP_MAX_VLOG_LEVEL")
        or (name, value) == ("TF_CPP_MIN_LOG_LEVEL", "0")
        for name, value in variables.items()
    )
