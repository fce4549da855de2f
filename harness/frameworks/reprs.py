"""How the frameworks and NumPy print values and wrap errors, as patterns with bounded repeats."""

import re

DTYPE = r"(?:b?float|u?int|complex|qu?int)\d{1,3}"
# The type of a tensor's elements, in its repr or on its own.
PRINTED_DTYPE = re.compile(
    rf"<dtype: '(\w{{1,20}})'>|\bdtype[=(]'?(?:\w{{1,9}}\.)?(\w{{1,20}})"
    rf"|(?<![\w.])(?:\w{{1,9}}\.){{0,2}}({DTYPE})\b(?!\()"
)
PRINTED_SHAPE = re.compile(r"\bshape=(?:TensorShape)?\(\[?([\w, ?]{0,200})\]?\)")
UNKNOWN_SHAPE = "<unknown>"
# What stands around the elements in a repr, and differs between frameworks and releases.
AROUND_VALUES = re.compile(
    r"\b(?:\w{1,9}\.)?(?:\w{0,9}(?:Array|Tensor|Variable)|array|tensor|TensorShape|Size|Dimension)"
    r"\b(?:: id=\d{1,12},| '[^']{0,200}')?|\b(?:numpy|value)="
    r"|\bnp\.(?:\w{1,20}(?=\()|(?=True|False))"
    r"|\b(?:name|path|sparse|ragged|weak_type|device|grad_fn)=[^\s,)]{1,200}"
)
# The end of the line that TensorFlow prints above the elements of a matrix.
ELEMENTS_FOLLOW = "numpy="
# NumPy 2 prints this before a scalar in a list, a tuple or a dict.
SCALAR_WRAPPER = r"np\.\w+\("

# Libraries that a reporter takes for the truth, unless it is as a backend.
REFERENCE_LIBRARY = r"(?:numpy|np|scipy|sklearn|scikit-learn|mpmath|pil)(?!\W{1,3}backend)"
# Another framework is the truth where one script prints its result too. In prose it is a backend.
REFERENCE_FRAMEWORK = r"(?:py)?torch"
# A number after one of these is a version.
FRAMEWORK_NAME = r"keras|tf|tensorflow|python"
# Ways to run one computation, whose results should agree.
WAY_TO_RUN = r"eager|graph|xla|jit|compiled|symbolic|cpu|gpu|keras|tf|tensorflow|jax|t?f?lite"

# Code whose results differ from run to run, unless it is seeded: layers start with random weights.
RANDOMNESS = re.compile(r"rand|layers\b|applications\b|initializers\b|shuffle|Dense\(")
TRAINS = re.compile(r"\.fit(?:_generator)?\(")
# A call that asserts, though it is no `assert` statement.
ASSERTING_CALL = re.compile(r"\.assert(?:_\w{1,40}|[A-Z]\w{1,40})\(|\bassert_\w{1,40}\(|\.raises\(")

# In an error's message: lines that say where it happened, and the start of the list of arguments.
ERROR_PLACE = re.compile(
    r"\s*(?:Node: '|\[\[|\[Op:|\d{1,9} (?:successful|derived)|defined at|Errors may have orig"
    r"|Function call stack|Original stack trace|Caused by op|Error when deserializing class"
    r"|Could not automatically infer the output shape|Error encountered:|Call arguments|\.\.\.)"
)
ERROR_ARGUMENTS = re.compile(r"\s*(?:Call a|A)rguments received")
# What stands before the cause on its own line.
BEFORE_CAUSE = re.compile(
    r"\s*(?:\{\{function_node [^{}]{0,300}\}\}|\(\d\)|[A-Z][A-Z_]{4,30}:|Invalid argument:"
    r"|Exception encountered:|Error in user-defined function passed to .{0,300}?: (?=[A-Z])"
    r"|(?:\w{1,40}\.){0,9}\w{0,60}(?:Error|Exception):)\s*"
)
AFTER_CAUSE = re.compile(r" \[(?:Op:|\[).*| for '.{0,300}?\(op: .*| for '\{\{node .*")
