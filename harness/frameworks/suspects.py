"""Which packages a search for the cause of a change should suspect first."""

from harness.frameworks.packages import HEADLINE

# Every framework is compiled against it, so its major version often decides whether a bug shows.
ARRAY_LIBRARY = "numpy"

# The packages that most often cause a change, the likeliest first.
LIKELY_CAUSES = (*HEADLINE, ARRAY_LIBRARY)

# The packages that most often decide whether a bad release shows its bug. NumPy is first: an old
# NumPy runs under a newer framework more often than an old framework runs on a newer NumPy.
LIKELY_CONDITIONS = (ARRAY_LIBRARY, *HEADLINE)

# Users write against it and suspect it first, so a blame clears it by name where it can.
FRONT_END = "keras"
